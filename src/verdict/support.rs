//! The values that a gate can have in a stratum by construction, which narrow its bounds.

use crate::analysis::{Comparison, Estimator, change_support};
use crate::config::{CANDIDATE_NAMES, Gate, Task};
use crate::expr::{Expr, Found, Names, Row, Scope};
use crate::records::INVALID;
use crate::records::report::Measure;
use crate::stats::{Scale, Support};

pub(super) fn support(it: &Comparison<'_>, gate: &Gate, stratum: usize) -> Support {
    let (task, estimator) = (it.scores.task, &it.estimator);
    let fixed = FixedNames {
        stratum: estimator.strata[stratum].name,
        logged: estimator.strata[stratum].logged_decision.map(FixedAnswer),
        reference: estimator.reference_decision(stratum).map(FixedAnswer),
        subject: None,
    };
    let excludes = |among: &Expr| {
        fixed.settle(among) == Some(false)

// Under `--base`, a frozen sample may have been divided by another `decision`.
|| it.config.base.is_none() && is_taken_earlier(task, estimator, among, fixed.stratum)
    };
    if gate.among.as_ref().is_some_and(excludes) {
        return Support::Never;
    }
    match (gate.measure, fixed.settle(&gate.condition)) {
        (Measure::Count, Some(false)) if gate.condition.mentions(CANDIDATE_NAMES) => Support::Never,
        (Measure::Mean, _) => Scale::Change.anything(),
        (Measure::Change, Some(_)) => Support::Within(0, 0),
        (Measure::Change, None) => change_support(
            FixedNames {
                subject: fixed.reference,
                ..fixed
            }
            .settle(&gate.condition),
        ),
        (_, Some(holds)) => Support::Within(holds.into(), holds.into()),
        (_, None) => Scale::Rate.anything(),
    }
}

/// Whether `among` repeats the `when` of a stratum that comes first, and so takes all such rows.
fn is_taken_earlier(task: &Task, estimator: &Estimator<'_>, among: &Expr, stratum: &str) -> bool {
    let was_drawn = |name: &str| estimator.strata.iter().any(|it| it.name == name);
    let mut earlier = task.strata.iter().take_while(|named| named.name != stratum);
    earlier.any(|named| named.when.source() == among.source() && was_drawn(&named.name))
}

/// The names that have one value for every row of a stratum.
#[derive(Clone, Copy)]
struct FixedNames<'a> {
    stratum: &'a str,
    logged: Option<FixedAnswer<'a>>,
    reference: Option<FixedAnswer<'a>>,
    subject: Option<FixedAnswer<'a>>,
}

/// An answer of which only the decision is known.
#[derive(Clone, Copy)]
struct FixedAnswer<'a>(&'a str);

impl FixedNames<'_> {
    /// A condition's truth for every row of the stratum, if these names settle it.
    fn settle(&self, condition: &Expr) -> Option<bool> {
        let varies = |path: &[String]| match Vec::from_iter(path.iter().map(String::as_str))[..] {
            ["stratum"] => false,
            ["logged", "decision" | "valid"] => self.logged.is_none(),
            ["reference", "decision" | "valid"] => self.reference.is_none(),
            ["decision" | "valid"] => self.subject.is_none(),
            _ => true,
        };
        condition
            .settled(&Scope::new(Row::EMPTY, self), &varies)
            .ok()
            .flatten()
    }
}

impl Names for FixedNames<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        let answer = match name {
            "stratum" => return Found::Made(self.stratum.into()),
            "logged" => &self.logged,
            "reference" => &self.reference,
            _ => {
                return self
                    .subject
                    .as_ref()
                    .map_or(Found::Nothing, |it| it.get(name));
            }
        };
        answer
            .as_ref()
            .map_or(Found::Nothing, |it| Found::Names(it))
    }
}

impl Names for FixedAnswer<'_> {
    fn get(&self, name: &str) -> Found<'_> {
        Found::Made(match name {
            "valid" => (self.0 != INVALID).into(),
            _ => self.0.into(),
        })
    }
}
