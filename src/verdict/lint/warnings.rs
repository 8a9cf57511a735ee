//! What is probably a mistake, but may be meant, and so only warns.

use crate::config::{ArmKind, Config, Task};
use crate::expr::Scope;
use crate::scoring::{Logged, ParsedAnswer, TaskAnswers};

#[derive(Debug, thiserror::Error)]
pub enum Warning {
    #[error(
        "on the task `{task}`, `{arm}` is set up exactly as the reference is, so it will always agree"
    )]
    SameAsReference { task: String, arm: String },
    #[error(
        "{cases} frozen cases of the task `{task}` would fall in other strata under the present \
         config; gates see the frozen ones, so draw the sample again"
    )]
    MovedStrata { task: String, cases: usize },
    #[error(
        "a gate of the task `{0}` reads `stage`, but no candidate is a cascade, so it is always 'first'"
    )]
    NoCascade(String),
}

pub fn warnings(config: &Config, all: &TaskAnswers<'_>) -> Vec<Warning> {
    let task = || all.task.name.clone();
    let same = config
        .compare
        .candidates
        .iter()
        .filter(|arm| is_the_reference(config, all, arm));
    let same = same.map(|arm| Warning::SameAsReference {
        task: task(),
        arm: arm.clone(),
    });
    let cases = (0..all.cases.len())
        .filter(|case| is_in_another_stratum(all, *case))
        .count();
    let moved = (cases > 0).then(|| Warning::MovedStrata {
        task: task(),
        cases,
    });
    let no_cascade = reads_stage_in_vain(config, all.task).then(|| Warning::NoCascade(task()));
    same.chain(moved).chain(no_cascade).collect()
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

fn is_the_reference(config: &Config, all: &TaskAnswers<'_>, candidate: &str) -> bool {
    let task = all.task;
    let Some(arm) = config.arms.get(candidate) else {
        return false;
    };
    match (
        config.arms.get(all.reference_of(candidate)),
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

fn is_in_another_stratum(all: &TaskAnswers<'_>, index: usize) -> bool {
    let (case, strata) = (all.cases[index], &all.task.strata);
    let logged: Option<&ParsedAnswer> = all
        .logged()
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
