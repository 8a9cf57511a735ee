//! Where a home-made log keeps each part of a call, by its fields' names and values.

use serde_json::Value;

use super::fields::{Field, Fields};
use super::layout::{Layout, PromptForm, Time};
use super::naming::excerpt;
use crate::chat::{self, CONVERSATION_KEYS, Message};
use crate::expr::Cells;
use crate::ingest::{DateOrder, INPUT_NAMES, parse_time};
use crate::scoring::MODEL_NAMES;
use crate::util::error::{Error, Result};
use crate::util::text::joined;

// Names without their case and punctuation, the likeliest first.
const IDS: &str = "requestid id callid uuid reqid completionid messageid eventid spanid traceid";
const TIMES: &str = "ts timestamp time createdat created datetime starttime startedat starteddatetime loggedat date at";
const ANSWERS: &str = "response completion output modeloutput answer reply prediction predicted generation \
    responsetext outputtext";
/// These may as well be a person's rating, or a fact about the input.
const VAGUE_ANSWERS: &str = "result decision verdict classification label category intent";
/// Beside one of these words, a field holds what should have been answered, or a figure about the answer.
const NOT_ANSWERS: [&str; 14] = [
    "expected",
    "true",
    "gold",
    "human",
    "reference",
    "correct",
    "ideal",
    "target",
    "max",
    "has",
    "is",
    "previous",
    "num",
    "user",
];
/// What may stand beside an answer's text in an object of the logger's.
const WRAPPING: &str = "output text content completion usage tokenusage cached cost model id finishreason stopreason latency latencyms metadata raw";
const CALLS: &str = "toolcalls toolcall functioncalls functioncall toolinvocations tooluses";
/// The parameters that a flat row may keep beside its messages.
const PARAMETERS: &str = "tools tool_choice parallel_tool_calls response_format output_config max_tokens max_completion_tokens \
    stop stop_sequences reasoning_effort previous_response_id";
const SYSTEMS: &str = "system systemprompt systemmessage instructions instruction";
const KINDS: &str = "task taskname tasktype feature usecase promptname promptid operation endpoint route check calltype kind";
const THREADS: &str = "threadid conversationid sessionid chatid session thread";
const CHANCES: &str = "lograte samplerate samplingrate logprobability samplingprobability";
const LATENCIES: &str = "latency latencys seconds latencyseconds durations durationseconds \
    latencyms durationms elapsedms";

/// The fields that the user named, where a guess would fail.
#[derive(Default)]
pub struct Named {
    pub prompt: Option<String>,
    pub answer: Option<String>,
}

impl Named {
    fn find<'a>(name: Option<&String>, fields: &'a Fields) -> Result<Option<&'a Field>> {
        let find = |name: &String| {
            let path = Vec::from_iter(
                name.strip_prefix("row.")
                    .unwrap_or(name)
                    .split('.')
                    .map(str::to_owned),
            );
            fields.at(&path).ok_or_else(|| {
                Error::input(format!(
                    "the log's first rows have no `{name}`; they have {}",
                    listed(fields)
                ))
            })
        };
        name.map(find).transpose()
    }
}

impl Layout {
    pub(super) fn guess(fields: &Fields, cells: Cells, named: &Named) -> Result<Self> {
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
        let answer = Named::find(named.answer.as_ref(), fields)?.or_else(|| answer_field(fields));
        let answer = answer.ok_or_else(|| not_found("production's answer", "--answer", fields))?;
        let is_read = |field: &&Field| {
            let mut names = INPUT_NAMES.split(' ').chain(["messages", "tools"]);
            field.overlaps(answer) || names.any(|it| it == field.name())
        };
        if let Some(field) = fields
            .iter()
            .filter(is_read)
            .find(|field| field.mostly(is_pythons))
        {
            return Err(Error::input(format!(
                "{} is in Python's notation, and not JSON; write it with `json.dumps`, or save the data frame with \
                 `to_json(orient=\"records\", lines=True)`",
                field.expression()
            )));
        }
        let given = Named::find(named.prompt.as_ref(), fields)?;
        let prompt = prompt_form(fields, answer, &others, given)
            .ok_or_else(|| not_found("the prompt", "--prompt", fields))?;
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
            id: id.map(Field::expression),
            time: time.and_then(time_of),
            probability: chance.map(Field::expression),
            thread: scalar(THREADS),
            kind: kind.map(Field::expression),
            model: scalar(MODEL_NAMES),
            logged: with_calls(answer, fields),
            prompt,
            facts: facts.collect(),
            ..Self::default()
        })
    }
}

