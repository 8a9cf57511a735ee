//! Which of several candidates to recommend. Picking the best is a search, so the pick must pass
//! at a stricter level than each verdict did.

use indexmap::IndexMap;

use super::{GateEvaluator, Verdict};
use crate::analysis::{Comparison, order_overall, rank_task};
use crate::config::Config;
use crate::records::EarlyStop;
use crate::records::report::{GateResult, Ranking, VerdictKind};

/// `entrants` holds every candidate on every task, with its verdict there. One alone has no ranking.
pub(super) fn rank(
    config: &Config,
    verdicts: &IndexMap<&str, Verdict>,
    entrants: &[(&Comparison<'_>, VerdictKind)],
    early_stop: Option<&EarlyStop>,
) -> Option<Ranking> {
    if verdicts.len() < 2 || entrants.is_empty() {
        return None;
    }
    // Leaving some out of this report does not undo having tried them.
    let tried = verdicts.len() + config.skipped_candidates.len();
    let corrected_level = 1.0 - (1.0 - config.compare.level) / tried as f64;
    let on_tasks =
        |arm: &str| Vec::from_iter(entrants.iter().map(|it| it.0).filter(|it| it.arm == arm));
    let still_passes = |it: &Comparison<'_>| {
        let strict = Comparison::new(config, it.scores, it.arm).at_level(corrected_level);
        GateEvaluator(&strict.at_last_look(early_stop)).worst() <= Some(GateResult::Pass)
    };
    let overall = verdicts
        .iter()
        .map(|(&arm, verdict)| (arm, verdict.kind(), on_tasks(arm)));
    let mut eligible = order_overall(overall.collect());
    eligible.retain(|arm| {
        verdicts[arm] == VerdictKind::Go && on_tasks(arm).into_iter().all(still_passes)
    });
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
