//! From all the evidence of a run to its verdicts.

use indexmap::IndexMap;

use super::capacity::worst_capacity_gate;
use super::control::check_control;
use super::{GateEvaluator, Verdict, Withheld, ranking, review, withhold};
use crate::analysis::{Comparison, GateOutcome};
use crate::config::Config;
use crate::records::capacity::Forecast;
use crate::records::report::{ControlReport, GateResult, Ranking, Review};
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
    pub candidates: IndexMap<&'a str, CandidateJudgement<'a>>,
}

/// One candidate on one task.
pub struct CandidateJudgement<'a> {
    pub comparison: Comparison<'a>,
    pub verdict: Verdict,
    pub gates: Vec<GateOutcome>,

    pub withheld: Vec<Withheld>,
    pub review: Option<Review>,
}

pub fn judge(evidence: Evidence<'_>) -> Judgement<'_> {
    let config = evidence.config;
    let tasks = Vec::from_iter(evidence.tasks.iter().map(|task| judge_task(evidence, task)));
    let mut candidates = IndexMap::new();
    for arm in &config.compare.candidates {
        let own = || tasks.iter().map(|task| &task.candidates[arm.as_str()]);
        // A reason to withhold GO counts even where it arose on a task without gates.
        let is_withheld = own().any(|it| !it.withheld.is_empty());
        let on_tasks = own().map(|it| Verdict::of(worst_of(&it.gates), is_withheld));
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
        let gates = GateEvaluator(&comparison).decide_all();
        let mut withheld = unfaithful.clone().unwrap_or_default();
        withheld.extend(withhold::reasons(
            &comparison,
            worst_of(&gates),
            control_ran,
            evidence.tasks,
        ));
        let judgement = CandidateJudgement {
            verdict: Verdict::of(worst_of(&gates), !withheld.is_empty()),
            review: evidence
                .labels
                .and_then(|labels| review::review(&comparison, labels)),
            comparison,
            gates,
            withheld,
        };
        candidates.insert(arm, judgement);
    }
    TaskJudgement {
        scores,
        control,
        candidates,
    }
}

fn worst_of(gates: &[GateOutcome]) -> Option<GateResult> {
    gates.iter().filter_map(|gate| gate.report.result).max()
}
