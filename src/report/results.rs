//! Verdicts and gates' results, as every report words and colours them.

use crate::records::report::{GateResult, VerdictKind};

pub fn verdict_word(verdict: VerdictKind) -> &'static str {
    match verdict {
        VerdictKind::Go => "GO",
        VerdictKind::NoGo => "NO-GO",
        VerdictKind::Inconclusive => "INCONCLUSIVE",
        VerdictKind::None => "No verdict",
    }
}

pub fn result_word(result: GateResult) -> &'static str {
    match result {
        GateResult::Pass => "pass",
        GateResult::Fail => "FAIL",
        GateResult::Inconclusive => "inconclusive",
    }
}

/// The class by which the style sheets colour a verdict.
pub fn tone(verdict: VerdictKind) -> &'static str {
    match verdict {
        VerdictKind::Go => "good",
        VerdictKind::NoGo => "bad",
        VerdictKind::Inconclusive => "open",
        VerdictKind::None => "plain",
    }
}

/// The class by which the style sheets colour a gate's result. A gate without a limit has none.
pub fn result_tone(result: Option<GateResult>) -> &'static str {
    match result {
        Some(GateResult::Pass) => "good",
        Some(GateResult::Fail) => "bad",
        Some(GateResult::Inconclusive) => "open",
        None => "plain",
    }
}

pub fn verdict_heading(verdict: VerdictKind, headline: &str) -> String {
    format!("{}: {headline}", verdict_word(verdict))
}
