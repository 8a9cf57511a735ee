//! Second looks: the same question asked again after a verdict that was not GO.

use super::Judgement;
use super::traffic::is_tune_half;
use crate::config::{Config, Mode};
use crate::records::report::{Measure, SecondLook, VerdictKind};
use crate::records::{History, LogExtent, PastVerdict};
use crate::scoring::TaskScores;
use crate::stats::StopFor;
use crate::util::files::Fingerprint;

/// Older verdicts are forgotten, so that a folder which a job reuses for years stays small.
const MOST_VERDICTS: usize = 1000;
const FEWEST_RUNS: usize = 8;

/// Tells each candidate's scores how many misses its gates must pay for.
pub fn count_earlier_looks(config: &Config, scores: &mut TaskScores<'_>, history: &History) {
    for arm in Vec::from_iter(scores.candidates.keys().copied()) {
        let latest = past_verdict(config, scores, arm, VerdictKind::None);
        scores.candidates[arm].earlier_looks = misses_before(&latest, &history.verdicts).len();
    }
}

/// Adds these verdicts to the history, and says which of them are second looks.
pub fn second_looks(judgement: &Judgement<'_>, history: &mut History) -> Vec<SecondLook> {
    let mut found = Vec::new();
    for task in &judgement.tasks {
        let mut gates = task.scores.task.deciding_gates();
        let rests_on_bounds = gates.any(|(_, gate)| gate.measure != Measure::Count);
        for (arm, candidate) in &task.candidates {
            let comparison = &candidate.comparison;
            // A run that got no answer has shown nothing.
            if candidate.verdict == VerdictKind::None || comparison.agreement().cases == 0 {
                continue;
            }
            let latest = past_verdict(
                comparison.config,
                task.scores,
                arm,
                judgement.candidates[arm].kind(),
            );
            let misses = misses_before(&latest, &history.verdicts).into_iter();
            let look = SecondLook {
                task: latest.task.clone(),
                arm: latest.arm.clone(),
                earlier_samples: misses
                    .filter(|_| rests_on_bounds)
                    .map(|it| it.cases)
                    .collect(),
                earlier_settings: earlier_settings(&latest, &history.verdicts),
            };
            if !look.earlier_samples.is_empty() || look.earlier_settings > 0 {
                found.push(look);
            }
            // A repeat keeps its place, and with that its level.
            match history
                .verdicts
                .iter_mut()
                .find(|it| is_repeat(it, &latest))
            {
                Some(earlier) => *earlier = latest,
                None => history.verdicts.push(latest),
            }
        }
    }
    let of_one_run = judgement.tasks.len() * judgement.candidates.len();
    let surplus = history
        .verdicts
        .len()
        .saturating_sub(MOST_VERDICTS.max(FEWEST_RUNS * of_one_run));
    history.verdicts.drain(..surplus);
    found
}

fn past_verdict(
    config: &Config,
    scores: &TaskScores<'_>,
    arm: &str,
    verdict: VerdictKind,
) -> PastVerdict {
    let task = scores.task;
    let times = scores.cases.iter().filter_map(|case| case.time);
    let strata = scores
        .cases
        .chunk_by(|one, other| one.stratum == other.stratum);
    PastVerdict {
        task: task.name.clone(),
        arm: arm.to_owned(),
        candidate: config.candidate_fingerprint(task, &config.arms[arm]),
        sample: sample_fingerprint(config, scores),
        cases: scores.cases.len() as u64,
        log: Some(LogExtent {
            rows: strata.map(|cases| cases[0].stratum_rows).sum(),
            period: times
                .map(|it| [it; 2])
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
            is_tune_half: is_tune_half(scores),
        }),
        verdict,
    }
}

/// A bet and a fixed sample's bounds are two chances, even on the same cases.
fn sample_fingerprint(config: &Config, scores: &TaskScores<'_>) -> String {
    let ids = scores.cases.iter().map(|case| &case.id);
    match config.compare.mode {
        Mode::Fixed | Mode::EarlyStop(StopFor::NoGo) => {
            ids.fold(Fingerprint::new(), Fingerprint::with)
        }
        Mode::EarlyStop(StopFor::Both) => {
            ids.fold(Fingerprint::new().with("both"), Fingerprint::with)
        }
        // A larger budget goes on with the same queue of the same log.
        Mode::Sequential { .. } => {
            let first = scores
                .cases
                .iter()
                .filter_map(|case| case.clock)
                .reduce(f64::min);
            let strata = scores
                .cases
                .chunk_by(|one, other| one.stratum == other.stratum);
            Fingerprint::new()
                .with_json(&(first, Vec::from_iter(strata.map(|it| it[0].stratum_rows))))
        }
    }
    .hex()
}

fn is_repeat(a: &PastVerdict, b: &PastVerdict) -> bool {
    (&a.task, &a.candidate, &a.sample) == (&b.task, &b.candidate, &b.sample)
}

/// The same candidate's misses on other samples of the same log, oldest first. An earlier GO closed
/// the question, so only the verdicts since then count.
fn misses_before<'h>(latest: &PastVerdict, all: &'h [PastVerdict]) -> Vec<&'h PastVerdict> {
    let earlier = all.iter().take_while(|it| !is_repeat(it, latest));
    let mut own = Vec::from_iter(earlier.filter(|it| {
        (&it.task, &it.candidate) == (&latest.task, &latest.candidate)
            && it
                .log
                .zip(latest.log)
                .is_none_or(|(then, now)| is_same_log(then, now))
    }));
    let last_go = own.iter().rposition(|it| it.verdict == VerdictKind::Go);
    own.split_off(last_go.map_or(0, |place| place + 1))
}

/// A log that grows is the same one until half of it is new. The tune half spends no error.
fn is_same_log(then: LogExtent, now: LogExtent) -> bool {
    !then.is_tune_half
        && match then.period.zip(now.period) {
            Some((then, now)) => {
                2.0 * (then[1].min(now[1]) - then[0].max(now[0])) >= now[1] - now[0]
            }
            None => 2.0 * then.rows.min(now.rows) > then.rows.max(now.rows),
        }
}

fn earlier_settings(latest: &PastVerdict, all: &[PastVerdict]) -> u64 {
    let own = all
        .iter()
        .rev()
        .filter(|it| (&it.task, &it.arm) == (&latest.task, &latest.arm) && !is_repeat(it, latest));
    let open = own.take_while(|it| it.verdict != VerdictKind::Go);
    open.filter(|it| it.sample == latest.sample).count() as u64
}
