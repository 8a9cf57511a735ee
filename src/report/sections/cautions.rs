//! What a reader must know before leaning on the verdict.

use super::{Part, parts};
use crate::records::Split;
use crate::records::report::{Report, SecondLook, Verdict};
use crate::report::document::{Document, Line};
use crate::report::numbers::{counted, hits, label, percent, rate, value, whole};
use crate::stats::Look;

const MOST_NAMED: usize = 4;

pub fn write(document: &mut Document, report: &Report) {
    let mut lines = Vec::from_iter(report.split.map(half));
    lines.extend(
        report
            .candidates
            .keys()
            .filter_map(|arm| early_stop(report, arm)),
    );
    for look in &report.run.second_looks {
        lines.extend(second_look(report, look));
    }
    for part in parts(report) {
        lines.extend(lost_decisions(report, part));
        lines.extend(drift(part));
        lines.extend(worse_slices(part));
    }
    document.bullets(lines);
}

fn half(split: Split) -> Line {
    match split {
        Split::Tune => Line::led(
            "The tune half only.",
            "Confirm the result once, with --split holdout.",
        ),
        Split::Holdout => Line::led(
            "The holdout half only.",
            "It shares no row with --split tune.",
        ),
    }
}

fn early_stop(report: &Report, arm: &str) -> Option<Line> {
    let own = || parts(report).filter(|part| part.arm == arm);
    let stop = own().next()?.candidate.early_stop?;
    let asked: u64 = own()
        .filter_map(|part| Some(part.candidate.early_stop?.asked))
        .sum();
    let drawn: u64 = own().map(|part| part.task.cases).sum();
    let rates = |share: &str| {
        format!(
            "Rates are from the first {share} of each stratum, with {} intervals, and lean away \
             from the limits.",
            percent(stop.level)
        )
    };
    let shown = match stop.look {
        None => "That is too soon for any rate.".to_owned(),
        Some(Look::Eighth) => rates("eighth"),
        Some(Look::Quarter) => rates("quarter"),
        Some(Look::Half) => rates("half"),
        Some(Look::Whole) => return None,
    };
    let text = format!(
        "{arm} was settled after {} of {}. {shown} Run without --early-stop for the full report.",
        whole(asked as f64),
        counted(drawn, "case")
    );
    Some(Line::led("Stopped early.", text))
}

fn second_look(report: &Report, look: &SecondLook) -> Vec<Line> {
    let mut lines = Vec::new();
    let whose = format!("{} on {}", look.arm, look.task);
    if !look.earlier_samples.is_empty() {
        let sizes = look
            .earlier_samples
            .iter()
            .map(|cases| whole(*cases as f64));
        let looks = (look.earlier_samples.len() + 1) as f64;
        let text = format!(
            "{whose} was judged before, on {} cases, without GO. Over all looks the chance of a \
             wrong GO may reach {} rather than {}.",
            sizes.collect::<Vec<_>>().join(" and "),
            percent((looks * (1.0 - report.level)).min(1.0)),
            percent(1.0 - report.level)
        );
        lines.push(Line::led("This is a second look.", text));
    }
    if look.earlier_settings > 0 && report.candidates.get(&look.arm) == Some(&Verdict::Go) {
        let text = format!(
            "{whose} missed GO on them with {}. Confirm it on cases that it has not seen, as with \
             --split tune and then --split holdout.",
            counted(look.earlier_settings, "earlier setting")
        );
        lines.push(Line::led("Tuned on these cases.", text));
    }
    lines
}

/// A rare decision weighs too little to fail a gate on the whole traffic.
fn lost_decisions(report: &Report, part: Part<'_>) -> Option<Line> {
    let labels = part.candidate.labels.iter();
    let lost = labels.filter(|(_, found)| found.recall.cases > 0 && found.recall.high < 0.5);
    let named: Vec<String> = lost
        .take(MOST_NAMED)
        .map(|(name, found)| format!("\"{}\" in {} cases", label(name), hits(&found.recall)))
        .collect();
    let text = format!(
        "{} keeps only {}. No gate rules that out; add one with `among`.",
        part.title(),
        named.join(", ")
    );
    let is_go = report.candidates[part.arm] == Verdict::Go;
    (is_go && !named.is_empty()).then(|| Line::led("A decision is mostly lost.", text))
}

fn drift(part: Part<'_>) -> Option<Line> {
    let drift = part.candidate.drift.as_ref().filter(|drift| drift.drifts)?;
    let text = format!(
        "For {} it is {} before {} and {} since, so the whole log may not stand for future \
         traffic.",
        part.title(),
        rate(&drift.before),
        drift.at.strftime("%Y-%m-%d %H:%M UTC"),
        rate(&drift.after)
    );
    Some(Line::led("Agreement drifts.", text))
}

fn worse_slices(part: Part<'_>) -> Option<Line> {
    let mut named = Vec::new();
    for (name, values) in &part.candidate.slices {
        for slice in values.iter().filter(|slice| slice.worse) {
            let agreement = value(&slice.agreement);
            named.push(format!("{name} \"{}\" ({agreement})", label(&slice.value)));
        }
    }
    named.truncate(MOST_NAMED);
    let text = format!("For {} it is worse on {}.", part.title(), named.join(", "));
    (!named.is_empty()).then(|| Line::led("Agreement is uneven.", text))
}
