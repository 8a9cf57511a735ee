//! Which decisions a change moves, and which moves were accepted.

use indexmap::IndexMap;

use super::{Comparison, GateOutcome};
use crate::config::Mean;
use crate::records::report::{Accepted, GateResult, Measure, Move};
use crate::scoring::{Score, Symbol};
use crate::stats::mcnemar_p;

const MOST_MOVES: usize = 20;
/// A move is beyond noise where a rerun's count is this unlikely beside it.
const BEYOND_NOISE: f64 = 0.01;

impl Comparison<'_> {
    /// For a prompt gate. Those that are to blame come first, and then the commonest.
    pub fn moves(&self, gates: &[GateOutcome]) -> Vec<Move> {
        let task = self.scores.task;
        if self.config.base.is_none() && !task.retests() && !task.measures(Mean::Excess) {
            return Vec::new();
        }
        // Without a decision, each text would be one of its own.
        let rules = &task.settings_for(self.arm).answer_rules;
        let has_labels =
            rules.decision.is_some() || rules.labels.is_some() || task.graders.is_none();
        let key =
            |before: &Score, after: &Score| has_labels.then_some((before.decision, after.decision));
        let mut moved: IndexMap<Option<(Symbol, Symbol)>, Vec<usize>> = IndexMap::new();
        let mut by_noise: IndexMap<_, u64> = IndexMap::new();
        let reruns = self
            .scores
            .reruns_of(self.reference_name)
            .filter(|_| task.measures(Mean::Excess));
        for (case, before, after) in self.both_answered() {
            if after.agrees == Some(false) && after.reproduces == Some(false) {
                moved.entry(key(before, after)).or_default().push(case);
            }
            if let Some(Ok(rerun)) = reruns.and_then(|it| it.get(case)) {
                *by_noise.entry(key(before, rerun)).or_default() +=
                    u64::from(rerun.reproduces == Some(false));
            }
        }
        let own = task
            .gates
            .iter()
            .zip(gates)
            .filter(|it| it.0.is_about_change());
        let open = Vec::from_iter(
            own.map(|it| &it.1.report)
                .filter(|it| it.result > Some(GateResult::Pass)),
        );
        let describe = |(key, cases): (&Option<(Symbol, Symbol)>, &Vec<usize>)| {
            let in_rerun = reruns.map(|_| by_noise.get(key).copied().unwrap_or(0));
            let count = cases.len() as u64;
            let stands_out = in_rerun
                .is_none_or(|noise| count > noise && mcnemar_p(count, noise) < BEYOND_NOISE);
            let mut against = open
                .iter()
                .filter(|gate| cases.iter().any(|case| gate.against[*case]));
            let [from, to] = key
                .map_or([""; 2], |it| [it.0, it.1].map(|it| self.scores.text(it)))
                .map(str::to_owned);
            Move {
                from,
                to,
                cases: count,
                share: self.share_of(cases),
                in_rerun,
                is_to_blame: against.any(|gate| stands_out || gate.measure == Measure::Count),
            }
        };
        let mut moves = Vec::from_iter(moved.iter().map(describe));
        moves.sort_by_key(|it| std::cmp::Reverse((it.is_to_blame, it.cases)));
        moves.truncate(MOST_MOVES);
        moves
    }

    /// One for each `expected` entry that is not spent.
    pub fn accepted(&self) -> Vec<Accepted> {
        let entries = self.scores.task.accepting();
        let each = entries.map(|(place, entry)| {
            let own = self
                .both_answered()
                .filter(|it| it.2.accepted_by == Some(place));
            let cases = Vec::from_iter(own.map(|it| it.0));
            Accepted {
                name: entry.name.clone(),
                ids: cases.iter().map(|it| self.case(*it).id.clone()).collect(),
                share: self.share_of(&cases),
            }
        });
        each.collect()
    }

    fn share_of(&self, cases: &[usize]) -> f64 {
        cases
            .iter()
            .fold(0.0, |sum, it| sum + self.case(*it).weight)
            / self.scores.population()
    }
}
