//! The draws of the sequential mode. Each queue is drawn as a stratum is, but by its rows' clocks.

use std::collections::{BTreeMap, HashSet};

use super::draw::{Draw, Key};
use super::drawn_row::DrawnRow;
use crate::config::{QueueRule, Task};
use crate::expr::{Found, Names, Row, Scope};
use crate::records::{clock, draw_key};
use crate::scoring::ParsedAnswer;

/// Sets a queue's draw apart from those of the strata, among which it is kept.
const MARK: &str = "\u{0}queue ";

/// What the scan knows of a logged answer.
pub const OF_THE_REPLY: [&str; 7] = [
    "text", "answer", "tool", "tools", "calls", "decision", "valid",
];

pub fn draw_name(rule: &QueueRule) -> String {
    format!("{MARK}{}", rule.name)
}

pub fn rule_of<'a>(task: &'a Task, draw_name: &str) -> Option<&'a QueueRule> {
    let name = draw_name.strip_prefix(MARK)?;
    task.queues.iter().find(|it| it.name == name)
}

/// Sorts by clock, since a positive number's bits do. The rest of the key breaks ties.
pub fn queue_key(mut key: Key, probability: f64) -> Key {
    let clock = clock(&key, probability);
    key[..8].copy_from_slice(&clock.to_be_bytes());
    key
}

/// A row stays out of a queue only if what the scan knows of it rules it out.
pub fn may_hold(
    rule: &QueueRule,
    row: Row<'_>,
    stratum: &str,
    logged: Option<&ParsedAnswer>,
) -> bool {
    let is_unknown = |path: &[String]| match path[0].as_str() {
        "row" | "stratum" => false,
        owner => {
            let is_logged = owner == "logged" || owner == "reference" && rule.knows_reference;
            !(is_logged
                && logged.is_some()
                && path
                    .get(1)
                    .is_some_and(|it| OF_THE_REPLY.contains(&it.as_str())))
        }
    };
    let names = InTheScan { stratum, logged };
    rule.among.iter().all(|among| {
        !matches!(
            among.settled(&Scope::new(row, &names), &is_unknown),
            Ok(Some(false))
        )
    })
}

struct InTheScan<'a> {
    stratum: &'a str,
    logged: Option<&'a ParsedAnswer>,
}

impl Names for InTheScan<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        match (name, self.logged) {
            ("stratum", _) => Found::Made(self.stratum.into()),
            ("logged" | "reference", Some(logged)) => Found::Names(logged),
            _ => Found::Nothing,
        }
    }
}

/// A task's queues, once they have been taken out from among its strata.
#[derive(Default)]
pub struct Queues {
    /// By queue: the clock up to which every row was drawn.
    pub ends: BTreeMap<String, f64>,
    rows: BTreeMap<Key, DrawnRow>,
}

impl Queues {
    pub fn take_from(
        strata: &mut BTreeMap<String, Draw<DrawnRow>>,
        task: &Task,
        seed: u64,
    ) -> Self {
        let mut queues = Self::default();
        for rule in &task.queues {
            let kept = strata
                .remove(&draw_name(rule))
                .map(|it| it.kept)
                .unwrap_or_default();
            let last = kept.values().last().filter(|_| kept.len() >= rule.cases);
            let end = last.map_or(1.0, |row| clock(&draw_key(seed, &row.id), row.probability));
            queues.ends.insert(rule.name.clone(), end);
            queues
                .rows
                .extend(kept.into_values().map(|row| (draw_key(seed, &row.id), row)));
        }
        queues
    }

    /// The rows that no stratum drew, by stratum and in key order.
    pub fn beyond(
        self,
        strata: &BTreeMap<String, Draw<DrawnRow>>,
    ) -> BTreeMap<String, Vec<DrawnRow>> {
        let drawn: HashSet<&Key> = strata.values().flat_map(|it| it.kept.keys()).collect();
        let mut by_stratum: BTreeMap<String, Vec<DrawnRow>> = BTreeMap::new();
        for (_, mut row) in self.rows.into_iter().filter(|it| !drawn.contains(&it.0)) {
            by_stratum
                .entry(row.stratum.take().unwrap_or_default())
                .or_default()
                .push(row);
        }
        by_stratum
    }
}
