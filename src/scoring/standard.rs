//! What the answers to one case are held against, and the names by which conditions see that.

use super::answer::{AnswerView, ParsedAnswer};
use crate::config::{CANDIDATE_NAMES, Task};
use crate::expr::{Found, Names, Row, Scope};

#[derive(Clone, Copy)]
pub struct Standard<'a> {
    pub task: &'a Task,
    pub row: Row<'a>,
    pub stratum: &'a str,
    pub truth: Option<&'a str>,
    pub reference: Option<&'a ParsedAnswer>,
    pub logged: Option<&'a ParsedAnswer>,
    pub can_be_correct: bool,
    /// Whether a rerun of the reference differs from it, if that is known.
    pub rerun_differs: Option<bool>,
}

impl<'a> Standard<'a> {
    /// A control's rerun need only agree, so no grader is run to find out whether it is correct.
    pub fn for_control(self) -> Self {
        match self.task.graders {
            Some(_) => Self {
                can_be_correct: false,
                ..self
            },
            None => self,
        }
    }

    pub(super) fn names(self) -> CaseNames<'a> {
        CaseNames {
            standard: self,
            logged: self.logged.map(ParsedAnswer::view),
            reference: self.reference.map(ParsedAnswer::view),
            subject: None,
        }
    }
}

/// The names that a gate sees for one case, with `subject` as the answer being judged.
#[derive(Clone, Copy)]
pub(super) struct CaseNames<'a> {
    pub standard: Standard<'a>,
    logged: Option<AnswerView<'a>>,
    reference: Option<AnswerView<'a>>,
    pub subject: Option<AnswerView<'a>>,
}

impl CaseNames<'_> {
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.standard.row, self)
    }

    /// Every answer moves on together, so that `tool == reference.tool` holds for equal answers.
    pub fn at_call(mut self, call: usize) -> Self {
        for view in [&mut self.logged, &mut self.reference, &mut self.subject]
            .into_iter()
            .flatten()
        {
            view.call = call;
        }
        self
    }

    /// Whether a name depends on an answer that was not had, or on a mark that is unknown.
    pub fn is_unknown(&self, path: &[String]) -> bool {
        let (view, name) = match path[0].as_str() {
            "logged" => (self.logged, path.get(1)),
            "reference" => (self.reference, path.get(1)),
            name if CANDIDATE_NAMES.contains(&name) => (self.subject, path.first()),
            _ => return false,
        };
        view.is_none_or(|view| match name.map(String::as_str) {
            Some("agrees") => view.answer.marks.agrees.is_none(),
            Some("correct") => view.answer.marks.correct.is_none(),
            Some("latency") if path.len() == 1 => view.answer.reply.usage.latency.is_none(),
            _ => false,
        })
    }
}

impl Names for CaseNames<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        let view = match name {
            "logged" => &self.logged,
            "reference" => &self.reference,
            "stratum" => return Found::Made(self.standard.stratum.into()),
            "truth" => return Found::of(self.standard.truth),
            _ => {
                return self
                    .subject
                    .as_ref()
                    .map_or(Found::Nothing, |it| it.get(name));
            }
        };
        view.as_ref()
            .map_or(Found::Nothing, |view| Found::Names(view))
    }
}
