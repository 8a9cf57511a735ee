//! Whether an answer is better than the reference's, as far as that is known without a person's label.

use super::answer::ParsedAnswer;
use crate::records::Preference;

/// 1 for better, -1 for worse and 0 for as good, by what says so.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gain {
    /// No label overrules it.
    ByTruth(i8),
    ByJudge(Preference),
    /// The two agree, or only one is valid.
    Plain(i8),
    Unknown,
}

impl Gain {
    pub(super) fn of(answer: &ParsedAnswer, reference: Option<&ParsedAnswer>) -> Self {
        let Some(reference) = reference else {
            return Self::Unknown;
        };
        let (marks, lead) = (&answer.marks, |own: bool, theirs: bool| {
            i8::from(own) - i8::from(theirs)
        });
        match (marks.correct.zip(reference.marks.correct), marks.preference) {
            (Some((own, theirs)), _) => Self::ByTruth(lead(own, theirs)),
            _ if marks.accepted_by.is_some() => Self::Plain(0),
            (_, Some(preference)) => Self::ByJudge(preference),
            _ if marks.agrees == Some(true) && !marks.is_judged => Self::Plain(0),
            _ if answer.is_valid() != reference.is_valid() => {
                Self::Plain(lead(answer.is_valid(), reference.is_valid()))
            }
            _ => Self::Unknown,
        }
    }

    pub fn value(self) -> Option<i8> {
        match self {
            Self::ByTruth(value) | Self::Plain(value) => Some(value),
            Self::ByJudge(preference) => Some(preference.gain()),
            Self::Unknown => None,
        }
    }
}
