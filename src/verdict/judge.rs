//! From all the evidence of a run to its verdicts.

use indexmap::IndexMap;

use super::capacity::worst_capacity_gate;
use super::check::GateCheck;
use super::control::check_control;
use super::pinned::PinnedCases;
use super::reasons::{OutOfReach, Undecided};
use super::{GateEvaluator, Verdict, Withheld, ranking, review, withhold};
use crate::analysis::{Comparison, GateOutcome};
use crate::config::Config;
use crate::records::capacity::Forecast;
use crate::records::report::{
    ControlReport, DamageReport, GateReport, GateResult, Ranking, Review, TaskCheck, Unchecked,
};
use crate::records::{EarlyStop, Labels};
use crate::scoring::TaskScores;

/// All that a verdict may rest on.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub config: &'a Config,
    pub tasks: &'a [TaskScores<'a>],
    pub early_stop: Option<&'a EarlyStop>,
    pub capacity: Option<&'a Forecast>,
    pub labels: Option<&'a Labels>,
}

impl<'a> Evidence<'a> {
    /// A whole replay, without a forecast or a review.
    pub fn of_scores(config: &'a Config, tasks: &'a [TaskScores<'a>]) -> Self {
        Self {
            config,
            tasks,
            early_stop: None,
            capacity: None,
            labels: None,
        }
    }
}

pub struct Judgement<'a> {
    pub verdict: Verdict,
    /// Each candidate's verdict over all tasks and the capacity gates.
    pub candidates: IndexMap<&'a str, Verdict>,
    pub tasks: Vec<TaskJudgement<'a>>,
    pub ranking: Option<Ranking>,
}

pub struct TaskJudgement<'a> {
    pub scores: &'a TaskScores<'a>,
    /// None where no control ran.
    pub control: Option<ControlReport>,
    pub unchecked: Vec<Unchecked>,
    pub damage: Vec<DamageReport>,
    pub candidates: IndexMap<&'a str, CandidateJudgement<'a>>,
}

/// One candidate on one task.
pub struct CandidateJudgement<'a> {
    pub comparison: Comparison<'a>,
    pub verdict: Verdict,
    pub gates: Vec<GateOutcome>,
    pub pinned: Option<GateReport>,
    /// A gate that should be there, and is not, counts as inconclusive.
    worst_gate: Option<GateResult>,

    pub withheld: Vec<Withheld>,
    pub review: Option<Review>,
}

