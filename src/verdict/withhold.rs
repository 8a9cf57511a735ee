//! Finds the reasons to withhold GO from a candidate, apart from the control's.

use indexmap::IndexSet;

use super::Withheld;
use crate::analysis::Comparison;
use crate::config::Log;
use crate::records::report::GateResult;
use crate::scoring::{Outcome, Score, Symbol, TaskScores};

pub(super) fn reasons(
    it: &Comparison<'_>,
    worst_gate: Option<GateResult>,
    control_ran: bool,
    all_tasks: &[TaskScores<'_>],
) -> Vec<Withheld> {
    // A gate that failed elsewhere may have ended the run before this task was reached.
    let was_reached = it.estimator.cases().next().is_some();
    let lacks_control = it.scores.task.control.is_some() && !control_ran;
    // Gates can still pass on such a run, if the one that failed is skipped or edited afterwards.
    let was_cut_short = lacks_control || !was_reached || it.estimator.gate_levels.pass.is_none();
    let none_valid =
        |answers: &[Outcome]| was_reached && !answers.iter().flatten().any(Score::is_valid);
    let share = it.scores.left_out();
    let most = it
        .config
        .log
        .as_ref()
        .map_or(Log::DEFAULT_MAX_LEFT_OUT, |log| log.max_left_out);
    let reasons = [
        (worst_gate == Some(GateResult::Pass) && was_cut_short).then_some(Withheld::StoppedEarly),
        (share > most).then_some(Withheld::LeftOut { share, most }),
        none_valid(it.candidate).then_some(Withheld::NoValidCandidate),
        none_valid(it.reference).then_some(Withheld::NoValidReference),
        same_model(it),
        is_idle_what_if(it, all_tasks).then_some(Withheld::IdleWhatIf),
    ];
    reasons.into_iter().flatten().collect()
}

/// A what-if that gives the logged answer on every task passes any gate, and has shown nothing.
fn is_idle_what_if(it: &Comparison<'_>, all_tasks: &[TaskScores<'_>]) -> bool {
    let mut answers = all_tasks
        .iter()
        .flat_map(|task| task.of_arm(it.arm))
        .flatten();
    it.config.is_what_if(&it.config.arms[it.arm]) && answers.all(|answer| answer.route.from_log)
}

/// Finds an endpoint of the candidate whose server has the model of one of production's.
fn same_model(it: &Comparison<'_>) -> Option<Withheld> {
    let name = |arm: Symbol| it.scores.text(arm);
    let model = |arm| Some(&it.config.arms.get(name(arm))?.endpoint()?.model);
    let production = servers(
        it.reference
            .iter()
            .chain(it.scores.control.iter().flatten()),
    );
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
