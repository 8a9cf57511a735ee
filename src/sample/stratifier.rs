//! Which of a task's strata a row belongs to.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

use super::admission::probability;
use super::condition_index::ConditionIndex;
use super::queues::{OF_THE_REPLY, may_hold, rule_of};
use crate::chat::json::first;
use crate::chat::{Unusable, gap};
use crate::config::{AnswerRules, Arm, Config, Endpoint, Prompt, Take, Task};
use crate::expr::{Cells, Expr, Row, Scope, label_of};
use crate::ingest::prompt_damage;
use crate::records::{REST, Reply};
use crate::scoring::{
    Contract, Grades, Habits, Logged, ParsedAnswer, Standard, logged_answer, logged_reply,
    parse_answer,
};
use crate::util::error::Result;
use crate::util::text::abridged;

/// The one stratum of a task that is not divided by decision.
const ALL: &str = "all";

pub enum Placement<'a> {
    Stratum {
        name: Cow<'a, str>,
        /// The row's chance of being logged, where the task has a `probability` of its own.
        chance: Option<f64>,
        /// The places of the task's queues that it may be in.
        queues: Vec<usize>,
    },
    LeftOut(&'static str),
}

pub struct Stratifier<'a> {
    pub task: &'a Task,
    /// The task's, without the parts that no stratum depends on. None where no part does.
    answer_rules: Option<AnswerRules>,
    facts: Vec<&'a Expr>,
    index: ConditionIndex<'a>,
    logged_prompt: Option<&'a Expr>,
    /// Whether a stratum depends on the mark `correct`.
    reads_correct: bool,
    /// Whether a call's tools must be in its row, and its logger may have lost them.
    needs_logged_tools: bool,
    /// No other part of a row but its stop reason bears on how its logged text is assessed.
    text_decides_all: bool,
}

/// One thread's assessments of short answers, which a classifier's log repeats over and over.
#[derive(Default)]
pub struct Memo(HashMap<String, (Cells, ParsedAnswer)>);

impl Memo {
    const MAX_ANSWERS: usize = 1000;
    const MAX_BYTES: usize = 200;

    fn get(&self, text: &str, cells: Cells) -> Option<&ParsedAnswer> {
        let known = self
            .0
            .get(Some(text).filter(|text| text.len() <= Self::MAX_BYTES)?)?;
        (known.0 == cells).then_some(&known.1)
    }

    fn remember(&mut self, text: &str, cells: Cells, answer: ParsedAnswer) {
        if text.len() <= Self::MAX_BYTES && self.0.len() < Self::MAX_ANSWERS {
            self.0.insert(text.to_owned(), (cells, answer));
        }
    }
}

impl<'a> Stratifier<'a> {
    pub fn new(config: &Config, task: &'a Task) -> Self {
        let facts = facts_in_strata(task);
        let mut answer_rules = task.base.answer_rules.clone();
        answer_rules.fields.clear();
        answer_rules.confidence.take_if(|_| facts.is_empty());
        let reads_row = answer_rules
            .expressions()
            .any(|expr| expr.mentions(&["row"]));
        Self {
            index: ConditionIndex::new(task.strata.iter().map(|it| Some(&it.when))),
            task,
            reads_correct: strata_read_correct(task),
            text_decides_all: !reads_row && !strata_read_correct(task) && facts.is_empty(),
            answer_rules: needs_assessment(task).then_some(answer_rules),
            facts,
            logged_prompt: logged_prompt(config, task),
            needs_logged_tools: needs_logged_tools(config, task),
        }
    }

