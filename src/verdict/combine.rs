//! The verdict, and the one rule by which gates and reasons give it.

use serde::{Deserialize, Serialize};

use crate::records::report::{GateResult, VerdictKind};

/// Only this folder can make one, so no other code can give a GO or take one back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Verdict(VerdictKind);

impl Verdict {
    /// The worst gate decides, and any reason to withhold GO lowers it to INCONCLUSIVE.
    pub(super) fn of(worst_gate: Option<GateResult>, is_withheld: bool) -> Self {
        Self(match worst_gate {
            None => VerdictKind::None,
            Some(GateResult::Pass) if !is_withheld => VerdictKind::Go,
            Some(GateResult::Pass | GateResult::Inconclusive) => VerdictKind::Inconclusive,
            Some(GateResult::Fail) => VerdictKind::NoGo,
        })
    }

    /// Having run none of the config's gates is not the same as having none.
    pub(super) fn worst(verdicts: impl Iterator<Item = Self>, has_gates: bool) -> Self {
        match verdicts.map(Self::kind).max().unwrap_or_default() {
            VerdictKind::None if has_gates => Self(VerdictKind::Inconclusive),
            worst => Self(worst),
        }
    }

    pub fn kind(self) -> VerdictKind {
        self.0
    }

    pub fn exit_code(self) -> u8 {
        match self.0 {
            VerdictKind::None | VerdictKind::Go => 0,
            VerdictKind::NoGo => 1,
            VerdictKind::Inconclusive => 3,
        }
    }
}

impl PartialEq<VerdictKind> for Verdict {
    fn eq(&self, kind: &VerdictKind) -> bool {
        self.0 == *kind
    }
}
