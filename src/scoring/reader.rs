//! Parses a case's replies, each under the demands of the request that it answers.

use std::borrow::Cow;

use super::contract::{Contract, Habits};
use super::logged::logged_setting;
use super::score::Parsed;
use super::{Invalid, Missing, ParsedAnswer, logged_reply, parse_answer};
use crate::chat::{RawRequest, TOKEN_LIMITS};
use crate::config::{Conversation, Task};
use crate::expr::RowBuf;
use crate::records::{Answer, Attempt, Case, LOGGED, Reply, Request};
use crate::util::error::{Error, Result};

/// Production fences this share of its JSON only if the application strips the fence.
const USUAL_FENCES: f64 = 0.05;

/// The causes of a failed case that lie in the config. They hold no production text.
pub const OUR_FAULTS: [&str; 2] = [
    "the answer was cut off at `default_max_tokens`, a limit that production did not set; raise it",
    "production called a tool, and the log lacks the tools' definitions; name a JSON file of them in the task's `tools`",
];
const CUT_BY_US: &str = OUR_FAULTS[0];
const NO_TOOLS: &str = OUR_FAULTS[1];

/// One case's row and requests, in memory.
pub struct ReplyReader<'a> {
    pub task: &'a Task,
    pub case: &'a Case,
    pub row: RowBuf,
    /// Each endpoint and its request.
    requests: Vec<(&'a str, Cow<'a, str>)>,
    answers: &'a [&'a Answer],
    /// The arm whose answers show what the application accepts.
    production: &'a str,
    /// What it accepts of any other arm.
    pub(super) habits: Habits,
}

/// The weights of production's answers, by their form.
#[derive(Default)]
pub(super) struct Forms {
    is_seen: bool,
    json: f64,
    fenced: f64,
    calls: f64,
}

impl Forms {
    pub fn add(&mut self, answer: &ParsedAnswer, weight: f64) {
        let has_calls = !answer.reply.tool_calls.is_empty();
        self.is_seen = true;
        self.json += weight * f64::from(answer.answer.is_some() && !has_calls);
        self.fenced += weight * f64::from(answer.is_fenced);
        self.calls += weight * f64::from(has_calls);
    }

    pub fn habits(&self) -> Habits {
        Habits {
            fences: self.fenced > USUAL_FENCES * self.json,
            calls: !self.is_seen || self.calls > 0.0,
        }
    }
}

impl<'a> ReplyReader<'a> {
    pub(super) fn new(
        (task, production, habits): (&'a Task, &'a str, Habits),
        case: &'a Case,
        requests: &[&'a Request],
        answers: &'a [&'a Answer],
    ) -> Result<Self> {
        let requests = requests
            .iter()
            .map(|it| Ok((&*it.arm, it.body.text()?)))
            .collect::<Result<_>>()?;
        Ok(Self {
            task,
            case,
            row: case.load_row()?,
            requests,
            answers,
            production,
            habits,
        })
    }

    pub(super) fn request(&self, arm: &str) -> Option<&str> {
        Some(&self.requests.iter().find(|it| it.0 == arm)?.1)
    }

    /// Production's answer, or an arm's first.
    pub(super) fn first(&self, arm: &str) -> Result<Parsed> {
        match arm {
            LOGGED => {
                let logged = logged_reply(self.task, self.row.row())
                    .map_err(|error| at_case(error, self.case))?;
                self.read(arm, logged.map_err(|unusable| unusable.to_string()))
            }
            _ => Ok(self
                .if_asked(arm, Attempt::FIRST)?
                .unwrap_or(Err(Missing::NotAsked))),
        }
    }

    pub(super) fn if_asked(&self, arm: &str, attempt: Attempt) -> Result<Option<Parsed>> {
        let stored = self
            .answers
            .iter()
            .rfind(|it| it.attempt == attempt && it.arm == arm);
        let read = |it: &&Answer| match &it.result {
            Ok(reply) => self.read(arm, Ok(reply.load()?)),
            Err(cause) => self.read(arm, Err(cause.clone())),
        };
        stored.map(read).transpose()
    }

