//! JSON values and tool calls, compared by what they hold.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::number::Number;
use super::pairing::{pair_off, pair_off_sorted};
use super::paths::{Paths, Place, for_each_leaf};
use crate::chat::{self, ToolCall};
use crate::config::{MatchKind, Matcher};
use crate::expr::{embedded_json, label_of};

/// A tool's name and its arguments.
type Call = (String, Value);

struct Comparer<'a> {
    matcher: &'a Matcher,
    paths: Paths,
}

/// A side that is none has no JSON, and so differs in every path of the other.
pub fn compare(matcher: &Matcher, given: Option<&Value>, wanted: Option<&Value>) -> Paths {
    let mut comparer = Comparer::new(matcher);
    comparer.values(&Place::ROOT, given, wanted);
    comparer.paths
}

pub fn are_alike(matcher: &Matcher, place: &Place, given: &Value, wanted: &Value) -> bool {
    Comparer::new(matcher).trial(place, given, wanted) == Some(true)
}

/// In any order, since calls made together are run together.
pub fn compare_calls(matcher: &Matcher, given: &[Call], wanted: &[Call]) -> Paths {
    let mut by_tool: IndexMap<&str, [Vec<&Value>; 2]> = IndexMap::new();
    for (side, calls) in [(1, wanted), (0, given)] {
        for (name, arguments) in calls {
            by_tool.entry(name).or_default()[side].push(match matcher.kind {
                MatchKind::ToolNames => &Value::Null,
                _ => arguments,
            });
        }
    }
    let mut comparer = Comparer::new(matcher);
    for (name, sides) in by_tool {
        comparer.in_any_order(&Place::of_tool(name.to_owned()), sides);
    }
    comparer.paths
}

impl<'a> Comparer<'a> {
    fn new(matcher: &'a Matcher) -> Self {
        let paths = Paths::default();
        Self { matcher, paths }
    }

    /// Whether two values are alike, without recording their paths.
    fn trial(&self, place: &Place, given: &Value, wanted: &Value) -> Option<bool> {
        let mut trial = Self::new(self.matcher);
        trial.values(place, Some(given), Some(wanted));
        trial.paths.mark().ok()
    }

    fn values(&mut self, place: &Place, given: Option<&Value>, wanted: Option<&Value>) {
        let (Some(given), Some(wanted)) = (given, wanted) else {
            return given
                .or(wanted)
                .into_iter()
                .for_each(|one| self.unmatched(place, one));
        };
        let says_something = |value: &Value| match value {
            Value::String(text) => !text.trim().is_empty(),
            other => other.as_array().is_some_and(|items| !items.is_empty()),
        };
        if place.is_in(&self.matcher.prose)
            && [given, wanted].into_iter().all(says_something)
            && given.is_string() == wanted.is_string()
        {
            return self
                .paths
                .record(&place.path, (given == wanted).then_some(true));
        }
        match (given, wanted) {
            (Value::Object(own), Value::Object(theirs))
                if !own.is_empty() || !theirs.is_empty() =>
            {
                let added = own.keys().filter(|key| !theirs.contains_key(*key));
                for key in theirs.keys().chain(added) {
                    let place = place.field(key);
                    if !place.is_in(&self.matcher.ignore) {
                        self.values(&place, own.get(key), theirs.get(key));
                    }
                }
            }
            (Value::Array(own), Value::Array(theirs)) if !own.is_empty() || !theirs.is_empty() => {
                let sides = [own, theirs].map(Vec::from_iter);
                match place.is_in(&self.matcher.unordered) {
                    _ if place.item().is_in(&self.matcher.ignore) => {}
                    true => self.in_any_order(&place.item(), sides),
                    false => self.in_order(&place.item(), sides),
                }
            }
            (Value::Number(own), Value::Number(theirs)) => {
                let both = Number::parse(own.as_str()).zip(Number::parse(theirs.as_str()));
                let is_near = both.map_or(own == theirs, |(own, theirs)| {
                    own.is_near(&theirs, self.matcher)
                });
                self.paths.record(&place.path, Some(is_near));
            }
            _ if given == wanted => self.paths.record(&place.path, Some(true)),
            _ => [wanted, given]
                .into_iter()
                .for_each(|one| self.unmatched(place, one)),
        }
    }

    /// A value without a counterpart differs, even if all that it holds is ignored.
    fn unmatched(&mut self, place: &Place, value: &Value) {
        let (ignore, mut has_leaf) = (&self.matcher.ignore, false);
        for_each_leaf(place, value, &|it| it.is_in(ignore), &mut |leaf, _| {
            has_leaf = true;
            self.paths.record(&leaf.path, Some(false));
        });
        if !has_leaf {
            self.paths.record(&place.path, Some(false));
        }
    }