pub fn judge(evidence: Evidence<'_>) -> Judgement<'_> {
    let config = evidence.config;
    let tasks = Vec::from_iter(evidence.tasks.iter().map(|task| judge_task(evidence, task)));
    // A task that has not changed passes whatever its gates would say.
    let is_gated = |name: &String| config.skipped_tasks[name].deciding_gates().next().is_some();
    let unchanged = config
        .unchanged_tasks()
        .iter()
        .any(|it| tasks.is_empty() || is_gated(it))
        .then_some(GateResult::Pass);
    let mut candidates = IndexMap::new();
    for arm in &config.compare.candidates {
        let own = || tasks.iter().map(|task| &task.candidates[arm.as_str()]);
        // A reason to withhold GO counts even where it arose on a task without gates.
        let is_withheld = own().any(|it| !it.withheld.is_empty());
        let on_tasks = own()
            .map(|it| it.worst_gate)
            .chain([unchanged])
            .map(|it| Verdict::of(it, is_withheld));
        let on_capacity = evidence
            .capacity
            .and_then(|it| worst_capacity_gate(it, arm));
        let both = [
            Verdict::worst(on_tasks, config.has_gates),
            Verdict::of(on_capacity, is_withheld),
        ];
        candidates.insert(arm.as_str(), Verdict::worst(both.into_iter(), false));
    }
    let entrants = tasks.iter().flat_map(|task| task.candidates.values());
    let entrants = Vec::from_iter(entrants.map(|it| (&it.comparison, it.verdict.kind())));
    Judgement {
        verdict: Verdict::worst(candidates.values().copied(), config.has_gates),
        ranking: ranking::rank(config, &candidates, &entrants, evidence.early_stop),
        candidates,
        tasks,
    }
}

fn judge_task<'a>(evidence: Evidence<'a>, scores: &'a TaskScores<'a>) -> TaskJudgement<'a> {
    let Evidence {
        config, early_stop, ..
    } = evidence;
    let control_ran = early_stop.is_none_or(|stop| stop.with_control);
    let (control, unfaithful) = check_control(config, scores)
        .filter(|_| control_ran)
        .unzip();
    let mut candidates = IndexMap::new();
    for &arm in scores.candidates.keys() {
        let comparison = Comparison::new(config, scores, arm).at_last_look(early_stop);
        let mut gates = GateEvaluator(&comparison).decide_all();
        let mut pinned = PinnedCases(&comparison).gate();
        let mut withheld = unfaithful
            .clone()
            .filter(|_| comparison.reference_name == scores.baseline)
            .unwrap_or_default();
        // The fault may be the replay's, and a NO-GO must be the candidate's.
        for gate in gates.iter_mut().map(|it| &mut it.report).chain(&mut pinned) {
            if gate.result == Some(GateResult::Fail) && !withheld.is_empty() {
                gate.result = Some(GateResult::Inconclusive);
                gate.reason = Some(Undecided::Unfaithful.to_string());
            }
        }
        withheld.extend(withhold::of_any_candidate(&comparison));
        withheld.extend(withhold::of_candidate(
            &comparison,
            &gates,
            control_ran,
            evidence.tasks,
        ));
        let worst_gate = worst_of(&gates)
            .or(withheld
                .contains(&Withheld::NoGate)
                .then_some(GateResult::Inconclusive))
            .max(pinned.as_ref().and_then(|it| it.result));
        let judgement = CandidateJudgement {
            verdict: Verdict::of(worst_gate, !withheld.is_empty()),
            worst_gate,
            pinned,
            review: evidence
                .labels
                .and_then(|labels| review::review(&comparison, labels)),
            comparison,
            gates,
            withheld,
        };
        candidates.insert(arm, judgement);
    }
    // Any candidate's comparison has the task's sample design. The one asked the most has most of it.
    let comparisons = candidates
        .values()
        .map(|it: &CandidateJudgement<'_>| &it.comparison);
    let check = comparisons
        .max_by_key(|it| it.estimator.cases().count())
        .and_then(GateCheck::of);
    TaskJudgement {
        unchecked: check.as_ref().map(GateCheck::unchecked).unwrap_or_default(),
        damage: check.as_ref().map(GateCheck::damage).unwrap_or_default(),
        scores,
        control,
        candidates,
    }
}

/// What can be said of each task before any candidate has answered.
pub fn check_tasks(config: &Config, tasks: &[TaskScores<'_>]) -> IndexMap<String, TaskCheck> {
    let check = |scores: &TaskScores<'_>| {
        let comparison = Comparison::new(config, scores, scores.candidates.keys().next()?);
        let check = GateCheck::of(&comparison)?;
        let withheld = withhold::of_any_candidate(&comparison);
        let out_of_reach = check
            .out_of_reach()
            .into_iter()
            .map(|gate| OutOfReach(gate).to_string());
        Some(TaskCheck {
            obstacles: withheld
                .iter()
                .map(ToString::to_string)
                .chain(out_of_reach)
                .collect(),
            unchecked: check.unchecked(),
            damage: check.damage(),
        })
    };
    tasks
        .iter()
        .map(|it| (it.task.name.clone(), check(it).unwrap_or_default()))
        .collect()
}

fn worst_of(gates: &[GateOutcome]) -> Option<GateResult> {
    gates.iter().filter_map(|gate| gate.report.result).max()
}
