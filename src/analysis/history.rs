//! Notices a second look: the same question asked again after a verdict that was not GO.

use crate::config::Config;
use crate::records::report::{Measure, Report, SecondLook, Verdict};
use crate::records::{History, PastVerdict};
use crate::scoring::TaskOutcomes;
use crate::util::files::Fingerprint;

/// Older trials are forgotten, so that a folder which a job reuses for years stays small.
const MOST_TRIALS: usize = 1000;

/// Adds the report's verdicts to the history, and says which of them are second looks.
pub fn second_looks(
    config: &Config,
    outcomes: &[TaskOutcomes<'_>],
    report: &Report,
    history: &mut History,
) -> Vec<SecondLook> {
    let mut found = Vec::new();
    for outcomes in outcomes {
        for (arm, judged) in &report.tasks[&outcomes.task.name].candidates {
            // A run that got no answer has shown nothing.
            if judged.verdict == Verdict::None || judged.agreement.cases == 0 {
                continue;
            }
            let trial = trial(config, outcomes, arm, report.candidates[arm]);
            let mut look = compare(&trial, &history.trials);
            let rests_on_bounds = (judged.gates.iter())
                .any(|gate| gate.limit.is_some() && gate.measure != Measure::Count);
            if !rests_on_bounds {
                look.earlier_samples.clear();
            }
            if !look.earlier_samples.is_empty() || look.earlier_settings > 0 {
                found.push(look);
            }
            history.trials.retain(|earlier| !is_repeat(earlier, &trial));
            history.trials.push(trial);
        }
    }
    let surplus = history.trials.len().saturating_sub(MOST_TRIALS);
    history.trials.drain(..surplus);
    found
}

fn trial(config: &Config, outcomes: &TaskOutcomes<'_>, arm: &str, verdict: Verdict) -> PastVerdict {
    let task = outcomes.task;
    let ids = outcomes.cases.iter().map(|case| &case.id);
    PastVerdict {
        task: task.name.clone(),
        arm: arm.to_owned(),
        candidate: config.answer_made_from(task, &config.arms[arm], &serde_json::Value::Null),
        sample: ids.fold(Fingerprint::new(), Fingerprint::with).hex(),
        cases: outcomes.cases.len() as u64,
        verdict,
    }
}

fn is_repeat(a: &PastVerdict, b: &PastVerdict) -> bool {
    (&a.task, &a.arm, &a.candidate, &a.sample) == (&b.task, &b.arm, &b.candidate, &b.sample)
}

/// An earlier GO closed the question, so only the trials since then count.
fn compare(trial: &PastVerdict, earlier: &[PastVerdict]) -> SecondLook {
    let own = (earlier.iter().rev())
        .filter(|other| other.task == trial.task && other.arm == trial.arm)
        .filter(|other| !is_repeat(other, trial));
    let mut open: Vec<&PastVerdict> = own.take_while(|it| it.verdict != Verdict::Go).collect();
    open.reverse();
    let same_candidate = open.iter().filter(|it| it.candidate == trial.candidate);
    SecondLook {
        task: trial.task.clone(),
        arm: trial.arm.clone(),
        earlier_samples: same_candidate.map(|other| other.cases).collect(),
        earlier_settings: open.iter().filter(|it| it.sample == trial.sample).count() as u64,
    }
}
