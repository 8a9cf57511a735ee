//! What the report's page and the review's page share: their look, and how they show two answers.

use crate::records::Attempt;
use crate::scoring::{CaseTexts, Outcome};

pub const STYLE: &str = include_str!("base.css");
pub const SCRIPT: &str = include_str!("answers.js");

/// An answer as a page shows it, or why there is none.
pub fn shown(texts: &CaseTexts<'_>, arm: &str, outcome: &Outcome) -> String {
    match outcome {
        Ok(_) => texts
            .answer(arm, Attempt::FIRST)
            .map(|it| it.laid_out())
            .unwrap_or_default(),
        Err(missing) => missing.to_string(),
    }
}
