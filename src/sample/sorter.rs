//! Which of a task's strata a row belongs to.

use std::borrow::Cow;

use crate::assess::{Assessed, assess, logged_answer, logged_reply};
use crate::config::{Config, Conversation, Reading, Take, Task};
use crate::error::Result;
use crate::expr::{Expr, Found, Names, Row, Scope};
use crate::log::prompt_damage;
use crate::records::Reply;

/// The one stratum of a task that is not divided by decision.
const ALL: &str = "all";
const NO_ANSWER: &str = "no logged answer";

pub enum Sorted<'a> {
    Stratum(Cow<'a, str>),
    LeftOut(&'static str),
}

pub struct Sorter<'a> {
    pub task: &'a Task,
    /// The task's, without the parts that no stratum depends on. None where no part does.
    reading: Option<Reading>,
    facts: Vec<&'a Expr>,
    logged_prompt: Option<&'a Expr>,
}

struct Logged<'a>(Option<&'a Assessed>);

impl Names for Logged<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        match self.0 {
            Some(answer) if name == "logged" => Found::Names(answer),
            _ => Found::Nothing,
        }
    }
}

impl<'a> Sorter<'a> {
    pub fn new(config: &Config, task: &'a Task) -> Self {
        let facts = facts_in_strata(task);
        let mut reading = task.base.reading.clone();
        reading.fields.clear();
        reading.confidence.take_if(|_| facts.is_empty());
        Self {
            task,
            reading: needs_assessment(task).then_some(reading),
            facts,
            logged_prompt: logged_prompt(config, task),
        }
    }

    /// Every expression that [`Sorter::takes`] and [`Sorter::sort`] evaluate.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let task = self.task;
        (task.filter.iter().chain(&task.logged))
            .chain(task.strata.iter().map(|stratum| &stratum.when))
            .chain(self.reading.iter().flat_map(Reading::expressions))
            .chain(self.facts.iter().copied())
            .chain(task.finish_reason.iter().chain(self.logged_prompt))
    }

    pub fn takes(&self, scope: &Scope) -> Result<bool> {
        let filter = self.task.filter.as_ref();
        filter.map_or(Ok(true), |filter| filter.holds(scope))
    }

    pub fn sort(&self, row: Row) -> Result<Sorted<'a>> {
        if let Some(prompt) = self.logged_prompt
            && let Some(damage) = prompt_damage(&*prompt.value(&Scope::of_row(row))?)
        {
            return Ok(Sorted::LeftOut(damage));
        }
        let reply = self.reply(row)?;
        if reply.is_none() && self.task.logged.is_some() {
            return Ok(Sorted::LeftOut(NO_ANSWER));
        }
        let answer = match (reply, &self.reading) {
            (Some(reply), Some(reading)) => Some(self.assess(reply, reading, row)?),
            _ => None,
        };
        let names = Logged(answer.as_ref());
        for stratum in &self.task.strata {
            if stratum.when.holds(&Scope::new(row, &names))? {
                return Ok(Sorted::Stratum(Cow::Borrowed(&stratum.name)));
            }
        }
        let name = match answer {
            Some(answer) if self.task.stratifies_by_decision() => Cow::Owned(answer.decision),
            _ => Cow::Borrowed(ALL),
        };
        let is_taken = self.task.strata.iter().any(|named| named.name == name);
        Ok(Sorted::Stratum(match is_taken {
            true => Cow::Owned(format!("{name} (other)")),
            false => name,
        }))
    }

    fn reply(&self, row: Row) -> Result<Option<Reply>> {
        match self.facts.is_empty() {
            true => logged_answer(self.task, row),
            false => logged_reply(self.task, row),
        }
    }

    fn assess(&self, reply: Reply, reading: &Reading, row: Row) -> Result<Assessed> {
        let mut answer = assess(reply, reading, row)?;
        if let Some(truth) = self.task.truth.as_ref().filter(|_| !self.facts.is_empty()) {
            let truth = truth.label(&Scope::of_row(row))?;
            answer.correct = truth.map(|truth| answer.is_valid() && answer.decision == truth);
        }
        Ok(answer)
    }
}

/// The logged messages or request, which a gateway may have cut. A preset checks its own rows.
pub fn logged_prompt<'a>(config: &Config, task: &'a Task) -> Option<&'a Expr> {
    let has_preset = config.log.as_ref().is_some_and(|log| log.preset.is_some());
    match &task.base.prompt.as_ref()?.conversation {
        Conversation::Messages(prompt) | Conversation::Request(prompt) if !has_preset => {
            Some(prompt)
        }
        _ => None,
    }
}

pub fn cases(take: Take) -> usize {
    match take {
        Take::Cases(cases) => cases,
        Take::All => usize::MAX,
    }
}

/// How many cases the stratum of this name takes.
pub fn take_of(task: &Task, stratum: &str) -> usize {
    let named = task.strata.iter().find(|named| named.name == stratum);
    cases(named.map_or(task.take, |named| named.take))
}

/// Whether a row's stratum depends on what the logged answer says.
pub fn needs_assessment(task: &Task) -> bool {
    let mut strata = task.strata.iter();
    task.stratifies_by_decision() || strata.any(|stratum| stratum.when.mentions(&["logged"]))
}

/// The expressions behind `logged.latency` and its like, if a stratum reads any of those.
pub fn facts_in_strata(task: &Task) -> Vec<&Expr> {
    const OF_THE_REPLY: [&str; 5] = ["text", "answer", "tool", "decision", "valid"];
    let mut reads = task.strata.iter().flat_map(|stratum| stratum.when.reads());
    let is_fact = |name: &String| !OF_THE_REPLY.contains(&name.as_str());
    if !reads.any(|read| read.path[0] == "logged" && read.path.get(1).is_none_or(is_fact)) {
        return Vec::new();
    }
    let facts = [
        &task.latency,
        &task.prompt_tokens,
        &task.completion_tokens,
        &task.truth,
        &task.base.reading.confidence,
    ];
    facts.into_iter().flatten().collect()
}
