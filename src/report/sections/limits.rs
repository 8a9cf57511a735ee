//! What this sample cannot show.

use super::coverage::tasks_where;
use super::{Part, parts, reference_name};
use crate::records::report::{GateResult, Measure, Report};
use crate::report::document::Document;
use crate::report::numbers::{counted, label, percent};

/// A stratum with fewer cases says little by itself.
const FEW_CASES: u64 = 20;
const MOST_STRATA: usize = 8;
const EXACT_P: &str = "An exact p is McNemar's test on the drawn cases, and misleads where weights \
    differ. The weighted p is about the traffic.";

pub fn write(document: &mut Document, report: &Report) {
    let mut limits = Vec::new();
    for part in parts(report).filter(|part| !part.candidate.stopped_early()) {
        limits.extend(uncertainty(part));
        limits.extend(thin_strata(part));
        limits.extend(clean_counts(part));
    }
    limits.extend(without_truth(report));
    limits.extend(without_control(report));
    let warnings = report.warnings.iter();
    limits.extend(warnings.map(|warning| format!("From reading the log: {warning}")));
    limits.push(format!(
        "Traffic unlike the log's. Intervals in brackets are {} intervals for future traffic \
         like it.",
        percent(report.level)
    ));
    limits.push(EXACT_P.to_owned());
    document.heading(2, "What this sample cannot show");
    document.bullets(limits);
}

fn thin_strata(part: Part<'_>) -> impl Iterator<Item = String> {
    let strata = part.candidate.strata.iter();
    let thin = strata.filter(|(_, stratum)| (1..FEW_CASES).contains(&stratum.agreement.cases));
    thin.take(MOST_STRATA).map(move |(name, stratum)| {
        let agreement = &stratum.agreement;
        format!(
            "{}: the stratum \"{}\" has only {}, too few to judge. {} of {} differ: the rate may \
             be as high as {}.",
            part.title(),
            label(name),
            counted(agreement.cases, "case"),
            agreement.cases - agreement.hits as u64,
            agreement.cases,
            percent(stratum.most_disagreement)
        )
    })
}

fn clean_counts(part: Part<'_>) -> impl Iterator<Item = String> {
    let counts = part
        .candidate
        .gates
        .iter()
        .filter(|gate| gate.measure == Measure::Count);
    let clean = counts.filter(|gate| gate.rate.hits == 0 && gate.rate.cases > 0);
    clean.map(move |gate| {
        format!(
            "{}: \"{}\" never fired in {}, but its rate in production may still be as high as {}.",
            part.title(),
            gate.name,
            counted(gate.rate.cases, "case"),
            percent(gate.rate.high)
        )
    })
}

fn without_truth(report: &Report) -> Option<String> {
    let tasks = tasks_where(report, |task| {
        task.candidates.values().all(|it| it.accuracy.is_none())
    });
    (!tasks.is_empty()).then(|| {
        format!(
            "Who is right on {}. There is no known truth, and \
        agreement with {} is not correctness.",
            tasks.join(", "),
            reference_name(report)
        )
    })
}

fn without_control(report: &Report) -> Option<String> {
    let tasks = tasks_where(report, |task| task.control.is_none());
    (!tasks.is_empty()).then(|| {
        format!(
            "Whether the replay of {} is faithful, and how much of the disagreement is noise. No \
             control ran.",
            tasks.join(", ")
        )
    })
}

/// Where more cases would help: for each open gate, or else for the agreement.
fn uncertainty(part: Part<'_>) -> Vec<String> {
    if part.task.strata.len() < 2 {
        return Vec::new();
    }
    let say = |figure: &str, shares: Vec<(&String, f64)>| {
        let strata = carriers(part, shares)?;
        Some(format!(
            "{}: the uncertainty of {figure} lies in {strata}.",
            part.title()
        ))
    };
    let open = part.candidate.gates.iter().filter(|gate| {
        gate.measure != Measure::Count && gate.result == Some(GateResult::Inconclusive)
    });
    let of_gates = open.filter_map(|gate| {
        let shares = gate.uncertainty.iter().map(|(name, share)| (name, *share));
        say(&format!("\"{}\"", gate.name), shares.collect())
    });
    let lines: Vec<String> = of_gates.collect();
    if !lines.is_empty() {
        return lines;
    }
    let shares = (part.candidate.strata.iter()).map(|(name, stratum)| (name, stratum.uncertainty));
    say("the agreement", shares.collect()).into_iter().collect()
}

/// The few strata that hold most of a variance.
fn carriers(part: Part<'_>, mut shares: Vec<(&String, f64)>) -> Option<String> {
    const MOST_NAMED: usize = 3;
    const ENOUGH: f64 = 0.8;
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut named, mut covered) = (Vec::new(), 0.0);
    for (name, share) in shares.into_iter().take(MOST_NAMED) {
        if covered < ENOUGH {
            let cases = counted(part.task.strata.get(name)?.sampled, "case");
            named.push(format!(
                "\"{}\" ({:.0}%, {cases})",
                label(name),
                100.0 * share
            ));
            covered += share;
        }
    }
    (covered >= 0.5).then(|| named.join(" and "))
}
