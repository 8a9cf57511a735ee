//! Damaged copies of an answer, on which the gates are tested.

use serde_json::{Value, json};

use super::ParsedAnswer;
use super::matchers::{Place, for_each_leaf, for_each_leaf_mut};
use crate::records::{Reply, ToolCall};

const NONSENSE: &str = "Purple the of seventeen sideways qwxz";
const NO_SUCH_TOOL: &str = "qwxz";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Damage {
    /// Every value is wrong, in an answer of the right shape.
    Everything,
    Nonsense,
    OtherAnswer,
    /// The text of an answer that has no JSON and no calls.
    Text,
    AddedText,
    TextBesideCalls,
    DroppedCall,
    AddedCall,
    Arguments,
    /// These two hold a path.
    Argument(String),
    Field(String),
}

impl Damage {
    /// The kinds that name no path.
    pub const WHOLE: [Self; 9] = [
        Self::Everything,
        Self::Nonsense,
        Self::OtherAnswer,
        Self::Text,
        Self::AddedText,
        Self::TextBesideCalls,
        Self::DroppedCall,
        Self::AddedCall,
        Self::Arguments,
    ];
    /// The words that come before a path.
    pub const PREFIXES: [&str; 2] = ["the argument ", "the field "];

    /// The part of an answer that is damaged.
    pub fn what(&self) -> String {
        match self {
            Self::Everything => "every value".to_owned(),
            Self::Nonsense => "the whole answer, as nonsense".to_owned(),
            Self::OtherAnswer => "the whole answer, as another case's".to_owned(),
            Self::Text => "the text".to_owned(),
            Self::AddedText => "the rest of the text".to_owned(),
            Self::TextBesideCalls => "the text beside tool calls".to_owned(),
            Self::DroppedCall => "whether the last tool call is made".to_owned(),
            Self::AddedCall => "whether a further tool call is made".to_owned(),
            Self::Arguments => "the tools' arguments".to_owned(),
            Self::Argument(path) => [Self::PREFIXES[0], path].concat(),
            Self::Field(path) => [Self::PREFIXES[1], path].concat(),
        }
    }

    pub fn is_of_a_part(&self) -> bool {
        !matches!(self, Self::Everything | Self::Nonsense | Self::OtherAnswer)
    }

    /// The wider damage that includes this one.
    pub fn within(&self) -> Option<Self> {
        match self {
            Self::Argument(_) => Some(Self::Arguments),
            Self::AddedText => Some(Self::Text),
            _ => None,
        }
    }

    /// Every damage that this answer can take, some of them more than once.
    pub(super) fn possible_in(answer: &ParsedAnswer, found: &mut dyn FnMut(Self)) {
        [Self::Everything, Self::Nonsense, Self::OtherAnswer]
            .into_iter()
            .for_each(&mut *found);
        let mut leaves = |root: Place, json: &Value, damage: fn(String) -> Self| {
            if has_values(json) {
                for_each_leaf(&root, json, &|_| false, &mut |leaf, _| {
                    found(damage(leaf.path.clone()))
                });
            }
        };
        let (calls, mut has_arguments) = (&answer.reply.tool_calls, false);
        for call in calls {
            let arguments = call.parsed_arguments().unwrap_or_default();
            has_arguments |= has_values(&arguments);
            leaves(
                Place::of_tool(call.name.clone()),
                &arguments,
                Self::Argument,
            );
        }
        match json_of(answer) {
            Some(json) => leaves(Place::ROOT, json, Self::Field),
            None if calls.is_empty() => [Self::Text, Self::AddedText].into_iter().for_each(found),
            None => {
                let has_text = !answer.text.trim().is_empty();
                let some = [
                    has_text.then_some(Self::TextBesideCalls),
                    has_arguments.then_some(Self::Arguments),
                ];
                some.into_iter()
                    .flatten()
                    .chain([Self::DroppedCall, Self::AddedCall])
                    .for_each(found);
            }
        }
    }

    /// `other` is another case's answer. Numbers move up, or `down`, so that some cross any threshold.
    pub(super) fn applied_to(
        &self,
        answer: &ParsedAnswer,
        other: &ParsedAnswer,
        down: bool,
    ) -> Reply {
        let mut reply = Reply {
            usage: answer.reply.usage.clone(),
            stage: answer.reply.stage,
            ..Reply::default()
        };
        let source = if *self == Self::OtherAnswer {
            other
        } else {
            answer
        };
        let mut calls = source.reply.tool_calls.clone();
        let changed = |root: Place, json: &Value| {
            let mut json = json.clone();
            for_each_leaf_mut(&root, &mut json, &mut |leaf, value| match self {
                Self::Everything | Self::Arguments => *value = wrong(value, down),
                Self::Field(path) | Self::Argument(path) if *path == leaf.path => {
                    *value = wrong(value, down)
                }
                _ => {}
            });
            json
        };
        reply.text = match (self, json_of(source)) {
            (Self::Nonsense, _) => NONSENSE.to_owned(),
            (_, Some(json)) => changed(Place::ROOT, json).to_string(),
            (Self::Everything | Self::Text | Self::TextBesideCalls, _)
                if !source.text.is_empty() =>
            {
                NONSENSE.to_owned()
            }
            (Self::AddedText, _) => format!("{}\n{NONSENSE}", source.text),
            _ => source.text.clone(),
        };
        for call in &mut calls {
            let arguments = changed(
                Place::of_tool(call.name.clone()),
                &call.parsed_arguments().unwrap_or_default(),
            );
            call.arguments = match arguments["input"].as_str().filter(|_| call.custom) {
                Some(input) => input.to_owned(),
                None => arguments.to_string(),
            };
            if *self == Self::Everything {
                call.name += NO_SUCH_TOOL;
            }
        }
        match self {
            Self::Nonsense => calls.clear(),
            Self::DroppedCall => drop(calls.pop()),
            Self::AddedCall => calls.push(ToolCall {
                extra_content: None,
                id: None,
                name: NO_SUCH_TOOL.to_owned(),
                arguments: "{}".to_owned(),
                custom: false,
            }),
            _ => {}
        }
        reply.tool_calls = calls;
        reply
    }
}

/// The content, where that is an object or a list.
fn json_of(answer: &ParsedAnswer) -> Option<&Value> {
    let json = answer
        .answer
        .as_ref()
        .filter(|_| answer.reply.tool_calls.is_empty());
    json.filter(|json| json.is_object() || json.is_array())
}

fn has_values(json: &Value) -> bool {
    json.as_object().is_some_and(|it| !it.is_empty())
        || json.as_array().is_some_and(|it| !it.is_empty())
}

/// Another value of the same type, well outside any tolerance that could be meant.
fn wrong(value: &Value, down: bool) -> Value {
    match value {
        Value::Bool(holds) => (!holds).into(),
        Value::Number(number) => {
            let size = (number.as_f64().unwrap_or(0.0).abs() * 10.0 + 1000.0).round() as i64;
            (if down { -size } else { size }).into()
        }
        Value::Array(_) => json!([NONSENSE]),
        Value::Object(_) => json!({NO_SUCH_TOOL: NONSENSE}),
        Value::String(_) | Value::Null => NONSENSE.into(),
    }
}
