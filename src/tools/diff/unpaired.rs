//! Two runs on different cases, compared by their reports.

use indexmap::{IndexMap, IndexSet};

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
    let whole = change(&old.1.agreement, &new.1.agreement);
    let by_slice = new.1.slices.keys().filter_map(|name| {
        Some((
            name.clone(),
            within([old, new].map(|it| slice(it.1, name)))?,
        ))
    });
    let by_strata = within([old, new].map(strata)).map(|it| ("strata".to_owned(), it));
    // A mix that moved shows only in a division that follows it, so the one that explains most is taken.
    let (mix_of, from_answers) = by_strata
        .into_iter()
        .chain(by_slice)
        .min_by(|one, other| one.1.value.abs().total_cmp(&other.1.value.abs()))
        .unzip();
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
        mix_of,
        gates: names.into_iter().map(gate).collect(),
    }
}

fn change(before: &Estimate, after: &Estimate) -> Option<Bounded> {
    Some(Bounded::sum_of_independent([
        (1.0, after.bounded()?),
        (-1.0, before.bounded()?),
    ]))
}

/// A division of the traffic: each part's share, and the agreement there.
type Parts<'a> = IndexMap<&'a str, (f64, &'a Estimate)>;

fn strata((task, candidate): Side<'_>) -> Parts<'_> {
    let strata = candidate.strata.iter();
    strata
        .filter_map(|(name, it)| {
            Some((
                &**name,
                (
                    task.strata.get(name)?.population / task.population,
                    &it.agreement,
                ),
            ))
        })
        .collect()
}

fn slice<'a>(candidate: &'a CandidateReport, name: &str) -> Parts<'a> {
    let values = candidate.slices.get(name).into_iter().flatten();
    values
        .map(|it| (&*it.value, (it.share, &it.agreement)))
        .collect()
}

/// Kitagawa's decomposition: each part's change, at the mean of its two shares of the traffic.
fn within([old, new]: [Parts<'_>; 2]) -> Option<Bounded> {
    let terms = Vec::from_iter(new.iter().filter_map(|(name, after)| {
        let before = old.get(name)?;
        Some((before.0.midpoint(after.0), change(before.1, after.1)?))
    }));
    // One part has no mix, and parts that mostly differ between the runs cannot be compared.
    let is_telling = new.len().max(old.len()) > 1 && terms.iter().map(|it| it.0).sum::<f64>() > 0.5;
    is_telling.then(|| Bounded::sum_of_independent(terms))
}
