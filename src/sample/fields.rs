//! A field that the config reads and no row has is a mistake: it would be none in any condition.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{Config, Log};
use crate::expr::{Expr, embedded_json, walk};
use crate::ingest::LogRow;
use crate::util::error::{Error, Result};
use crate::util::text::{nearest, suggest};

/// Names remembered beside each missing field, to suggest the nearest.
const MAX_NEIGHBOURS: usize = 200;

/// The expressions of `[log]` and of the tasks.
pub fn row_expressions(config: &Config) -> impl Iterator<Item = &Expr> {
    let of_tasks = config.tasks.values().flat_map(|task| {
        (task.filter.iter().chain(task.draw_expressions())).chain(config.expressions_for(task))
    });
    config.log.iter().flat_map(Log::expressions).chain(of_tasks)
}

/// A field that some row must have.
#[derive(Debug, Clone)]
pub struct Required<'a> {
    /// The keys after `row`.
    pub path: Vec<String>,
    by: &'a Expr,
}

impl<'a> Required<'a> {
    /// Each unguarded field once, with the first expression that reads it.
    pub fn all(config: &'a Config) -> Vec<Self> {
        let on_this_log = config
            .capacity
            .iter()
            .filter(|capacity| capacity.log.is_none());
        let of_capacity = on_this_log.flat_map(|capacity| capacity.expressions());
        Self::read_by(row_expressions(config).chain(of_capacity))
    }

    pub fn read_by(expressions: impl Iterator<Item = &'a Expr>) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for by in expressions {
            for read in by.reads().into_iter().filter(|read| !read.guarded) {
                if let [root, path @ ..] = &read.path[..]
                    && root == "row"
                    && !all.iter().any(|known| known.path == path)
                {
                    let path = path.to_vec();
                    all.push(Self { path, by });
                }
            }
        }
        all
    }

    fn dotted(&self, steps: usize) -> String {
        let steps = self.path.iter().take(steps);
        steps.fold("row".to_owned(), |name, step| format!("{name}.{step}"))
    }

    fn name(&self) -> String {
        self.dotted(self.path.len())
    }

    /// How many steps of the path `row` has, and its names in place of the next.
    fn trail(&self, row: &Value) -> (usize, Vec<String>) {
        let reach = |steps: usize| Some((steps, walk(row, &self.path[..steps])?));
        let Some((steps, parent)) = (0..self.path.len()).rev().find_map(reach) else {
            return (0, Vec::new());
        };
        let inner = parent.as_str().and_then(embedded_json);
        let fields = inner.as_ref().unwrap_or(&parent).as_object();
        let names = fields.into_iter().flat_map(|fields| fields.keys().cloned());
        (steps, names.collect())
    }

    /// For an expression that failed on `row`: whether a misspelling of this field explains it.
    pub fn likely_typo(&self, row: &Value) -> Option<String> {
        if walk(row, &self.path).is_some() {
            return None;
        }
        let (steps, names) = self.trail(row);
        let meant = nearest(self.path.get(steps)?, names.iter().map(String::as_str))?;
        let missing = self.dotted(steps + 1);
        Some(format!(
            "the row has no `{missing}`; did you mean `{meant}`?"
        ))
    }
}

/// What the rows so far have shown of the required fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeenFields {
    pub seen: BTreeSet<String>,
    /// For a field not seen: the longest part of its path that was, and the names that follow it.
    trails: BTreeMap<String, (usize, BTreeSet<String>)>,
}

impl SeenFields {
    /// Takes the fields that `row` has out of `unseen`.
    pub fn observe(&mut self, row: &LogRow, rows_so_far: u64, unseen: &mut Vec<Required>) {
        for found in unseen.extract_if(.., |field| walk(row.fields, &field.path).is_some()) {
            self.seen.insert(found.name());
        }
        // Ever fewer rows are parsed whole: the 1st, the 4th, the 16th...
        let is_due = rows_so_far.is_power_of_two() && rows_so_far.ilog2().is_multiple_of(2);
        if !is_due || unseen.is_empty() {
            return;
        }
        let stored = row.store();
        if (stored.is_loaded() || rows_so_far == 1)
            && let Ok(whole) = stored.value()
        {
            for field in unseen {
                let (steps, names) = field.trail(&whole);
                self.add_trail(field.name(), steps, names);
            }
        }
    }

    fn add_trail(&mut self, field: String, steps: usize, names: impl IntoIterator<Item = String>) {
        let (known_steps, known) = self.trails.entry(field).or_default();
        if steps > *known_steps {
            *known_steps = steps;
            known.clear();
        }
        if steps == *known_steps {
            let room = MAX_NEIGHBOURS.saturating_sub(known.len());
            known.extend(names.into_iter().take(room));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.seen.extend(other.seen);
        for (field, (steps, names)) in other.trails {
            self.add_trail(field, steps, names);
        }
        self.trails.retain(|field, _| !self.seen.contains(field));
    }

    pub fn check(&self, required: &[Required]) -> Result<(), Error> {
        let Some(missing) = required
            .iter()
            .find(|field| !self.seen.contains(&field.name()))
        else {
            return Ok(());
        };
        let (steps, names) = self
            .trails
            .get(&missing.name())
            .cloned()
            .unwrap_or_default();
        let hint = match missing.path.get(steps) {
            Some(step) if !names.is_empty() => suggest(step, names.iter().map(String::as_str)),
            _ => format!("`{}` holds no fields", missing.dotted(steps)),
        };
        Err(missing.by.error(format!(
            "no row of the log has `{}`; {hint} (guard a field that may be absent with `is \
             defined` or `default`)",
            missing.name()
        )))
    }
}
