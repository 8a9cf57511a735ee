//! What the application asked of an answer, beside the task's own rules.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jsonschema::Validator;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Invalid;
use super::logged::logged_answer;
use crate::chat::{AnswerFormat, RawRequest, ToolCall, offered_tools, prefill, schema};
use crate::config::{ArmSettings, Conversation, Matcher, Task};
use crate::expr::{Row, Scope, embedded_json};
use crate::records::Reply;

/// One request's demands. The default makes none.
#[derive(Default, Clone)]
pub struct Contract<'a> {
    pub(super) prefill: Option<String>,
    format: Cow<'a, Value>,
    tools: Cow<'a, Value>,
    /// Whether the request is known, so that it offers no tool which it does not name.
    is_known: bool,
    /// Whether text that spells out tool calls stands for those calls.
    pub(super) takes_bare_calls: bool,
    pub(super) habits: Habits,
}

/// What the application is seen to accept, since production's own answers do it.
#[derive(Debug, Clone, Copy)]
pub struct Habits {
    pub fences: bool,
    pub calls: bool,
}

impl Default for Habits {
    fn default() -> Self {
        Self {
            fences: false,
            calls: true,
        }
    }
}

impl Habits {
    pub const PRODUCTION: Self = Self {
        fences: true,
        calls: true,
    };
}

/// How an answer fares against the request's schemas.
pub(super) enum Fit {
    Fits,
    Breaks(Invalid),
    /// One of them is no JSON Schema, and so was not checked.
    Unchecked,
}

impl<'a> Contract<'a> {
    /// As far as the row and the config show it, which is all but what a builder or an arm adds.
    pub fn of_row(task: &Task, settings: &'a ArmSettings, row: Row<'a>, habits: Habits) -> Self {
        let conversation = settings.prompt.as_ref().map(|it| &it.conversation);
        // The `prompts` stage reports an expression that fails.
        let logged = settings
            .prompt
            .as_ref()
            .and_then(|it| it.logged()?.value(&Scope::of_row(row)).ok());
        let mut logged = decoded(logged.unwrap_or_default());
        let mut parameter = |name: &str| {
            let given = settings
                .own_params
                .get(name)
                .or(settings.task_params.get(name));
            given.map_or_else(|| take(&mut logged, name), Cow::Borrowed)
        };
        let (format, mut tools) = (parameter("response_format"), parameter("tools"));
        if tools.is_null() {
            tools = parameter("functions");
        }
        let messages = if logged.is_array() {
            logged
        } else {
            take(&mut logged, "messages")
        };
        Self {
            prefill: messages
                .as_array()
                .and_then(|all| prefill(all.last()?))
                .filter(|start| !is_the_logged_answer(task, row, start)),
            format,
            tools,
            is_known: conversation.is_some_and(|it| !matches!(it, Conversation::Builder { .. })),
            takes_bare_calls: task.matchers().any(Matcher::is_for_tools),
            habits,
        }
    }

    /// Adds what a request that was built shows. What its arm left out is still demanded.
    pub fn with_request(mut self, body: &str) -> Self {
        let Some(request) = RawRequest::read(body) else {
            return self;
        };
        let field = |name| Some(Cow::Owned(serde_json::from_str(request.field(name)?).ok()?));
        self.format = field("response_format").unwrap_or(self.format);
        self.tools = field("tools")
            .or_else(|| field("functions"))
            .unwrap_or(self.tools);
        let messages: Option<Vec<&RawValue>> = request
            .field("messages")
            .and_then(|it| serde_json::from_str(it).ok());
        let last = messages.and_then(|all| Some(all.last()?.get()));
        let last = last.filter(|json| json.contains("assistant"));
        self.prefill = last.and_then(|json| prefill(&serde_json::from_str(json).ok()?));
        self.is_known = true;
        self
    }

    /// Enough to read production's answer before there is a config.
    pub fn of_survey(last_message: Option<Value>, has_tools: bool, answer: &Reply) -> Self {
        Self {
            prefill: last_message
                .as_ref()
                .and_then(prefill)
                .filter(|it| !answer.has_text(it)),
            takes_bare_calls: has_tools,
            habits: Habits::PRODUCTION,
            ..Self::default()
        }
    }

    pub fn with_habits(self, habits: Habits) -> Self {
        Self { habits, ..self }
    }

    /// For a server's reply. Where it was offered tools, a call that is written as text is no call.
    pub fn over_the_wire(mut self) -> Self {
        self.takes_bare_calls &= self.tools.is_null();
        self
    }

    pub fn demands_nothing(&self) -> bool {
        self.prefill.is_none() && self.format.is_null() && self.tools.is_null()
    }

    pub(super) fn needs_json(&self) -> bool {
        !matches!(AnswerFormat::read(&self.format), AnswerFormat::Any)
    }

    pub(super) fn check_content(&self, answer: &Value) -> Fit {
        match AnswerFormat::read(&self.format) {
            AnswerFormat::Schema(schema) => fit(schema, answer, Invalid::AgainstSchema),
            _ => Fit::Fits,
        }
    }

    /// `needs_json` says that the task expects its answer as content.
    pub(super) fn check_call(&self, call: &ToolCall, arguments: &Value, needs_json: bool) -> Fit {
        match offered_tools(&self.tools).find(|(name, _)| *name == call.name) {
            Some((_, schema)) if schema.is_object() => fit(schema, arguments, Invalid::AgainstTool),
            Some(_) => Fit::Fits,
            None if offered_tools(&self.tools).next().is_some() => {
                Fit::Breaks(Invalid::UnknownTool)
            }
            // Where production calls tools, the log has only lost their definitions.
            None if !self.habits.calls && (self.is_known || needs_json) => {
                Fit::Breaks(Invalid::UnknownTool)
            }
            None => Fit::Fits,
        }
    }
}

/// A logger may have written the messages after the application added the answer to them.
fn is_the_logged_answer(task: &Task, row: Row<'_>, text: &str) -> bool {
    logged_answer(task, row).is_ok_and(|it| it.is_ok_and(|answer| answer.has_text(text)))
}

fn fit(schema: &Value, value: &Value, otherwise: Invalid) -> Fit {
    /// A log repeats a few schemas over and over, and compiling one is slow.
    const MOST_KEPT: usize = 4096;
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Option<Rc<Validator>>>> = RefCell::default();
    }
    let validator = COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() >= MOST_KEPT {
            compiled.clear();
        }
        let entry = compiled.entry(schema.to_string());
        entry
            .or_insert_with(|| schema::validator(schema).ok().map(Rc::new))
            .clone()
    });
    match validator {
        Some(validator) if validator.is_valid(value) => Fit::Fits,
        Some(_) => Fit::Breaks(otherwise),
        None => Fit::Unchecked,
    }
}

/// Loggers often store JSON as text.
fn decoded(value: Cow<'_, Value>) -> Cow<'_, Value> {
    value
        .as_str()
        .and_then(embedded_json)
        .map_or(value, Cow::Owned)
}

fn take<'a>(object: &mut Cow<'a, Value>, name: &str) -> Cow<'a, Value> {
    decoded(match object {
        Cow::Borrowed(object) => Cow::Borrowed(&object[name]),
        Cow::Owned(object) => Cow::Owned(object.get_mut(name).map(Value::take).unwrap_or_default()),
    })
}
