//! Why the application could not have used an answer.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Invalid {
    NoDecision,
    UnknownLabel,
    Declined,
    TooLong,
    Malformed,
    CutOff,
    CutOffReasoning,
    OnlyReasoning,
    NotJson,
    AgainstSchema,
    UnknownTool,
    AgainstTool,
    /// One of the config's `rules` rejects it. This is the rule's name.
    Rule(String),
}

impl Invalid {
    pub const BUILT_IN: [Self; 12] = [
        Self::NoDecision,
        Self::UnknownLabel,
        Self::Declined,
        Self::TooLong,
        Self::Malformed,
        Self::CutOff,
        Self::CutOffReasoning,
        Self::OnlyReasoning,
        Self::NotJson,
        Self::AgainstSchema,
        Self::UnknownTool,
        Self::AgainstTool,
    ];

    /// These words are keys in `report.json`, so they must not change.
    pub fn as_str(&self) -> &str {
        match self {
            Self::NoDecision => "no decision",
            Self::UnknownLabel => "unknown label",
            Self::Declined => "declined",
            Self::TooLong => "too long for the context",
            Self::Malformed => "refused by the server's parser",
            Self::CutOff => "cut off",
            Self::CutOffReasoning => "cut off while reasoning",
            Self::OnlyReasoning => "only reasoning",
            Self::NotJson => "not JSON",
            Self::AgainstSchema => "against the schema",
            Self::UnknownTool => "unknown tool",
            Self::AgainstTool => "against the tool's schema",
            Self::Rule(name) => name,
        }
    }
}

impl std::fmt::Display for Invalid {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.as_str())
    }
}
