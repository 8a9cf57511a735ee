//! The little that `init` keeps of each call among a log's first rows.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::layout::{Layout, PromptForm};
use super::naming::excerpt;
use crate::chat::{TOKEN_LIMITS, gap};
use crate::expr::{Expr, Scope, embedded_json};
use crate::ingest::{Input, LogReader, LogRow, ReadCounts, Selection, Visitor, prompt_damage};
use crate::records::{Case, Reply};
use crate::sample::why_unanswered;
use crate::scoring::{Contract, ParsedAnswer, logged_temperature};
use crate::util::error::Result;
use crate::util::files::Spooled;
use crate::util::text::joined;

const MAX_RECORDS: u64 = 100_000;
/// The leaves that are kept of one answer, apart from repeats of a path.
const MOST_LEAVES: usize = 200;
/// This much tells one system prompt from another, and shows whether an answer is prose.
pub const KEPT_LETTERS: usize = 400;

/// One replayable call.
pub struct Call {
    pub kind: Option<Arc<Value>>,
    pub system: Option<Arc<str>>,
    pub first_tool: Option<Arc<str>>,
    pub schema_name: Option<Arc<str>>,
    /// The `properties` of its schema.
    pub properties: Option<Arc<Value>>,
    pub model: Option<Arc<str>>,
    pub thread: Option<Arc<str>>,
    pub answer: AnswerSummary,
    pub answer_bytes: usize,
    pub has_token_limit: bool,
    pub has_tools: bool,
    pub temperature: Option<f64>,
}

pub struct AnswerSummary {
    pub tools: Vec<Arc<str>>,
    /// Its text, unless that is a JSON object or list.
    pub text: Option<Arc<str>>,
    pub is_fenced: bool,
    /// The path and the value of each leaf of its JSON or of its calls' arguments.
    pub leaves: Vec<(Arc<str>, Arc<Value>)>,
    /// The top-level scalars of its JSON or of its first call's arguments.
    pub fields: Vec<(Arc<str>, Arc<Value>)>,
}

/// The expressions that find each part of a call in a row. Tasks are told apart by the same ones.
#[derive(Default)]
pub struct Probes {
    pub role: Option<Expr>,
    pub system: Option<Expr>,
    pub first_tool: Option<Expr>,
    tools: Option<Expr>,
    pub schema: Option<Expr>,
    token_limit: Option<Expr>,
    last_message: Option<Expr>,
    logged_prompt: Option<Expr>,
    pub user_text: Option<Expr>,
    pub kind: Option<Expr>,
    model: Option<Expr>,
    thread: Option<Expr>,
    logged: Option<Expr>,
}

#[derive(Default)]
pub struct Survey {
    pub calls: Vec<Call>,
    pub left_out: BTreeMap<&'static str, u64>,
    /// Rows without the text that the prompt is made of.
    pub without_text: u64,
    pub without_system: u64,
    pub threads: HashSet<Arc<str>>,
    /// The first row that can be replayed.
    pub first: Option<Case>,
    pub counts: ReadCounts,
    pub stopped_early: bool,
}

impl Probes {
    pub fn of(layout: &Layout) -> Result<Self> {
        let of_prompt = match &layout.prompt {
            PromptForm::Request { request, system } => {
                let part = |name: &str| {
                    if name == "system" {
                        system.clone()
                    } else {
                        Some(format!("{request}.{name}"))
                    }
                };
                Self::of_chat(request, &format!("{request}.messages"), &part)?
            }
            PromptForm::Messages {
                messages,
                parameters,
            } => Self::of_chat(messages, messages, &|name| parameters.get(name).cloned())?,
            PromptForm::Text { system, user, .. } => {
                let as_text = |system| format!("({system} | default('') | string)");
                Self {
                    system: compile(system.as_ref().map(as_text))?,
                    user_text: compile(Some(user.clone()))?,
                    ..Self::default()
                }
            }
        };
        Ok(Self {
            kind: compile(layout.kind.clone())?,
            model: compile(layout.model.clone())?,
            thread: compile(layout.thread.clone())?,
            logged: compile(Some(layout.logged.clone()))?,
            ..of_prompt
        })
    }

    /// `part` gives the expression for one of the request's parameters, if the log has it.
    fn of_chat(
        prompt: &str,
        messages: &str,
        part: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let apart = part("system").map(|it| format!("({it} | default('') | string)"));
        let limits = TOKEN_LIMITS.into_iter().filter_map(part);
        Ok(Self {
            role: compile(apart.is_none().then(|| format!("{messages}[0].role")))?,
            system: compile(Some(
                apart.unwrap_or(format!("({messages}[0].content | string)")),
            ))?,
            first_tool: compile(part("tools").map(|tools| format!("{tools}[0].function.name")))?,
            tools: compile(part("tools"))?,
            schema: compile(part("response_format").map(|it| format!("{it}.json_schema")))?,
            token_limit: compile(limits.reduce(|one, other| format!("{one} or {other}")))?,
            last_message: compile(Some(format!("{messages}[-1]")))?,
            logged_prompt: compile(Some(prompt.to_owned()))?,
            ..Self::default()
        })
    }
}

fn compile(source: Option<String>) -> Result<Option<Expr>> {
    source.map(|text| Expr::compile(&text, "init")).transpose()
}

