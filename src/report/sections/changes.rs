//! What the swap would do in production, in plain words.

use super::review;
use super::view::{View, views};
use crate::records::INVALID;
use crate::records::report::Estimate;
use crate::report::document::{Document, Line};
use crate::report::model::Report;
use crate::report::numbers::{about, count, hits, label, rate, value, whole};
use crate::util::text::joined;

const MOST_LOST: usize = 3;
/// With more, the first page keeps to those that did not get GO.
const MOST_VIEWS: usize = 6;

pub fn write(document: &mut Document, report: &Report) {
    let mut shown = Vec::from_iter(views(report).filter(|view| !view.candidate.is_partial));
    if shown.len() > MOST_VIEWS {
        shown.sort_by_key(|view| std::cmp::Reverse(view.candidate.verdict.kind()));
        shown.truncate(MOST_VIEWS);
    }
    document.bullets(shown.into_iter().map(|view| {
        let parts = [
            Some(overall(view)),
            lost(view),
            accuracy(view),
            review::finding(view),
        ];
        let line = Line::led(
            format!("{}:", view.title()),
            joined(parts.into_iter().flatten(), " ", |it| it),
        );
        match view.candidate.disagreements.is_empty() {
            true => line,
            false => line.about(view.cases().with("show", "differ")),
        }
    }));
}

fn overall(view: View<'_>) -> String {
    let (agreement, requests) = (view.candidate.agreement, view.task.population);
    let Some(share) = agreement.value else {
        return "no case was answered.".to_owned();
    };
    // Rounded alike, most of the requests would read as all of them.
    let is_close = share > 0.0 && about(requests * (1.0 - share)) == about(requests);
    let shown = if is_close { whole } else { about };
    let (differing, all) = (
        |share: f64| shown(requests * (1.0 - share)),
        shown(requests),
    );
    match agreement.hits as u64 == agreement.cases {
        true if agreement.missing > 0 => format!(
            "{} of {} cases could be compared, and none of those differs; up to {} of the log's {all} requests still could.",
            count(agreement.cases),
            count(agreement.cases + agreement.missing),
            differing(agreement.low)
        ),
        true => format!(
            "no drawn case got a different answer; up to {} of the log's {all} requests still could.",
            differing(agreement.low)
        ),
        false => format!(
            "agreement is {}, so about {} of the log's {all} requests would get a different answer.",
            rate(&agreement),
            differing(share)
        ),
    }
}

/// Those whose loss is surest come first.
fn lost(view: View<'_>) -> Option<String> {
    let losses = view
        .candidate
        .labels
        .iter()
        .map(|(name, it)| (name, it.recall.complement()));
    let mut losses: Vec<(&String, Estimate)> = losses
        .filter(|(name, it)| it.hits > 0 && *name != INVALID)
        .collect();
    losses.sort_by(|one, other| other.1.low.total_cmp(&one.1.low));
    let each = losses
        .iter()
        .take(MOST_LOST)
        .map(|(name, it)| format!("{} \"{}\", {}", hits(it), label(name), rate(it)));
    (!losses.is_empty()).then(|| format!("It loses {}.", joined(each, "; ", |it| it)))
}

fn accuracy(view: View<'_>) -> Option<String> {
    let accuracy = view.candidate.accuracy.as_ref()?;
    let is_clear = accuracy.mcnemar.weighted_p < 1.0 - view.report.level;
    Some(format!(
        "Against the ground truth it fixed {} cases and broke {}: accuracy goes from {} to {}{}.",
        accuracy.mcnemar.fixed,
        accuracy.mcnemar.broke,
        value(&accuracy.reference),
        value(&accuracy.candidate),
        if is_clear {
            ""
        } else {
            ", which this sample cannot tell from no change"
        }
    ))
}
