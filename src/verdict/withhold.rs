//! Finds the reasons to withhold GO from a candidate, apart from the control's.

use super::check::GateCheck;
use super::labels::flattering_judge;
use super::lost::lost;
use super::{Withheld, production, traffic};
use crate::analysis::{Comparison, GateOutcome};
use crate::config::Mode;
use crate::records::INVALID;
use crate::records::report::GateResult;
use crate::scoring::{Missing, Score, TaskScores};
use crate::stats::StopFor;

/// Past this share of invalid answers, the config is not reading the reference as the application did.
const MOST_INVALID_REFERENCES: f64 = 0.25;

/// The reasons that hold whatever a candidate answers, and so are known before it is asked.
pub(super) fn of_any_candidate(it: &Comparison<'_>) -> Vec<Withheld> {
    let reasons = [
        lacks_a_gate(it).then_some(Withheld::NoGate),
        traffic::left_out(it),
        traffic::too_old(it),
        production::other_temperature(it),
        it.config
            .twin_of(it.arm)
            .map(|twin| Withheld::Twin(twin.to_owned())),
        unusable_reference(it),
        GateCheck::of(it).and_then(|check| check.withheld()),
    ];
    reasons.into_iter().flatten().collect()
}

/// Gates without limits ask for figures, which is a choice only where nothing else could give GO.
fn lacks_a_gate(it: &Comparison<'_>) -> bool {
    let task = it.scores.task;
    let can_give_go =
        it.config.has_gates || it.config.capacity.iter().any(|it| !it.gates.is_empty());
    !task.is_for_figures
        && task.deciding_gates().next().is_none()
        && (task.gates.is_empty() || can_give_go)
}

fn unusable_reference(it: &Comparison<'_>) -> Option<Withheld> {
    let task = it.scores.task;
    it.reference
        .iter()
        .find(|it| !matches!(it, Err(Missing::NotAsked)))?;
    if !it.reference.iter().flatten().any(Score::is_valid) {
        return Some(Withheld::NoValidReference);
    }
    let rests_on_it = task.truth.is_none()
        && task
            .deciding_gates()
            .any(|(_, gate)| gate.condition.mentions(&["agrees"]));
    let share = rests_on_it
        .then(|| {
            it.estimator
                .reference_share(it.scores, it.reference_name, INVALID)
        })?
        .value?;
    (share > MOST_INVALID_REFERENCES).then_some(Withheld::InvalidReference(share))
}

/// The reasons that lie in this candidate and its answers.
pub(super) fn of_candidate(
    it: &Comparison<'_>,
    gates: &[GateOutcome],
    control_ran: bool,
    all_tasks: &[TaskScores<'_>],
) -> Vec<Withheld> {
    let all_pass =
        gates.iter().filter_map(|gate| gate.report.result).max() == Some(GateResult::Pass);
    // A gate that failed elsewhere may have ended the run before this task was reached.
    let was_reached = it.cases_read() > 0 || it.candidate.iter().any(Result::is_ok);
    let lacks_control = it.scores.task.control.is_some() && !control_ran;
    // Gates can still pass on such a run, if the one that failed is skipped or edited afterwards.
    let was_cut_short = lacks_control
        || !was_reached
        || it.config.compare.mode == Mode::EarlyStop(StopFor::NoGo) && it.estimator.is_partial;
    let none_valid = was_reached && !it.candidate.iter().flatten().any(Score::is_valid);
    let reasons = [
        (all_pass && was_cut_short).then_some(Withheld::StoppedEarly),
        none_valid.then_some(Withheld::NoValidCandidate),
        all_pass.then(|| lost(it, gates)).flatten(),
        flattering_judge(it),
        traffic::lost_under_a_gate(it, gates),
        traffic::drift(it, gates),
        traffic::is_tune_half(it.scores).then_some(Withheld::TuneHalf),
        production::same_model(it).or_else(|| production::answered(it, all_tasks)),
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
