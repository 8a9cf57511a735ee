//! The quick way through a logger's records. Most differ only in their texts, ids, times and counts.
//!
//! The first record of each skeleton goes through its preset twice: as it is, and with a numbered
//! stand-in in each hole. That shows where each hole's value ends up in the row, and later records
//! only have theirs copied there. A record that is in any doubt takes the whole way.

use std::sync::Arc;

use serde_json::Value;

use super::call::{Piece, StandardRow};
use super::damage::is_marked;
use super::{Preset, choose, otel};
use crate::ingest::json::{Hole, Masked, Masker};
use crate::ingest::selection::Selection;
use crate::ingest::time::parse_time;

/// A log with more has values of its own in its skeletons, and gains little here.
const MOST_SHAPES: usize = 256;
const LONGEST_SKELETON: usize = 64 << 10;
/// A text's stand-in is this, its number and a `z`. The capital shows if the preset changes the case.
const STAND_IN: &str = "Holez";
/// A figure's stand-in is this plus its number. As a token count, it is too high for any prompt.
const FIRST_FIGURE: usize = 1_357_900_000;
/// These are worked out from holes, and not copied.
const DERIVED: [&str; 4] = ["raw", "latency", "prompt_tokens", "completion_tokens"];

pub struct Shapes {
    preset: Preset,
    /// What the preset reads of a record, and what the scan reads of a row.
    read: Selection,
    wanted: Arc<Selection>,
    masker: Masker,
    /// None for a skeleton whose records take the whole way.
    known: Vec<(String, Option<Shape>)>,
}

struct Shape {
    row: StandardRow,
    /// The steps to each text in the row that comes from holes. The first step is the field's place.
    slots: Vec<(Vec<usize>, Recipe)>,
    time: Option<usize>,
    span: [Recipe; 3],
}

/// Holes by number, each with the white space before it, and whether it is put in lower case.
type Recipe = Vec<(String, usize, bool)>;

impl Shapes {
    pub fn new(preset: Preset, wanted: Arc<Selection>) -> Option<Self> {
        let read = if preset == Preset::Otel {
            otel::fields()
        } else {
            preset.fields(false)?
        };
        let is_copied = DERIVED.iter().all(|name| wanted.get(name).is_none());
        is_copied.then(|| Self {
            preset,
            read,
            wanted,
            masker: Masker::default(),
            known: Vec::new(),
        })
    }

    pub fn is_for(&self, wanted: &Arc<Selection>) -> bool {
        Arc::ptr_eq(&self.wanted, wanted)
    }

    /// The wanted fields of the row that a record makes, if it is one plain call.
    pub fn row_of(&mut self, record: &str) -> Option<&StandardRow> {
        self.masker.mask(record, &self.read, classify)?;
        let masked = &self.masker.masked;
        if masked.holes().any(is_marked)
            || self.preset == Preset::Otel && masked.lengths.iter().any(otel::is_a_usual_limit)
        {
            return None;
        }
        let place = match self.known.iter().position(|it| it.0 == masked.skeleton) {
            Some(place) => place,
            None if self.known.len() == MOST_SHAPES || masked.skeleton.len() > LONGEST_SKELETON => {
                return None;
            }
            None => {
                self.known
                    .push((masked.skeleton.clone(), self.learn(record)));
                self.known.len() - 1
            }
        };
        self.known[place].1.as_mut()?.fill(masked)
    }

    fn learn(&self, record: &str) -> Option<Shape> {
        let masked = &self.masker.masked;
        let mut shape = Shape::of(self.whole_way(&masked.filled_with(
            |number, hole| match hole {
                Hole::Text => format!("{STAND_IN}{number}z"),
                _ => (FIRST_FIGURE + number).to_string(),
            },
        ))?)?;
        (*shape.fill(masked)? == self.whole_way(record)?).then_some(shape)
    }

    fn whole_way(&self, record: &str) -> Option<StandardRow> {
        let record = serde_json::from_str(record).ok()?;
        let is_one_call = self.preset == Preset::Otel || self.preset.is_one_call(&record);
        choose(&[self.preset], &record)
            .ok()
            .filter(|it| *it == self.preset && is_one_call)?;
        let Ok([Piece::Call(call)]) =
            <[Piece; 1]>::try_from(super::split(self.preset, record, false, &String::new))
        else {
            return None;
        };
        let mut row = call.into_row();
        // Whether instructions are repeated among the messages depends on their text.
        let is_doubtful =
            row.left_out.is_some() || row.fields["request"]["messages"][1]["role"] == "system";
        self.wanted.prune(&mut row.fields);
        (!is_doubtful).then_some(row)
    }
}

