//! Where agreement is worse than elsewhere.

use super::view::View;
use crate::report::document::Document;
use crate::report::numbers::{hits, label, percent, rate};
use crate::report::table::Table;

/// The worst values of a slice; report.json has them all.
const MOST_VALUES: usize = 12;

pub fn write(document: &mut Document, view: View<'_>) {
    for (name, values) in &view.candidate.slices {
        document.heading(4, format!("By {name}"));
        let table = Table::over(values.iter().take(MOST_VALUES))
            .words(name, |slice| label(&slice.value))
            .words("", |it| if it.worse { "worse than the rest" } else { "" })
            .figures("traffic", |slice| percent(slice.share))
            .figures("agrees", |slice| hits(&slice.agreement))
            .figures("agreement", |slice| rate(&slice.agreement));
        document.table(table);
        if values.len() > MOST_VALUES {
            document.paragraph(format!(
                "These are the worst; report.json has {} more.",
                values.len() - MOST_VALUES
            ));
        }
    }
}
