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
    /// Its group picks the part of a decision that is compared.
    pub extract: Option<Regex>,
    pub tolerance: f64,
    pub relative_tolerance: f64,
    pub ignore: Vec<String>,
}
