//! The little that `init` keeps of each call among a log's first rows.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::layout::{Layout, PromptForm};
use super::naming::glimpse;
use crate::chat::TOKEN_LIMITS;
use crate::expr::{Expr, Scope, embedded_json};
use crate::ingest::{Input, LogReader, LogRow, ReadCounts, Selection, Visitor, prompt_damage};

use crate::records::{Reply, ToolCall};
use crate::util::error::Result;

const MAX_RECORDS: u64 = 100_000;
/// Of a system prompt, enough to tell it from another; of an answer, enough to see that it is prose.
pub const KEPT_LETTERS: usize = 400;

/// One replayable call.
pub struct Seen {
    pub kind: Option<Arc<Value>>,
    pub system: Option<Arc<str>>,
    pub first_tool: Option<Arc<str>>,
    pub schema_name: Option<Arc<str>>,
    /// The `properties` of its schema.
    pub properties: Option<Arc<Value>>,
    pub model: Option<Arc<str>>,
    /// The tool that it called first. Its `answer` is then the arguments.
    pub called: Option<Arc<str>>,
    pub answer: Answer,
    pub answer_bytes: usize,
    pub has_token_limit: bool,
}

pub enum Answer {
    /// The top-level fields of a JSON object.
    Object(Vec<(Arc<str>, Arc<Value>)>),
    Text(Arc<str>),
}

/// Where the parts of a call are, as expressions. Tasks are told apart by the same ones.
pub struct Probes {
    pub role: Option<String>,
    pub system: Option<String>,
    pub first_tool: Option<String>,
    pub schema: Option<String>,
    token_limit: Option<String>,
}

#[derive(Default)]
pub struct Survey {
    pub calls: Vec<Seen>,
    pub left_out: BTreeMap<&'static str, u64>,
    /// Rows without the text that the prompt is made of.
    pub without_text: u64,
    pub without_system: u64,
    pub threads: HashSet<String>,
    pub counts: ReadCounts,
    pub stopped_early: bool,
}

impl Probes {
    pub fn of(prompt: &PromptForm) -> Self {
        let of_chat = |messages: &str, part: &dyn Fn(&str) -> Option<String>| Self {
            role: Some(format!("{messages}[0].role")),
            system: Some(format!("({messages}[0].content | string)")),
            first_tool: part("tools").map(|tools| format!("{tools}[0].function.name")),
            schema: part("response_format").map(|format| format!("{format}.json_schema")),
            token_limit: TOKEN_LIMITS
                .into_iter()
                .filter_map(part)
                .reduce(|one, other| format!("{one} or {other}")),
        };
        match prompt {
            PromptForm::Request(request) => {
                let part = |name: &str| Some(format!("{request}.{name}"));
                of_chat(&format!("{request}.messages"), &part)
            }
            PromptForm::Messages {
                messages,
                parameters,
            } => {
                let part = |name: &str| {
                    parameters
                        .iter()
                        .find(|part| part.0 == name)
                        .map(|part| part.1.clone())
                };
                of_chat(messages, &part)
            }
            PromptForm::Text { system, .. } => Self {
                role: None,
                system: system
                    .as_ref()
                    .map(|system| format!("({system} | default('') | string)")),
                first_tool: None,
                schema: None,
                token_limit: None,
            },
        }
    }
}

/// [`Probes`] and the layout's expressions, compiled.
struct Compiled {
    role: Option<Expr>,
    system: Option<Expr>,
    first_tool: Option<Expr>,
    schema: Option<Expr>,
    token_limit: Option<Expr>,
    kind: Option<Expr>,
    model: Option<Expr>,
    thread: Option<Expr>,
    logged: Option<Expr>,
    logged_prompt: Option<Expr>,
    user_text: Option<Expr>,
}

struct Surveyor<'a> {
    probes: &'a Compiled,
    survey: Survey,
    // Calls mostly repeat the same prompts and answers, and share them here.
    texts: HashSet<Arc<str>>,
    values: HashSet<Arc<Value>>,
}

impl Survey {
    pub fn take(inputs: &[Input], layout: &Layout) -> Result<Self> {
        let compile =
            |source: Option<&String>| source.map(|text| Expr::compile(text, "init")).transpose();
        let probes = Probes::of(&layout.prompt);
        let (logged_prompt, user_text) = match &layout.prompt {
            PromptForm::Request(prompt)
            | PromptForm::Messages {
                messages: prompt, ..
            } => (Some(prompt), None),
            PromptForm::Text { user, .. } => (None, Some(user)),
        };
        let compiled = Compiled {
            role: compile(probes.role.as_ref())?,
            system: compile(probes.system.as_ref())?,
            first_tool: compile(probes.first_tool.as_ref())?,
            schema: compile(probes.schema.as_ref())?,
            token_limit: compile(probes.token_limit.as_ref())?,
            kind: compile(layout.kind.as_ref())?,
            model: compile(layout.model.as_ref())?,
            thread: compile(layout.thread.as_ref())?,
            logged: compile(Some(&layout.logged))?,
            logged_prompt: compile(logged_prompt)?,
            user_text: compile(user_text)?,
        };
        let reader = LogReader {
            preset: layout.preset,
            ..LogReader::first_look(inputs, MAX_RECORDS)
        };
        let mut scanned = reader.scan(|| Surveyor {
            probes: &compiled,
            survey: Self::default(),
            texts: HashSet::new(),
            values: HashSet::new(),
        })?;
        Ok(Self {
            counts: scanned.counts,
            stopped_early: scanned.stopped_early,
            ..scanned
                .visitors
                .pop()
                .map(|surveyor| surveyor.survey)
                .unwrap_or_default()
        })
    }

