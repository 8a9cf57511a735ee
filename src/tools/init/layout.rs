//! Where a log keeps what: a preset, or guesses from its fields' names and values.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::fields::{Field, Fields};
use super::naming::excerpt;
use crate::chat::Message;
use crate::expr::Cells;
use crate::ingest::{
    self, DateOrder, INPUT_NAMES, Input, LogReader, LogRow, Preset, ReadCounts, Selection, Visitor,
    parse_time,
};
use crate::scoring::MODEL_NAMES;
use crate::util::error::{Error, Result};
use crate::util::text::joined;

const FIRST_ROWS: usize = 1000;
const FIRST_BYTES: usize = 8 << 20;

// Names without their case and punctuation, the likeliest first.
const IDS: &str = "requestid id callid uuid reqid completionid messageid eventid spanid traceid";
const TIMES: &str =
    "ts timestamp time createdat created datetime starttime startedat loggedat date";
const ANSWERS: &str = "response completion output modeloutput answer reply result prediction \
    predicted generation responsetext outputtext decision verdict classification label category \
    intent";
const SYSTEMS: &str = "system systemprompt systemmessage instructions instruction";
const KINDS: &str =
    "task taskname tasktype feature usecase promptname promptid operation endpoint route";
const THREADS: &str = "threadid conversationid sessionid chatid session thread";
const CHANCES: &str = "lograte samplerate samplingrate logprobability samplingprobability";
const LATENCIES: &str = "latency latencys seconds latencyseconds durations durationseconds \
    latencyms durationms elapsedms";

/// Where a log keeps each part of a call. Every `String` here is an expression over the row.
#[derive(Default)]
pub struct Layout {
    pub preset: Option<Preset>,
    pub id: Option<String>,
    pub time: Option<Time>,
    pub probability: Option<String>,
    pub thread: Option<String>,
    /// Names the kind of call.
    pub kind: Option<String>,
    pub model: Option<String>,
    pub logged: String,
    pub prompt: PromptForm,
    /// ProposedTask keys such as `prompt_tokens`, with their expressions.
    pub facts: Vec<(&'static str, String)>,
}

pub enum Time {
    Clear(String, Option<DateOrder>),
    /// No date shows whether its day or its month comes first.
    Ambiguous(String),
}

pub enum PromptForm {
    Request(String),
    /// Messages, with `parameters` in fields beside them: each one's name and expression.
    Messages {
        messages: String,
        parameters: IndexMap<&'static str, String>,
    },
    Text {
        system: Option<String>,
        user: String,
        is_json: bool,
    },
}

impl Default for PromptForm {
    fn default() -> Self {
        Self::Request("row.request".to_owned())
    }
}

#[derive(Default)]
struct FirstRows {
    rows: Vec<Value>,
    bytes: usize,
    cells: Cells,
}

impl Visitor for FirstRows {
    fn wanted(&self) -> Arc<Selection> {
        match self.bytes < FIRST_BYTES {
            true => Arc::new(Selection::WHOLE),
            false => Arc::default(),
        }
    }

    fn visit(&mut self, row: &LogRow, _: &mut ReadCounts) -> Result<()> {
        if self.bytes < FIRST_BYTES && self.rows.len() < FIRST_ROWS {
            self.bytes += row.fields.to_string().len();
            self.rows.push(row.fields.clone());
            self.cells = row.row().cells;
        }
        Ok(())
    }
}

impl Layout {
    pub fn find(inputs: &[Input]) -> Result<Self> {
        let reader = LogReader::first_look(inputs, FIRST_ROWS as u64);
        let mut scanned = reader.scan(FirstRows::default)?;
        let first = scanned.visitors.pop().unwrap_or_default();
        if first.rows.is_empty() {
            let causes = scanned.counts.warnings().join("\n");
            return Err(Error::input(
                format!("the log has no row that can be read\n{causes}").trim(),
            ));
        }
        let mut votes: HashMap<Preset, usize> = HashMap::new();
        for preset in first.rows.iter().filter_map(ingest::recognise) {
            *votes.entry(preset).or_default() += 1;
        }
        match votes
            .into_iter()
            .find(|(_, votes)| 2 * votes > first.rows.len())
        {
            Some((preset, _)) => Ok(Self {
                preset: Some(preset),
                thread: Some("row.session".to_owned()),
                model: Some("row.model".to_owned()),
                logged: "row.response".to_owned(),
                ..Self::default()
            }),
            None => Self::guess(&Fields::of(&first.rows), first.cells),
        }
    }

