//! What a reader must know before leaning on the verdict.

use super::view::{View, views};
use crate::records::Split;
use crate::records::report::{SecondLook, VerdictKind};
use crate::report::Report;
use crate::report::document::{Document, Line};
use crate::report::numbers::{count, counted, label, percent, rate, value};
use crate::stats::{Look, error_share};
use crate::util::text::joined;

const MOST_NAMED: usize = 4;

pub fn write(document: &mut Document, report: &Report) {
    let holdout = report.split.filter(|half| *half == Split::Holdout);
    let mut lines = Vec::from_iter(holdout.map(|_| {
        Line::led(
            "The holdout half only.",
            "It shares no row with --split tune.",
        )
    }));
    for arm in report.candidates.keys() {
        lines.extend(early_stop(report, arm));
    }
    for look in &report.run.second_looks {
        lines.extend(second_look(report, look));
    }
    for view in views(report) {
        lines.extend(drift(view));
        lines.extend(worse_slices(view));
    }
    document.bullets(lines);
}

fn early_stop(report: &Report, arm: &str) -> Option<Line> {
    let own = || views(report).filter(|view| view.arm == arm);
    let stop = own().next()?.candidate.early_stop?;
    let asked: u64 = own()
        .filter_map(|view| Some(view.candidate.early_stop?.asked))
        .sum();
    let drawn: u64 = own().map(|view| view.task.cases).sum();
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
        count(asked),
        counted(drawn, "case")
    );
    Some(Line::led("Stopped early.", text))
}

fn second_look(report: &Report, look: &SecondLook) -> Vec<Line> {
    let mut lines = Vec::new();
    let whose = format!("{} on {}", look.arm, look.task);
    if !look.earlier_samples.is_empty() {
        let sizes = joined(&look.earlier_samples, " and ", |cases| count(*cases));
        let error = (1.0 - report.level) * error_share(look.earlier_samples.len());
        let text = format!(
            "{whose} was judged before, on {sizes} cases, without GO. So its gates allow for {} of error, \
             half that of the look before.",
            percent(error)
        );
        lines.push(Line::led("This is a second look.", text));
    }
    if look.earlier_settings > 0
        && report
            .candidates
            .get(&look.arm)
            .is_some_and(|it| *it == VerdictKind::Go)
    {
        let text = format!(
            "{whose} missed GO on them with {}. Confirm it on cases that it has not seen, as with \
             --split tune and then --split holdout.",
            counted(look.earlier_settings, "earlier setting")
        );
        lines.push(Line::led("Tuned on these cases.", text));
    }
    lines
}

fn drift(view: View<'_>) -> Option<Line> {
    let drift = view.candidate.drift.as_ref().filter(|drift| drift.drifts)?;
    let text = format!(
        "For {} it is {} before {} and {} since, so the whole log may not stand for future \
         traffic.",
        view.title(),
        rate(&drift.before),
        drift.at.strftime("%Y-%m-%d %H:%M UTC"),
        rate(&drift.after)
    );
    Some(Line::led("Agreement drifts.", text))
}

fn worse_slices(view: View<'_>) -> Option<Line> {
    let mut named = Vec::new();
    for (name, values) in &view.candidate.slices {
        for slice in values.iter().filter(|slice| slice.worse) {
            let agreement = value(&slice.agreement);
            named.push(format!("{name} \"{}\" ({agreement})", label(&slice.value)));
        }
    }
    named.truncate(MOST_NAMED);
    let text = format!("For {} it is worse on {}.", view.title(), named.join(", "));
    (!named.is_empty()).then(|| Line::led("Agreement is uneven.", text))
}
