//! Whether the answers to a pinned case meet its `expect`.

use super::ReplyReader;
use super::score::Parsed;
use crate::config::Pinned;
use crate::expr::{Row, Scope};
use crate::records::Attempt;
use crate::util::error::Result;

/// One candidate's answers to one pinned case, in the order of their attempts. Each holds, misses or failed.
#[derive(Clone, Default)]
pub struct PinnedScores {
    pub candidate: Vec<Option<bool>>,
    /// The further answers of its arm at the base.
    pub base: Vec<Option<bool>>,
}

impl PinnedScores {
    /// `reader` is that of the pinned case.
    pub(super) fn of(
        pinned: &Pinned,
        reader: &ReplyReader<'_>,
        [arm, reference]: [&str; 2],
    ) -> Result<Self> {
        let results = |answers: Vec<Parsed>| {
            answers
                .iter()
                .map(|answer| holds(pinned, reader.row.row(), answer))
                .collect()
        };
        let first = Vec::from_iter(reader.if_asked(arm, Attempt::FIRST)?);
        Ok(Self {
            candidate: results([first, reader.further(arm)?].concat()),
            base: results(reader.further(reference)?),
        })
    }
}

/// An answer that is invalid, or lacks what the condition reads, misses it.
fn holds(pinned: &Pinned, row: Row<'_>, answer: &Parsed) -> Option<bool> {
    let answer = answer.as_ref().ok()?;
    let is_usable = answer.is_valid() || pinned.expect.mentions(&["valid"]);
    Some(
        is_usable
            && pinned
                .expect
                .holds(&Scope::new(row, answer))
                .unwrap_or(false),
    )
}
