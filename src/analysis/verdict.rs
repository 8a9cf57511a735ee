//! From gates to verdicts, and what withholds a GO whatever they say.

use indexmap::{IndexMap, IndexSet};

use super::Pairing;
use super::gate::Judged;
use crate::config::{Config, Log};
use crate::records::report::{GateReport, TaskReport, Verdict};
use crate::scoring::Outcome;

pub(super) fn of_gates<'a>(
    gates: impl Iterator<Item = &'a GateReport>,
    withheld: &[String],
) -> Verdict {
    let worst = gates
        .filter_map(|gate| gate.result)
        .map(Verdict::from)
        .max();
    unless_withheld(worst.unwrap_or_default(), !withheld.is_empty())
}

/// A reason to withhold GO counts even where it arose on a task without gates.
pub(super) fn of_candidates(
    config: &Config,
    tasks: &IndexMap<String, TaskReport>,
) -> IndexMap<String, Verdict> {
    let verdict = |arm: &String| {
        let reports = || tasks.values().filter_map(|task| task.candidates.get(arm));
        let worst = reports()
            .map(|report| report.verdict)
            .max()
            .unwrap_or_default();
        let worst = unless_withheld(worst, reports().any(|report| !report.withheld.is_empty()));
        (arm.clone(), or_not_run(config, worst))
    };
    config.compare.candidates.iter().map(verdict).collect()
}

pub(super) fn of_run(config: &Config, candidates: &IndexMap<String, Verdict>) -> Verdict {
    or_not_run(
        config,
        candidates.values().copied().max().unwrap_or_default(),
    )
}

fn unless_withheld(verdict: Verdict, withheld: bool) -> Verdict {
    if verdict == Verdict::Go && withheld {
        Verdict::Inconclusive
    } else {
        verdict
    }
}

/// Having run none of the config's gates is not the same as having none.
fn or_not_run(config: &Config, verdict: Verdict) -> Verdict {
    if verdict == Verdict::None && config.has_gates {
        Verdict::Inconclusive
    } else {
        verdict
    }
}

impl Pairing<'_> {
    pub(super) fn reasons_to_withhold_go(
        &self,
        task: &TaskReport,
        gates: &[Judged],
    ) -> Vec<String> {
        let mut reasons = task
            .control
            .as_ref()
            .map(|control| control.unfaithful.clone())
            .unwrap_or_default();
        if of_gates(gates.iter().map(|gate| &gate.report), &[]) == Verdict::Go
            && self.was_cut_short(task)
        {
            reasons.push("the run stopped early for a gate that failed".to_owned());
        }
        let most = self
            .config
            .log
            .as_ref()
            .map_or(Log::DEFAULT_MAX_LEFT_OUT, |log| log.max_left_out);
        if task.left_out > most {
            reasons.push(format!(
                "{:.1}% of the traffic could not be replayed, above `max_left_out` ({most})",
                100.0 * task.left_out
            ));
        }
        let any_valid =
            |answers: &[Outcome]| answers.iter().flatten().any(|answer| answer.is_valid());
        // A gate that failed elsewhere may have ended the run before this task was reached.
        let was_reached = self.estimator.cases().next().is_some();
        if was_reached && !any_valid(self.candidate) {
            reasons.push("the candidate gave no valid answer".to_owned());
        }
        if was_reached && !any_valid(self.reference) {
            reasons.push(
                "the reference gave no valid answer, so there is nothing to compare with"
                    .to_owned(),
            );
        }
        reasons.extend(self.production_arm_in_disguise().map(|(own, arm)| {
            format!(
                "`{own}` and `{arm}` name different models, but their servers identify the same \
                 one; check their URLs"
            )
        }));
        reasons
    }

    /// Whether an early stop left out something that GO needs. Gates can still pass on such a run
    /// when the one that failed is skipped or edited afterwards.
    fn was_cut_short(&self, task: &TaskReport) -> bool {
        let lacks_control = self.outcomes.task.control.is_some() && task.control.is_none();
        let has_look = self.estimator.cases().next().is_some();
        lacks_control || !has_look || self.estimator.gate_levels.pass.is_none()
    }

    /// The candidate or an arm inside it, and the production arm whose model its server has.
    fn production_arm_in_disguise(&self) -> Option<(&str, &str)> {
        let model = |arm: &str| Some(&self.config.arms.get(arm)?.endpoint()?.model);
        let mut production = served_by(self.config.compare.reference_name(), self.reference.iter());
        if let Some(control) = &self.outcomes.task.control {
            let reruns = self.outcomes.control.iter().flatten();
            production.extend(served_by(&control.arm, reruns));
        }
        let own = served_by(self.arm, self.candidate.iter());
        own.into_iter().find_map(|(own, identity)| {
            let is_disguise = |&&(arm, theirs): &&(&str, &str)| {
                theirs == identity && model(own).zip(model(arm)).is_some_and(|(a, b)| a != b)
            };
            Some((own, production.iter().find(is_disguise)?.0))
        })
    }
}

/// Each endpoint behind an arm's answers, with its server's account of its model.
fn served_by<'a>(
    arm: &'a str,
    answers: impl Iterator<Item = &'a Outcome>,
) -> IndexSet<(&'a str, &'a str)> {
    let leaves = answers
        .flatten()
        .flat_map(|answer| answer.reply.leaves(arm));
    leaves
        .filter_map(|(leaf, reply)| Some((leaf, reply.served_by.as_deref()?)))
        .collect()
}