    fn in_order(&mut self, place: &Place, [given, wanted]: [Vec<&Value>; 2]) {
        for index in 0..given.len().max(wanted.len()) {
            self.values(place, given.get(index).copied(), wanted.get(index).copied());
        }
    }

    /// Those that find no partner are then compared in order, to name the paths at fault.
    fn in_any_order(&mut self, place: &Place, sides: [Vec<&Value>; 2]) {
        if sides.iter().all(|side| side.len() <= 1) {
            return self.in_order(place, sides);
        }
        let mut groups: IndexMap<_, [Vec<&Value>; 2]> = IndexMap::new();
        for (side, values) in sides.into_iter().enumerate() {
            for value in values {
                groups.entry(self.outline(place, value)).or_default()[side].push(value);
            }
        }
        let mut rest = [Vec::new(), Vec::new()];
        for mut group in groups.into_values() {
            // Equal values then meet first, and are not parted for the sake of unknown prose.
            group
                .iter_mut()
                .for_each(|side| side.sort_by_cached_key(|it| label_of(it)));
            let are_numbers = group.iter().flatten().all(|it| it.is_number());
            let size = |it: &Value| it.as_f64().unwrap_or_default();
            if are_numbers {
                group
                    .iter_mut()
                    .for_each(|side| side.sort_by(|one, other| size(one).total_cmp(&size(other))));
            }
            let [given, wanted] = group;
            let fits = |left: usize, right: usize| {
                self.trial(place, given[left], wanted[right]) != Some(false)
            };
            let partners = match are_numbers {
                true => pair_off_sorted([given.len(), wanted.len()], &fits, &|left, right| {
                    size(given[left]) < size(wanted[right])
                }),
                false => pair_off(given.len(), wanted.len(), &fits),
            };
            let paired: IndexSet<usize> = partners.iter().flatten().copied().collect();
            rest[0].extend(
                (0..given.len())
                    .filter(|it| !paired.contains(it))
                    .map(|it| given[it]),
            );
            for (wanted, partner) in wanted.into_iter().zip(partners) {
                match partner {
                    Some(partner) => self.values(place, Some(given[partner]), Some(wanted)),
                    None => rest[1].push(wanted),
                }
            }
        }
        self.in_order(place, rest);
    }

    /// What two values must share to be alike, so that few need be tried against each other.
    fn outline(&self, place: &Place, value: &Value) -> Vec<(String, String)> {
        let Matcher { ignore, prose, .. } = self.matcher;
        let is_exact = self.matcher.tolerance + self.matcher.relative_tolerance == 0.0;
        let skips = |place: &Place| place.is_in(ignore) || place.is_in(prose);
        let mut leaves = Vec::new();
        for_each_leaf(place, value, &skips, &mut |place, leaf| {
            let text = match leaf {
                Value::String(text) if !skips(place) => Some(text.clone()),
                // Adding zero makes one number of 0 and -0.
                Value::Number(number) if is_exact => {
                    number.as_f64().map(|it| (it + 0.0).to_string())
                }
                _ => None,
            };
            leaves.extend(text.map(|text| (place.path.clone(), text)));
        });
        leaves.sort_unstable();
        leaves
    }
}

pub fn calls_of(calls: &[ToolCall]) -> Vec<Call> {
    let arguments = |call: &ToolCall| match call.parsed_arguments() {
        // Some models encode their arguments twice.
        Some(Value::String(text)) => embedded_json(&text).unwrap_or(text.into()),
        parsed => parsed.unwrap_or_else(|| call.arguments.as_str().into()),
    };
    let call = |call: &ToolCall| (call.name.clone(), arguments(call));
    calls.iter().map(call).collect()
}

/// Reads a tool's name, `{name, arguments}`, a list of either, or an assistant message.
pub fn calls_in(truth: &str) -> Option<Vec<Call>> {
    let calls = match embedded_json(truth).unwrap_or_else(|| truth.into()) {
        Value::Array(calls) => calls.iter().map(call).collect::<Option<_>>()?,
        reply if chat::is_reply(&reply) => chat::read_logged(&reply, &Value::Null).ok()?.tool_calls,
        one => vec![call(&one)?],
    };
    Some(calls_of(&calls))
}

fn call(value: &Value) -> Option<ToolCall> {
    let call = match value {
        Value::String(name) => ToolCall::read(&json!({"name": name})),
        whole => ToolCall::read(whole),
    };
    let fits_a_name = |letter: char| letter.is_alphanumeric() || "_-.:/".contains(letter);
    call.ok()
        .filter(|call| !call.name.is_empty() && call.name.chars().all(fits_a_name))
}
