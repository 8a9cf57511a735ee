//! What this sample cannot show.

use super::view::{View, reference_name, tasks_where, views};
use crate::records::report::{GateResult, Measure};
use crate::report::Report;
use crate::report::document::Document;
use crate::report::numbers::{counted, label, percent};

/// A stratum with fewer cases says little by itself.
const FEW_CASES: u64 = 20;
const MOST_STRATA: usize = 8;
const EXACT_P: &str = "An exact p is McNemar's test on the drawn cases, and misleads where weights \
    differ. The weighted p is about the traffic.";

pub fn write(document: &mut Document, report: &Report) {
    let mut limits = Vec::new();
    for view in views(report).filter(|view| !view.candidate.is_partial) {
        limits.extend(uncertainty(view));
        limits.extend(thin_strata(view));
        limits.extend(clean_counts(view));
    }
    let tasks = tasks_where(report, |task| {
        task.candidates.values().all(|it| it.accuracy.is_none())
    });
    if !tasks.is_empty() {
        let (tasks, reference) = (tasks.join(", "), reference_name(report));
        limits.push(format!(
            "Who is right on {tasks}. There is no known truth, and agreement with {reference} is \
             not correctness."
        ));
    }
    let tasks = tasks_where(report, |task| {
        task.control.is_none() && report.base.is_none()
    });
    if !tasks.is_empty() {
        limits.push(format!(
            "Whether the replay of {} is faithful, and how much of the disagreement is noise. No \
             control ran.",
            tasks.join(", ")
        ));
    }

    let warnings = report.warnings.iter();
    limits.extend(warnings.map(|warning| format!("From reading the log: {warning}")));
    limits.push("Traffic unlike the log's.".to_owned());
    limits.push(EXACT_P.to_owned());
    document.bullets(limits);
}

fn thin_strata(view: View<'_>) -> impl Iterator<Item = String> {
    let strata = view.candidate.strata.iter();
    let thin = strata.filter(|(_, stratum)| (1..FEW_CASES).contains(&stratum.agreement.cases));
    thin.take(MOST_STRATA).map(move |(name, stratum)| {
        let agreement = &stratum.agreement;
        format!(
            "{}: the stratum \"{}\" has only {}, too few to judge. {} of {} differ: the rate may \
             be as high as {}.",
            view.title(),
            label(name),
            counted(agreement.cases, "case"),
            agreement.cases - agreement.hits as u64,
            agreement.cases,
            percent(stratum.most_disagreement)
        )
    })
}

fn clean_counts(view: View<'_>) -> impl Iterator<Item = String> {
    let counts = view
        .candidate
        .gates
        .iter()
        .filter(|gate| gate.measure == Measure::Count);
    let clean = counts.filter(|gate| gate.rate.hits == 0 && gate.rate.cases > 0);
    clean.map(move |gate| {
        format!(
            "{}: \"{}\" never fired in {}, but its rate in production may still be as high as {}.",
            view.title(),
            gate.name,
            counted(gate.rate.cases, "case"),
            percent(gate.rate.high)
        )
    })
}

/// Where more cases would help: for each open gate, or else for the agreement.
fn uncertainty(view: View<'_>) -> Vec<String> {
    if view.task.strata.len() < 2 {
        return Vec::new();
    }
    let say = |figure: &str, shares: Vec<(&String, f64)>| {
        let (whose, strata) = (view.title(), most_uncertain_strata(view, shares)?);
        Some(format!(
            "{whose}: the uncertainty of {figure} lies in {strata}."
        ))
    };
    let mut lines = Vec::new();
    for gate in &view.candidate.gates {
        if gate.measure != Measure::Count && gate.result == Some(GateResult::Inconclusive) {
            let shares = gate.uncertainty.iter().map(|(name, share)| (name, *share));
            lines.extend(say(&format!("\"{}\"", gate.name), shares.collect()));
        }
    }
    if lines.is_empty() {
        let shares = (view.candidate.strata.iter()).map(|(name, it)| (name, it.uncertainty));
        lines.extend(say("the agreement", shares.collect()));
    }
    lines
}

/// The few strata that hold most of a variance.
fn most_uncertain_strata(view: View<'_>, mut shares: Vec<(&String, f64)>) -> Option<String> {
    const MOST_NAMED: usize = 3;
    const ENOUGH: f64 = 0.8;
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut named, mut covered) = (Vec::new(), 0.0);
    for (name, share) in shares.into_iter().take(MOST_NAMED) {
        if covered < ENOUGH {
            let cases = counted(view.task.strata.get(name)?.sampled, "case");
            let (name, percent) = (label(name), 100.0 * share);
            named.push(format!("\"{name}\" ({percent:.0}%, {cases})"));
            covered += share;
        }
    }
    (covered >= 0.5).then(|| named.join(" and "))
}