/// A preset may copy a hole's value, or test that it is there, but takes no other notice of it.
fn classify(name: &str, is_number: bool) -> Option<Hole> {
    let last = &name[name
        .bytes()
        .rposition(|it| it == b'.')
        .map_or(0, |dot| dot + 1)..];
    let is_count = last.ends_with("tokens") && !last.starts_with("max");
    match last {
        "startTime" | "endTime" | "start_time" | "end_time" | "startTimeUnixNano"
        | "endTimeUnixNano" | "created" | "created_at" => Some(Hole::Figure),
        "input" | "output" | "total" | "inputUsage" | "outputUsage" if is_number => {
            Some(Hole::Number)
        }
        _ if is_count => Some(Hole::Figure),
        _ if is_number => None,
        "content"
        | "text"
        | "arguments"
        | "id"
        | "tool_call_id"
        | "request_id"
        | "trace_id"
        | "traceId"
        | "spanId"
        | "parentSpanId"
        | "session_id"
        | "sessionId"
        | "parent_observation_id"
        | "parentObservationId" => Some(Hole::Text),
        _ => None,
    }
}

impl Shape {
    /// From the row of a record with stand-ins. None if any was changed on the way.
    fn of(mut row: StandardRow) -> Option<Self> {
        let time = row.fields.get_mut("time").and_then(|it| it.take().as_f64());
        let time = time.map(|it| (it as usize).wrapping_sub(FIRST_FIGURE));
        let mut slots = Vec::new();
        find_slots(&row.fields, &mut Vec::new(), &mut slots)?;
        let span = row.span.as_ref().map_or([""; 3], |it| {
            [&*it.trace, &it.id, it.parent.as_deref().unwrap_or_default()]
        });
        let [trace, id, parent] = span.map(recipe_of);
        Some(Self {
            span: [trace?, id?, parent?],
            row,
            slots,
            time,
        })
    }

    fn fill(&mut self, masked: &Masked) -> Option<&StandardRow> {
        for (steps, recipe) in &self.slots {
            let place = steps
                .iter()
                .try_fold(&mut self.row.fields, |value, step| match value {
                    Value::Object(fields) => fields.values_mut().nth(*step),
                    list => list.get_mut(step),
                });
            let Value::String(text) = place? else {
                return None;
            };
            follow(recipe, masked, text)?;
        }
        if let Some(hole) = self.time {
            self.row.fields["time"] = parse_time(masked.hole(hole)?, None).ok()?.into();
        }
        if let Some(span) = &mut self.row.span {
            let texts = [&mut span.trace, &mut span.id]
                .into_iter()
                .chain(&mut span.parent);
            texts
                .zip(&self.span)
                .try_for_each(|(text, recipe)| follow(recipe, masked, text))?;
        }
        Some(&self.row)
    }
}

fn find_slots(
    value: &Value,
    steps: &mut Vec<usize>,
    slots: &mut Vec<(Vec<usize>, Recipe)>,
) -> Option<()> {
    let inner: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        Value::String(text) => {
            let recipe = recipe_of(text)?;
            slots.extend((!recipe.is_empty()).then(|| (steps.clone(), recipe)));
            return Some(());
        }
        other => return recipe_of(&other.to_string()).map(drop),
    };
    for (step, value) in inner.into_iter().enumerate() {
        steps.push(step);
        find_slots(value, steps, slots)?;
        steps.pop();
    }
    Some(())
}

/// Empty for text without a stand-in, and none for text that has one amid other words.
fn recipe_of(mut text: &str) -> Option<Recipe> {
    let lower = STAND_IN.to_lowercase();
    if !text.to_lowercase().contains(&lower) {
        return (!text.contains(&(FIRST_FIGURE / 10_000).to_string())).then(Vec::new);
    }
    let mut recipe = Vec::new();
    while !text.is_empty() {
        let (space, rest) = text.split_at(text.len() - text.trim_start().len());
        let (number, after) = rest
            .strip_prefix(STAND_IN)
            .or(rest.strip_prefix(&lower))?
            .split_once('z')?;
        recipe.push((
            space.to_owned(),
            number.parse().ok()?,
            rest.starts_with(&lower),
        ));
        text = after;
    }
    Some(recipe)
}

fn follow(recipe: &Recipe, masked: &Masked, text: &mut String) -> Option<()> {
    if !recipe.is_empty() {
        text.clear();
    }
    for (space, hole, is_lowered) in recipe {
        text.push_str(space);
        match masked.hole(*hole)? {
            value if *is_lowered => text.push_str(&value.to_lowercase()),
            value => text.push_str(value),
        }
    }
    Some(())
}
