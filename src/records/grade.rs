//! What a command or a judge made of an answer. It is stored on that answer's line.

use serde::{Deserialize, Serialize};

use crate::util::secrets;
use crate::util::text::clip;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub of: Graded,
    /// Fingerprint of the grader and of all that it was shown. Grades are looked up by it.
    pub made_from: String,
    #[serde(flatten)]
    pub result: GradeResult,
}

/// Which of a line's answers a grade is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Graded {
    Answer,
    /// Production's answer to the same case, which has no line of its own.
    Logged,
    /// An answer within a pipeline, which another setting might have returned.
    Step,
    /// One that the check of the gates made from the reference's. The task's first case has them all.
    Damaged,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GradeResult {
    /// None where the grader broke, which says nothing about the answer.
    pub passed: Option<bool>,
    /// A pairwise judge's view of the answer beside the reference's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preference: Option<Preference>,
    /// The grader's explanation, or how it broke.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// From worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    Worse,
    /// The judge chose the same place in both orders, which counts as a tie.
    ByOrder,
    Same,
    Better,
}

impl Preference {
    pub fn gain(self) -> i8 {
        i8::from(self == Self::Better) - i8::from(self == Self::Worse)
    }
}

impl GradeResult {
    const LONGEST_REASON: usize = 400;

    pub fn given(passed: bool, reason: &str) -> Self {
        Self {
            passed: Some(passed),
            ..Self::broken(reason)
        }
    }

    pub fn preferring(preference: Preference, reason: &str) -> Self {
        Self {
            preference: Some(preference),
            ..Self::given(preference != Preference::Worse, reason)
        }
    }

    pub fn broken(cause: &str) -> Self {
        Self {
            passed: None,
            preference: None,
            reason: clip(&secrets::hide(cause), Self::LONGEST_REASON),
        }
    }
}
