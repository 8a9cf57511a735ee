//! Gives a figure that a gate has decided the gate's own bounds, so that a page shows it with one interval.

use crate::records::report::{Estimate, GainReport, Measure};
use crate::report::model::{CandidateReport, Report};

pub fn as_gated(report: &Report) -> Report {
    let mut report = report.clone();
    report
        .tasks
        .values_mut()
        .flat_map(|it| it.candidates.values_mut())
        .for_each(unify);
    report
}

fn unify(it: &mut CandidateReport) {
    let gated = Vec::from_iter(it.gates.iter().flat_map(|gate| {
        // Only a share has a complement: no gain at all is not an agreement of 100%.
        let is_share = matches!(gate.measure, Measure::Count | Measure::Rate);
        [gate.rate]
            .into_iter()
            .chain(is_share.then(|| gate.rate.complement()))
    }));
    let unify = |figure: &mut Estimate| {
        let is_same = |gate: &&Estimate| {
            (gate.hits, gate.cases, gate.missing) == (figure.hits, figure.cases, figure.missing)
                && gate.value.zip(figure.value).is_some_and(|(own, theirs)| (own - theirs).abs() < 1e-12)
                // A change of nothing is no rate of nothing.
                && (gate.low < 0.0) == (figure.low < 0.0)
        };
        *figure = gated.iter().find(is_same).copied().unwrap_or(*figure);
    };
    let mut gain = it.gain.estimate();
    let accuracy = it
        .accuracy
        .iter_mut()
        .flat_map(|it| [&mut it.candidate, &mut it.change]);
    [&mut it.agreement, &mut it.invalid, &mut gain]
        .into_iter()
        .chain(accuracy)
        .chain(it.invalid_rates.values_mut())
        .chain(
            it.shares
                .values_mut()
                .flat_map(|it| [&mut it.candidate, &mut it.change]),
        )
        .chain(it.labels.values_mut().map(|it| &mut it.recall))
        .chain(it.fields.values_mut().map(|it| &mut it.agreement))
        .chain(it.paths.values_mut().map(|it| &mut it.agreement))
        .chain(
            it.strata
                .values_mut()
                .flat_map(|it| [&mut it.agreement, &mut it.invalid]),
        )
        .for_each(unify);
    it.gain = GainReport::new(gain, it.gain.better, it.gain.worse);
}
