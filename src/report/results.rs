//! Verdicts and gates' results, as every report words and colours them.

use crate::records::report::{GateResult, Verdict};

pub fn verdict_word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Go => "GO",
        Verdict::NoGo => "NO-GO",
        Verdict::Inconclusive => "INCONCLUSIVE",
        Verdict::None => "No verdict",
    }
}

pub fn is_verdict_word(text: &str) -> bool {
    let verdicts = [
        Verdict::Go,
        Verdict::NoGo,
        Verdict::Inconclusive,
        Verdict::None,
    ];
    verdicts.map(verdict_word).contains(&text)
}

pub fn result_word(result: GateResult) -> &'static str {
    match result {
        GateResult::Pass => "pass",
        GateResult::Fail => "FAIL",
        GateResult::Inconclusive => "inconclusive",
    }
}

/// The result of the gates that gave a candidate this verdict, and what to say of each.
pub fn deciding(verdict: Verdict) -> (GateResult, &'static str) {
    match verdict {
        Verdict::NoGo => (GateResult::Fail, "failed"),
        _ => (GateResult::Inconclusive, "is open"),
    }
}

/// A class in the style sheets.
pub fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Go => "good",
        Verdict::NoGo => "bad",
        Verdict::Inconclusive => "open",
        Verdict::None => "plain",
    }
}
