//! The graders by which a task's whole answers are compared.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::survey::Call;
use super::toml::Toml;
use super::values::{Values, is_explaining_name};
use crate::config::spelling::quoted_list;
use crate::ingest::loose_name;
use crate::util::text::joined;

const JUDGE: &str = "Where prose differs from production's, a `gain` gate takes the labels of `understudy review`.\n\
    For a model to judge it, add its arm, and this to `grader`: { judge = \"ARM\", question = EXPRESSION }";

/// What the answers of a task are made of.
#[derive(Default)]
pub struct Shape {
    pub has_calls: bool,
    pub has_json: bool,
    /// The texts that are no JSON, beside calls or alone.
    pub texts: Values,
    /// Whether production's JSON never comes in a code fence, and is all but always there.
    pub is_bare_json: bool,
    pub ignore: Vec<String>,
    pub prose: Vec<String>,
    /// Whether most answers have a field of prose.
    pub has_prose_fields: bool,
}

impl Shape {
    pub fn of(calls: &[&Call]) -> Self {
        let mut shape = Self::default();
        let mut paths: IndexMap<&str, Values> = IndexMap::new();
        for answer in calls.iter().map(|call| &call.answer) {
            shape.has_calls |= !answer.tools.is_empty();
            shape.has_json |= answer.text.is_none();
            answer
                .text
                .iter()
                .filter(|it| !it.is_empty())
                .for_each(|it| shape.texts.add(it));
            for (path, value) in &answer.leaves {
                paths
                    .entry(path.trim_end_matches("[]"))
                    .or_default()
                    .add_json(value);
            }
        }
        let fenced = calls.iter().filter(|call| call.answer.is_fenced).count();
        shape.is_bare_json = shape.has_json && fenced == 0;
        let explaining = paths
            .iter()
            .filter(|(path, values)| explains(calls, path, values));
        let explaining: IndexSet<&str> = explaining.map(|(path, _)| *path).collect();
        let explains = |path: &str, _: &Values| explaining.contains(path);
        // An explanation needs something to explain: an answer that varies, once there are enough to tell.
        let is_an_answer = |values: &Values| {
            values.counts.len() > 1 || values.total() < calls.len() || calls.len() < 10
        };
        let has_more = shape.has_calls
            || paths
                .iter()
                .any(|(path, it)| !explains(path, it) && is_an_answer(it));
        shape.ignore = entries(&paths, &|path, values| has_more && explains(path, values));
        let is_prose = |path: &str, values: &Values| {
            !(has_more && explains(path, values)) && values.look_like_prose()
        };
        shape.prose = entries(&paths, &is_prose);
        shape.has_prose_fields = paths
            .iter()
            .any(|(path, it)| is_prose(path, it) && 2 * it.total() > calls.len());
        shape
    }

    /// Whether the answers are labels, which the decision covers.
    pub fn is_labels(&self) -> bool {
        !self.has_calls && !self.has_json && self.texts.look_like_labels()
    }

    pub fn has_prose_text(&self) -> bool {
        self.texts.total() > 0 && !self.texts.are_short()
    }

    pub fn has_prose(&self) -> bool {
        self.has_prose_text() || !self.prose.is_empty()
    }

    pub fn in_words(&self) -> String {
        let text = match self.texts.total() {
            0 => None,
            _ if self.texts.are_short() => Some("short text"),
            _ => Some("prose, which needs labels or a judge where it differs"),
        };
        let parts = [
            self.has_calls.then_some("tool calls in any order"),
            self.has_json.then_some("JSON"),
            text,
        ];
        let mut words = joined(parts.into_iter().flatten(), " and ", str::to_owned);
        if !self.ignore.is_empty() {
            words += &format!(", without {}", self.ignore.join(", "));
        }
        words
    }

