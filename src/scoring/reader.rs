//! Parses a task's replies, each under the demands of the request that it answers.

use std::collections::HashMap;

use super::contract::{Contract, Habits};
use super::logged::logged_setting;
use super::{Invalid, ParsedAnswer, parse_answer};
use crate::chat::{RawRequest, TOKEN_LIMITS};
use crate::config::{Conversation, Task};
use crate::records::{Case, LOGGED, Reply, Request};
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

pub struct ReplyReader<'a> {
    task: &'a Task,
    /// By id: each endpoint and its request.
    requests: HashMap<&'a str, Vec<(&'a str, &'a str)>>,
    /// The arm whose answers show what the application accepts.
    production: &'a str,
    habits: Habits,
    /// The ids of the cases on which production's own JSON is fenced.
    fenced: Vec<&'a str>,
}

impl<'a> ReplyReader<'a> {
    pub(super) fn new(task: &'a Task, requests: &'a [Request], baseline: &'a str) -> Self {
        let mut by_case: HashMap<_, Vec<_>> = HashMap::new();
        for it in requests.iter().filter(|it| it.task == task.name) {
            by_case
                .entry(&*it.id)
                .or_default()
                .push((&*it.arm, it.body.get()));
        }
        Self {
            task,
            requests: by_case,
            production: task.logged.as_ref().map_or(baseline, |_| LOGGED),
            habits: Habits::default(),
            fenced: Vec::new(),
        }
    }

    pub(super) fn production(&self) -> &'a str {
        self.production
    }

    pub(super) fn request(&self, arm: &str, case: &Case) -> Option<&'a str> {
        Some(
            self.requests
                .get(&*case.id)?
                .iter()
                .find(|it| it.0 == arm)?
                .1,
        )
    }

    /// Call this with production's answers, before any other arm's are parsed.
    pub(super) fn learn(&mut self, answers: &[(&'a Case, &ParsedAnswer)]) {
        let weight = |test: fn(&ParsedAnswer) -> bool| -> f64 {
            answers
                .iter()
                .filter(|it| test(it.1))
                .map(|it| it.0.weight)
                .sum()
        };
        let fenced = weight(|it| it.is_fenced);
        let json = weight(|it| it.answer.is_some() && it.reply.tool_calls.is_empty());
        self.habits = Habits {
            fences: fenced > USUAL_FENCES * json,
            calls: answers.is_empty() || weight(|it| !it.reply.tool_calls.is_empty()) > 0.0,
        };
        let rare = answers
            .iter()
            .filter(|it| it.1.is_fenced && !self.habits.fences);
        self.fenced = rare.map(|it| it.0.id.as_str()).collect();
        self.fenced.sort_unstable();
    }

    /// Parses the reply that `arm` gave by the rules of the arm that wrote it, which a pipeline names.
    pub fn parse(&self, arm: &str, reply: Reply, case: &Case) -> Result<ParsedAnswer> {
        let habits = match arm == self.production {
            true => Habits::PRODUCTION,
            false => Habits {
                fences: self.habits.fences || self.fenced.binary_search(&&*case.id).is_ok(),
                ..self.habits
            },
        };
        self.parse_with(habits, arm, reply, case)
    }

    /// Why an answer says nothing about its model, if the replay did not give it a fair chance.
    pub(super) fn our_fault(
        &self,
        arm: &str,
        answer: &ParsedAnswer,
        case: &Case,
    ) -> Option<&'static str> {
        let (author, task) = (answer.reply.author(arm), self.task);
        let settings = task.settings_for(author);
        let sent = || RawRequest::read(self.request(author, case)?);
        if matches!(
            answer.invalid,
            Some(Invalid::CutOff | Invalid::CutOffReasoning)
        ) {
            let limit = settings.default_max_tokens?.get();
            let has_its_own = TOKEN_LIMITS.iter().any(|name| {
                [&settings.task_params, &settings.own_params]
                    .iter()
                    .any(|it| it.contains_key(*name))
                    || logged_setting(task.logged_prompt(), case.row(), name)
                        .is_some_and(|it| it == limit)
            });
            return (!has_its_own && sent()?.token_limit() == Some(limit)).then_some(CUT_BY_US);
        }
        // Only a preset's row shows that the request is whole but for the tools.
        let called_tools =
            task.finish_reason.is_some() && case.row["response"]["tool_calls"].is_array();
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
    pub fn parse_stage(&self, arm: &str, reply: Reply, case: &Case) -> Result<ParsedAnswer> {
        self.parse_with(Habits::default(), arm, reply, case)
    }

    fn parse_with(
        &self,
        habits: Habits,
        arm: &str,
        reply: Reply,
        case: &Case,
    ) -> Result<ParsedAnswer> {
        let author = reply.author(arm);
        let settings = self.task.settings_for(author);
        let contract = Contract::of_row(self.task, settings, case.row(), habits);
        let built = self.requests.get(&*case.id).map_or(&[][..], Vec::as_slice);
        let contract = match built.iter().find(|(arm, _)| *arm == author) {
            Some((_, body)) => contract.with_request(body).over_the_wire(),
            None => self
                .stand_in(built)
                .into_iter()
                .fold(contract, Contract::with_request),
        };
        let parse = || {
            let mut answer = parse_answer(reply, &settings.answer_rules, &contract, case.row())?;
            answer
                .read_fields(&settings.answer_rules, case.row())
                .map(|()| answer)
        };
        parse().map_err(|error| at_case(error, case))
    }

    /// Only its output shows what a builder asks. The control's request is the nearest to production's.
    fn stand_in(&self, built: &[(&str, &'a str)]) -> Option<&'a str> {
        let (task, prompt) = (self.task, self.task.base.prompt.as_ref()?);
        let is_built = matches!(prompt.conversation, Conversation::Builder { .. });
        let plain = built.iter().filter(|(arm, _)| {
            is_built && task.settings_for(arm).fingerprint == task.base.fingerprint
        });
        let is_control = |arm: &str| task.control.as_ref().is_some_and(|it| it.arm == arm);
        plain.min_by_key(|(arm, _)| !is_control(arm)).map(|it| it.1)
    }
}

pub fn at_case(error: Error, case: &Case) -> Error {
    error.during(format_args!(
        "case {:?} of the task `{}`",
        case.id, case.task
    ))
}
