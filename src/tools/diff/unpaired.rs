//! Two runs on different cases, compared by their reports.

use indexmap::IndexSet;

use crate::records::difference::{GateTrend, Trend};
use crate::records::report::{Estimate, GateReport};
use crate::report::{CandidateReport, TaskReport};
use crate::stats::Bounded;

/// One run's task, and the candidate on it.
pub(super) type Side<'a> = (&'a TaskReport, &'a CandidateReport);

pub(super) fn compare(task: &str, arms: [&str; 2], [old, new]: [Side<'_>; 2]) -> Trend {
    let names: IndexSet<&String> = new
        .1
        .gates
        .iter()
        .chain(&old.1.gates)
        .map(|it| &it.name)
        .collect();
    let gate = |name: &String| {
        let [before, after] =
            [old, new].map(|it| it.1.gates.iter().find(|it| it.name == *name).cloned());
        let meaning = |it: &GateReport| (it.measure, it.condition.clone(), it.among.clone());
        let both = before
            .as_ref()
            .zip(after.as_ref())
            .filter(|it| meaning(it.0) == meaning(it.1));
        GateTrend {
            name: name.clone(),
            change: both.and_then(|it| change(&it.0.rate, &it.1.rate)),
            before,
            after,
        }
    };
    let (whole, from_answers) = (
        change(&old.1.agreement, &new.1.agreement),
        within_strata([old, new]),
    );
    Trend {
        task: task.to_owned(),
        arm_before: arms[0].to_owned(),
        arm_after: arms[1].to_owned(),
        before: old.1.agreement,
        after: new.1.agreement,
        change: whole,
        from_mix: whole
            .zip(from_answers)
            .map(|(whole, answers)| whole.value - answers.value),
        from_answers,
        gates: names.into_iter().map(gate).collect(),
    }
}

fn change(before: &Estimate, after: &Estimate) -> Option<Bounded> {
    Some(Bounded::sum_of_independent([
        (1.0, after.bounded()?),
        (-1.0, before.bounded()?),
    ]))
}

/// Kitagawa's decomposition: each stratum's change, at the mean of its two shares of the traffic.
fn within_strata([old, new]: [Side<'_>; 2]) -> Option<Bounded> {
    let share = |task: &TaskReport, name: &String| {
        Some(task.strata.get(name)?.population / task.population)
    };
    let terms = Vec::from_iter(new.1.strata.iter().filter_map(|(name, after)| {
        Some((
            share(old.0, name)?.midpoint(share(new.0, name)?),
            change(&old.1.strata.get(name)?.agreement, &after.agreement)?,
        ))
    }));
    // One stratum has no mix, and strata that mostly differ between the runs cannot be compared.
    let is_telling = new.0.strata.len().max(old.0.strata.len()) > 1
        && terms.iter().map(|it| it.0).sum::<f64>() > 0.5;
    is_telling.then(|| Bounded::sum_of_independent(terms))
}
