//! Whether the model that answered is the candidate as it will run, and not production.

use indexmap::IndexSet;

use super::Withheld;
use crate::analysis::Comparison;
use crate::chat::is_version_of;
use crate::config::{Arm, ArmKind, Log};
use crate::scoring::{Outcome, Symbol, TaskScores};

/// Finds a server that answers as the log's model when it is asked for another.
pub(super) fn answered(it: &Comparison<'_>, all_tasks: &[TaskScores<'_>]) -> Option<Withheld> {
    let requested = &it.config.arms.get(it.arm)?.endpoint()?.model;
    let at_base = it
        .config
        .arms
        .get(it.reference_name)
        .filter(|_| it.scores.task.is_base_arm(it.reference_name));
    if at_base
        .and_then(Arm::endpoint)
        .is_some_and(|base| base.model == *requested)
    {
        return None;
    }
    let name_on = |scores: &TaskScores<'_>| {
        let answer = scores
            .of_arm(it.arm)
            .iter()
            .flatten()
            .find(|it| it.named.is_some())?;
        let name = scores.text(answer.named?);
        let is_logged = |names: &[Symbol]| {
            names.iter().any(|it| {
                is_version_of(name, scores.text(*it)) || is_version_of(scores.text(*it), name)
            })
        };
        // A server under production's alias may still show, by its file, that it has the model asked for.
        let stem = requested
            .rsplit('/')
            .next()
            .unwrap_or(requested)
            .to_lowercase();
        let mut weights = answer
            .served_by
            .iter()
            .filter(|it| Some(it.1) != answer.named);
        let is_shown = weights.any(|it| scores.text(it.1).to_lowercase().contains(&stem));
        let is_requested = is_version_of(name, requested);
        let is_production = 2 * scores
            .logged_models
            .iter()
            .filter(|it| is_logged(it))
            .count()
            > scores.cases.len();
        (is_production && !is_requested && !is_shown && !scores.has_other_weights(it.arm))
            .then(|| name.to_owned())
    };
    let answered = name_on(it.scores).filter(|_| !it.config.is_asked_otherwise(it.arm))?;
    all_tasks
        .iter()
        .all(|scores| name_on(scores).is_some())
        .then(|| Withheld::ProductionAnswered {
            requested: requested.clone(),
            answered,
        })
}

/// Finds a temperature that production samples at, where the config does not say what the candidate will.
pub(super) fn other_temperature(it: &Comparison<'_>) -> Option<Withheld> {
    let (config, task) = (it.config, it.scores.task);
    let arms = config.answering_within(config.arms.get(it.arm)?);
    let is_silent = |arm: &&Arm| {
        let settings = task.settings_for(&arm.name);
        arm.endpoint().is_some_and(|endpoint| {
            let layers = [
                &settings.task_params,
                &settings.own_params,
                &endpoint.params,
            ];
            !layers.iter().any(|it| it.contains_key("temperature"))
                && !endpoint.omit.iter().any(|it| it == "temperature")
        })
    };
    // A race sets the temperature of each path itself.
    if !arms.iter().any(is_silent) || arms.iter().any(|arm| matches!(arm.kind, ArmKind::Race(_))) {
        return None;
    }
    let (weight, highest) = it.scores.sampled;
    (weight > Log::DEFAULT_LOSS * it.scores.population())
        .then_some(Withheld::OtherTemperature(highest))
}

/// Finds an endpoint of the candidate whose server has the model of one of production's.
pub(super) fn same_model(it: &Comparison<'_>) -> Option<Withheld> {
    let name = |arm: Symbol| it.scores.text(arm);
    let model = |arm| Some(&it.config.arms.get(name(arm))?.endpoint()?.model);
    let production = servers(it.reference.iter().chain(it.scores.control().asked()));
    servers(it.candidate.iter())
        .into_iter()
        .find_map(|(own, identity)| {
            let (theirs, _) = production.iter().find(|&&(arm, theirs)| {
                theirs == identity && model(own).zip(model(arm)).is_some_and(|(a, b)| a != b)
            })?;
            Some(Withheld::SameModel {
                own: name(own).to_owned(),
                production: name(*theirs).to_owned(),
            })
        })
}

fn servers<'a>(answers: impl Iterator<Item = &'a Outcome>) -> IndexSet<(Symbol, Symbol)> {
    answers
        .flatten()
        .flat_map(|answer| answer.served_by.iter().copied())
        .collect()
}