    /// `judge` is a further grader, as an inline table.
    pub fn write(&self, toml: &mut Toml, judge: Option<String>) {
        let has_judge = judge.is_some();
        if self.is_labels() && !has_judge {
            return;
        }
        let lists = [("ignore", &self.ignore), ("prose", &self.prose)];
        let lists = lists.into_iter().filter(|(_, entries)| !entries.is_empty());
        let options = joined(lists, "", |(key, entries)| {
            format!(", {key} = {}", quoted_list(entries))
        });
        let when = if self.has_calls {
            ", when = \"not reference.tools\""
        } else {
            ""
        };
        let is_short = self.texts.total() > 0 && self.texts.are_short() && !self.has_json;
        let graders = [
            self.has_calls
                .then(|| format!("{{ match = \"tool_calls\"{options} }}")),
            self.has_json
                .then(|| format!("{{ match = \"json\"{options}{when} }}")),
            is_short.then(|| format!("{{ match = \"text\"{when} }}")),
            judge,
        ];
        match &Vec::from_iter(graders.into_iter().flatten())[..] {
            [one] => toml.guess_value("grader", one, "compares the whole answer"),
            all => toml.guess_value(
                "grader",
                format!("[{}]", all.join(", ")),
                "compares the whole answer",
            ),
        }
        if self.has_calls || self.has_json {
            toml.comment("It also takes `tolerance` for numbers, and `unordered` for lists whose order is free.");
        }
        if !has_judge && (!self.prose.is_empty() || self.texts.total() > 0 && !is_short) {
            toml.comment(JUDGE);
        }
    }
}

/// Whether a field only says why an answer was given, or how sure it is.
fn explains(calls: &[&Call], path: &str, values: &Values) -> bool {
    let key = key_of(path);
    if !is_explaining_name(key)
        || ["confidence", "certainty"]
            .iter()
            .any(|it| loose_name(key).contains(it))
    {
        // In one tool among many it is an argument like any other, as in a statistical test.
        return is_explaining_name(key)
            && (2 * values.total() > calls.len()
                || calls.iter().all(|it| it.answer.tools.is_empty()));
    }
    // A `reason` from a fixed set is a decision, as in a reason for a refund.
    let is_listed = |call: &&Call| call.properties.iter().any(|it| it[key]["enum"].is_array());
    let is_a_choice = values.look_like_labels() && values.counts.len() > 1 && values.total() >= 10;
    !(is_a_choice
        || values.look_like_codes()
        || calls.iter().any(is_listed)
        || tells_by_its_presence(calls, path))
}

/// Whether only some answers fill the field in, and no other field says which, as where a
/// `rejection_reason` is all that shows a rejection.
fn tells_by_its_presence(calls: &[&Call], path: &str) -> bool {
    let has_it = |call: &Call| {
        let mut leaves = call.answer.leaves.iter();
        leaves
            .find(|(own, _)| &**own == path)
            .map(|(_, value)| !value.is_null() && **value != "")
    };
    let mut by_field: IndexMap<&str, IndexMap<&Value, [usize; 2]>> = IndexMap::new();
    let mut counts = [0; 2];
    for (call, has_it) in calls
        .iter()
        .filter_map(|call| Some((call, usize::from(has_it(call)?))))
    {
        counts[has_it] += 1;
        for (other, value) in call.answer.leaves.iter().filter(|it| &*it.0 != path) {
            by_field.entry(other).or_default().entry(value).or_default()[has_it] += 1;
        }
    }
    let rarer = counts[0].min(counts[1]);
    let says_which = |values: &IndexMap<&Value, [usize; 2]>| {
        let unexplained: usize = values
            .values()
            .map(|[without, with]| without.min(with))
            .sum();
        values.len() <= 10 && 2 * unexplained < rarer
    };
    rarer >= 5 && !by_field.values().any(says_which)
}

fn key_of(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// Names the chosen paths by their keys, unless a key also ends a path that is not chosen.
fn entries(
    paths: &IndexMap<&str, Values>,
    is_chosen: &dyn Fn(&str, &Values) -> bool,
) -> Vec<String> {
    let (chosen, others): (Vec<_>, Vec<_>) = paths
        .iter()
        .partition(|(path, values)| is_chosen(path, values));
    let taken: IndexSet<&str> = others
        .iter()
        .flat_map(|(path, _)| path.split(['.', '[']))
        .collect();
    let entry = |path: &str| match key_of(path) {
        key if !key.is_empty() && !taken.contains(key) => key.to_owned(),
        _ if path.contains('.') => path.to_owned(),
        _ => format!(".{path}"),
    };
    Vec::from_iter(
        chosen
            .iter()
            .map(|(path, _)| entry(path))
            .collect::<IndexSet<_>>(),
    )
}
