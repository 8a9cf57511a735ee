//! The one thing to do next, with the lines to paste.

use super::view::{View, views};
use super::{findings, gain};
use crate::config::spelling::{key, quoted};
use crate::records::report::{GateResult, VerdictKind};
use crate::report::document::Document;
use crate::report::model::Report;

/// A sentence, and the config or the commands that it leads to.
type Step = (String, Option<String>);

pub fn write(document: &mut Document, report: &Report) {
    let step = match report.verdict.kind() {
        // A pull request has the entry that would accept its change.
        _ if report.base.is_some() && report.verdict != VerdictKind::Inconclusive => None,
        VerdictKind::Go => after_go(report),
        VerdictKind::NoGo => after_no_go(report),
        VerdictKind::Inconclusive => Some(after_inconclusive(report)),
        VerdictKind::None => views(report).next().map(|view| {
            let gate = format!("[[tasks.{}.gates]]\nname = \"answers stay the same\"\nrate = \"agrees\"\nat_least = 0.95", key(view.task_name));
            ("For a verdict, add a gate with the limit that you accept:".to_owned(), Some(gate))
        }),
    };
    if let Some((text, code)) = step {
        document.led("Next:", text);
        code.into_iter().for_each(|it| document.code(it));
    }
}

fn command(text: &str, command: &str) -> Step {
    (
        format!("{text}. Add any flags that this run had:"),
        Some(format!("understudy {command}")),
    )
}

fn after_go(report: &Report) -> Option<Step> {
    let differs = views(report)
        .any(|view| (view.candidate.agreement.hits as u64) < view.candidate.agreement.cases);
    differs.then(|| command("Before the rollout, read the answers that differ", "review"))
}

fn after_inconclusive(report: &Report) -> Step {
    let any = |holds: fn(View<'_>) -> bool| views(report).any(holds);
    let is_open = |view: View<'_>| {
        view.candidate
            .gates
            .iter()
            .any(|it| it.result == Some(GateResult::Inconclusive))
    };
    let waits = |view: View<'_>| {
        view.candidate
            .gates
            .iter()
            .any(|it| it.result == Some(GateResult::Inconclusive) && gain::is_gain(it))
            && view.candidate.gain.unknown > view.candidate.failed
    };
    // Below a hundredth, the sample's size is the likelier cause.
    let is_often_unknown = |view: View<'_>| {
        100 * view.candidate.ungraded.values().sum::<u64>() > view.candidate.agreement.cases
    };
    match () {
        () if any(|view| !view.candidate.withheld.is_empty()) => {
            command("Fix what rules out GO, and run again", "run")
        }
        () if any(waits)
            || any(|view| view.candidate.sequential.is_some_and(|it| it.waiting > 0)) =>
        {
            command("Label the cases that a gate waits for", "review")
        }
        () if any(is_open) && any(|view| view.candidate.failed > 0) => command(
            "Ask again for the missing answers; the others are stored",
            "run",
        ),
        () if any(is_open) && any(is_often_unknown) => command(
            "More cases cannot settle what is unknown. Fix its cause, and run again",
            "run",
        ),
        () if any(is_open) => command("Find out how many more cases would settle it", "plan"),
        () => command("See what the forecast lacks", "capacity"),
    }
}

fn after_no_go(report: &Report) -> Option<Step> {
    if let Some(best) = report
        .ranking
        .as_ref()
        .and_then(|it| it.recommended.as_ref())
    {
        return Some(command(
            &format!("Take {best}. For a report and an exit code on it alone, run it"),
            &format!("run --arm '{}'", best.replace('\'', "'\\''")),
        ));
    }
    let failed = || views(report).filter(|view| view.candidate.verdict == VerdictKind::NoGo);
    let mut causes = failed().filter_map(|view| {
        Some((
            view,
            view.candidate
                .causes
                .first()
                .filter(|it| 2 * it.cases > it.faults)?,
        ))
    });
    if let Some((view, cause)) = causes.next() {
        let setting = findings::setting(view, cause);
        let text = format!(
            "Most of the faults of {} are of form. Apply the fix under the findings, and run again{}",
            view.title(),
            if setting.is_some() { ":" } else { "." }
        );
        return Some((text, setting));
    }
    if let Some(task) = gain::only_differs(report) {
        let text = "This shows only that it differs. To ask whether it is worse, put this gate in place of the one on agreement. A `truth`, a judge or the labels of `understudy review` then decide.";
        return Some((
            text.to_owned(),
            Some(format!(
                "[[tasks.{}.gates]]\nname = \"no worse\"\nmean = \"gain\"\nat_least = -0.02",
                key(task)
            )),
        ));
    }
    let view = failed().next()?;
    Some(match view.candidate.findings.first().filter(|_| !report.redacted) {
        Some(finding) => (
            "Work on the first finding, and follow it as a slice. A finding is a lead, so gate on it only with new cases.".to_owned(),
            Some(format!("[tasks.{}.slices]\nfinding = {}", key(view.task_name), quoted(&finding.when))),
        ),
        None if view.candidate.is_partial || view.candidate.labels.is_empty() => command("Read the answers that differ", "review"),
        None => command(&format!("{} may still take part of the traffic, with the rest passed on. Search for a rule that passes the gates", view.arm), "tune"),
    })
}
