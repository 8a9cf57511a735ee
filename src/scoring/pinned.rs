//! Whether the answers to a pinned case meet its `expect`.

use super::score::Parsed;
use crate::config::Pinned;
use crate::expr::Scope;

/// One candidate's answers to one pinned case, in the order of their attempts. Each holds, misses or failed.
#[derive(Clone, Default)]
pub struct PinnedScores {
    pub candidate: Vec<Option<bool>>,
    /// The further answers of its arm at the base.
    pub base: Vec<Option<bool>>,
}

/// An answer that is invalid, or lacks what the condition reads, misses it.
pub(super) fn holds(pinned: &Pinned, answer: &Parsed) -> Option<bool> {
    let answer = answer.as_ref().ok()?;
    let is_usable = answer.is_valid() || pinned.expect.mentions(&["valid"]);
    Some(
        is_usable
            && pinned
                .expect
                .holds(&Scope::new(pinned.case.row(), answer))
                .unwrap_or(false),
    )
}
