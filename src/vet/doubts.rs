//! What is probably a slip, but may be meant: these only warn.

use crate::assess::{Assessed, Logged, TaskOutcomes};
use crate::config::{ArmKind, Config};
use crate::expr::Scope;

pub fn doubts(config: &Config, outcomes: &TaskOutcomes<'_>) -> Vec<String> {
    let task = outcomes.task;
    let twins = config
        .compare
        .candidates
        .iter()
        .filter(|arm| is_the_reference(config, outcomes, arm));
    let mut doubts: Vec<String> = twins
        .map(|arm| format!("on the task `{}`, `{arm}` is set up exactly as the reference is, so it will always agree", task.name))
        .collect();
    let moved = (0..outcomes.cases.len())
        .filter(|case| is_in_another_stratum(outcomes, *case))
        .count();
    if moved > 0 {
        doubts.push(format!(
            "{moved} frozen cases of the task `{}` would fall in other strata under the present config; \
             gates see the frozen ones, so draw the sample again",
            task.name
        ));
    }
    doubts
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
    let logged: Option<&Assessed> = outcomes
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
