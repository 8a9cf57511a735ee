//! A mark, and why it may be unknown.

/// Whether an answer agrees, or is correct, or why that is not known.
pub type Mark = Result<bool, Unknown>;

/// Each is worded with the step that would settle it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Unknown {
    #[error("the texts differ, and no grader compares them; add a `judge` to the task's `grader`")]
    Text,
    #[error(
        "the texts differ, and only the tool calls are compared; add a `judge` to the task's \
         `grader`, or give its tool matcher `ignore_text = true`"
    )]
    TextBesideTools,
    #[error(
        "a field under `prose` differs; add a `judge` to the task's `grader`, or move the field \
         to `ignore`"
    )]
    Prose,
    #[error("a number cannot be read whole, or has two readings; pick it out with a `pattern`")]
    Number,
    #[error("the text holds several blocks of JSON; pick one with a `pattern`")]
    SeveralBlocks,
    #[error("no grader that sets `correct` applies to the case")]
    NoGrader,
    #[error(
        "a gate on `tool` or `answer` holds for some of the calls and not for others; write it \
         with `tools` or `calls`"
    )]
    SeveralCalls,
    #[error("it has not been graded yet")]
    NotGraded,
    /// This names what the truth should have been.
    #[error("the truth is not {0}")]
    Truth(&'static str),
    #[error("{0}")]
    BrokenGrader(String),
}

impl Unknown {
    /// Those that hold no production text.
    pub const BUILT_IN: [Self; 8] = [
        Self::Text,
        Self::TextBesideTools,
        Self::Prose,
        Self::Number,
        Self::SeveralBlocks,
        Self::NoGrader,
        Self::SeveralCalls,
        Self::NotGraded,
    ];
}

/// Three-valued `and`: one that is false decides, whatever is unknown.
pub fn all(marks: impl IntoIterator<Item = Mark>) -> Mark {
    let mut so_far = Ok(true);
    for mark in marks {
        match mark {
            Ok(false) => return Ok(false),
            _ => so_far = so_far.and(mark),
        }
    }
    so_far
}
