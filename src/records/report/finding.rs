//! Where a candidate's faults gather, and what they have in common.

use serde::{Deserialize, Serialize};

use super::Estimate;

/// A kind of case on which faults are more common than its strata explain.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    /// A condition for a slice or a stratum.
    pub when: String,
    /// The same in words, which follow "cases where".
    pub words: String,
    /// Whether a fault is a new error by the truth, and not a disagreement.
    pub by_truth: bool,
    /// The share of faults among these cases, and among the others.
    pub rate: Estimate,
    pub rest: Estimate,
    /// Their places among the task's cases. Only the case browser has this.
    #[serde(skip)]
    pub cases: Vec<usize>,
}

/// A fault in the form of an answer, which a setting can fix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FormFault {
    TokenLimit,
    Context,
    CallsAsText,
    WrappedJson,
    LetterCase,
    ExtraWords,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Cause {
    pub kind: FormFault,
    /// The faults that have this form, and all of them.
    pub cases: u64,
    pub faults: u64,
}
