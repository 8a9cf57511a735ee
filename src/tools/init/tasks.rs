//! The distinct kinds of call: by a field that names them, by schema, by tools, by system prompt.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::decision::Decision;
use super::layout::{Layout, PromptForm};
use super::naming::slug;
use super::survey::{KEPT_LETTERS, Probes, Seen, Survey};
use crate::config::spelling::literal;
use crate::util::text::unused_name;

const MAX_TASKS: usize = 12;
/// A way of dividing the calls is no use if its largest groups leave out more than this share.
const MAX_UNCOVERED: f64 = 0.1;

pub struct Task<'a> {
    pub name: String,
    /// Joined by `and`, they make its `where`.
    pub conditions: Vec<String>,
    pub calls: Vec<&'a Seen>,
    pub decision: Decision,
}

/// Gives the condition that holds for one call and for all that are like it.
type Divider<'a> = Box<dyn Fn(&Seen) -> String + 'a>;
type Groups<'a> = IndexMap<Vec<String>, Vec<&'a Seen>>;

/// The largest first.
pub fn find<'a>(survey: &'a Survey, layout: &Layout) -> Vec<Task<'a>> {
    let has_text = match &layout.prompt {
        PromptForm::Text { user, .. } if survey.without_text > 0 => {
            Some(format!("{user} is defined"))
        }
        _ => None,
    };
    let mut groups = Groups::new();
    groups.insert(
        has_text.into_iter().collect(),
        survey.calls.iter().collect(),
    );
    groups.retain(|_, calls| !calls.is_empty());
    let probes = Probes::of(&layout.prompt);
    for alternatives in dividers(layout, &probes) {
        let divided = alternatives.iter().map(|divider| divide(&groups, divider));
        let usable = divided.filter(|groups| is_manageable(groups, survey.calls.len()));
        // The first of those that tell most apart, which has the shortest conditions.
        if let Some(best) = usable.min_by_key(|groups| std::cmp::Reverse(groups.len())) {
            groups = best;
        }
    }
    let mut names = HashSet::new();
    let tasks = groups
        .into_iter()
        .take(MAX_TASKS)
        .map(|(conditions, calls)| Task {
            name: unique(name_for(&calls), &mut names),
            decision: Decision::propose(&calls),
            conditions,
            calls,
        });
    tasks.collect()
}

/// Each way of dividing calls, in its alternative spellings.
fn dividers<'a>(layout: &'a Layout, probes: &'a Probes) -> Vec<Vec<Divider<'a>>> {
    let mut all: Vec<Vec<Divider>> = Vec::new();
    if let Some(kind) = &layout.kind {
        all.push(vec![Box::new(move |call| match call.kind.as_deref() {
            Some(Value::String(text)) => equals(kind, Some(text)),
            Some(other) => format!("{kind} == {other}"),
            None => equals(kind, None),
        })]);
    }
    if let Some(system) = &probes.system {
        let by_start = |letters| -> Divider {
            Box::new(move |call| match (&call.system, &probes.role) {
                (None, Some(role)) => format!("{role} not in ['system', 'developer']"),
                (text, _) => {
                    let start = text.iter().flat_map(|text| text.chars()).take(letters);
                    format!(
                        "{system}[:{letters}] == {}",
                        literal(&start.collect::<String>())
                    )
                }
            })
        };
        all.push([40, 80, 160, KEPT_LETTERS].map(by_start).into());
    }
    if let Some(schema) = &probes.schema {
        let by_name =
            move |call: &Seen| equals(&format!("{schema}.name"), call.schema_name.as_deref());
        let by_properties = move |call: &Seen| {
            let properties = call.properties.as_deref().and_then(Value::as_object);
            let names = properties
                .into_iter()
                .flat_map(|all| all.keys())
                .map(|name| literal(name));
            let names = names.collect::<Vec<_>>().join(", ");
            format!("{schema}.schema.properties | default([]) | list == [{names}]")
        };
        all.push(vec![Box::new(by_name), Box::new(by_properties)]);
    }
    if let Some(tool) = &probes.first_tool {
        all.push(vec![Box::new(move |call| {
            equals(tool, call.first_tool.as_deref())
        })]);
    }
    all
}

fn equals(expression: &str, text: Option<&str>) -> String {
    match text {
        Some(text) => format!("{expression} == {}", literal(text)),
        None => format!("{expression} is not defined"),
    }
}

/// A group that the divider leaves whole gains no condition.
fn divide<'a>(groups: &Groups<'a>, divider: &Divider) -> Groups<'a> {
    let mut divided = Groups::new();
    for (conditions, calls) in groups {
        let mut parts: IndexMap<String, Vec<&Seen>> = IndexMap::new();
        for call in calls {
            parts.entry(divider(call)).or_default().push(call);
        }
        let splits = parts.len() > 1;
        for (condition, calls) in parts {
            let added = splits.then_some(condition);
            divided.insert(conditions.iter().cloned().chain(added).collect(), calls);
        }
    }
    divided.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    divided
}

fn is_manageable(groups: &Groups, calls: usize) -> bool {
    let uncovered: usize = groups.values().skip(MAX_TASKS).map(Vec::len).sum();
    uncovered as f64 <= MAX_UNCOVERED * calls as f64
}

/// From what all of its calls have in common.
fn name_for(calls: &[&Seen]) -> String {
    let sources: [fn(&Seen) -> Option<String>; 4] = [
        |call| crate::expr::label_of(call.kind.as_deref()?),
        |call| {
            call.schema_name
                .as_deref()
                .filter(|name| !["response", "output"].contains(name))
                .map(str::to_owned)
        },
        |call| call.first_tool.as_deref().map(str::to_owned),
        |call| {
            let system = call.system.as_deref()?;
            let opening = ["You are an ", "You are a ", "You "]
                .iter()
                .find_map(|start| system.strip_prefix(start));
            opening
                .unwrap_or(system)
                .split(['.', ':', '\n'])
                .next()
                .map(|words| slug(words, ""))
        },
    ];
    let shared = |source: &fn(&Seen) -> Option<String>| {
        let first = source(calls.first()?)?;
        calls
            .iter()
            .all(|call| source(call).as_ref() == Some(&first))
            .then_some(first)
    };
    slug(&sources.iter().find_map(shared).unwrap_or_default(), "main")
}

fn unique(name: String, taken: &mut HashSet<String>) -> String {
    let name = unused_name(&name, |name| taken.contains(name));
    taken.insert(name.clone());
    name
}