    /// Such as `failed call: 3, redacted by the logger: 1`.
    pub fn reasons(&self) -> String {
        let reasons = self
            .left_out
            .iter()
            .map(|(why, rows)| format!("{why}: {rows}"));
        reasons.collect::<Vec<_>>().join(", ")
    }

    pub fn why_nothing_is_replayable(&self) -> String {
        match self.left_out.is_empty() {
            true => "the log holds no chat call with a prompt and an answer".to_owned(),
            false => format!(
                "none of the log's calls can be replayed ({}); have the logger record whole \
                 messages, and export the log again",
                self.reasons()
            ),
        }
    }
}

impl Surveyor<'_> {
    fn text(&mut self, text: &str) -> Arc<str> {
        let end = text
            .char_indices()
            .nth(KEPT_LETTERS)
            .map_or(text.len(), |(at, _)| at);
        let shared = self
            .texts
            .get(&text[..end])
            .cloned()
            .unwrap_or_else(|| text[..end].into());
        self.texts.insert(shared.clone());
        shared
    }

    fn value(&mut self, value: Value) -> Arc<Value> {
        let shared = self
            .values
            .get(&value)
            .cloned()
            .unwrap_or_else(|| Arc::new(value));
        self.values.insert(shared.clone());
        shared
    }

    fn answer(&mut self, reply: &Reply) -> Answer {
        let text = reply
            .tool_calls
            .first()
            .map_or(&reply.text, |call| &call.arguments);
        let Ok(Value::Object(fields)) = serde_json::from_str(text) else {
            return Answer::Text(self.text(text.trim()));
        };
        let brief = |field: Value| match field {
            Value::String(text) => glimpse(&text).into(),
            Value::Array(_) | Value::Object(_) => Value::Null,
            scalar => scalar,
        };
        let fields = fields
            .into_iter()
            .map(|(key, field)| (self.text(&key), self.value(brief(field))));
        Answer::Object(fields.collect())
    }
}

impl Visitor for Surveyor<'_> {
    fn wanted(&self) -> Arc<Selection> {
        Arc::new(Selection::WHOLE)
    }

    fn visit(&mut self, row: &LogRow, _: &mut ReadCounts) -> Result<()> {
        let (probes, scope) = (self.probes, Scope::of_row(row.row()));
        let get = |probe: &Option<Expr>| {
            let value = probe.as_ref()?.value(&scope).ok()?.into_owned();
            Some(value).filter(|value| !value.is_null() && value != "")
        };
        if probes.user_text.is_some() && get(&probes.user_text).is_none() {
            self.survey.without_text += 1;
            return Ok(());
        }
        let prompt = || prompt_damage(&*probes.logged_prompt.as_ref()?.value(&scope).ok()?);
        let logged = get(&probes.logged).unwrap_or_default();
        let reply = Reply::from_logged(&logged, &Value::Null).map_err(|unusable| unusable.reason());
        let reply = match row.left_out.or_else(prompt).map_or(reply, Err) {
            Ok(reply) => reply,
            Err(reason) => {
                *self.survey.left_out.entry(reason).or_default() += 1;
                return Ok(());
            }
        };
        let has_system =
            get(&probes.role).is_none_or(|role| role == "system" || role == "developer");
        let schema = get(&probes.schema).unwrap_or_default();
        let schema = schema.as_str().and_then(embedded_json).unwrap_or(schema);
        let properties = Some(schema["schema"]["properties"].clone()).filter(Value::is_object);
        let mut text = |value: Option<Value>| Some(self.text(value?.as_str()?));
        let seen = Seen {
            system: text(get(&probes.system).filter(|_| has_system)),
            first_tool: text(get(&probes.first_tool)),
            schema_name: text(Some(schema["name"].clone())),
            model: text(get(&probes.model)),
            properties: properties.map(|properties| self.value(properties)),
            kind: get(&probes.kind).map(|kind| self.value(kind)),
            called: reply.tool_calls.first().map(|call| self.text(&call.name)),
            answer: self.answer(&reply),
            answer_bytes: ToolCall::after(&reply.text, &reply.tool_calls).len(),
            has_token_limit: get(&probes.token_limit).is_some(),
        };
        self.survey.without_system += u64::from(seen.system.is_none());
        self.survey
            .threads
            .extend(get(&probes.thread).map(|thread| thread.to_string()));
        self.survey.calls.push(seen);
        Ok(())
    }
}
