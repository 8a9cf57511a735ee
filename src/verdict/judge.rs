//! From all the evidence of a run to its verdicts.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::capacity::worst_capacity_gate;
use super::check::GateCheck;
use super::control::check_control;
use super::pinned::PinnedCases;
use super::reasons::{OutOfReach, Undecided};
use super::{GateEvaluator, Verdict, Withheld, ranking, review, withhold};
use super::{labels, sequence};
use crate::analysis::{Comparison, GateOutcome};
use crate::config::{Config, Gate, Mode};
use crate::records::Labels;
use crate::records::capacity::Forecast;
use crate::records::report::{
    ControlReport, DamageReport, GateReport, GateResult, Ranking, Review, TaskCheck, Unchecked,
};
use crate::scoring::TaskScores;
use crate::stats::StopFor;

/// All that a verdict may rest on.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub config: &'a Config,
    pub tasks: &'a [TaskScores<'a>],
    pub capacity: Option<&'a Forecast>,
    pub labels: Option<&'a Labels>,
}

impl<'a> Evidence<'a> {
    /// A whole replay, without a forecast or a review.
    pub fn of_scores(config: &'a Config, tasks: &'a [TaskScores<'a>]) -> Self {
        Self {
            config,
            tasks,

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
    /// The cases that a gate lacks a label for.
    pub waiting: u64,
}

pub fn judge<'a>(evidence: Evidence<'a>) -> Judgement<'a> {
    let config = evidence.config;
    let read = |arm: &'a String| {
        sequence::read(config, evidence.tasks, arm, config.compare.level).into_iter()
    };
    let mut by_arm = Vec::from_iter(config.compare.candidates.iter().map(read));
    let tasks = Vec::from_iter(
        evidence
            .tasks
            .iter()
            .map(|task| judge_task(evidence, task, by_arm.iter_mut().filter_map(Iterator::next))),
    );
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
        ranking: ranking::rank(config, &candidates, &entrants, evidence.tasks),
        candidates,
        tasks,
    }
}

fn judge_task<'a>(
    evidence: Evidence<'a>,
    scores: &'a TaskScores<'a>,
    comparisons: impl Iterator<Item = Comparison<'a>>,
) -> TaskJudgement<'a> {
    let config = evidence.config;
    // A run that stops for NO-GO asks the control only about a few disagreements.
    let mut random = scores.control_cases.random.iter().enumerate();
    let control_ran = config.compare.mode == Mode::Fixed
        || random.all(|(case, is_random)| !is_random || scores.control().get(case).is_some());
    let (control, unfaithful) = check_control(config, scores)
        .filter(|_| control_ran)
        .unzip();
    let mut candidates = IndexMap::new();
    for whole in comparisons {
        let (arm, comparison) = (whole.arm, sequence::over_cases_read(whole.clone()));
        let decide = |(index, gate): (usize, &Gate)| {
            GateEvaluator(if gate.limit.is_some() {
                &whole
            } else {
                &comparison
            })
            .decide(index)
        };
        let mut gates = Vec::from_iter(scores.task.gates.iter().enumerate().map(decide));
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
        withheld.extend(withhold::of_any_candidate(&unread(config, scores, arm)));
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
            waiting: HashSet::<usize>::from_iter(
                (0..gates.len()).flat_map(|gate| labels::awaited(&whole, gate)),
            )
            .len() as u64,
            review: evidence
                .labels
                .and_then(|labels| review::review(&comparison, labels)),
            comparison,
            gates,
            withheld,
        };
        candidates.insert(arm, judgement);
    }
    let any = scores
        .candidates
        .keys()
        .next()
        .map(|arm| unread(config, scores, arm));
    let check = any.as_ref().and_then(GateCheck::of);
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
        let comparison = unread(config, scores, scores.candidates.keys().next()?);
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

/// The gates as they would decide any answers that might pass. Stopping for NO-GO has no part in that.
fn unread<'a>(config: &'a Config, scores: &'a TaskScores<'a>, arm: &'a str) -> Comparison<'a> {
    let comparison = Comparison::new(config, scores, arm);
    match config.compare.mode {
        Mode::EarlyStop(StopFor::NoGo) => comparison,
        _ => sequence::with_queues(comparison),
    }
}

fn worst_of(gates: &[GateOutcome]) -> Option<GateResult> {
    gates.iter().filter_map(|gate| gate.report.result).max()
}
