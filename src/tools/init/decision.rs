//! Which part of a task's answers is worth comparing.

use indexmap::IndexMap;
use serde_json::Value;

use super::survey::{AnswerSummary, Call};
use crate::config::spelling;
use crate::expr::label_of;
use crate::ingest::loose_name;

const LIKELY_NAMES: [&str; 9] = [
    "decision", "verdict", "label", "category", "intent", "action", "class", "result", "answer",
];
/// A field whose name starts like one of these explains the answer, and is no decision.
const PROSE: [&str; 4] = ["reason", "expla", "rationale", "thought"];
const MAX_LABELS: usize = 150;
const MAX_FURTHER_FIELDS: usize = 8;
/// The decision of a reply that calls no tool.
const NO_TOOL: &str = "no tool";

#[derive(Default)]
pub struct Decision {
    /// Answers that are free text have no decision.
    pub expression: Option<String>,
    pub why: &'static str,
    /// Labels come only from the schema, since the log may not show them all.
    pub labels: Option<Vec<String>>,
    pub fields: Vec<(String, String)>,
    pub confidence: Option<String>,
    /// The tool among whose arguments the decision is, if every call uses that one.
    pub only_tool: Option<String>,
    /// How often each decision was logged, the commonest first.
    pub counts: Vec<(String, usize)>,
}

/// The values of one field of the answers, or of their text.
#[derive(Default)]
struct LabelCounts {
    counts: IndexMap<String, usize>,
    fractions: usize,
}

impl LabelCounts {
    fn add(&mut self, label: String) {
        *self.counts.entry(label).or_default() += 1;
    }

    fn total(&self) -> usize {
        self.counts.values().sum()
    }

    /// Labels are short, and repeat once there are enough of them to.
    fn looks_like_labels(&self) -> bool {
        let is_short = |label: &str| label.len() <= 50 && label.split_whitespace().count() <= 3;
        let short = self.counts.iter().filter(|(label, _)| is_short(label));
        let short: usize = short.map(|(_, count)| count).sum();
        let (total, distinct) = (self.total(), self.counts.len());
        let repeats = total < 10 || 2 * distinct <= total;
        10 * short >= 9 * total && distinct <= MAX_LABELS && repeats && self.fractions == 0
    }

    fn commonest_first(&self) -> Vec<(String, usize)> {
        let counts = self.counts.clone();
        counts.sorted_by(|_, a, _, b| b.cmp(a)).collect()
    }
}

impl Decision {
    pub fn propose(calls: &[&Call]) -> Self {
        let (mut tools, mut texts) = (LabelCounts::default(), LabelCounts::default());
        let mut fields: IndexMap<&str, LabelCounts> = IndexMap::new();
        let mut objects = 0;
        for call in calls {
            if let Some(name) = &call.called {
                tools.add(name.to_string());
            }
            match &call.answer {
                AnswerSummary::Text(text) => texts.add(text.to_string()),
                AnswerSummary::Object(parts) => {
                    objects += 1;
                    for (key, value) in parts {
                        let tally = fields.entry(key).or_default();
                        tally.fractions +=
                            usize::from(value.as_f64().is_some_and(|x| x.fract() != 0.0));
                        label_of(value)
                            .into_iter()
                            .for_each(|label| tally.add(label));
                    }
                }
            }
        }
        // Where one tool is always called, the decision is among its arguments.
        let has_one_tool = tools.counts.len() == 1 && tools.total() == calls.len();
        if tools.total() > 0 && !has_one_tool {
            Self::of_tools(tools, calls.len())
        } else if 2 * objects > calls.len() {
            fields.retain(|_, tally| 2 * tally.total() > objects);
            Self {
                only_tool: tools.counts.into_keys().next(),
                ..Self::of_fields(&fields, calls)
            }
        } else if !has_one_tool && texts.looks_like_labels() {
            Self {
                expression: Some("text | trim".to_owned()),
                why: "the answers are short labels",
                counts: texts.commonest_first(),
                ..Self::default()
            }
        } else {
            Self::default()
        }
    }

    fn of_tools(mut tools: LabelCounts, calls: usize) -> Self {
        let without = calls - tools.total();
        if without > 0 {
            tools.counts.insert(NO_TOOL.to_owned(), without);
        }
        Self {
            expression: Some(format!("tool | default('{NO_TOOL}')")),
            why: "which tool is called; its arguments are in `answer`",
            counts: tools.commonest_first(),
            ..Self::default()
        }
    }

    fn of_fields(fields: &IndexMap<&str, LabelCounts>, calls: &[&Call]) -> Self {
        let expression = |key: &str| spelling::field("answer", &[key.to_owned()]);
        let is_score =
            |key: &str| ["confidence", "probability"].contains(&loose_name(key).as_str());
        let is_prose = |key: &str| PROSE.iter().any(|start| loose_name(key).starts_with(start));
        let fits = |key: &str, tally: &LabelCounts| {
            enumerated(calls, key).is_some()
                || (tally.looks_like_labels() && !is_score(key) && !is_prose(key))
        };
        let mut labelled = Vec::from_iter(fields.iter().map(|(key, tally)| (*key, tally)));
        labelled.retain(|(key, tally)| fits(key, tally));
        labelled.sort_by_key(|(key, tally)| {
            let rank = likely_rank(key).unwrap_or(usize::MAX);
            let is_constant = tally.counts.len() == 1;
            (rank, enumerated(calls, key).is_none(), is_constant)
        });
        // Any candidate would agree on a field that never varies, such as a language.
        let is_decision = |(key, tally): &(&str, &LabelCounts)| {
            tally.counts.len() > 1
                || likely_rank(key).is_some()
                || enumerated(calls, key).is_some_and(|values| values.len() > 1)
        };
        let Some(place) = labelled.iter().position(is_decision) else {
            return Self::default();
        };
        let (key, tally) = labelled.remove(place);
        let others = labelled.iter().take(MAX_FURTHER_FIELDS);
        Self {
            expression: Some(expression(key)),
            why: "a field of the JSON answers with few values",
            labels: enumerated(calls, key),
            fields: others
                .map(|(key, _)| (key.to_string(), expression(key)))
                .collect(),
            confidence: fields
                .keys()
                .find(|key| is_score(key))
                .map(|key| expression(key)),
            only_tool: None,
            counts: tally.commonest_first(),
        }
    }
}

fn likely_rank(key: &str) -> Option<usize> {
    LIKELY_NAMES
        .iter()
        .position(|name| loose_name(key).ends_with(name))
}

/// The `enum` of a field, if every call's schema has the same one.
fn enumerated(calls: &[&Call], key: &str) -> Option<Vec<String>> {
    fn of<'a>(call: &'a Call, key: &str) -> Option<&'a Vec<Value>> {
        call.properties.as_deref()?[key]["enum"].as_array()
    }
    let first = of(calls.first()?, key).filter(|values| !values.is_empty())?;
    let is_shared = calls.iter().all(|call| of(call, key) == Some(first));
    is_shared.then(|| first.iter().map(label_of).collect())?
}
