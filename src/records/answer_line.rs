//! A line of `answers.jsonl`.

use serde::{Deserialize, Serialize};

use super::{Format, Reply};
use crate::util::error::{Error, Result};
use crate::util::files::Spooled;

/// Which asking of one case an answer comes from, counted from 1. Attempts share no answer, not
/// even through the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Attempt(pub u32);

impl Attempt {
    pub const FIRST: Self = Self(1);
    /// The control's, which shows whether an answer comes again.
    pub const RERUN: Self = Self(2);

    /// The further askings of a suspect or a pinned case, from 0.
    pub fn further(number: usize) -> Self {
        Self(Self::RERUN.0 + 1 + number as u32)
    }

    pub fn is_rerun(self) -> bool {
        self > Self::FIRST
    }
}

/// What one arm said for one case, or why nothing was had.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub task: String,
    pub id: String,
    pub arm: String,
    pub attempt: Attempt,
    /// Fingerprint of the row, the prompt settings and the arm.
    pub made_from: String,
    /// An error says nothing about the model: the case is failed, not invalid.
    pub result: Result<StoredReply, String>,
    /// What the task's `command` or `judge` made of it.
    pub grades: Vec<super::Grade>,
}

/// A reply that need not be in memory.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredReply(Spooled);

impl StoredReply {
    pub fn new(reply: &Reply) -> Self {
        Self(Spooled::new(
            serde_json::to_string(reply).unwrap_or_default(),
        ))
    }

    pub fn load(&self) -> Result<Reply> {
        serde_json::from_str(&self.0.text()?)
            .map_err(|error| Error::abandoned(format!("cannot read a reply back: {error}")))
    }
}

/// The fields of a line that are not the reply's.
#[derive(Serialize, Deserialize)]
struct Head {
    format: Format<1>,
    task: String,
    id: String,
    arm: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    control: bool,
    /// Left out where `control` tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    attempt: Option<Attempt>,
    made_from: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    grades: Vec<super::Grade>,
}

impl Answer {
    pub fn from_line(line: &str) -> serde_json::Result<Self> {
        let head: Head = serde_json::from_str(line)?;
        let result = match head.error {
            Some(error) => Err(error),
            None => Ok(StoredReply::new(&serde_json::from_str(line)?)),
        };
        Ok(Self {
            task: head.task,
            id: head.id,
            arm: head.arm,
            attempt: head.attempt.unwrap_or(match head.control {
                true => Attempt::RERUN,
                false => Attempt::FIRST,
            }),
            made_from: head.made_from,
            grades: head.grades,
            result,
        })
    }
}

impl Serialize for Answer {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Line {
            #[serde(flatten)]
            head: Head,
            #[serde(flatten)]
            reply: Option<Reply>,
        }
        let head = Head {
            format: Format,
            task: self.task.clone(),
            id: self.id.clone(),
            arm: self.arm.clone(),
            control: self.attempt.is_rerun(),
            attempt: Some(self.attempt).filter(|attempt| *attempt > Attempt::RERUN),
            made_from: self.made_from.clone(),
            grades: self.grades.clone(),
            error: self.result.as_ref().err().cloned(),
        };
        let reply = self.result.as_ref().ok().map(StoredReply::load).transpose();
        Line {
            head,
            reply: reply.map_err(serde::ser::Error::custom)?,
        }
        .serialize(serializer)
    }
}
