//! What a gate can come to in a stratum by construction, which narrows its bounds.

use super::observe::Facts;
use crate::analysis::Pairing;
use crate::analysis::paired::change_reach;
use crate::config::{CANDIDATE_NAMES, Gate};
use crate::expr::Expr;
use crate::records::report::Measure;
use crate::stats::{Reach, Scale};

impl Pairing<'_> {
    pub(super) fn reach(&self, gate: &Gate, stratum: usize) -> Reach {
        let excluded = |among: &Expr| {
            self.throughout(among, stratum, false) == Some(false)
                || self.is_taken_earlier(among, stratum)
        };
        if gate.among.as_ref().is_some_and(excluded) {
            return Reach::Never;
        }
        match (
            gate.measure,
            self.throughout(&gate.condition, stratum, false),
        ) {
            (Measure::Count, Some(false)) if gate.condition.mentions(CANDIDATE_NAMES) => {
                Reach::Never
            }
            (Measure::Change, Some(_)) => Reach::Within(0, 0),
            (Measure::Change, None) => {
                change_reach(self.throughout(&gate.condition, stratum, true))
            }
            (_, Some(holds)) => Reach::Within(holds.into(), holds.into()),
            (_, None) => Scale::Rate.anything(),
        }
    }

    /// A condition's truth for every row of a stratum, if the stratum's definition settles it.
    fn throughout(&self, condition: &Expr, stratum: usize, of_reference: bool) -> Option<bool> {
        let case = self.estimator.strata[stratum].first_case;
        let logged_is_fixed = self.estimator.strata[stratum].logged_decision.is_some();
        let reference_is_fixed = self.estimator.reference_decision(stratum).is_some();
        let varies = |path: &[String]| match path.iter().map(String::as_str).collect::<Vec<_>>()[..]
        {
            ["stratum"] => false,
            ["logged", "decision" | "valid"] => !logged_is_fixed,
            ["reference", "decision" | "valid"] => !reference_is_fixed,
            ["decision" | "valid"] => !(of_reference && reference_is_fixed),
            _ => true,
        };
        let facts = Facts {
            pairing: self,
            case,
            subject: self.reference[case].as_ref().ok(),
        };
        condition.settled(&facts.scope(), &varies).ok().flatten()
    }

    /// Whether `among` repeats the `when` of a stratum that comes first, and so takes all such rows.
    fn is_taken_earlier(&self, among: &Expr, stratum: usize) -> bool {
        let name = self.estimator.strata[stratum].name;
        let drawn = |name: &str| {
            self.estimator
                .strata
                .iter()
                .any(|stratum| stratum.name == name)
        };
        let mut earlier = self
            .outcomes
            .task
            .strata
            .iter()
            .take_while(|named| named.name != name);
        earlier.any(|named| named.when.source() == among.source() && drawn(&named.name))
    }
}
