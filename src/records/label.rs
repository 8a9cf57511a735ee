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
    /// Who wrote the note, where that is not the labeller.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note_by: Option<String>,
    pub time: jiff::Timestamp,
}

impl Label {
    pub fn signed_note(&self) -> String {
        self.note_by.as_ref().map_or(self.note.clone(), |author| {
            format!("{} ({author})", self.note)
        })
    }

    /// Lays this over the stored label, which someone else may have changed since its writer `saw` one.
    /// What the writer left as it was stays as it is stored, under its author's name.
    pub fn over(mut self, stored: &Self, saw: (Option<Ruling>, &str)) -> Self {
        let (mut author, theirs) = (
            self.labeller.clone(),
            stored.note_by.as_ref().unwrap_or(&stored.labeller),
        );
        if self.note == saw.1 || self.note == stored.note {
            (self.note, author) = (stored.note.clone(), theirs.clone());
        } else if stored.note != saw.1 && !stored.note.is_empty() {
            self.note = format!("{} ({theirs})\n{}", stored.note, self.note);
        }
        if self.ruling == saw.0 && stored.ruling.is_some() {
            (self.ruling, self.labeller) = (stored.ruling, stored.labeller.clone());
        }
        self.note_by = Some(author).filter(|it| *it != self.labeller && !self.note.is_empty());
        self
    }
}

/// The latest label for each pair of answers, by its fingerprint.
pub type Labels = IndexMap<String, Label>;
