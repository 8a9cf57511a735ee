//! One arm's work on a list of cases.

use super::progress::Display;
use crate::config::{Arm, Config};
use crate::endpoint::Route;
use crate::records::{Attempt, Case, Request, StoredReply};
use crate::replay::arms::{Bodies, Context, Question};
use crate::util::error::Error;

pub struct ArmRun<'a, 'c> {
    pub arm: &'a Arm,
    pub attempt: Attempt,
    pub cases: Vec<&'c Case>,
    /// All that it is to answer, in this step or another. A further asking has none, and so no spot check.
    pub drawn: Vec<&'c Case>,
    /// Whether this replay has not asked this arm before.
    pub is_first: bool,
}

pub struct Shared<'a> {
    pub config: &'a Config,
    pub context: &'a Context,
    pub cases: &'a [Case],
    pub requests: &'a [Request],
    pub bodies: &'a Bodies<'a>,
    pub display: Display,
}

/// A reply, or why that one case has none.
pub type CaseResult = Result<StoredReply, String>;

impl ArmRun<'_, '_> {
    /// Names the arm, and says how to go on.
    pub fn explain(&self, error: Error) -> Error {
        match error.at(format_args!("the arm `{}`", self.arm.name)) {
            Error::Abandoned(message) => Error::abandoned(format!(
                "{message}\nThe answers so far are in the cache, and the same command resumes."
            )),
            other => other,
        }
    }

    pub fn question<'q>(&self, shared: &Shared<'q>, case: &'q Case) -> Question<'q> {
        let config = shared.config;
        let is_reference = !config.compare.candidates.contains(&self.arm.name);
        Question {
            config,
            case,
            bodies: shared.bodies,
            attempt: self.attempt,
            is_timed: !self.attempt.is_rerun()
                && config.tasks[&case.task].gates_latency(is_reference),
            route: Route::Chat,
            preview: None,
        }
    }
}