    /// Every expression that [`Stratifier::takes`] and [`Stratifier::place`] evaluate.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let task = self.task;
        (task.filter.iter().chain(&task.logged))
            .chain(task.draw_expressions())
            .chain(task.queues.iter().flat_map(|it| &it.among))
            .chain(self.answer_rules.iter().flat_map(AnswerRules::expressions))
            .chain(self.facts.iter().copied())
            .chain(task.finish_reason.iter().chain(self.logged_prompt))
            .chain(
                self.answer_rules
                    .as_ref()
                    .and(task.base.prompt.as_ref())
                    .and_then(Prompt::logged),
            )
            .chain(
                task.graders()
                    .filter(|_| self.reads_correct)
                    .flat_map(|it| &it.when),
            )
    }

    pub fn takes(&self, scope: &Scope) -> Result<bool> {
        let filter = self.task.filter.as_ref();
        filter.map_or(Ok(true), |filter| filter.holds(scope))
    }

    /// Why a row's prompt cannot be replayed, beyond what a preset can tell.
    pub fn prompt_damage(&self, row: Row) -> Result<Option<&'static str>> {
        let (scope, fields) = (&Scope::of_row(row), row.fields);
        if self.needs_logged_tools
            && fields["response"]["tool_calls"].is_array()
            && first(&fields["request"], &["tools", "functions"]).is_null()
        {
            return Ok(Some(gap::NO_TOOLS));
        }
        self.logged_prompt
            .map_or(Ok(None), |prompt| Ok(prompt_damage(&*prompt.value(scope)?)))
    }

    pub fn place(&self, row: Row, memo: &mut Memo) -> Result<Placement<'a>> {
        let scope = Scope::of_row(row);
        let Some(logged) = &self.task.logged else {
            return self.stratum(row, None);
        };
        let contract = match self.answer_rules {
            Some(_) => Contract::of_row(self.task, &self.task.base, row, Habits::PRODUCTION),
            None => Contract::default(),
        };
        let has_finished = |reason: &Expr| {
            reason
                .value(&scope)
                .is_ok_and(|it| it.is_null() || *it == "stop")
        };
        let logged = (self.text_decides_all
            && contract.demands_nothing()
            && self.task.finish_reason.iter().all(has_finished))
        .then(|| logged.value(&scope))
        .transpose()?;
        let text = logged.as_deref().and_then(|logged| logged.as_str());
        if let Some(answer) = text.and_then(|text| memo.get(text, row.cells)) {
            return self.stratum(row, Some(answer));
        }
        let reply = match self.reply(row)? {
            Ok(reply) => reply,
            Err(unusable) => return Ok(Placement::LeftOut(why_unanswered(&unusable, row))),
        };
        let Some(answer_rules) = &self.answer_rules else {
            return self.stratum(row, None);
        };
        let answer = self.marked(parse_answer(reply, answer_rules, &contract, row)?, row)?;
        let placement = self.stratum(row, Some(&answer));
        if let Some(text) = text {
            memo.remember(text, row.cells, answer);
        }
        placement
    }

    fn stratum(&self, row: Row, answer: Option<&ParsedAnswer>) -> Result<Placement<'a>> {
        let names = Logged(answer);
        let own = self.task.probability.as_ref();
        let chance = own
            .map(|it| probability(it, &Scope::new(row, &names)))
            .transpose()?;
        let name = self.stratum_name(row, answer)?;
        let rules = self.task.queues.iter().enumerate();
        let queues = rules
            .filter(|it| may_hold(it.1, row, &name, answer))
            .map(|it| it.0)
            .collect();
        Ok(Placement::Stratum {
            name,
            chance,
            queues,
        })
    }

    fn stratum_name(&self, row: Row, answer: Option<&ParsedAnswer>) -> Result<Cow<'a, str>> {
        for stratum in self
            .index
            .candidates(row.fields)
            .iter()
            .map(|it| &self.task.strata[*it])
        {
            if stratum.when.holds(&Scope::new(row, &Logged(answer)))? {
                return Ok(Cow::Borrowed(&stratum.name));
            }
        }
        let name = match answer {
            Some(answer) if self.task.stratifies_by_decision() => {
                Cow::Owned(abridged(&answer.decision).into_owned())
            }
            _ => Cow::Borrowed(ALL),
        };
        let is_taken = self.task.strata.iter().any(|named| named.name == name);
        Ok(match is_taken {
            true => Cow::Owned(format!("{name}{REST}")),
            false => name,
        })
    }

    fn reply(&self, row: Row) -> Result<Result<Reply, Unusable>> {
        match self.facts.is_empty() {
            true => logged_answer(self.task, row),
            false => logged_reply(self.task, row),
        }
    }

    fn marked(&self, mut answer: ParsedAnswer, row: Row) -> Result<ParsedAnswer> {
        if self.reads_correct {
            let truth = self
                .task
                .truth
                .as_ref()
                .map(|it| it.label(&Scope::of_row(row)));
            let truth = truth.transpose()?.flatten();
            let standard = Standard {
                task: self.task,
                row,
                stratum: "",
                rerun_differs: None,
                truth: truth.as_deref(),
                reference: Some(&answer),
                logged: Some(&answer),
                can_be_correct: truth.is_some() || self.task.is_graded_without_truth(),
            };
            answer.marks = standard.marks(&answer, &Grades::default())?;
        }
        Ok(answer)
    }
}

