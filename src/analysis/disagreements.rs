//! The few disagreements that a reader should look at first.

use indexmap::IndexMap;

use super::Pairing;
use super::gate::Judged;
use crate::records::Request;
use crate::records::report::{Disagreement, GateResult, Said};
use crate::scoring::{ParsedAnswer, input};
use crate::util::text::clip;

const SHOWN: usize = 6;
const LONGEST_TEXT: usize = 900;

/// The disagreements that go from one decision to another and count against the same gates.
#[derive(Default)]
struct Kind<'a> {
    cases: Vec<(usize, &'a ParsedAnswer, &'a ParsedAnswer)>,
    requests: f64,
}

impl Pairing<'_> {
    /// Kinds take turns, so that a common one cannot crowd out the rest. First come those that count
    /// against the earliest gate that did not pass, then those that stand for the most requests.
    pub(super) fn costliest_disagreements(
        &self,
        gates: &[Judged],
        requests: &[Request],
    ) -> Vec<Disagreement> {
        let mut open: Vec<&Judged> = gates
            .iter()
            .filter(|gate| {
                gate.report
                    .result
                    .is_some_and(|result| result != GateResult::Pass)
            })
            .collect();
        open.sort_by_key(|gate| gate.report.result != Some(GateResult::Fail));
        let mut kinds: IndexMap<(usize, &str, &str), Kind<'_>> = IndexMap::new();
        for (case, before, after) in self
            .both_answered()
            .filter(|(.., after)| after.agrees == Some(false))
        {
            let gate = open
                .iter()
                .position(|gate| gate.report.against[case])
                .unwrap_or(usize::MAX);
            let kind = kinds
                .entry((gate, &before.decision, &after.decision))
                .or_default();
            kind.cases.push((case, before, after));
            kind.requests += self.outcomes.cases[case].weight;
        }
        kinds.sort_by(|a, a_kind, b, b_kind| {
            a.0.cmp(&b.0)
                .then(b_kind.requests.total_cmp(&a_kind.requests))
        });
        let in_turns =
            (0..SHOWN).flat_map(|turn| kinds.values().filter_map(move |kind| kind.cases.get(turn)));
        let describe = |&(index, before, after): &(usize, &ParsedAnswer, &ParsedAnswer)| {
            let case = self.outcomes.cases[index];
            let against = open.iter().filter(|gate| gate.report.against[index]);
            let own = requests
                .iter()
                .filter(|request| request.id == case.id && request.task == case.task);
            let request = own.min_by_key(|request| request.arm != self.arm);
            Disagreement {
                id: case.id.clone(),
                stratum: case.stratum.clone(),
                weight: case.weight,
                gates: against.map(|gate| gate.report.name.clone()).collect(),
                input: clip(&input(self.outcomes.task, case, request), LONGEST_TEXT),
                truth: self.outcomes.truths[index]
                    .as_deref()
                    .map(|truth| clip(truth, LONGEST_TEXT)),
                reference: said(before),
                candidate: said(after),
                reproduced: self.outcomes.reproduced(index),
            }
        };
        in_turns.take(SHOWN).map(describe).collect()
    }
}

fn said(answer: &ParsedAnswer) -> Said {
    Said {
        decision: clip(&answer.decision, LONGEST_TEXT),
        invalid: answer.invalid.clone(),
        text: clip(&answer.shown(), LONGEST_TEXT),
    }
}
