//! The kinds of case among which faults are searched for. They follow from the rows alone.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use indexmap::IndexMap;
use serde_json::Value;

use super::Comparison;
use crate::config::ArmKind;
use crate::config::spelling::{field, literal};
use crate::expr::{Cells, embedded_json, walk};
use crate::scoring::Texts;
use crate::stats::CaseSet;
use crate::util::text::{is_unspaced, may_be_abridged, script_of};

/// A kind needs this many cases, and so do the rest.
pub(super) const FEWEST_CASES: usize = 5;
const MOST_COLUMNS: usize = 300;
const MOST_VALUES: usize = 100;
const LONGEST_VALUE: usize = 80;
const MOST_TEXTS: usize = 3;
const MOST_WORDS: usize = 3000;
const DEEPEST: usize = 6;
/// Numbers are cut at these quantiles.
const CUTS: [f64; 11] = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];

pub(super) struct Feature {
    pub kind: Kind,
    /// What it is a condition on, in words.
    pub subject: String,
    pub when: String,
    pub words: String,
    /// By place among the cases that are searched.
    pub cases: CaseSet,
}

/// From the simplest to the least simple.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Slice,
    Calls,
    Value,
    Script,
    Number,
    Items,
    Length,
    Word,
}

/// One value for each case that has it.
#[derive(Default)]
struct Column {
    labels: IndexMap<String, Vec<usize>>,
    numbers: Vec<(usize, f64)>,
    cases: usize,
}

struct Gatherer<'a> {
    /// The paths of answers, which would explain every fault and help with none.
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
        let reads = Vec::from_iter(recorded.chain(&task.logged).flat_map(|it| it.reads()));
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
            let has_all = gatherer
                .columns
                .get(&(Kind::Length, path.clone()))
                .is_some_and(|it| it.cases == cases.len());
            features.extend(self.containing(cases, (&path, has_all), words));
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
        (path, has_all): (&[String], bool),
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
        let (name, guard) = (
            expression(path),
            if has_all { "" } else { " | default('')" },
        );
        let feature = |(word, cases): (String, CaseSet)| Feature {
            kind: Kind::Word,
            subject: format!("{name} {word}"),
            when: format!("{} in {name}{guard} | lower", literal(&word)),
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

impl Column {
    fn add_number(&mut self, place: usize, number: f64) {
        self.cases += 1;
        self.numbers.push((place, number));
    }

    /// One value past the limit shows that there are too many.
    fn add_label(&mut self, place: usize, label: &str) {
        self.cases += 1;
        if (self.labels.len() <= MOST_VALUES || self.labels.contains_key(label))
            && !may_be_abridged(label)
        {
            self.labels.entry(label.to_owned()).or_default().push(place);
        }
    }

    fn features(&self, kind: Kind, path: &[String], all: usize) -> Vec<Feature> {
        let (name, said) = (expression(path), in_words(path));
        let guard = if self.cases < all && kind != Kind::Value && kind != Kind::Calls {
            format!("{name} is defined and ")
        } else {
            String::new()
        };
        let feature = |when: String, words: String, cases| Feature {
            kind,
            subject: format!("{name} {kind:?}"),
            when: guard.clone() + &when,
            words,
            cases,
        };
        let mut features = Vec::new();
        for (label, members) in self
            .labels
            .iter()
            .filter(|_| self.labels.len() <= MOST_VALUES)
        {
            let (when, words) = match kind {
                Kind::Script => (
                    format!("{name} | script == '{label}'"),
                    format!("{said} is in {label} script"),
                ),
                _ => (
                    format!("{name} == {label}"),
                    format!("{said} is {}", label.replace("\\'", "'")),
                ),
            };
            features.push(Feature {
                subject: when.clone(),
                ..feature(when, words, set_of(members.iter().copied(), all))
            });
        }
        let mut sorted = Vec::from_iter(self.numbers.iter().map(|it| it.1));
        sorted.sort_by(f64::total_cmp);
        let mut cuts = Vec::from_iter(
            CUTS.iter()
                .filter_map(|share| sorted.get((share * sorted.len() as f64) as usize).copied()),
        );
        sorted.dedup();
        cuts.dedup();
        for cut in if sorted.len() <= CUTS.len() {
            sorted
        } else {
            cuts
        } {
            for (sign, side) in [
                (">=", format!("at least {cut}")),
                ("<", format!("under {cut}")),
            ] {
                let (when, words) = match kind {
                    Kind::Calls if cut == 2.0 && sign == ">=" => (
                        "logged.tools | length".to_owned(),
                        "production made several tool calls".to_owned(),
                    ),
                    Kind::Calls => (
                        "logged.tools | length".to_owned(),
                        format!("production's tool calls number {side}"),
                    ),
                    Kind::Items => (
                        format!("{name} | length"),
                        format!("{said} has {side} items"),
                    ),
                    Kind::Length => (
                        format!("{name} | length"),
                        format!("{said} has {side} characters"),
                    ),
                    _ => (name.clone(), format!("{said} is {side}")),
                };
                let members = self
                    .numbers
                    .iter()
                    .filter(|it| (it.1 >= cut) == (sign == ">="))
                    .map(|it| it.0);
                features.push(feature(
                    format!("{when} {sign} {cut}"),
                    words,
                    set_of(members, all),
                ));
            }
        }
        features
    }
}

fn set_of(members: impl Iterator<Item = usize>, cases: usize) -> CaseSet {
    let mut set = CaseSet::empty(cases);
    members.for_each(|it| set.insert(it));
    set
}

fn expression(path: &[String]) -> String {
    field("row", path).replace("['-1']", "[-1]")
}

fn in_words(path: &[String]) -> String {
    match path {
        [.., last, content] if last == "-1" && content == "content" => {
            "the last message".to_owned()
        }
        _ => format!("`{}`", expression(path).trim_start_matches("row.")),
    }
}
