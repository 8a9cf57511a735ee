//! What the swap would do in production, in plain words.

use super::view::{View, views};
use super::{confusion, review};
use crate::records::INVALID;
use crate::records::report::Share;
use crate::report::Report;
use crate::report::document::Document;
use crate::report::numbers::{about, counted, label, value};

const MOST_LABELS: usize = 4;

pub fn write(document: &mut Document, report: &Report) {
    let complete = || views(report).filter(|view| !view.candidate.is_partial);
    if complete().next().is_some() {
        document.heading(2, "What would change");
    }
    for view in complete() {
        document.led(format!("{}:", view.title()), overall(view));
        let mut shares = Vec::from_iter(&view.candidate.shares);
        shares.retain(|(name, it)| *name != INVALID && it.requests_gained + it.requests_lost > 0.0);
        let volume = |share: &Share| (share.requests_gained - share.requests_lost).abs();
        shares.sort_by(|a, b| volume(b.1).total_cmp(&volume(a.1)));
        let shift = |(name, share): &(&String, &Share)| shift(name, share, report.level);
        let mut lines: Vec<String> = shares.iter().take(MOST_LABELS).map(shift).collect();
        if shares.len() > MOST_LABELS {
            let more = counted((shares.len() - MOST_LABELS) as u64, "more decision");
            lines.push(format!("Smaller shifts in {more}: see the task's tables."));
        }
        lines.extend(accuracy(view, report.level));
        lines.extend(review::finding(view));
        document.bullets(lines);
        confusion::write_flow(document, view);
    }
}

fn overall(view: View<'_>) -> String {
    let (candidate, requests) = (view.candidate, view.task.population);
    let Some(agreement) = candidate.agreement.value else {
        return "no case was answered.".to_owned();
    };
    let differing = |agreement: f64| about(requests * (1.0 - agreement));
    let (fewest, most) = (
        differing(candidate.agreement.high),
        differing(candidate.agreement.low),
    );
    let all = about(requests);
    if candidate.agreement.hits as u64 == candidate.agreement.cases {
        return format!(
            "no drawn case got a different decision; up to {most} of the {all} requests in the \
             log's period still could."
        );
    }
    let invalid = candidate.invalid.value.filter(|share| *share > 0.0);
    let invalid = invalid.map(|share| {
        let invalid = about(requests * share);
        format!(" Invalid answers account for about {invalid}.")
    });
    format!(
        "over the log's period, about {} of {all} requests would get a different decision (between \
         {fewest} and {most}).{}",
        differing(agreement),
        invalid.unwrap_or_default()
    )
}

fn shift(name: &str, share: &Share, level: f64) -> String {
    let side = |requests: f64, words: &str| {
        (requests > 0.0).then(|| format!("about {} {words}", about(requests)))
    };
    let sides = [
        side(share.requests_gained, "new"),
        side(share.requests_lost, "lost"),
    ];
    format!(
        "\"{}\": {}; its share goes from {} to {}{}.",
        label(name),
        sides
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" and "),
        value(&share.reference),
        value(&share.candidate),
        insignificance(share.mcnemar.holm_p, level)
    )
}

fn accuracy(view: View<'_>, level: f64) -> Option<String> {
    let accuracy = view.candidate.accuracy.as_ref()?;
    Some(format!(
        "Where the truth is known, it fixed {} and broke {} of the drawn cases. \
         Accuracy goes from {} to {}{}.",
        accuracy.mcnemar.fixed,
        accuracy.mcnemar.broke,
        value(&accuracy.reference),
        value(&accuracy.candidate),
        insignificance(accuracy.mcnemar.weighted_p, level)
    ))
}

/// The clause that follows a change which is not statistically significant.
fn insignificance(p: f64, level: f64) -> &'static str {
    match p < 1.0 - level {
        true => "",
        false => ", which this sample cannot tell from no change",
    }
}
