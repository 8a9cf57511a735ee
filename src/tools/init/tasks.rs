//! The distinct kinds of call: by a field that names them, by schema, by tools, by system prompt.

use indexmap::IndexMap;
use serde_json::Value;

use super::decision::Decision;
use super::grader::Shape;
use super::naming::slug;
use super::survey::{Call, KEPT_LETTERS, Probes, Survey};
use crate::config::spelling::literal;
use crate::expr::{Expr, label_of};
use crate::stats::FEWEST_USEFUL_CASES;
use crate::util::text::{joined, unused_name};

const MAX_TASKS: usize = 12;
const CASES_PER_TASK: usize = 600;
/// Beyond each stratum's floor, this many cases follow the traffic.
const CASES_BY_TRAFFIC: usize = 400;
/// With fewer calls, not even a perfect candidate's bound clears the limit on invalid answers.
pub const FEWEST_TO_SETTLE: usize = 150;
/// A way of dividing the calls is no use if its largest groups leave out more than this share.
const MAX_UNCOVERED: f64 = 0.1;

pub struct ProposedTask<'a> {
    pub name: String,
    /// Joined by `and`, they make its `where`.
    pub conditions: Vec<String>,
    /// Whether it holds the calls that the other tasks leave.
    pub is_the_rest: bool,
    pub calls: Vec<&'a Call>,
    pub shape: Shape,
    pub decision: Decision,
}

impl ProposedTask<'_> {
    pub fn lacks_tools(&self) -> bool {
        self.calls
            .iter()
            .any(|call| !call.has_tools && !call.answer.tools.is_empty())
    }

    /// Whether most of its answers are prose alone.
    pub fn is_prose(&self) -> bool {
        let is_text = |call: &&&Call| call.answer.tools.is_empty() && call.answer.text.is_some();
        self.shape.has_prose_text()
            && 2 * self.calls.iter().filter(is_text).count() > self.calls.len()
    }

    /// The cases to share out by traffic.
    pub fn cases(&self) -> usize {
        CASES_PER_TASK.max(FEWEST_USEFUL_CASES * self.decision.counts.len() + CASES_BY_TRAFFIC)
    }

    /// Roughly how many independent calls it is worth, since a bound allows for a whole thread to differ.
    pub fn independent_calls(&self) -> usize {
        let mut lengths: IndexMap<&str, usize> = IndexMap::new();
        for thread in self.calls.iter().filter_map(|call| call.thread.as_deref()) {
            *lengths.entry(thread).or_default() += 1;
        }
        self.calls.len() / lengths.into_values().max().unwrap_or(1)
    }

    /// The cases to draw from a stratum that has a gate of its own.
    pub fn take(&self) -> usize {
        (CASES_PER_TASK / self.decision.counts.len().max(1)).min(200)
    }
}

/// Gives the condition that holds for one call and for all that are like it.
type Divider<'a> = Box<dyn Fn(&Call) -> String + 'a>;
type Groups<'a> = IndexMap<Vec<String>, Vec<&'a Call>>;

/// Divides the calls into tasks, the largest first.
pub fn find<'a>(survey: &'a Survey, probes: &Probes) -> Vec<ProposedTask<'a>> {
    let user_text = probes.user_text.iter().filter(|_| survey.without_text > 0);
    let has_text = Vec::from_iter(user_text.map(|user| format!("{} is defined", user.source())));
    let mut groups = Groups::from([(has_text.clone(), survey.calls.iter().collect())]);
    groups.retain(|_, calls| !calls.is_empty());
    for alternatives in dividers(probes) {
        let divided = alternatives.iter().map(|divider| divide(&groups, divider));
        let usable = divided.filter(|groups| is_manageable(groups, survey.calls.len()));
        // The first of those that tell most apart has the shortest conditions.
        if let Some(best) = usable.min_by_key(|groups| std::cmp::Reverse(groups.len())) {
            groups = best;
        }
    }
    let large = groups
        .values()
        .take_while(|calls| calls.len() >= FEWEST_TO_SETTLE);
    let large = large.count().min(MAX_TASKS);
    let small = groups.split_off(large);
    if let Some((own, _)) = small.first() {
        let others = groups
            .keys()
            .map(|it| format!("not ({})", it[has_text.len()..].join(" and ")));
        let conditions = match small.len() {
            1 => own.clone(),
            _ => has_text.iter().cloned().chain(others).collect(),
        };
        groups.insert(conditions, small.into_values().flatten().collect());
    }
    let mut tasks: Vec<ProposedTask> = Vec::new();
    for (conditions, calls) in groups {
        let is_the_rest = large > 0 && tasks.len() == large;
        let is_taken = |name: &str| tasks.iter().any(|task| task.name == name);
        let shape = Shape::of(&calls);
        tasks.push(ProposedTask {
            name: unused_name(
                &name_for(&calls, if is_the_rest { "rest" } else { "main" }),
                is_taken,
            ),
            decision: Decision::propose(&calls, &shape),
            shape,
            conditions,
            is_the_rest,
            calls,
        });
    }
    tasks
}

