//! What a kind of pipeline must offer to be tuned, and the stored run that it works from.

use std::cell::RefCell;

use crate::analysis::Comparison;
use crate::records::Reply;
use crate::records::report::Quality;
use crate::records::tuning::{Calibration, Pipeline, Setting};
use crate::scoring::{Missing, Outcome, Score, Scorer, TaskAnswers, Texts};
use crate::stats::Observation;
use crate::util::error::Result;

/// The thresholds that are tried, from strict to lax. The guarantee needs them fixed beforehand.
pub const THRESHOLDS: [f64; 14] = [
    0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1,
];

/// The settings of one kind of pipeline, and what each would have answered.
pub trait Sweep {
    fn pipeline(&self) -> Pipeline;
    fn sequences(&self) -> Result<Vec<Sequence>>;
    fn answers(&self, setting: &Setting) -> Result<Vec<Outcome>>;
    /// The value of the arm's `cascade` or `race` key, with that key.
    fn definition(&self, setting: &Setting) -> String;
    fn calibration(&self) -> Result<Vec<Calibration>>;
    fn notes(&self) -> Vec<String>;
}

/// Settings from strict to lax.
pub struct Sequence {
    pub settings: Vec<Setting>,
    /// Where some cases chose the order: the others, on which alone it can be tested.
    pub held_out: Option<Vec<bool>>,
}

/// All that a run left for one arm on one task.
pub struct StoredRun<'a> {
    pub comparison: Comparison<'a>,
    pub quality: Quality,
    pub texts: &'a Texts<'a>,
    pub answers: &'a TaskAnswers<'a, 'a>,
    pub scorer: RefCell<Scorer<'a, 'a>>,
}

impl StoredRun<'_> {
    pub fn cases(&self) -> std::ops::Range<usize> {
        0..self.comparison.candidate.len()
    }

    pub fn reply(&self, arm: &str, case: usize) -> Result<Reply, Missing> {
        let stored = self
            .texts
            .stored(self.comparison.case(case), arm)
            .ok_or(Missing::NotAsked)?;
        stored
            .result
            .clone()
            .and_then(|it| it.load().map_err(|error| error.to_string()))
            .map_err(Missing::Failed)
    }

    /// The score that a reply by `author` would have in a report, had the tuned arm given it.
    pub fn score(&self, author: &str, case: usize, reply: Reply) -> Result<Score> {
        self.scorer
            .borrow_mut()
            .what_if(self.comparison.arm, author, case, reply)
    }

    pub fn is_good(&self, case: usize, answer: &Score) -> Observation {
        self.comparison.is_good(self.quality, case, Some(answer))
    }
}
