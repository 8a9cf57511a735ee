//! A person's judgement of two answers that differ.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Format;

/// Whose answer is right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Reference,
    Candidate,
    Both,
    Neither,
}

impl Ruling {
    pub const ALL: [Self; 4] = [Self::Reference, Self::Candidate, Self::Both, Self::Neither];

    pub fn gain(self) -> i8 {
        i8::from(self == Self::Candidate) - i8::from(self == Self::Reference)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::Candidate => "candidate",
            Self::Both => "both",
            Self::Neither => "neither",
        }
    }
}

/// A line of the labels file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub format: Format<1>,
    /// Fingerprint of the case and both answers. The label holds for those alone.
    pub answers: String,
    pub task: String,
    pub id: String,
    pub arm: String,
    /// None for a note alone, or a label that was taken back.
    pub ruling: Option<Ruling>,
    pub note: String,
    pub labeller: String,
    pub time: jiff::Timestamp,
}

/// The latest label for each pair of answers, by its fingerprint.
pub type Labels = IndexMap<String, Label>;
