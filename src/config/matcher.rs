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

impl MatchKind {
    const ALL: [Self; 5] = [
        Self::Text,
        Self::Number,
        Self::Json,
        Self::ToolCalls,
        Self::ToolNames,
    ];

    pub fn takes_a_pattern(self) -> bool {
        matches!(self, Self::Text | Self::Number | Self::Json)
    }

    pub fn takes_a_tolerance(self) -> bool {
        matches!(self, Self::Number | Self::Json | Self::ToolCalls)
    }

    pub fn can_ignore_keys(self) -> bool {
        matches!(self, Self::Json | Self::ToolCalls)
    }

    /// Those that pass a test, as the config spells them.
    pub fn those_that(test: fn(Self) -> bool) -> String {
        let passing = Self::ALL.into_iter().filter(|kind| test(*kind));
        let names: Vec<String> = passing
            .map(|kind| serde_json::json!(kind).to_string())
            .collect();
        names.join(" or ")
    }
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
