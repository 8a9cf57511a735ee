//! `strata.csv`: the parts of each weight.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::Redactor;
use crate::records::Case;
use crate::scoring::TaskScores;
use crate::util::text::text_cell;

/// Each stratum's rows, its cases that have a weight, and the sum of their weights.
pub struct Strata<'a>(IndexMap<&'a str, (f64, f64, f64)>);

impl<'a> Strata<'a> {
    pub fn of(scores: &TaskScores<'a>) -> Self {
        let mut strata = IndexMap::new();
        for case in &scores.cases {
            let (_, cases, requests) =
                strata
                    .entry(&*case.stratum)
                    .or_insert((case.stratum_rows, 0.0, 0.0));
            (*cases, *requests) = (
                *cases + f64::from(case.is_weighted()),
                *requests + case.weight,
            );
        }
        Self(strata)
    }

    /// The chance that a case had of being logged, which is what its weight has beyond its stratum's part.
    pub fn probability(&self, case: &Case) -> Option<f64> {
        let (rows, cases, _) = self.0[&*case.stratum];
        case.is_weighted()
            .then(|| (rows / cases / case.weight * 1e12).round() / 1e12)
    }
}

pub fn write(
    out: &mut dyn Write,
    tasks: &[TaskScores<'_>],
    redactor: Option<&Redactor>,
) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record([
        "task",
        "stratum",
        "rows",
        "cases",
        "rows_per_case",
        "requests",
    ])?;
    for scores in tasks {
        for (name, (rows, cases, requests)) in Strata::of(scores).0 {
            let figures = [rows, cases, rows / cases, requests].map(|it| it.to_string());
            csv.write_record(
                [text_cell(&scores.task.name), private_cell(name, redactor)]
                    .into_iter()
                    .chain(figures),
            )?;
        }
    }
    csv.flush()
}

pub fn private_cell(text: &str, redactor: Option<&Redactor>) -> String {
    redactor.map_or_else(|| text_cell(text), |it| text_cell(&it.text(text)))
}
