//! What the report's page and the review's page share: their look, and how they show two answers.

use serde::Serialize;

use crate::records::Attempt;
use crate::scoring::{TaskScores, Texts};
use crate::util::text::clip;

pub const STYLE: &str = include_str!("base.css");
pub const SCRIPT: &str = include_str!("answers.js");

/// An answer as a page shows it.
#[derive(Debug, Clone, Serialize)]
pub struct Shown {
    pub decision: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid: Option<String>,
    pub text: String,
}

impl Shown {
    pub fn of(
        scores: &TaskScores<'_>,
        texts: &Texts<'_>,
        arm: &str,
        case: usize,
        longest: usize,
    ) -> Self {
        let (decision, invalid, text) = match &scores.of_arm(arm)[case] {
            Ok(score) => {
                let text = texts
                    .answer(scores, case, arm, Attempt::FIRST)
                    .map(|it| it.laid_out());
                (
                    scores.text(score.decision),
                    score.invalid,
                    text.unwrap_or_default(),
                )
            }
            Err(missing) => ("(no answer)", None, missing.to_string()),
        };
        Self {
            decision: clip(decision, longest.min(200)),
            invalid: invalid.map(|why| scores.text(why).to_owned()),
            text: clip(&text, longest),
        }
    }
}
