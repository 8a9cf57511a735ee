//! Whether the sample speaks for the whole traffic, as it is now.

use super::Withheld;
use super::gate::scale_of;
use super::reasons::Loss;
use crate::analysis::{Comparison, GateOutcome};
use crate::config::Config;
use crate::records::report::{Drift, GateResult, Limit, Measure};
use crate::records::{Split, loss};
use crate::scoring::TaskScores;
use crate::stats::Observation;
use crate::util::text::joined;

pub(super) fn left_out(it: &Comparison<'_>) -> Option<Withheld> {
    let ((share, way), most) = (it.scores.left_out(), it.config.max_left_out());
    // A loss of exactly the limit must pass despite rounding.
    (share > most + 1e-9).then(|| Withheld::LeftOut {
        share,
        most,
        cause: cause(it.config, share, way),
    })
}

/// Finds a gate on a part of the traffic that has lost many of its rows. They weigh too little to
/// pass the limit on the whole.
pub(super) fn lost_under_a_gate(it: &Comparison<'_>, gates: &[GateOutcome]) -> Option<Withheld> {
    /// A rare part has few rows, so a couple of lost ones are a great share of it by chance.
    const LEAST: (f64, f64) = (5.0, 0.1);
    let mut narrow = gates
        .iter()
        .zip(&it.scores.candidates[it.arm].without_answer)
        .filter(|(it, _)| it.report.result == Some(GateResult::Pass) && it.report.among.is_some());
    narrow.find_map(|(gate, unanswered)| {
        let (mut lost, mut all) = (0.0, 0.0);
        let cases = it.scores.cases.iter().zip(unanswered);
        for (case, _) in cases.filter(|it| *it.1 != Observation::Outside) {
            let own = case.weight * case.stratum_lost.unwrap_or(0) as f64 / case.stratum_rows;
            (lost, all) = (lost + own, all + own + case.weight);
        }
        let is_many = lost >= LEAST.0 && lost > LEAST.1.max(it.config.max_left_out()) * all;
        is_many.then(|| Withheld::LostUnderGate {
            gate: gate.report.name.clone(),
            share: lost / all,
        })
    })
}

fn cause(config: &Config, share: f64, way: Option<&str>) -> Loss {
    let log = config.log.as_ref();
    let keeping = |condition: String| match log.and_then(|log| log.filter.as_ref()) {
        Some(present) => format!("({}) and ({condition})", present.source()),
        None => condition,
    };
    match (way, log.and_then(|log| log.time.as_ref())) {
        (Some(loss::UNREADABLE), _) => Loss::Unreadable,
        (Some(loss::UNLIKE_COPY), _) => Loss::UnlikeCopies,
        (Some(loss::IN_NO_TASK), _) => {
            let filters = config.all_tasks().flat_map(|task| &task.filter);
            Loss::InNoTask(keeping(joined(filters, " or ", |it| {
                format!("({})", it.source())
            })))
        }
        (Some(loss::NO_TIME), Some(time)) => Loss::NoTime(keeping(format!(
            "({}) | default('', true) | string != ''",
            time.source()
        ))),
        _ => Loss::Damaged(
            way.unwrap_or("the manifest says why").to_owned(),
            (100.0 * share).ceil() / 100.0,
        ),
    }
}

pub(super) fn too_old(it: &Comparison<'_>) -> Option<Withheld> {
    let most = it.config.compare.max_sample_age?;
    let Some(newest) = it
        .scores
        .cases
        .iter()
        .filter_map(|case| case.time)
        .reduce(f64::max)
    else {
        return Some(Withheld::UndatedSample);
    };
    let days = (jiff::Timestamp::now().as_second() as f64 - newest) / 86_400.0;
    (days > most).then_some(Withheld::OldSample { days, most })
}

pub(super) fn is_tune_half(scores: &TaskScores<'_>) -> bool {
    scores
        .cases
        .iter()
        .any(|case| case.split == Some(Split::Tune))
}

/// Finds a gate that passes, but that the newer traffic is clearly worse on, and misses.
pub(super) fn drift(it: &Comparison<'_>, gates: &[GateOutcome]) -> Option<Withheld> {
    gates.iter().find_map(
        |GateOutcome {
             report,
             observations,
             ..
         }| {
            if report.result != Some(GateResult::Pass) || report.measure == Measure::Count {
                return None;
            }
            let misses = |Drift {
                              at,
                              before,
                              after,
                              drifts,
                          }| {
                let (before, after) = (before.value?, after.value?);
                let is_missed = match report.limit? {
                    Limit::AtLeast(least) => after < least,
                    Limit::AtMost(most) => after > most,
                };
                let gate = report.name.clone();
                (drifts && is_missed).then_some(Withheld::Drift {
                    gate,
                    at,
                    before,
                    after,
                })
            };
            let cuts = it.over_time(scale_of(report.measure), &|case| observations[case]);
            cuts.into_iter().rev().find_map(misses)
        },
    )
}