/// A log may keep an answer's tool calls in a field beside its text.
fn with_calls(answer: &Field, fields: &Fields) -> String {
    let is_beside = |field: &Field| {
        !field.overlaps(answer)
            && (field.path.len() == 1
                || field.path[..field.path.len() - 1] == answer.path[..answer.path.len() - 1])
    };
    let (text, calls) = (answer.expression(), fields.named(CALLS, is_beside));
    match calls
        .filter(|_| !answer.mostly(chat::is_reply))
        .map(Field::expression)
    {
        Some(calls) => format!(
            "{{'role': 'assistant', 'content': {text}, 'tool_calls': {calls}}} if {calls} | default('', true) else {text}"
        ),
        None => text,
    }
}

fn listed(fields: &Fields) -> String {
    joined(fields.iter().take(30), ", ", |field| {
        excerpt(&field.expression())
    })
}

fn not_found(what: &str, flag: &str, fields: &Fields) -> Error {
    Error::input(format!(
        "no one field of the log is clearly {what} (it has {}); name it with {flag} FIELD",
        listed(fields)
    ))
}

fn is_pythons(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        text.trim_start_matches('[').starts_with("{'") && text.ends_with(['}', ']'])
    })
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
        value[0]["parts"].is_array()
            || Message::read(value[0].clone()).is_some_and(|first| first.shown().is_some())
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

/// Whether the log keeps production's answers apart from its conversations.
pub(super) fn has_answers_apart(fields: &Fields, ends_in_an_answer: bool) -> bool {
    answer_field(fields).is_some_and(|field| {
        !ends_in_an_answer || !VAGUE_ANSWERS.split(' ').any(|it| it == field.name())
    })
}

/// Only a name tells an answer from metadata, and only if one field has such a name.
fn answer_field(fields: &Fields) -> Option<&Field> {
    let is_message_list = |field: &Field| is_conversation(field) && !field.mostly(chat::is_reply);
    let fits = |field: &Field| field.share >= 0.2 && !is_message_list(field);
    let with_affix = || {
        let is_named_so = |field: &&Field| {
            let words = field.words();
            let named = words
                .iter()
                .rev()
                .find(|it| !["text", "json", "raw", "body", "content"].contains(&it.as_str()));
            named.is_some_and(|word| {
                ANSWERS
                    .split(' ')
                    .chain(VAGUE_ANSWERS.split(' ').take(4))
                    .any(|it| it == word)
            }) && !words
                .iter()
                .any(|word| NOT_ANSWERS.contains(&word.as_str()))
        };
        let mut found = fields.iter().filter(|it| fits(it)).filter(is_named_so);
        found
            .next()
            .filter(|first| found.all(|other| other.overlaps(first)))
    };
    let found = fields
        .named(ANSWERS, fits)
        .or_else(with_affix)
        .or_else(|| fields.named(VAGUE_ANSWERS, fits))?;
    let inner = Vec::from_iter(
        fields
            .iter()
            .filter(|it| it.path.len() == found.path.len() + 1 && it.overlaps(found)),
    );
    let is_a_wrapper = !found.is_text
        && !found.mostly(chat::is_reply)
        && inner
            .iter()
            .all(|field| WRAPPING.split(' ').any(|it| it == field.name()));
    let text = WRAPPING
        .split(' ')
        .take(4)
        .find_map(|name| inner.iter().find(|it| it.name() == name));
    Some(text.filter(|_| is_a_wrapper).map_or(found, |it| *it))
}