struct Surveyor<'a> {
    probes: &'a Probes,
    survey: Survey,
    // Calls mostly repeat the same prompts and answers, and share them here.
    texts: HashSet<Arc<str>>,
    values: HashSet<Arc<Value>>,
}

impl Survey {
    pub fn has_threads(&self) -> bool {
        (2..self.calls.len()).contains(&self.threads.len())
    }

    pub fn take(inputs: &[Input], layout: &Layout, probes: &Probes) -> Result<Self> {
        let reader = LogReader {
            presets: layout.presets.clone(),
            records: layout.records.clone(),
            ..LogReader::first_look(inputs, MAX_RECORDS)
        };
        let mut scanned = reader.scan(|| Surveyor {
            probes,
            survey: Self::default(),
            texts: HashSet::new(),
            values: HashSet::new(),
        })?;
        let surveyor = scanned.visitors.pop();
        Ok(Self {
            counts: scanned.counts,
            stopped_early: scanned.stopped_early,
            ..surveyor.map(|it| it.survey).unwrap_or_default()
        })
    }

    /// Why rows were left out, as in `failed call: 3, redacted by the logger: 1`.
    pub fn reasons(&self) -> String {
        joined(&self.left_out, ", ", |(why, rows)| format!("{why}: {rows}"))
    }

    pub fn why_nothing_is_replayable(&self) -> String {
        let lost = self
            .left_out
            .iter()
            .max_by_key(|(why, rows)| (**why != gap::FAILED, **rows));
        match lost {
            None => "the log holds no chat call with a prompt and an answer".to_owned(),
            Some((why, _)) => format!(
                "none of the log's calls can be replayed ({}); {}",
                self.reasons(),
                gap::remedy(why)
            ),
        }
    }
}

impl Surveyor<'_> {
    fn text(&mut self, text: &str) -> Arc<str> {
        let end = text.char_indices().nth(KEPT_LETTERS);
        intern(
            &mut self.texts,
            text[..end.map_or(text.len(), |it| it.0)].into(),
        )
    }

    fn value(&mut self, value: Value) -> Arc<Value> {
        intern(&mut self.values, value.into())
    }

    fn answer(&mut self, answer: &ParsedAnswer) -> AnswerSummary {
        let calls = &answer.reply.tool_calls;
        let json = answer
            .answer
            .as_ref()
            .filter(|it| it.is_object() || it.is_array());
        let content = json.filter(|_| calls.is_empty());
        let mut leaves = IndexMap::new();
        answer.for_each_leaf(&mut |leaf, value| {
            if leaves.len() < MOST_LEAVES && !leaves.contains_key(&leaf.path) {
                leaves.insert(leaf.path.clone(), shortened(value));
            }
        });
        let fields = json
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
            .take(MOST_LEAVES);
        let scalars = fields.filter(|(_, it)| !it.is_object() && !it.is_array());
        AnswerSummary {
            tools: calls.iter().map(|call| self.text(&call.name)).collect(),
            text: content.is_none().then(|| self.text(answer.text.trim())),
            is_fenced: answer.is_fenced,
            leaves: leaves
                .into_iter()
                .map(|(path, it)| (self.text(&path), self.value(it)))
                .collect(),
            fields: scalars
                .map(|(key, it)| (self.text(key), self.value(shortened(it))))
                .collect(),
        }
    }
}

fn shortened(value: &Value) -> Value {
    value
        .as_str()
        .map_or_else(|| value.clone(), |text| excerpt(text).into())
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
        let reply =
            Reply::from_logged(&logged, &Value::Null).map_err(|it| why_unanswered(&it, row.row()));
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
        let has_tools = get(&probes.tools).is_some();
        let contract = Contract::of_survey(get(&probes.last_message), has_tools, &reply);
        let answer = ParsedAnswer::undecided(reply, &contract);
        let mut text = |value: Option<Value>| Some(self.text(value?.as_str()?));
        let call = Call {
            system: text(get(&probes.system).filter(|_| has_system)),
            first_tool: text(get(&probes.first_tool)),
            schema_name: text(Some(schema["name"].clone())),
            model: text(get(&probes.model)),
            properties: properties.map(|properties| self.value(properties)),
            kind: get(&probes.kind).map(|kind| self.value(kind)),
            thread: get(&probes.thread)
                .map(|it| intern(&mut self.survey.threads, it.to_string().into())),
            answer: self.answer(&answer),
            answer_bytes: answer.shown().len(),
            has_tools,
            has_token_limit: get(&probes.token_limit).is_some(),
            temperature: logged_temperature(probes.logged_prompt.as_ref(), row.row()),
        };
        self.survey.without_system += u64::from(call.system.is_none());
        self.survey.calls.push(call);
        self.survey.first.get_or_insert_with(|| Case {
            row: Spooled::new(row.fields.to_string()),
            cells: row.row().cells,
            ..Case::default()
        });
        Ok(())
    }
}

/// Gives the copy of an item that is already in the pool, or else adds this one.
fn intern<T: Eq + Hash + ?Sized>(pool: &mut HashSet<Arc<T>>, item: Arc<T>) -> Arc<T> {
    let shared = pool.get(&item).cloned().unwrap_or(item);
    pool.insert(shared.clone());
    shared
}
