//! The texts behind the scores, for the pages and tables that show them.

use std::collections::HashMap;

use super::{Contract, ParsedAnswer, TaskScores, logged_answer};
use crate::records::{Answer, Attempt, Case, LOGGED, Request};

pub struct Texts<'a> {
    /// By task and id.
    requests: HashMap<(&'a str, &'a str), Vec<&'a Request>>,
    /// By task, id, arm and attempt.
    answers: HashMap<(&'a str, &'a str, &'a str, Attempt), &'a Answer>,
}

impl<'a> Texts<'a> {
    pub fn new(requests: &'a [Request], answers: &'a [Answer]) -> Self {
        let mut by_case: HashMap<_, Vec<_>> = HashMap::new();
        for it in requests {
            by_case.entry((&*it.task, &*it.id)).or_default().push(it);
        }
        let entry = |it: &'a Answer| ((&*it.task, &*it.id, &*it.arm, it.attempt), it);
        Self {
            requests: by_case,
            answers: answers.iter().map(entry).collect(),
        }
    }

    /// The request of `arm` if it has one, or else the case's first.
    pub fn request(&self, case: &Case, arm: Option<&str>) -> Option<&'a Request> {
        let own = self.requests.get(&(&*case.task, &*case.id))?.iter();
        own.min_by_key(|request| Some(&*request.arm) != arm)
            .copied()
    }

    pub fn stored(&self, case: &Case, arm: &str, attempt: Attempt) -> Option<&'a Answer> {
        self.answers
            .get(&(&*case.task, &*case.id, arm, attempt))
            .copied()
    }

    /// The text and JSON of an answer. It has no decision, since the score holds that.
    pub fn answer(
        &self,
        scores: &TaskScores<'_>,
        case: usize,
        arm: &str,
        attempt: Attempt,
    ) -> Option<ParsedAnswer> {
        let case = scores.cases[case];
        let reply = match arm {
            LOGGED => logged_answer(scores.task, case.row()).ok()?.ok()?,
            _ => self.stored(case, arm, attempt)?.result.clone().ok()?,
        };
        Some(ParsedAnswer::undecided(reply, &Contract::default()))
    }
}
