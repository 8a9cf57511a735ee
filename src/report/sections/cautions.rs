//! What a reader must know before leaning on the verdict.

use super::view::{View, views};
use crate::records::Split;
use crate::records::report::{SecondLook, VerdictKind};
use crate::report::Report;
use crate::report::document::{Document, Line};
use crate::report::numbers::{count, counted, first_few, label, percent, rate};
use crate::stats::error_share;
use crate::util::text::joined;

const MOST_UNSEEN: usize = 12;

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
    }
    document.bullets(lines);
}

/// How far a run that may stop has read.
fn early_stop(report: &Report, arm: &str) -> Vec<Line> {
    let own = || views(report).filter(|view| view.arm == arm);
    if !own().any(|view| view.candidate.is_partial) {
        return Vec::new();
    }
    let asked = count(own().map(|view| view.candidate.asked(view.task)).sum());
    let shown = match own().any(|view| view.candidate.agreement.cases > 0) {
        true => "Figures at a stop lean away from the limits, so go by the gates' bounds.",
        false => "That is too soon for any rate.",
    };
    let Some(first) = own().find_map(|view| view.candidate.sequential) else {
        let drawn = counted(own().map(|view| view.task.cases).sum(), "case");
        return vec![Line::led(
            "Stopped early.",
            format!(
                "{arm} was asked {asked} of {drawn}. {shown} Run without --early-stop for the full report."
            ),
        )];
    };
    let mut lines = vec![Line::led(
        "Sequential.",
        format!(
            "The gates of {arm} have read {asked} of at most {}. {shown}",
            counted(first.max_cases, "case")
        ),
    )];
    for view in own() {
        if let Some(waiting) = view
            .candidate
            .sequential
            .map(|it| it.waiting)
            .filter(|it| *it > 0 && report.candidates[arm] != VerdictKind::NoGo)
        {
            let text = format!(
                "{} of {}. `understudy review` gives them in the gate's order, and says when to stop.",
                counted(waiting, "case"),
                view.title()
            );
            lines.push(Line::led("Waiting for a label:", text));
        }
        let unseen = Vec::from_iter(
            view.candidate
                .strata
                .iter()
                .filter(|it| it.1.decisions.is_empty())
                .map(|it| label(it.0)),
        );
        if !unseen.is_empty() && unseen.len() < view.candidate.strata.len() {
            let rest = format!("and {} more", unseen.len().saturating_sub(MOST_UNSEEN));
            let text = format!(
                "{}. The verdict on {} says nothing of such a stratum by itself; give it a gate.",
                first_few(unseen.into_iter(), MOST_UNSEEN, &rest),
                view.task_name
            );
            lines.push(Line::led("No case was read from:", text));
        }
    }
    lines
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
