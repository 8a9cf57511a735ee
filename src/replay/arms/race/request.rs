//! The thinker's request for one case, and what the race needs to know of it.

use serde_json::Value;
use serde_json::value::to_raw_value;

use crate::chat::{Message, RawRequest, messages_in};
use crate::config::Endpoint;
use crate::endpoint::Route;
use crate::records::{Attempt, GREEDY, Reply, StopReason};
use crate::replay::arms::{Call, Question};
use crate::scoring::ParsedAnswer;
use crate::util::error::{Error, Result};

/// More than a race has paths, so that no two seeds share one.
const SEEDS_PER_RACE: u64 = 1000;
/// Some servers take a seed as a signed 32-bit number.
const SEED_LIMIT: u64 = 1 << 31;

pub struct RaceRequest<'a> {
    pub body: &'a str,
    pub attempt: Attempt,
    is_timed: bool,
    /// The conversation, as the judge is shown it.
    pub problem: String,
    /// Only the temperature and the seed change; the other fields keep their bytes.
    fields: RawRequest<'a>,
    omit: &'a [String],
    seed: u64,
}

impl<'a> RaceRequest<'a> {
    pub fn new(body: &'a str, thinker: &'a Endpoint, question: Question<'a>) -> Result<Self> {
        let fields =
            RawRequest::read(body).ok_or_else(|| Error::input("a request is no JSON object"))?;
        Ok(Self {
            body,
            attempt: question.attempt,
            is_timed: question.is_timed,
            problem: problem(&messages_in(body)),
            omit: &thinker.omit,
            seed: fields.number("seed").unwrap_or(question.config.seed),

            fields,
        })
    }

    pub fn call<'b>(&self, body: &'b str, route: Route) -> Call<'b> {
        Call {
            is_timed: self.is_timed,
            ..Call::new(body, route, self.attempt)
        }
    }

    /// The greedy path's request is the thinker's own, so the two arms share its stored answer.
    pub fn for_path(&self, path: usize, temperature: f64) -> String {
        let seed = (self.seed % SEED_LIMIT * SEEDS_PER_RACE + path as u64) % SEED_LIMIT;
        let changes = match path {
            GREEDY => vec![("temperature", to_raw_value(&0))],
            _ => vec![
                ("temperature", to_raw_value(&Value::from(temperature))),
                ("seed", to_raw_value(&seed)),
            ],
        };
        let mut fields = self.fields.clone();
        for (name, value) in &changes {
            if let Ok(value) = value
                && !self.omit.iter().any(|omitted| omitted == name)
            {
                fields.0.insert((*name).to_owned(), value);
            }
        }
        fields.write()
    }

    /// Some servers say `stop` when they cut, so the token count is checked too.
    pub fn is_finished(&self, reply: &Reply) -> bool {
        let counts = reply.usage.completion_tokens.zip(self.fields.token_limit());
        let is_at_limit = counts.is_some_and(|(written, limit)| written >= limit);
        let has_an_answer = ParsedAnswer::plainly(reply.clone()).is_valid();
        reply.ending == StopReason::Finished && !is_at_limit && has_an_answer
    }
}

/// A lone message is its text; a conversation has each turn under its role.
fn problem(messages: &[Message]) -> String {
    let text = |message: &Message| {
        let lines = message.texts().chain(message.calls().map(Value::to_string));
        lines.collect::<Vec<_>>().join("\n")
    };
    let turn = |message: &Message| format!("{}: {}", message.role_name(), text(message));
    match messages {
        [only] => text(only),
        turns => turns.iter().map(turn).collect::<Vec<_>>().join("\n\n"),
    }
}
