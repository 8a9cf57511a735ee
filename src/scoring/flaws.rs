//! Why an answer is invalid, where no rule of the config is the reason. These are keys in `report.json`.

pub const NO_DECISION: &str = "no decision";
pub const UNKNOWN_LABEL: &str = "unknown label";
pub const DECLINED: &str = "declined";
pub const TOO_LONG: &str = "too long for the context";
pub const CUT_OFF: &str = "cut off";
pub const CUT_OFF_REASONING: &str = "cut off while reasoning";
pub const ONLY_REASONING: &str = "only reasoning";
pub const NOT_JSON: &str = "not JSON";
pub const AGAINST_SCHEMA: &str = "against the schema";

pub const ALL: [&str; 9] = [
    NO_DECISION,
    UNKNOWN_LABEL,
    DECLINED,
    TOO_LONG,
    CUT_OFF,
    CUT_OFF_REASONING,
    ONLY_REASONING,
    NOT_JSON,
    AGAINST_SCHEMA,
];
