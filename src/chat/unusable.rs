//! Why a reply holds no usable answer.

use std::fmt;

use crate::util::text::clip;

/// None of these is the model's fault, so none makes an answer invalid: the case is failed, or the
/// logged row is left out. What is unknown comes with its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unusable {
    Missing,
    /// The stop reason says that the server gave up.
    Aborted,
    /// The stop reason says that a tool was called, and there is no call.
    LostCall,
    /// It reads like a server's error, but a model could have written it.
    MaybeAnError,
    UnknownPart(String),
    UnknownToolCall(String),
    UnknownStopReason(String),
}

impl Unusable {
    /// A preset finds these by itself as well.
    pub const LOST_CALL: &str = "tool call not logged";
    pub const FAILED: &str = "failed call";
    pub const MAYBE_AN_ERROR: &str = "answer that reads like an error";
    pub const UNKNOWN_PART: &str = "unknown part of a message";

    /// The reason under which a logged row is left out. These are keys in `manifest.json`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Missing => "no logged answer",
            Self::Aborted => Self::FAILED,
            Self::LostCall => Self::LOST_CALL,
            Self::MaybeAnError => Self::MAYBE_AN_ERROR,
            Self::UnknownPart(_) => Self::UNKNOWN_PART,
            Self::UnknownToolCall(_) => "unknown kind of tool call",
            Self::UnknownStopReason(_) => "unknown stop reason",
        }
    }
}

/// The cause of a failed case.
impl fmt::Display for Unusable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => out.write_str("the row has no logged answer"),
            Self::MaybeAnError => out.write_str("the answer reads like a server's error; if the model wrote it, give it as an assistant message"),
            Self::Aborted => out.write_str("the server aborted the answer"),
            Self::LostCall => out.write_str("the reply stopped to call a tool, and holds no call"),
            Self::UnknownPart(name)
            | Self::UnknownToolCall(name)
            | Self::UnknownStopReason(name) => {
                write!(
                    out,
                    "the reply has an {}: `{}`",
                    self.reason(),
                    clip(name, 40)
                )
            }
        }
    }
}
