//! What is probably a slip, but may be meant: these only warn.

use crate::config::{ArmKind, Config, Task};
use crate::expr::Scope;
use crate::scoring::{Logged, ParsedAnswer, TaskOutcomes};

pub fn warnings(config: &Config, outcomes: &TaskOutcomes<'_>) -> Vec<String> {
    let task = &outcomes.task.name;
    let mut doubts = Vec::new();
    for arm in &config.compare.candidates {
        if is_the_reference(config, outcomes, arm) {
            doubts.push(format!(
                "on the task `{task}`, `{arm}` is set up exactly as the reference is, so it will \
                 always agree"
            ));
        }
    }
    let moved = (0..outcomes.cases.len())
        .filter(|case| is_in_another_stratum(outcomes, *case))
        .count();
    if moved > 0 {
        doubts.push(format!(
            "{moved} frozen cases of the task `{task}` would fall in other strata \
            under the present config; gates see the frozen ones, so draw the sample again"
        ));
    }
    if reads_stage_in_vain(config, outcomes.task) {
        doubts.push(format!(
            "a gate of the task `{task}` reads `stage`, but no candidate is a cascade, so it is \
             always 'first'"
        ));
    }
    doubts
}

fn reads_stage_in_vain(config: &Config, task: &Task) -> bool {
    let mut candidates = config
        .compare
        .candidates
        .iter()
        .chain(&config.skipped_candidates);
    task.gate_expressions()
        .any(|expr| expr.mentions(&["stage"]))
        && !candidates.any(|arm| config.arms[arm].is_cascade())
}

fn is_the_reference(config: &Config, outcomes: &TaskOutcomes<'_>, candidate: &str) -> bool {
    let task = outcomes.task;
    let Some(arm) = config.arms.get(candidate) else {
        return false;
    };
    match (
        config.arms.get(config.compare.reference_name()),
        &arm.kind,
        &task.logged,
    ) {
        (Some(reference), ..) => {
            let [one, other] = [reference, arm]
                .map(|arm| config.answer_made_from(task, arm, &serde_json::Value::Null));
            one == other
        }
        (None, ArmKind::Recorded(recorded), Some(logged)) => recorded.source() == logged.source(),
        _ => false,
    }
}

fn is_in_another_stratum(outcomes: &TaskOutcomes<'_>, index: usize) -> bool {
    let (case, strata) = (outcomes.cases[index], &outcomes.task.strata);
    let logged: Option<&ParsedAnswer> = outcomes
        .logged
        .get(index)
        .and_then(|logged| logged.as_ref().ok());
    let names = Logged(logged);
    let scope = Scope::new(case.row(), &names);
    let now = strata
        .iter()
        .position(|stratum| stratum.when.holds(&scope).unwrap_or(false));
    now != strata
        .iter()
        .position(|stratum| stratum.name == case.stratum)
}
