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
        if self
            .endpoints_for(task)
            .iter()
            .any(|it| it.1.command.is_some())
        {
            return Some("command arm");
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
            read: distinct(self.fields_read(task)),
        }
    }

    /// The paths in a drawn row that a task reads, apart from what its programs do.
    pub fn fields_read(&self, task: &Task) -> BTreeSet<Vec<String>> {
        let reads = self.expressions_for(task).into_iter().flat_map(Expr::reads);
        let of_row =
            reads.filter_map(|read| Some(read.path.strip_prefix(&["row".to_owned()])?.to_vec()));
        of_row
            .chain(
                self.prompts_of(task)
                    .flat_map(Prompt::templates)
                    .flat_map(Template::fields),
            )
            .collect()
    }

    /// A field that is dropped would read as absent, which a guarded expression takes in silence.
    pub(super) fn field_not_kept(&self, task: &Task) -> Option<String> {
        let kept = self.log.as_ref()?.keep.as_ref()?;
        let is_kept = |path: &Vec<String>| {
            kept.iter()
                .any(|it| path.starts_with(it) || it.starts_with(path))
        };
        self.fields_read(task)
            .into_iter()
            .find(|path| !is_kept(path))
            .map(|path| path.join("."))
    }

    fn prompts_of<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Prompt> {
        (self.arms.keys()).filter_map(|arm| task.settings_for(arm).prompt.as_ref())
    }
}
