//! The label by which a task's answers are put into strata and confusion tables.

use indexmap::IndexMap;
use serde_json::Value;

use super::grader::Shape;
use super::survey::Call;
use super::values::{MAX_LABELS, Values, is_explaining_name};
use crate::config::spelling;
use crate::expr::label_of;
use crate::ingest::loose_name;

const LIKELY_NAMES: [&str; 9] = [
    "decision", "verdict", "label", "category", "intent", "action", "class", "result", "answer",
];
const MAX_FURTHER_FIELDS: usize = 8;
/// The decision of a reply that calls no tool.
pub const NO_TOOL: &str = "no tool";
/// The decision of an answer that lacks the field which the others decide by.
const NO_FIELD: &str = "(none)";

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

impl Decision {
    /// It never makes a logged answer invalid, since nothing could then be compared with that one.
    pub fn propose(calls: &[&Call], shape: &Shape) -> Self {
        let answers = || calls.iter().map(|call| &call.answer);
        let first_tool = calls.first().and_then(|call| call.answer.tools.first());
        // Where one tool is always called once, the decision is among its arguments.
        let only_tool = first_tool.filter(|name| answers().all(|it| it.tools == [(*name).clone()]));
        if shape.has_calls && only_tool.is_none() {
            Self::of_tools(calls)
        } else if shape.is_labels() {
            Self {
                expression: Some("text | trim".to_owned()),
                why: "the answers are short labels",
                counts: shape.texts.commonest_first(),
                ..Self::default()
            }
        } else {
            Self {
                only_tool: only_tool.map(ToString::to_string),
                ..Self::of_fields(calls, shape)
            }
        }
    }

    fn of_tools(calls: &[&Call]) -> Self {
        let mut tools = Values::default();
        for call in calls {
            let mut names = Vec::from_iter(call.answer.tools.iter().map(|name| &**name));
            names.sort_by_key(|name| name.to_lowercase());
            names.dedup();
            tools.add(&if names.is_empty() {
                NO_TOOL.to_owned()
            } else {
                names.join(" + ")
            });
        }
        let has_several = calls.iter().any(|call| call.answer.tools.len() > 1);
        let expression = match has_several {
            true => format!("tools | sort | unique | join(' + ') or '{NO_TOOL}'"),
            false => format!("tool | default('{NO_TOOL}')"),
        };
        match tools.counts.len() <= MAX_LABELS {
            true => Self {
                expression: Some(expression),
                why: "which tools are called",
                counts: tools.commonest_first(),
                ..Self::default()
            },
            false => Self::default(),
        }
    }

    fn of_fields(calls: &[&Call], shape: &Shape) -> Self {
        let mut fields: IndexMap<&str, Values> = IndexMap::new();
        for (key, value) in calls.iter().flat_map(|call| &call.answer.fields) {
            fields.entry(key).or_default().add_json(value);
        }
        fields.retain(|_, values| 2 * values.total() > calls.len());
        let expression = |key: &str| spelling::field("answer", &[key.to_owned()]);
        let is_score =
            |key: &str| ["confidence", "probability"].contains(&loose_name(key).as_str());
        let fits = |key: &str, values: &Values| {
            !is_explaining_name(key)
                && (enumerated(calls, key).is_some() || values.look_like_labels() && !is_score(key))
        };
        let mut labelled = Vec::from_iter(fields.iter().map(|(key, values)| (*key, values)));
        labelled.retain(|(key, values)| fits(key, values));
        labelled.sort_by_key(|(key, values)| {
            let rank = likely_rank(key).unwrap_or(usize::MAX);
            (
                rank,
                enumerated(calls, key).is_none(),
                values.counts.len() == 1,
            )
        });
        // A field that never varies, such as a language, would tell no answers apart.
        let is_decision = |(key, values): &(&str, &Values)| {
            values.counts.len() > 1
                || likely_rank(key).is_some()
                || enumerated(calls, key).is_some_and(|values| values.len() > 1)
        };
        let confidence = fields
            .keys()
            .find(|key| is_score(key))
            .map(|key| expression(key));
        let Some(place) = labelled.iter().position(is_decision) else {
            return Self {
                confidence,
                ..Self::default()
            };
        };
        let (key, values) = labelled.remove(place);
        let (mut counts, lacking) = (values.commonest_first(), calls.len() - values.total());
        counts.extend((lacking > 0).then(|| (NO_FIELD.to_owned(), lacking)));
        let field = expression(key);
        let others = labelled.iter().take(MAX_FURTHER_FIELDS);
        Self {
            expression: Some(match lacking {
                0 => field,
                // A decision that reads `answer` alone would make text invalid.
                _ if shape.texts.total() > 0 => format!(
                    "{field} if {field} is defined and {field} | string else '{NO_FIELD}' if text or tools"
                ),
                _ => {
                    format!("{field} if {field} is defined and {field} | string else '{NO_FIELD}'")
                }
            }),
            why: "a field of the JSON answers with few values",
            labels: enumerated(calls, key).filter(|_| lacking == 0),
            fields: others
                .map(|(key, _)| (key.to_string(), expression(key)))
                .collect(),
            confidence,
            only_tool: None,
            counts,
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
