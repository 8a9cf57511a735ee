//! Where agreement is worse than elsewhere.

use super::Part;
use crate::report::document::{Document, Table};
use crate::report::numbers::{hits, label, percent, rate};

/// The worst values of a slice; report.json has them all.
const MOST_VALUES: usize = 12;

pub fn write(document: &mut Document, part: Part<'_>) {
    for (name, values) in &part.candidate.slices {
        document.heading(4, format!("By {name}"));
        let mut table = Table::new(2, [name, "", "traffic", "agrees", "agreement"]);
        for slice in values.iter().take(MOST_VALUES) {
            let mark = if slice.worse {
                "worse than the rest"
            } else {
                ""
            };
            table.row([
                label(&slice.value),
                mark.to_owned(),
                percent(slice.share),
                hits(&slice.agreement),
                rate(&slice.agreement),
            ]);
        }
        document.table(table);
        let more = match values.len().saturating_sub(MOST_VALUES) {
            0 => String::new(),
            more => format!(" And {more} more in report.json."),
        };
        document.paragraph(format!(
            "Worst first. These intervals are widened so that all of them hold together.{more}"
        ));
    }
}