/// Each way of dividing calls, in its alternative spellings.
fn dividers(probes: &Probes) -> Vec<Vec<Divider<'_>>> {
    let mut all: Vec<Vec<Divider>> = Vec::new();
    if let Some(kind) = probes.kind.as_ref().map(Expr::source) {
        all.push(vec![Box::new(move |call| match call.kind.as_deref() {
            Some(Value::String(text)) => equals(kind, Some(text)),
            Some(other) => format!("{kind} == {other}"),
            None => equals(kind, None),
        })]);
    }
    if let Some(system) = probes.system.as_ref().map(Expr::source) {
        let role = probes.role.as_ref().map(Expr::source);
        let by_start = |letters| -> Divider {
            Box::new(move |call| match (call.system.as_deref(), role) {
                (None, Some(role)) => format!("{role} not in ['system', 'developer']"),
                (text, _) => {
                    let start: String = text.unwrap_or("").chars().take(letters).collect();
                    format!("{system}[:{letters}] == {}", literal(&start))
                }
            })
        };
        all.push([40, 80, 160, KEPT_LETTERS].map(by_start).into());
    }
    if let Some(schema) = probes.schema.as_ref().map(Expr::source) {
        let by_name =
            move |call: &Call| equals(&format!("{schema}.name"), call.schema_name.as_deref());
        let by_properties = move |call: &Call| {
            let properties = call.properties.as_deref().and_then(Value::as_object);
            let names = properties.into_iter().flat_map(|all| all.keys());
            let names = joined(names, ", ", |name| literal(name));
            format!("{schema}.schema.properties | default([]) | list == [{names}]")
        };
        all.push(vec![Box::new(by_name), Box::new(by_properties)]);
    }
    if let Some(tool) = probes.first_tool.as_ref().map(Expr::source) {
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
        let mut parts: IndexMap<String, Vec<&Call>> = IndexMap::new();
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

/// Names a task after the first thing that all of its calls have in common.
fn name_for(calls: &[&Call], otherwise: &str) -> String {
    let is_telling = |name: &&str| !["response", "output"].contains(name);
    let role = |system: &str| {
        let openings = ["You are an ", "You are a ", "You are ", "You "];
        let role = openings.iter().find_map(|start| system.strip_prefix(start));
        let words = role.unwrap_or(system).split(['.', ':', '\n']).next();
        words.map(|words| slug(words, ""))
    };
    let shared = |name_of: &dyn Fn(&Call) -> Option<String>| {
        let mut names = calls.iter().map(|call| name_of(call));
        let first = names.next()?;
        first.clone().filter(|_| names.all(|name| name == first))
    };
    let name = shared(&|call| label_of(call.kind.as_deref()?))
        .or_else(|| shared(&|it| Some(it.schema_name.as_deref().filter(is_telling)?.into())))
        .or_else(|| shared(&|call| call.first_tool.as_deref().map(str::to_owned)))
        .or_else(|| shared(&|call| role(call.system.as_deref()?)));
    slug(&name.unwrap_or_default(), otherwise)
}
