//! One race as it goes: the paths so far, and what to make of those that fail.

use crate::endpoint::Failure;
use crate::records::{Note, Path, Race, Reply};
use crate::replay::arms::Context;

/// Which failures a race goes on after.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    /// Offline: a path that is not stored might have won.
    None,
    /// Those of one request. A server that is down ends the replay, which can be resumed.
    Passing,
    /// Someone waits for the answer, and gets the best there is.
    All,
}

impl Tolerance {
    pub fn of(context: &Context) -> Self {
        match (context.offline, context.live) {
            (true, _) => Self::None,
            (false, false) => Self::Passing,
            (false, true) => Self::All,
        }
    }
}

/// What came of one path. With both a path and a failure, it was the judge that failed.
#[derive(Default)]
pub struct PathResult {
    pub number: usize,
    pub path: Option<Path>,
    pub failure: Option<Failure>,
    pub notes: Vec<Note>,
    /// Whether it shows that no other path can do better.
    pub is_hopeless: bool,
}

pub struct RaceState {
    pub race: Race,
    tolerance: Tolerance,
    pub is_over: bool,
    last_failure: Option<Failure>,
    notes: Vec<Note>,
}

impl RaceState {
    pub fn new(race: Race, tolerance: Tolerance) -> Self {
        Self {
            race,
            tolerance,
            is_over: false,
            last_failure: None,
            notes: Vec::new(),
        }
    }

    pub fn enter(&mut self, run: PathResult) -> Result<(), Failure> {
        if let Some(failure) = run.failure {
            let is_passing = matches!(failure, Failure::Case(_));
            match self.tolerance {
                Tolerance::All => {}
                Tolerance::Passing if is_passing => {}
                _ => return Err(failure),
            }
            // Without a judge, or a thinker that never answered, more paths are of no use.
            self.is_over |= !is_passing && (run.path.is_some() || self.race.paths.is_empty());
            let cause = failure.clone().into_error().to_string();
            self.notes.push(Note::PassedOver(cause));
            self.last_failure = Some(failure);
        }
        self.notes.extend(run.notes);
        self.is_over |= run.is_hopeless;
        let Some(path) = run.path else {
            self.race.failed.push(run.number);
            return Ok(());
        };
        if path.score() != path.confidence() {
            self.notes.push(Note::ScoreOutOfRange);
        }
        self.is_over |= self.race.rule.stops_at(&path);
        self.race.paths.push(path);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Reply, Failure> {
        self.race.failed.sort_unstable();
        let is_judged = self.race.winner().is_some_and(|path| path.judged.is_some());
        match (self.race.into_reply(), self.last_failure) {
            // An answer that only a failure left standing says nothing about the race.
            (Some(_), Some(failure)) if !is_judged && self.tolerance != Tolerance::All => {
                Err(failure)
            }
            (Some(mut reply), _) => {
                self.notes.sort_by_key(Note::to_string);
                reply.notes.extend(Note::distinct(self.notes));
                Ok(reply)
            }
            (None, failure) => Err(failure.unwrap_or(Failure::case("no path ran"))),
        }
    }
}
