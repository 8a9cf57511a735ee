//! The kinds of case among which faults are searched for. They follow from the rows alone.

mod column;

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use indexmap::IndexMap;
use serde_json::Value;

use super::Comparison;
use crate::config::ArmKind;
use crate::config::spelling::literal;
use crate::expr::{Cells, embedded_json, walk};
use crate::scoring::Texts;
use crate::stats::CaseSet;
use crate::util::text::{is_unspaced, script_of};
use column::{Column, expression, in_words, set_of};
pub(super) use column::{Feature, Kind};

/// A kind needs this many cases, and so do the rest.
pub(super) const FEWEST_CASES: usize = 5;
const MOST_COLUMNS: usize = 300;
const LONGEST_VALUE: usize = 80;
const MOST_TEXTS: usize = 3;
const MOST_WORDS: usize = 3000;
const DEEPEST: usize = 6;

struct Gatherer<'a> {
    /// The paths of answers and ids, which would explain faults and help with none.
    answers: Vec<&'a [String]>,
    columns: IndexMap<(Kind, Vec<String>), Column>,
    /// For the texts that are part of the input: in how many cases each word occurs.
    words: IndexMap<Vec<String>, IndexMap<String, usize>>,
}

impl Comparison<'_> {
    /// The simplest come first.
    pub(super) fn features(&self, cases: &[usize], texts: &Texts<'_>) -> Vec<Feature> {
        let task = self.scores.task;
        let recorded = self.config.arms.values().filter_map(|arm| match &arm.kind {
            ArmKind::Recorded(answer) => Some(answer),
            _ => None,
        });
        let id = self.config.log.iter().flat_map(|it| &it.id);
        let reads = Vec::from_iter(
            recorded
                .chain(&task.logged)
                .chain(id)
                .flat_map(|it| it.reads()),
        );
        // A preset's `raw` repeats the rest of its row.
        let raw = ["raw".to_owned()];
        let answers = reads
            .iter()
            .map(|it| &it.path[1..])
            .chain([&raw[..]])
            .collect();
        let mut gatherer = Gatherer {
            answers,
            columns: IndexMap::new(),
            words: IndexMap::new(),
        };
        for (place, case) in cases.iter().enumerate() {
            let own = texts.of(task, self.case(*case));
            gatherer.visit(
                (place, own.row.cells, own.input(Some(self.arm)).as_deref()),
                &mut Vec::new(),
                &own.row.fields,
                true,
            );
            if let Some(Ok(logged)) = self.scores.logged().get(*case) {
                gatherer
                    .column(Kind::Calls, &[])
                    .into_iter()
                    .for_each(|it| it.add_number(place, logged.tool_calls.into()));
            }
        }
        let mut features = Vec::new();
        for ((name, slice), values) in task
            .slices
            .iter()
            .zip(&self.scores.candidates[self.arm].slices)
        {
            let mut column = Column::default();
            cases
                .iter()
                .enumerate()
                .for_each(|(place, case)| column.add_label(place, self.scores.text(values[*case])));
            features.extend(column.labels.iter().map(|(value, members)| Feature {
                kind: Kind::Slice,
                subject: name.clone(),
                when: match &**value {
                    "(none)" => format!("({}) is none", slice.source()),
                    "true" | "false" => format!("({}) == {value}", slice.source()),
                    _ => format!("({}) | string == {}", slice.source(), literal(value)),
                },
                words: slice_words(name, value),
                cases: set_of(members.iter().copied(), cases.len()),
            }));
        }
        for ((kind, path), column) in &gatherer.columns {
            features.extend(column.features(*kind, path, cases.len()));
        }
        for (path, words) in gatherer.words {
            features.extend(self.containing(cases, &path, words));
        }
        features.sort_by_key(|it| it.kind);
        let mut seen = HashSet::new();
        features.retain(|it| {
            it.cases.count().min(cases.len() - it.cases.count()) >= FEWEST_CASES
                && (seen.insert(it.cases.clone()) || it.kind == Kind::Slice)
        });
        features
    }

    /// A word is found inside longer ones too, as the condition would find it.
    fn containing(
        &self,
        cases: &[usize],
        path: &[String],
        mut words: IndexMap<String, usize>,
    ) -> Vec<Feature> {
        words.retain(|_, count| (2..cases.len()).contains(count));
        words.sort_by(|_, one, _, other| other.cmp(one));
        words.truncate(MOST_WORDS);
        let Ok(finder) = AhoCorasick::new(words.keys()) else {
            return Vec::new();
        };
        let mut sets = vec![CaseSet::empty(cases.len()); words.len()];
        for (place, case) in cases.iter().enumerate() {
            let row = self.case(*case).load_row().unwrap_or_default();
            if let Some(Value::String(text)) = walk(&row.fields, path).as_deref() {
                finder
                    .find_overlapping_iter(&text.to_lowercase())
                    .for_each(|it| sets[it.pattern()].insert(place));
            }
        }
        let name = expression(path);
        let feature = |(word, cases): (String, CaseSet)| Feature {
            kind: Kind::Word,
            subject: format!("{name} {word}"),
            when: format!("{} in {name} | default('') | lower", literal(&word)),
            words: format!("{} contains \"{word}\"", in_words(path)),
            cases,
        };
        words.into_keys().zip(sets).map(feature).collect()
    }
}

