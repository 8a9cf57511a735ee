//! Notices a second look: the same question asked again after a verdict that was not GO.

use super::Judgement;
use crate::analysis::Comparison;
use crate::records::report::{Measure, SecondLook, VerdictKind};
use crate::records::{History, PastVerdict};
use crate::util::files::Fingerprint;

/// Older verdicts are forgotten, so that a folder which a job reuses for years stays small.
const MOST_VERDICTS: usize = 1000;

/// Adds these verdicts to the history, and says which of them are second looks.
pub fn second_looks(judgement: &Judgement<'_>, history: &mut History) -> Vec<SecondLook> {
    let mut found = Vec::new();
    for task in &judgement.tasks {
        for (arm, candidate) in &task.candidates {
            // A run that got no answer has shown nothing.
            if candidate.verdict == VerdictKind::None || candidate.comparison.agreement().cases == 0
            {
                continue;
            }
            let latest = past_verdict(&candidate.comparison, judgement.candidates[arm].kind());
            let mut look = compare(&latest, &history.verdicts);
            let rests_on_bounds = (task.scores.task.gates.iter())
                .any(|gate| gate.limit.is_some() && gate.measure != Measure::Count);
            if !rests_on_bounds {
                look.earlier_samples.clear();
            }
            if !look.earlier_samples.is_empty() || look.earlier_settings > 0 {
                found.push(look);
            }
            history
                .verdicts
                .retain(|earlier| !is_repeat(earlier, &latest));
            history.verdicts.push(latest);
        }
    }
    let surplus = history.verdicts.len().saturating_sub(MOST_VERDICTS);
    history.verdicts.drain(..surplus);
    found
}

fn past_verdict(comparison: &Comparison<'_>, verdict: VerdictKind) -> PastVerdict {
    let &Comparison {
        config,
        scores,
        arm,
        ..
    } = comparison;
    let task = scores.task;
    let ids = scores.cases.iter().map(|case| &case.id);
    PastVerdict {
        task: task.name.clone(),
        arm: arm.to_owned(),
        candidate: config.answer_made_from(task, &config.arms[arm], &serde_json::Value::Null),
        sample: ids.fold(Fingerprint::new(), Fingerprint::with).hex(),
        cases: scores.cases.len() as u64,
        verdict,
    }
}

fn is_repeat(a: &PastVerdict, b: &PastVerdict) -> bool {
    (&a.task, &a.arm, &a.candidate, &a.sample) == (&b.task, &b.arm, &b.candidate, &b.sample)
}

/// An earlier GO closed the question, so only the verdicts since then count.
fn compare(latest: &PastVerdict, earlier: &[PastVerdict]) -> SecondLook {
    let own = (earlier.iter().rev())
        .filter(|other| other.task == latest.task && other.arm == latest.arm)
        .filter(|other| !is_repeat(other, latest));
    let mut open: Vec<&PastVerdict> = own.take_while(|it| it.verdict != VerdictKind::Go).collect();
    open.reverse();
    let same_candidate = open.iter().filter(|it| it.candidate == latest.candidate);
    SecondLook {
        task: latest.task.clone(),
        arm: latest.arm.clone(),
        earlier_samples: same_candidate.map(|other| other.cases).collect(),
        earlier_settings: open.iter().filter(|it| it.sample == latest.sample).count() as u64,
    }
}