    /// An arm's answers to the further askings, in order.
    pub(super) fn further(&self, arm: &str) -> Result<Vec<Parsed>> {
        (0..)
            .map_while(|number| self.if_asked(arm, Attempt::further(number)).transpose())
            .collect()
    }

    fn read(&self, arm: &str, reply: Result<Reply, String>) -> Result<Parsed> {
        let answer = match reply {
            Ok(reply) => self.parse(arm, reply)?,
            Err(cause) => return Ok(Err(Missing::Failed(cause))),
        };
        Ok(self
            .our_fault(arm, &answer)
            .map_or(Ok(answer), |cause| Err(Missing::Failed(cause.to_owned()))))
    }

    /// Parses the reply that `arm` gave by the rules of the arm that wrote it, which a pipeline names.
    pub fn parse(&self, arm: &str, reply: Reply) -> Result<ParsedAnswer> {
        self.parse_with(
            if arm == self.production {
                Habits::PRODUCTION
            } else {
                self.habits
            },
            arm,
            reply,
        )
    }

    /// Why an answer says nothing about its model, if the replay did not give it a fair chance.
    fn our_fault(&self, arm: &str, answer: &ParsedAnswer) -> Option<&'static str> {
        let (author, task) = (answer.reply.author(arm), self.task);
        let settings = task.settings_for(author);
        let sent = || RawRequest::read(self.request(author)?);
        if matches!(
            answer.invalid,
            Some(Invalid::CutOff | Invalid::CutOffReasoning)
        ) {
            let limit = settings.default_max_tokens?.get();
            let has_its_own = TOKEN_LIMITS.iter().any(|name| {
                [&settings.task_params, &settings.own_params]
                    .iter()
                    .any(|it| it.contains_key(*name))
                    || logged_setting(task.logged_prompt(), self.row.row(), name)
                        .is_some_and(|it| it == limit)
            });
            return (!has_its_own && sent()?.token_limit() == Some(limit)).then_some(CUT_BY_US);
        }
        // Only a preset's row shows that the request is whole but for the tools.
        let called_tools =
            task.finish_reason.is_some() && self.row.fields["response"]["tool_calls"].is_array();
        let lacks_tools = || {
            Some(
                sent()?
                    .field("tools")
                    .or(sent()?.field("functions"))
                    .is_none(),
            )
        };
        (called_tools && answer.reply.tool_calls.is_empty() && lacks_tools()?).then_some(NO_TOOLS)
    }

    /// As a cascade reads its first stage, which it must be able to do without a log.
    pub fn parse_stage(&self, arm: &str, reply: Reply) -> Result<ParsedAnswer> {
        self.parse_with(Habits::default(), arm, reply)
    }

    fn parse_with(&self, habits: Habits, arm: &str, reply: Reply) -> Result<ParsedAnswer> {
        let author = reply.author(arm);
        let settings = self.task.settings_for(author);
        let contract = Contract::of_row(self.task, settings, self.row.row(), habits);
        let contract = match self.request(author) {
            Some(body) => contract.with_request(body).over_the_wire(),
            None => self
                .stand_in()
                .into_iter()
                .fold(contract, Contract::with_request),
        };
        let parse = || {
            let mut answer =
                parse_answer(reply, &settings.answer_rules, &contract, self.row.row())?;
            answer
                .read_fields(&settings.answer_rules, self.row.row())
                .map(|()| answer)
        };
        parse().map_err(|error| at_case(error, self.case))
    }

    /// Only its output shows what a builder asks. The control's request is the nearest to production's.
    fn stand_in(&self) -> Option<&str> {
        let (task, prompt) = (self.task, self.task.base.prompt.as_ref()?);
        let is_built = matches!(prompt.conversation, Conversation::Builder { .. });
        let plain = self.requests.iter().filter(|(arm, _)| {
            is_built && task.settings_for(arm).fingerprint == task.base.fingerprint
        });
        let is_control = |arm: &str| task.control.as_ref().is_some_and(|it| it.arm == arm);
        plain
            .min_by_key(|(arm, _)| !is_control(arm))
            .map(|it| &*it.1)
    }
}

pub fn at_case(error: Error, case: &Case) -> Error {
    error.during(format_args!(
        "case {:?} of the task `{}`",
        case.id, case.task
    ))
}