    fn guess(fields: &Fields, cells: Cells) -> Result<Self> {
        let number = |value: &Value| {
            value
                .as_f64()
                .or_else(|| cells.number(value.as_str()?)?.as_f64())
        };
        let is_number = |field: &Field| field.values.iter().all(|value| number(value).is_some());
        let is_chance =
            |value: &Value| number(value).is_some_and(|chance| chance > 0.0 && chance <= 1.0);
        let is_unique = |field: &Field| {
            field.is_scalar()
                && field.share >= 0.5
                && 10 * field.distinct() >= 9 * field.values.len()
        };
        let is_kind =
            |field: &Field| field.path.len() <= 2 && field.is_scalar() && field.distinct() <= 20;

        let is_id = |it: &&Field| it.name().ends_with("id") && it.distinct() == it.values.len();
        let other_id = || fields.iter().filter(is_id).find(|field| is_unique(field));
        let id = fields.named(IDS, is_unique).or_else(other_id);
        let time = fields.named(TIMES, |field| time_of(field).is_some());
        let others: Vec<&Field> = id.into_iter().chain(time).collect();
        let answer = answer_field(fields, &others)
            .ok_or_else(|| not_found("production's answer", fields))?;
        let prompt =
            prompt_form(fields, answer, &others).ok_or_else(|| not_found("the prompt", fields))?;
        let latency =
            fields
                .named(LATENCIES, is_number)
                .map(|field| match field.name().ends_with("ms") {
                    true => format!("{0} / 1000 if {0} is defined", field.expression()),
                    false => field.expression(),
                });
        let count = |names| fields.named(names, is_number).map(Field::expression);
        let facts = [
            ("prompt_tokens", count("prompttokens inputtokens")),
            ("completion_tokens", count("completiontokens outputtokens")),
            ("latency", latency),
        ];
        let facts = facts.into_iter().filter_map(|(key, it)| Some((key, it?)));
        let scalar = |names| fields.named(names, Field::is_scalar).map(Field::expression);
        let kind = fields.named(KINDS, |field| is_kind(field) && !field.overlaps(answer));
        let chance = fields.named(CHANCES, |field| {
            field.share == 1.0 && field.values.iter().all(is_chance)
        });
        Ok(Self {
            preset: None,
            id: id.map(Field::expression),
            time: time.and_then(time_of),
            probability: chance.map(Field::expression),
            thread: scalar(THREADS),
            kind: kind.map(Field::expression),
            model: scalar(MODEL_NAMES),
            logged: answer.expression(),
            prompt,
            facts: facts.collect(),
        })
    }
}

fn not_found(what: &str, fields: &Fields) -> Error {
    let first = fields.iter().take(30);
    let names = joined(first, ", ", |field| excerpt(&field.expression()));
    Error::input(format!(
        "no field of the log looks like {what} (it has {names}); write the config by hand, as the one \
         from `understudy demo` shows"
    ))
}

fn time_of(field: &Field) -> Option<Time> {
    let reads = |order| {
        let parses = |text: &str| parse_time(text, order).is_ok();
        let is_time = |value: &Value| value.is_number() || value.as_str().is_some_and(parses);
        field.values.iter().all(is_time)
    };
    let expression = field.expression();
    match [None, Some(DateOrder::Dmy), Some(DateOrder::Mdy)].map(reads) {
        [_, true, false] => Some(Time::Clear(expression, Some(DateOrder::Dmy))),
        [_, false, true] => Some(Time::Clear(expression, Some(DateOrder::Mdy))),
        [true, ..] => Some(Time::Clear(expression, None)),
        [false, true, true] => Some(Time::Ambiguous(expression)),
        [false, false, false] => None,
    }
}

fn is_conversation(field: &Field) -> bool {
    let is_chat = |value: &Value| {
        Message::read(value[0].clone()).is_some_and(|first| first.shown().is_some())
    };
    2 * field.values.iter().filter(|value| is_chat(value)).count() > field.values.len()
}

/// Text that may be a prompt or an answer, as no id, time or number is.
fn is_wording(field: &Field, others: &[&Field]) -> bool {
    let is_words = |value: &Value| value.as_str().unwrap_or("").contains(char::is_alphabetic);
    field.share >= 0.5
        && field.mostly(is_words)
        && !others.iter().any(|other| other.overlaps(field))
}

fn answer_field<'a>(fields: &'a Fields, others: &[&Field]) -> Option<&'a Field> {
    let named = fields.named(ANSWERS, |field| {
        field.share >= 0.2 && !is_conversation(field)
    });
    let by_values = || {
        let texts = fields
            .iter()
            .filter(|field| is_wording(field, others) && field.distinct() > 1);
        let texts = texts.filter(|field| !INPUT_NAMES.split(' ').any(|name| name == field.name()));
        // An answer is written after its prompt.
        texts.rev().min_by_key(|field| field.distinct())
    };
    named.or_else(by_values)
}

fn prompt_form(fields: &Fields, answer: &Field, others: &[&Field]) -> Option<PromptForm> {
    let outside = |field: &Field| !field.overlaps(answer);
    let is_chat = |field: &Field| is_conversation(field) && outside(field);
    if let Some(messages) = fields.named("messages prompt input conversation", is_chat) {
        let parent = fields.at(&messages.path[..messages.path.len() - 1]);
        if let Some(request) = parent
            .filter(|parent| messages.path.ends_with(&["messages".to_owned()]) && outside(parent))
        {
            return Some(PromptForm::Request(request.expression()));
        }
        let beside = |name: &'static str| Some((name, fields.at(&[name.to_owned()])?.expression()));
        let parameters = ["tools", "response_format", "max_tokens"].into_iter();
        return Some(PromptForm::Messages {
            messages: messages.expression(),
            parameters: parameters.filter_map(beside).collect(),
        });
    }
    let system = fields.named(SYSTEMS, |field| {
        field.mostly(Value::is_string) && field.mean_length() > 8
    });
    let free =
        |field: &Field| outside(field) && system.is_none_or(|system| !system.overlaps(field));
    let is_object = |field: &Field| {
        field.share >= 0.5 && field.mostly(Value::is_object) && field.name().starts_with("input")
    };
    let named = fields.named(INPUT_NAMES, |field| {
        free(field) && (is_wording(field, others) || is_object(field))
    });
    let texts = fields
        .iter()
        .filter(|field| free(field) && is_wording(field, others));
    let user = named.or_else(|| texts.max_by_key(|field| field.mean_length()))?;
    Some(PromptForm::Text {
        system: system.map(Field::expression),
        user: user.expression(),
        is_json: is_object(user) && !user.is_text,
    })
}
