//! Which of several candidates to recommend. Picking the best is a search, so the pick must pass
//! at a stricter level than each verdict did.

use indexmap::IndexMap;

use super::sequence;
use super::{GateEvaluator, Verdict};
use crate::analysis::{Comparison, order_overall, rank_task};
use crate::config::Config;
use crate::records::report::{GateResult, Ranking, VerdictKind};
use crate::scoring::TaskScores;

/// `entrants` holds every candidate on every task, with its verdict there. One alone has no ranking.
pub(super) fn rank(
    config: &Config,
    verdicts: &IndexMap<&str, Verdict>,
    entrants: &[(&Comparison<'_>, VerdictKind)],
    scores: &[TaskScores<'_>],
) -> Option<Ranking> {
    if verdicts.len() < 2 || entrants.is_empty() {
        return None;
    }
    let corrected_level = corrected_level(config);
    let on_tasks =
        |arm: &str| Vec::from_iter(entrants.iter().map(|it| it.0).filter(|it| it.arm == arm));
    let still_passes = |arm: &str| {
        sequence::read(config, scores, arm, corrected_level)
            .iter()
            .all(|it| GateEvaluator(it).worst() <= Some(GateResult::Pass))
    };
    let overall = verdicts
        .iter()
        .map(|(&arm, verdict)| (arm, verdict.kind(), on_tasks(arm)));
    let mut eligible = order_overall(overall.collect());
    eligible.retain(|arm| verdicts[arm] == VerdictKind::Go && still_passes(arm));
    let tasks = entrants.chunks(verdicts.len());
    Some(Ranking {
        corrected_level,
        recommended: eligible.first().map(|arm| arm.to_string()),
        eligible: eligible.into_iter().map(str::to_owned).collect(),
        tasks: tasks
            .map(|task| (task[0].0.scores.task.name.clone(), rank_task(task)))
            .collect(),
    })
}

/// Leaving some candidates out of a run does not undo having tried them.
pub(super) fn corrected_level(config: &Config) -> f64 {
    1.0 - (1.0 - config.compare.level)
        / (config.compare.candidates.len() + config.skipped_candidates.len()) as f64
}
