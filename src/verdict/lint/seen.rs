//! What the lints need to know of a task's answers, gathered in one pass.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::settings::declared_decisions;
use super::uses;
use crate::config::{AnswerRules, Config};
use crate::expr::{Found, Names, walk};
use crate::scoring::{
    CaseAnswers, Contract, Habits, ParsedAnswer, TaskAnswers, accepted_by, parse_answer,
};
use crate::util::error::Result;
use crate::util::text::{clip, suggest};

/// A longer text is no misspelling of anything, and is kept only if the config has it.
pub(super) const LONGEST_LABEL: usize = 100;
const MOST_NAMES: usize = 200;
pub(super) const FACTS: [&str; 4] = [
    "confidence",
    "latency",
    "prompt_tokens",
    "completion_tokens",
];

#[derive(Default)]
pub(super) struct Seen {
    in_config: IndexSet<String>,
    pub decisions: IndexSet<String>,
    pub logged_decisions: IndexSet<String>,
    /// What the invalid logged answers would have decided without `labels`.
    pub unlisted: IndexSet<String>,
    /// With the members of those that are lists.
    pub truths: IndexSet<String>,
    pub tools: IndexSet<String>,
    pub has_a_valid_answer: bool,
    /// Why the first logged answer is invalid, and its text.
    pub first_invalid: Option<(String, String)>,
    /// Those of [`FACTS`] that some answer has.
    pub facts: IndexSet<&'static str>,
    /// For each path that an expression reads, from `answer` on: how far it goes, and the texts there.
    pub paths: IndexMap<Vec<String>, (Presence, IndexSet<String>)>,
}

/// How far any of some values has the keys that follow a path's first name.
#[derive(Default)]
pub(super) struct Presence {
    pub is_tried: bool,
    steps: usize,
    /// The keys that are there in place of the next.
    names: IndexSet<String>,
}

impl Seen {
    pub fn of(config: &Config, all: &TaskAnswers<'_, '_>) -> Result<Self> {
        let (task, mut seen) = (all.task, Self::default());
        seen.in_config.extend(
            declared_decisions(&task.base.answer_rules)
                .into_iter()
                .flatten(),
        );
        for usage in uses(config, task) {
            seen.in_config.extend(
                usage
                    .expr
                    .comparisons()
                    .iter()
                    .filter_map(|it| Some(it.literal.as_str()?.to_owned())),
            );
            for read in usage.expr.reads() {
                let path = usage.resolve(&read.path, config, task).1;
                seen.paths.extend(
                    path.starts_with(&["answer".to_owned()])
                        .then(|| (path.to_vec(), Default::default())),
                );
            }
        }
        let any_label = AnswerRules {
            labels: None,
            ..task.base.answer_rules.clone()
        };
        for case in all.each_case() {
            let case = case?;
            case.answers().for_each(|answer| seen.add_answer(answer));
            seen.add_logged(&case, &any_label)?;
            for truth in case
                .truth
                .iter()
                .flat_map(|it| accepted_by(it).into_iter().chain([it.clone()]))
            {
                note(&mut seen.truths, &seen.in_config, &truth);
            }
        }
        Ok(seen)
    }

    fn add_answer(&mut self, answer: &ParsedAnswer) {
        note(&mut self.decisions, &self.in_config, &answer.decision);
        answer
            .reply
            .tool_calls
            .iter()
            .for_each(|call| note(&mut self.tools, &self.in_config, &call.name));
        self.has_a_valid_answer |= answer.is_valid();
        self.facts.extend(
            FACTS
                .into_iter()
                .filter(|name| !matches!(answer.get(name), Found::Nothing)),
        );
        for (path, (presence, texts)) in &mut self.paths {
            let Some(json) = &answer.answer else { return };
            presence.see(path, json);
            if let Some(Value::String(text)) = walk(json, &path[1..]).as_deref() {
                note(texts, &self.in_config, text);
            }
        }
    }

    fn add_logged(&mut self, case: &CaseAnswers<'_>, any_label: &AnswerRules) -> Result<()> {
        let (task, row) = (case.reader.task, case.reader.row.row());
        let Some(answer) = case.logged() else {
            return Ok(());
        };
        note(
            &mut self.logged_decisions,
            &self.in_config,
            &answer.decision,
        );
        if let Some(why) = &answer.invalid {
            self.first_invalid
                .get_or_insert_with(|| (why.to_string(), clip(&answer.shown(), 120)));
            if task.base.answer_rules.labels.is_some() {
                let said = parse_answer(
                    answer.reply.clone(),
                    any_label,
                    &Contract::default().with_habits(Habits::PRODUCTION),
                    row,
                )?;
                said.is_valid()
                    .then(|| note(&mut self.unlisted, &self.in_config, &said.decision));
            }
        }
        Ok(())
    }
}

fn note(texts: &mut IndexSet<String>, in_config: &IndexSet<String>, text: &str) {
    if (text.len() <= LONGEST_LABEL || texts.is_empty() || in_config.contains(text))
        && !texts.contains(text)
    {
        texts.insert(text.to_owned());
    }
}

impl Presence {
    pub fn see(&mut self, path: &[String], value: &Value) {
        let steps = &path[1..];
        self.is_tried = true;
        while self.steps < steps.len() && walk(value, &steps[..=self.steps]).is_some() {
            (self.steps, self.names) = (self.steps + 1, IndexSet::new());
        }
        if !self.is_whole(path)
            && self.names.len() < MOST_NAMES
            && let Some(parent) = walk(value, &steps[..self.steps])
        {
            self.names.extend(
                parent
                    .as_object()
                    .into_iter()
                    .flat_map(|fields| fields.keys().cloned()),
            );
        }
    }

    pub fn is_whole(&self, path: &[String]) -> bool {
        self.steps + 1 == path.len()
    }

    /// `none` names the values, as in "no answer".
    pub fn check(&self, path: &[String], none: &str) -> Result<(), String> {
        match path.get(self.steps + 1) {
            None => Ok(()),
            Some(lacking) => Err(format!(
                "{none} has `{}` ({}); if it may be absent, guard it with `is defined` or `default`",
                path[..=self.steps + 1].join("."),
                suggest(lacking, self.names.iter().map(String::as_str))
            )),
        }
    }
}
