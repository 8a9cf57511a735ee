//! The settings of a grader that only compares answers.

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MatchKind {
    /// The same words, whatever their case, spacing and the punctuation around them.
    Text,
    /// The same last number.
    Number,
    /// The same JSON value, in any key order.
    Json,
    /// The same tools with the same arguments, in any order.
    ToolCalls,
    /// The same tools, whatever their arguments.
    ToolNames,
}

#[derive(Debug, Clone)]
pub struct Matcher {
    pub kind: MatchKind,
    /// Its group picks the part of a text that is compared.
    pub extract: Option<Regex>,
    pub tolerance: f64,
    pub relative_tolerance: f64,
    /// Each entry of these three lists is a key, at any depth, or a path.
    pub ignore: Vec<String>,
    pub unordered: Vec<String>,
    pub prose: Vec<String>,
    pub ignore_text: bool,
}

impl Matcher {
    /// One that allows for no difference.
    pub const fn exact(kind: MatchKind) -> Self {
        Self {
            kind,
            extract: None,
            tolerance: 0.0,
            relative_tolerance: 0.0,
            ignore: Vec::new(),
            unordered: Vec::new(),
            prose: Vec::new(),
            ignore_text: false,
        }
    }

    pub fn is_for_tools(&self) -> bool {
        matches!(self.kind, MatchKind::ToolCalls | MatchKind::ToolNames)
    }
}