fn prompt_form(
    fields: &Fields,
    answer: &Field,
    others: &[&Field],
    given: Option<&Field>,
) -> Option<PromptForm> {
    let outside = |field: &Field| !field.overlaps(answer);
    let system_among = |fits: &dyn Fn(&Field) -> bool| {
        fields.named(SYSTEMS, |field| {
            fits(field)
                && outside(field)
                && (field.mostly(Value::is_array)
                    || field.mostly(Value::is_string) && field.mean_length() > 8)
        })
    };
    let is_chat = |field: &Field| {
        is_conversation(field) && outside(field) && given.is_none_or(|it| it.overlaps(field))
    };
    let named_chat = fields.named("messages prompt input conversation contents", is_chat);
    if let Some(messages) = named_chat.or(given.filter(|it| is_conversation(it))) {
        let (name, folder) = messages.path.split_last()?;
        let parent = fields
            .at(folder)
            .filter(|parent| CONVERSATION_KEYS.contains(&name.as_str()) && outside(parent));
        let system =
            system_among(&|field| field.path.split_last().is_some_and(|it| it.1 == folder))
                .map(Field::expression);
        if let Some(request) = parent {
            return Some(PromptForm::Request {
                request: request.expression(),
                system,
            });
        }
        let beside = |name: &'static str| Some((name, fields.at(&[name.to_owned()])?.expression()));
        let parameters = PARAMETERS.split(' ').filter_map(beside);
        return Some(PromptForm::Messages {
            messages: messages.expression(),
            parameters: system
                .map(|it| ("system", it))
                .into_iter()
                .chain(parameters)
                .collect(),
        });
    }
    let system = system_among(&|field| {
        field.mostly(Value::is_string) && given.is_none_or(|it| !it.overlaps(field))
    });
    // In Alpaca's form the instruction is the prompt, and `input` only adds to it.
    let varies = |field: &Field| 2 * field.distinct() > field.values.len();
    if let Some(own) = fields.named("instruction", |it| {
        outside(it) && varies(it) && given.is_none()
    }) {
        let more = fields.named("input context", outside).map(|it| {
            format!(
                " ~ ('\\n\\n' ~ {0} if {0} | default('', true) else '')",
                it.expression()
            )
        });
        return Some(PromptForm::Text {
            system: None,
            user: own.expression(),
            more,
            is_json: false,
        });
    }
    let free =
        |field: &Field| outside(field) && system.is_none_or(|system| !system.overlaps(field));
    let is_object = |field: &Field| field.share >= 0.5 && field.mostly(Value::is_object);
    let by_name = |field: &Field| {
        free(field)
            && (is_wording(field, others) || is_object(field) && field.name().starts_with("input"))
    };
    let is_input = |word: &String| INPUT_NAMES.split(' ').any(|it| it == word);
    let with_affix = || {
        let is_named_so = |field: &&Field| {
            field.words().last().is_some_and(is_input)
                || field
                    .path
                    .ends_with(&["prompt".to_owned(), "raw".to_owned()])
        };
        let found = fields
            .iter()
            .filter(|it| free(it) && is_wording(it, others) && it.distinct() > 1)
            .filter(is_named_so);
        only(found)
    };
    let by_values = || {
        let is_sentences =
            |field: &Field| field.mostly(|it| it.as_str().is_some_and(|text| text.contains(' ')));
        only(
            fields
                .iter()
                .filter(|it| free(it) && is_wording(it, others) && varies(it) && is_sentences(it)),
        )
    };
    let user = given
        .or_else(|| fields.named(INPUT_NAMES, by_name))
        .or_else(with_affix)
        .or_else(by_values)?;
    Some(PromptForm::Text {
        system: system.map(Field::expression),
        user: user.expression(),
        more: None,
        is_json: is_object(user) && !user.is_text,
    })
}

fn only<T>(mut found: impl Iterator<Item = T>) -> Option<T> {
    found.next().filter(|_| found.next().is_none())
}
