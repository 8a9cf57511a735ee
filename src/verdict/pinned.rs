//! Decides a task's pinned cases, as one count gate.

use indexmap::IndexMap;

use super::reasons::PinnedFault;
use crate::analysis::Comparison;
use crate::config::Pinned;
use crate::records::report::{Estimate, GateReport, GateResult, Limit, Measure};
use crate::records::{Attempt, Case};
use crate::scoring::PinnedScores;
use crate::util::text::joined;

/// The name under which a report lists the pinned cases among the gates.
pub const PINNED_GATE: &str = "pinned cases hold";

pub type Ask<'a> = (&'a str, Attempt, &'a Case);

/// A case that misses is asked this many times more, and fails if it misses in most of them.
const FURTHER: usize = 4;

pub(super) struct PinnedCases<'c, 'a>(pub &'c Comparison<'a>);

impl<'a> PinnedCases<'_, 'a> {
    fn each(&self) -> impl Iterator<Item = (&'a Pinned, &'a PinnedScores)> {
        self.0
            .scores
            .task
            .pinned
            .iter()
            .zip(&self.0.scores.candidates[self.0.arm].pinned)
    }

    /// The base's arm, if the change under test did not add the pinned cases.
    fn base(&self) -> Option<&'a str> {
        Some(
            &self
                .0
                .scores
                .task
                .base_arms
                .get(self.0.arm)
                .filter(|it| it.has_the_pinned)?
                .name,
        )
    }

    pub fn asks(&self) -> Vec<Ask<'a>> {
        let mut asks = Vec::new();
        for (pinned, scores) in self.each() {
            asks.push((self.0.arm, Attempt::FIRST, &pinned.case));
            for arm in [self.0.arm]
                .into_iter()
                .chain(self.base())
                .filter(|_| scores.candidate.first() == Some(&Some(false)))
            {
                asks.extend(
                    (0..FURTHER).map(|number| (arm, Attempt::further(number), &pinned.case)),
                );
            }
        }
        asks
    }

    fn fault(&self, scores: &PinnedScores) -> Option<PinnedFault> {
        let count = |answers: &[Option<bool>], holds| {
            answers.iter().filter(|it| **it == Some(holds)).count()
        };
        match scores.candidate.split_first() {
            Some((Some(true), _)) => None,
            Some((Some(false), further)) if 2 * count(further, true) >= FURTHER => None,
            Some((Some(false), further)) if 2 * count(further, false) > FURTHER => {
                let base_misses = self.base().is_some() && 2 * count(&scores.base, false) > FURTHER;
                Some(if base_misses {
                    PinnedFault::BaseMissesToo
                } else {
                    PinnedFault::Missed
                })
            }
            _ => Some(PinnedFault::NoAnswer),
        }
    }

    /// None without any pinned case.
    pub fn gate(&self) -> Option<GateReport> {
        let cases = self.each().count();
        let mut faults: IndexMap<PinnedFault, Vec<&str>> = IndexMap::new();
        for (pinned, scores) in self.each() {
            self.fault(scores)
                .into_iter()
                .for_each(|it| faults.entry(it).or_default().push(&pinned.name));
        }
        let missed = faults.get(&PinnedFault::Missed).map_or(0, Vec::len);
        let reason = joined(&faults, "; ", |(fault, names)| {
            format!("{fault}: {}", names.join(", "))
        });
        (cases > 0).then(|| GateReport {
            name: PINNED_GATE.to_owned(),
            result: Some(match missed {
                _ if faults.is_empty() => GateResult::Pass,
                0 => GateResult::Inconclusive,
                _ => GateResult::Fail,
            }),
            measure: Measure::Count,
            condition: "not expect".to_owned(),
            among: None,
            limit: Some(Limit::AtMost(0.0)),
            value: Some(missed as f64),
            low: missed as f64,
            high: faults.values().map(Vec::len).sum::<usize>() as f64,
            cases: cases as u64,
            rate: Estimate::default(),
            uncertainty: IndexMap::new(),
            reason: (!faults.is_empty()).then_some(reason),
            against: Vec::new(),
        })
    }
}
