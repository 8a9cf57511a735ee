//! The fields of a row that a task needs as they were logged, whatever they are called.

use std::collections::BTreeSet;

use super::prompt::Conversation;
use super::source::{At, Source};
use super::{ArmKind, Config, Task};
use crate::error::Result;
use crate::expr::{Expr, Template};
use crate::secrets::Needed;

impl Config {
    /// Those that give a prompt or an answer, and those in `keep`.
    pub fn content_expressions<'a>(&'a self, task: &'a Task) -> Vec<&'a Expr> {
        let question = task.judge().and_then(|judge| judge.question.as_ref());
        let mut expressions = Vec::from_iter(task.logged.iter().chain(&task.truth).chain(question));
        expressions.extend(task.keep.iter().flatten());
        for (name, arm) in &self.arms {
            let conversation = task.setup(name).prompt.as_ref().map(|it| &it.conversation);
            if let Some(Conversation::Messages(expr) | Conversation::Request(expr)) = conversation {
                expressions.push(expr);
            }
            if let ArmKind::Recorded(answer) = &arm.kind {
                expressions.push(answer);
            }
        }
        expressions
    }

    /// The task's program that is handed whole rows, in words.
    pub fn row_reading_program(&self, task: &Task) -> Option<&'static str> {
        let mut prompts = (self.arms.keys()).filter_map(|arm| task.setup(arm).prompt.as_ref());
        if prompts.any(|prompt| matches!(prompt.conversation, Conversation::Builder { .. })) {
            return Some("prompt builder");
        }
        (task.examiner().is_some() && task.judge().is_none()).then_some("grader")
    }

    pub(super) fn find_needed_fields(&self, task: &Task) -> Needed {
        let prompts = (self.arms.keys()).filter_map(|arm| task.setup(arm).prompt.as_ref());
        let templates = prompts.flat_map(|prompt| prompt.templates());
        let expressions = self.content_expressions(task).into_iter();
        let reads = expressions.flat_map(Expr::reads);
        let distinct = |paths: BTreeSet<Vec<String>>| Vec::from_iter(paths);
        Needed {
            whole: distinct(reads.map(|read| read.path[1..].to_vec()).collect()),
            shown: distinct(templates.flat_map(Template::fields).collect()),
        }
    }
}

pub(super) fn kept_field(text: &At<String>, source: &Source<'_>) -> Result<Expr> {
    let expr = source.expr(text, &["row"])?;
    match &expr.reads()[..] {
        [read] if read.path.len() > 1 => Ok(expr),
        _ => Err(source.error(
            text,
            "each entry of `keep` is a field, as in \"row.secret\"",
        )),
    }
}
