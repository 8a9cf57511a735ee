//! What was changed or went wrong on the way to a reply, for the report to repeat.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A note is stored as its sentence, and so comes back from a file or the cache as `Stored`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Note {
    Refused(RefusedField),
    /// The fields in the arm's `omit`.
    Omitted(Vec<String>),
    /// Parameters that the arm's API does not have.
    LeftOut(Vec<String>),
    OtherName {
        requested: String,
        answered: String,
    },
    ToolsIgnored,
    SchemaIgnored,
    PromptsCut,
    AllTooLong,
    ScoreOutOfRange,
    /// A pipeline answered although this went wrong inside it.
    PassedOver(String),
    /// A note about the named arm inside a pipeline.
    Inner(String, Box<Note>),
    Stored(String),
}

/// A request's field that a server may refuse, and that the request can do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusedField {
    MaxTokens,
    Temperature,
    TopP,
    CachePrompt,
    StreamOptions,
}

impl RefusedField {
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxTokens => "max_tokens",
            Self::Temperature => "temperature",
            Self::TopP => "top_p",
            Self::CachePrompt => "cache_prompt",
            Self::StreamOptions => "stream_options",
        }
    }

    fn consequence(self) -> &'static str {
        match self {
            Self::MaxTokens => {
                "the limit was sent as `max_completion_tokens`, which counts reasoning too"
            }
            Self::Temperature => "it was left out, and answers are sampled at the server's default",
            Self::TopP => "it was left out",
            Self::CachePrompt => "its prompt cache could not be turned off",
            Self::StreamOptions => "streamed answers may have no token counts",
        }
    }
}

impl Note {
    pub fn about(&self, arm: &str) -> Self {
        Self::Inner(arm.to_owned(), Box::new(self.clone()))
    }

    /// Whether it tells of a fault inside a pipeline.
    pub fn is_a_fault(&self) -> bool {
        match self {
            Self::Inner(_, note) => note.is_a_fault(),
            other => matches!(other, Self::PassedOver(_)),
        }
    }

    /// The first of each that reads alike, in their order.
    pub fn distinct(notes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut seen = HashSet::new();
        notes
            .into_iter()
            .filter(|note| seen.insert(note.to_string()))
            .collect()
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentence: &str = match self {
            Self::Refused(field) => &format!(
                "the server refused `{}`, so {}",
                field.name(),
                field.consequence()
            ),
            Self::Omitted(names) => {
                &format!("`omit` left out of each request: {}", names.join(", "))
            }
            Self::LeftOut(names) => &format!(
                "the arm's API lacks these parameters, so they were left out: {}",
                names.join(", ")
            ),
            Self::OtherName {
                requested,
                answered,
            } => &format!("asked for `{requested}`, the server answered as `{answered}`"),
            Self::ToolsIgnored => {
                "the server's chat template knows no tools, so the model never saw them"
            }
            Self::SchemaIgnored => {
                "this API ignores `response_format`, so the model knows the schema only if the \
                 prompt states it"
            }
            Self::PromptsCut => {
                "the server's token counts show that it cut long prompts without an error; those \
                 answers are invalid; raise its context, and pass --fresh"
            }
            Self::AllTooLong => {
                "every prompt was too long for the server's context, which says little about the \
                 model; raise the context (llama.cpp's -c is divided among its slots)"
            }
            Self::ScoreOutOfRange => {
                "the judge gave a score outside 0 to 1; it ranks as given, and the confidence is \
                 held within that range"
            }
            Self::PassedOver(cause) => &format!("answered in spite of a fault: {cause}"),
            Self::Inner(arm, note) => &format!("`{arm}`: {note}"),
            Self::Stored(sentence) => sentence,
        };
        out.write_str(sentence)
    }
}

/// A note equals its stored form.
impl PartialEq for Note {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl From<String> for Note {
    fn from(sentence: String) -> Self {
        Self::Stored(sentence)
    }
}

impl From<Note> for String {
    fn from(note: Note) -> Self {
        note.to_string()
    }
}