/// The fields in which a home-made log says that a call failed.
pub const FAILURE_FIELDS: [&str; 3] = ["error", "status", "status_code"];

/// A call without an answer failed only if its row says so. Otherwise the logger lost the answer.
pub fn why_unanswered(unusable: &Unusable, row: Row<'_>) -> &'static str {
    const FAILURES: [&str; 7] = [
        "error",
        "failed",
        "failure",
        "timeout",
        "cancelled",
        "canceled",
        "rejected",
    ];
    let [status, code] =
        ["status", "status_code"].map(|name| label_of(&row.fields[name]).unwrap_or_default());
    let is_failure = |status: &String| {
        FAILURES.contains(&status.to_lowercase().as_str())
            || status.parse().is_ok_and(|it: u16| it >= 400)
    };
    let has_failed = says_anything(&row.fields["error"]) || [status, code].iter().any(is_failure);
    match unusable {
        Unusable::Missing | Unusable::MaybeAnError if has_failed => Unusable::FAILED,
        other => other.reason(),
    }
}

/// Loggers have many ways to write that there was no error.
fn says_anything(error: &Value) -> bool {
    match error {
        Value::Object(fields) => fields.values().any(says_anything),
        Value::Array(items) => items.iter().any(says_anything),
        other => {
            let word = label_of(other).unwrap_or_default().trim().to_lowercase();
            ![
                "", "false", "f", "0", "no", "none", "null", "nil", "nan", "n/a", "-", "ok", "{}",
                "[]",
            ]
            .contains(&word.as_str())
        }
    }
}

pub fn strata_read_correct(task: &Task) -> bool {
    let mut reads = task.draw_expressions().flat_map(Expr::reads);
    reads.any(|read| read.path == ["logged", "correct"])
}

/// The logged messages or request, which a gateway may have cut. A preset checks its own rows.
pub fn logged_prompt<'a>(config: &Config, task: &'a Task) -> Option<&'a Expr> {
    let has_preset = config
        .log
        .as_ref()
        .is_some_and(|log| !log.presets.is_empty());
    task.logged_prompt().filter(|_| !has_preset)
}

fn needs_logged_tools(config: &Config, task: &Task) -> bool {
    let lacks_tools = |(arm, endpoint): (&Arm, &Endpoint)| {
        let settings = task.settings_for(&arm.name);
        let layers = [
            &settings.task_params,
            &settings.own_params,
            &endpoint.params,
        ];
        endpoint.command.is_none()
            && settings
                .prompt
                .as_ref()
                .is_some_and(|it| it.logged().is_some())
            && !layers
                .iter()
                .any(|it| it.contains_key("tools") || it.contains_key("functions"))
    };
    let mut presets = config.log.iter().flat_map(|log| &log.presets);
    presets.any(|it| it.is_of_traces()) && config.endpoints_for(task).into_iter().any(lacks_tools)
}

pub fn cases(take: Take) -> usize {
    match take {
        Take::Cases(cases) | Take::ShareOf(cases) => cases,
        Take::All => usize::MAX,
    }
}

/// What the stratum or the queue of this name takes.
pub fn take_of(task: &Task, name: &str) -> Take {
    let named = task.strata.iter().find(|named| named.name == name);
    let of_queue = rule_of(task, name).map(|it| Take::Cases(it.cases));
    of_queue.unwrap_or(named.map_or(task.take, |named| named.take))
}

/// Whether a row's stratum or weight depends on what the logged answer says.
pub fn needs_assessment(task: &Task) -> bool {
    let mut amongs = task.queues.iter().flat_map(|it| &it.among);
    task.stratifies_by_decision()
        || task.draw_expressions().any(|it| it.mentions(&["logged"]))
        || amongs.any(|it| it.mentions(&["logged", "reference"]))
}

/// The expressions behind `logged.latency` and its like, if a stratum reads any of those.
pub fn facts_in_strata(task: &Task) -> Vec<&Expr> {
    let mut reads = task.draw_expressions().flat_map(Expr::reads);
    let is_fact = |name: &String| !OF_THE_REPLY.contains(&name.as_str());
    if !reads.any(|read| read.path[0] == "logged" && read.path.get(1).is_none_or(is_fact)) {
        return Vec::new();
    }
    let facts = [
        &task.latency,
        &task.prompt_tokens,
        &task.completion_tokens,
        &task.truth,
        &task.base.answer_rules.confidence,
    ];
    facts.into_iter().flatten().collect()
}
