//! The few disagreements that a reader should look at first.

use indexmap::IndexMap;

use super::{Comparison, GateOutcome};
use crate::records::Attempt;
use crate::records::report::{Disagreement, GateResult, Said};
use crate::scoring::{Score, Symbol, Texts, UNKNOWN_INPUT};
use crate::util::text::clip;

const SHOWN: usize = 6;
const LONGEST_TEXT: usize = 900;

/// The disagreements that go from one decision to another and count against the same gates.
#[derive(Default)]
struct Group<'a> {
    cases: Vec<(usize, &'a Score, &'a Score)>,
    requests: f64,
}

impl Comparison<'_> {
    /// Groups take turns, so that a common one cannot crowd out the rest. First come those that count
    /// against the earliest gate that did not pass, then those that stand for the most requests.
    pub fn costliest_disagreements(
        &self,
        gates: &[GateOutcome],
        texts: &Texts<'_>,
    ) -> Vec<Disagreement> {
        let mut open: Vec<&GateOutcome> = gates
            .iter()
            .filter(|gate| {
                gate.report
                    .result
                    .is_some_and(|result| result != GateResult::Pass)
            })
            .collect();
        open.sort_by_key(|gate| gate.report.result != Some(GateResult::Fail));
        let mut groups: IndexMap<(usize, Symbol, Symbol), Group<'_>> = IndexMap::new();
        for (case, before, after) in self
            .both_answered()
            .filter(|(.., after)| after.agrees == Some(false))
        {
            let gate = open
                .iter()
                .position(|gate| gate.report.against[case])
                .unwrap_or(usize::MAX);
            let group = groups
                .entry((gate, before.decision, after.decision))
                .or_default();
            group.cases.push((case, before, after));
            group.requests += self.scores.cases[case].weight;
        }
        groups.sort_by(|a, a_group, b, b_group| {
            a.0.cmp(&b.0)
                .then(b_group.requests.total_cmp(&a_group.requests))
        });
        let in_turns = (0..SHOWN).flat_map(|turn| {
            groups
                .values()
                .filter_map(move |group| group.cases.get(turn))
        });
        let describe = |&(index, before, after): &(usize, &Score, &Score)| {
            let case = self.scores.cases[index];
            let against = open.iter().filter(|gate| gate.report.against[index]);
            let texts = texts.of(self.scores.task, case);
            let said = |arm: &str, score: &Score| {
                let answer = texts.answer(arm, Attempt::FIRST);
                Said {
                    decision: clip(self.scores.text(score.decision), LONGEST_TEXT),
                    invalid: score.invalid.map(|why| self.scores.text(why).to_owned()),
                    text: clip(
                        &answer.map(|it| it.shown()).unwrap_or_default(),
                        LONGEST_TEXT,
                    ),
                }
            };
            Disagreement {
                id: case.id.clone(),
                stratum: case.stratum.clone(),
                weight: case.weight,
                gates: against.map(|gate| gate.report.name.clone()).collect(),
                input: clip(
                    texts
                        .input(Some(self.arm))
                        .as_deref()
                        .unwrap_or(UNKNOWN_INPUT),
                    LONGEST_TEXT,
                ),
                truth: self
                    .scores
                    .truth(index)
                    .map(|truth| clip(truth, LONGEST_TEXT)),
                reference: said(self.reference_name, before),
                candidate: said(self.arm, after),
                reproduced: self.reproduced(index),
            }
        };
        in_turns.take(SHOWN).map(describe).collect()
    }
}