pub(super) fn slice_words(name: &str, value: &str) -> String {
    format!("{name} is \"{value}\"")
}

impl Gatherer<'_> {
    fn column(&mut self, kind: Kind, path: &[String]) -> Option<&mut Column> {
        let key = (kind, path.to_vec());
        (self.columns.len() < MOST_COLUMNS || self.columns.contains_key(&key))
            .then(|| self.columns.entry(key).or_default())
    }

    /// Of a list it takes the length and the last item, which in a conversation is the question.
    fn visit(
        &mut self,
        case @ (place, cells, input): (usize, Cells, Option<&str>),
        path: &mut Vec<String>,
        value: &Value,
        is_plain: bool,
    ) {
        if path.len() > DEEPEST
            || self
                .answers
                .iter()
                .any(|it| !it.is_empty() && path.starts_with(it))
        {
            return;
        }
        let mut descend = |this: &mut Self, step: &str, inner| {
            path.push(step.to_owned());
            this.visit(case, path, inner, true);
            path.pop();
        };
        let number = match value {
            Value::Object(fields) => {
                return fields
                    .iter()
                    .for_each(|(name, inner)| descend(self, name, inner));
            }
            Value::Array(items) => {
                items
                    .last()
                    .filter(|it| !it.is_number())
                    .into_iter()
                    .for_each(|last| descend(self, "-1", last));
                return self
                    .column(Kind::Items, path)
                    .filter(|_| is_plain)
                    .into_iter()
                    .for_each(|it| it.add_number(place, items.len() as f64));
            }
            Value::String(text) if let Some(inner) = embedded_json(text) => {
                return self.visit(case, path, &inner, !cells.is_typed());
            }
            Value::String(text) if !cells.is_typed() => {
                cells.number(text).and_then(|it| it.as_f64())
            }
            other => other.as_f64(),
        };
        let label = match (value, number) {
            (_, Some(number)) => {
                self.column(Kind::Number, path)
                    .into_iter()
                    .for_each(|it| it.add_number(place, number));
                Some(number.to_string())
            }
            (Value::String(text), _) => {
                // A field's short value may occur in the input by chance, so a text must be a good part of it.
                let is_input = |input: &str| {
                    text.contains(input)
                        || input.contains(text.trim())
                            && text.contains(|it| it == ' ' || is_unspaced(it))
                };
                if input.map_or(text.contains(' '), is_input) || self.words.contains_key(path) {
                    self.add_text(place, path, text);
                }
                (text.len() <= LONGEST_VALUE && !text.is_empty()).then(|| literal(text))
            }
            (Value::Bool(flag), _) => Some(flag.to_string()),
            _ => None,
        };
        self.column(Kind::Value, path)
            .zip(label)
            .into_iter()
            .for_each(|(column, label)| column.add_label(place, &label));
    }

    fn add_text(&mut self, place: usize, path: &[String], text: &str) {
        self.column(Kind::Length, path)
            .into_iter()
            .for_each(|it| it.add_number(place, text.chars().count() as f64));
        self.column(Kind::Script, path)
            .into_iter()
            .for_each(|it| it.add_label(place, script_of(text)));
        if self.words.len() == MOST_TEXTS && !self.words.contains_key(path) {
            return;
        }
        let (text, counts) = (
            text.to_lowercase(),
            self.words.entry(path.to_vec()).or_default(),
        );
        let mut own = Vec::new();
        for word in text.split(|it: char| !it.is_alphanumeric()) {
            match word.contains(is_unspaced) {
                true => own.extend(word.char_indices().filter_map(|(at, _)| {
                    Some(
                        &word[at..at
                            + word[at..]
                                .char_indices()
                                .nth(1)
                                .map(|it| it.0 + it.1.len_utf8())?],
                    )
                })),
                false => own.extend((3..=30).contains(&word.len()).then_some(word)),
            }
        }
        own.sort_unstable();
        own.dedup();
        for word in own {
            let has_room = counts.len() < 50 * MOST_WORDS;
            match counts.get_mut(word) {
                Some(count) => *count += 1,
                None if has_room => drop(counts.insert(word.to_owned(), 1)),
                None => {}
            }
        }
    }
}
