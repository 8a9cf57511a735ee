//! What the swap would do in production, in plain words.

use super::{Part, confusion, parts, review};
use crate::records::INVALID;
use crate::records::report::{Report, Share};
use crate::report::document::{Document, Line};
use crate::report::numbers::{about, counted, label, value};

const MOST_LABELS: usize = 4;

pub fn write(document: &mut Document, report: &Report) {
    let complete = || parts(report).filter(|part| !part.candidate.stopped_early());
    if complete().next().is_some() {
        document.heading(2, "What would change");
    }
    for part in complete() {
        document.paragraph(Line::led(format!("{}:", part.title()), overall(part)));
        let moved = |(name, share): &(&String, &Share)| {
            *name != INVALID && share.requests_gained + share.requests_lost > 0.0
        };
        let mut shares: Vec<(&String, &Share)> =
            part.candidate.shares.iter().filter(moved).collect();
        let volume = |share: &Share| (share.requests_gained - share.requests_lost).abs();
        shares.sort_by(|a, b| volume(b.1).total_cmp(&volume(a.1)));
        let shifts = shares
            .iter()
            .take(MOST_LABELS)
            .map(|(name, share)| shift(name, share, report.level));
        let more = shares.len().saturating_sub(MOST_LABELS);
        let more = (more > 0).then(|| {
            format!(
                "Smaller shifts in {}: see the task's tables.",
                counted(more as u64, "more decision")
            )
        });
        document.bullets(
            shifts
                .chain(more)
                .chain(accuracy(part, report.level))
                .chain(review::finding(report, part)),
        );
        confusion::write_flow(document, report, part);
    }
}

fn overall(part: Part<'_>) -> String {
    let (candidate, requests) = (part.candidate, part.task.population);
    let Some(agreement) = candidate.agreement.value else {
        return "no case was answered.".to_owned();
    };
    let (fewest, most) = (
        requests * (1.0 - candidate.agreement.high),
        requests * (1.0 - candidate.agreement.low),
    );
    if candidate.agreement.hits as u64 == candidate.agreement.cases {
        return format!(
            "no drawn case got a different decision; up to {} of the {} requests in the log's \
             period still could.",
            about(most),
            about(requests)
        );
    }
    let invalid = candidate.invalid.value.filter(|share| *share > 0.0);
    let invalid = invalid.map(|share| {
        let invalid = about(requests * share);
        format!(" Invalid answers account for about {invalid}.")
    });
    format!(
        "over the log's period, about {} of {} requests would get a different decision (between \
         {} and {}).{}",
        about(requests * (1.0 - agreement)),
        about(requests),
        about(fewest),
        about(most),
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
        doubt(share.mcnemar.holm_p, level)
    )
}

fn accuracy(part: Part<'_>, level: f64) -> Option<String> {
    let accuracy = part.candidate.accuracy.as_ref()?;
    Some(format!(
        "Where the truth is known, it fixed {} and broke {} of the drawn cases. \
         Accuracy goes from {} to {}{}.",
        accuracy.mcnemar.fixed,
        accuracy.mcnemar.broke,
        value(&accuracy.reference),
        value(&accuracy.candidate),
        doubt(accuracy.mcnemar.weighted_p, level)
    ))
}

fn doubt(p: f64, level: f64) -> &'static str {
    if p < 1.0 - level {
        ""
    } else {
        ", which this sample cannot tell from no change"
    }
}
