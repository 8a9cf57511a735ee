//! Whether an answer is better than the reference's, as far as that is known without a person's label.

use super::answer::ParsedAnswer;
use super::standard::Standard;
use crate::records::Preference;

/// 1 for better, -1 for worse and 0 for as good, by what says so.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gain {
    /// No label overrules it.
    ByTruth(i8),
    ByJudge(Preference),
    /// The two agree, or only the candidate's is valid.
    Plain(i8),
    Unknown,
}

impl Gain {
    pub(super) fn of(answer: &ParsedAnswer, standard: Standard<'_>) -> Self {
        let Some(reference) = standard.reference else {
            return Self::Unknown;
        };
        let (marks, lead) = (&answer.marks, |own: bool, theirs: bool| {
            i8::from(own) - i8::from(theirs)
        });
        // Two answers that pass one check, such as a pattern, may still be far apart.
        let is_whole = !marks.is_judged
            && (standard.truth.is_some()
                || standard.task.external_graders().any(|it| it.sets_correct()));
        match (marks.correct.zip(reference.marks.correct), marks.preference) {
            (Some((own, theirs)), _) if own != theirs || is_whole => {
                Self::ByTruth(lead(own, theirs))
            }
            // A review does not show that the application could not have used it.
            _ if !answer.is_valid() && reference.is_valid() => Self::ByTruth(-1),
            _ if marks.accepted_by.is_some() => Self::Plain(0),
            (_, Some(preference)) => Self::ByJudge(preference),
            _ if marks.agrees == Some(true) && !marks.is_judged => Self::Plain(0),
            _ if answer.is_valid() && !reference.is_valid() => Self::Plain(1),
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
