//! The texts behind the scores, for the pages and tables that show them.

use super::{Contract, ParsedAnswer, input, logged_answer};
use crate::chat::Message;
use crate::config::Task;
use crate::expr::RowBuf;
use crate::records::{Answer, Attempt, ByCase, Case, LOGGED, Request};

pub struct Texts<'a> {
    requests: ByCase<'a, Request>,
    answers: ByCase<'a, Answer>,
}

/// One case's texts. They only describe, so one that cannot be read back is left out.
pub struct CaseTexts<'a> {
    task: &'a Task,
    pub row: RowBuf,
    requests: &'a [&'a Request],
    answers: &'a [&'a Answer],
}

impl<'a> Texts<'a> {
    pub fn new(requests: &'a [Request], answers: &'a [Answer]) -> Self {
        Self {
            requests: ByCase::new(requests),
            answers: ByCase::new(answers),
        }
    }

    pub fn of<'c>(&'c self, task: &'c Task, case: &Case) -> CaseTexts<'c> {
        CaseTexts {
            task,
            row: case.load_row().unwrap_or_default(),
            requests: self.requests.of(case),
            answers: self.answers.of(case),
        }
    }

    pub fn stored(&self, case: &Case, arm: &str) -> Option<&'a Answer> {
        find(self.answers.of(case), arm, Attempt::FIRST)
    }
}

fn find<'a>(answers: &[&'a Answer], arm: &str, attempt: Attempt) -> Option<&'a Answer> {
    answers
        .iter()
        .copied()
        .rfind(|it| it.attempt == attempt && it.arm == arm)
}

impl CaseTexts<'_> {
    /// Those that `arm` was sent if it has a request, or else any arm, or else the logged ones.
    pub fn messages(&self, arm: Option<&str>) -> Vec<Message> {
        let request = self.requests.iter().min_by_key(|it| Some(&*it.arm) != arm);
        input::messages(
            self.task,
            self.row.row(),
            request.and_then(|it| it.body.text().ok()).as_deref(),
        )
    }

    /// What the model was answering, if that can be told.
    pub fn input(&self, arm: Option<&str>) -> Option<String> {
        input::input(self.task, self.row.row(), self.messages(arm))
    }

    /// The text and JSON of an answer. It has no decision, since the score holds that.
    pub fn answer(&self, arm: &str, attempt: Attempt) -> Option<ParsedAnswer> {
        let reply = match arm {
            LOGGED => logged_answer(self.task, self.row.row()).ok()?.ok()?,
            _ => find(self.answers, arm, attempt)?
                .result
                .as_ref()
                .ok()?
                .load()
                .ok()?,
        };
        Some(ParsedAnswer::undecided(reply, &Contract::default()))
    }
}
