//! The fields of a row that a task needs as they were logged, whatever they are called.

use std::collections::BTreeSet;

use super::Config;
use super::arm::ArmKind;
use super::prompt::{Conversation, Prompt};
use super::task::Task;
use crate::expr::{Expr, Template};
use crate::util::secrets::Needed;

impl Config {
    /// The expressions that give a prompt or an answer, and those in `keep`.
    pub fn content_expressions<'a>(&'a self, task: &'a Task) -> Vec<&'a Expr> {
        let question = task.judges().flat_map(|judge| &judge.question);
        let mut expressions = Vec::from_iter(task.logged.iter().chain(&task.truth).chain(question));
        expressions.extend(task.keep.iter().flatten());
        expressions.extend(self.prompts_of(task).filter_map(Prompt::logged));
        for arm in self.arms.values() {
            if let ArmKind::Recorded(answer) = &arm.kind {
                expressions.push(answer);
            }
        }
        expressions
    }

    /// The task's program that is handed whole rows, in words.
    pub fn row_reading_program(&self, task: &Task) -> Option<&'static str> {
        let mut prompts = self.prompts_of(task);
        if prompts.any(|prompt| matches!(prompt.conversation, Conversation::Builder { .. })) {
            return Some("prompt builder");
        }
        let mut graders = task.external_graders();
        graders.any(|it| it.judge().is_none()).then_some("grader")
    }

    pub(super) fn find_needed_fields(&self, task: &Task) -> Needed {
        let templates = self.prompts_of(task).flat_map(Prompt::templates);
        let expressions = self.content_expressions(task).into_iter();
        let reads = expressions.flat_map(Expr::reads);
        let distinct = |paths: BTreeSet<Vec<String>>| Vec::from_iter(paths);
        Needed {
            whole: distinct(reads.map(|read| read.path[1..].to_vec()).collect()),
            shown: distinct(templates.flat_map(Template::fields).collect()),
        }
    }

    fn prompts_of<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Prompt> {
        (self.arms.keys()).filter_map(|arm| task.settings_for(arm).prompt.as_ref())
    }
}
