//! The verdicts of `tune`, which tries many settings of a pipeline.

use super::{Verdict, Withheld};
use crate::config::{Config, Task};
use crate::records::report::{GateReport, GateResult};
use crate::records::tuning::{SettingResult, Tried};

/// `has_ended` says that a stricter setting of the same sequence did not pass.
pub fn setting_result(gates: &[GateReport], has_ended: bool) -> SettingResult {
    match gates.iter().filter_map(|gate| gate.result).max() {
        Some(GateResult::Fail) => SettingResult::Fail,
        Some(GateResult::Inconclusive) => SettingResult::Inconclusive,
        Some(GateResult::Pass) if has_ended => SettingResult::NotReached,
        Some(GateResult::Pass) => SettingResult::Pass,
        None => SettingResult::Ungated,
    }
}

/// The verdict on one arm's search on one task, and the first setting that passes if it may be chosen.
pub fn of_search(
    task: &Task,
    settings: &[Tried],
    withheld: &[Withheld],
) -> (Verdict, Option<usize>) {
    let passing = settings
        .iter()
        .position(|tried| tried.result == SettingResult::Pass);
    let best = match passing {
        Some(_) => Some(GateResult::Pass),
        None if task.deciding_gates().next().is_none() && !withheld.contains(&Withheld::NoGate) => {
            None
        }
        None if !withheld
            .iter()
            .any(|it| *it == Withheld::NoGate || it.is_unfaithful())
            && settings.iter().all(|it| it.result == SettingResult::Fail) =>
        {
            Some(GateResult::Fail)
        }
        None => Some(GateResult::Inconclusive),
    };
    let verdict = Verdict::of(best, !withheld.is_empty());
    // The tune half is there to choose a setting on.
    (
        verdict,
        passing.filter(|_| withheld.iter().all(|it| *it == Withheld::TuneHalf)),
    )
}

/// Takes the verdicts of each task's searches. One arm that passes is enough for a task.
pub fn of_tuning(config: &Config, tasks: &[Vec<Verdict>]) -> Verdict {
    let best = tasks
        .iter()
        .filter_map(|arms| arms.iter().copied().min_by_key(|it| it.kind()));
    Verdict::worst(best, config.has_gates)
}
