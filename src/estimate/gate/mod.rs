//! Deciding a gate.

mod observe;
mod reach;

use super::Pairing;
use super::estimator::Measured;
use crate::assess::at_case;
use crate::config::Gate;
use crate::error::Result;
use crate::records::report::{GateReport, GateResult, Limit, Measure};
use crate::stats::{Levels, Observation, Scale, Threshold};

pub(super) struct Judged {
    pub report: GateReport,
    /// For each case, whether it counts against the gate.
    pub against: Vec<bool>,
}

/// A gate's result, or why it has none.
type Decision = Result<bool, String>;

impl Pairing<'_> {
    pub(super) fn judge(&self, gate: &Gate) -> Result<Judged> {
        let observer = observe::Observer::new(self, gate);
        let cases = self.outcomes.cases.iter().enumerate();
        let observations = cases.map(|(index, case)| {
            observer
                .observe(index)
                .map_err(|error| at_case(error, case))
        });
        let observations = observations.collect::<Result<Vec<Observation>>>()?;
        let scale = if gate.measure == Measure::Change {
            Scale::Change
        } else {
            Scale::Rate
        };
        let measured = self.estimator.measure(
            scale,
            |case| observations[case],
            |stratum| self.reach(gate, stratum),
        );

        let level = self.estimator.level;
        let mut rate = measured.with_bounds(measured.fit.bounds(level));
        let (value, low, high, decision) = if gate.measure == Measure::Count {
            let (hits, at_worst) = (
                measured.gained as f64,
                (measured.gained + measured.missing) as f64,
            );
            (
                Some(hits),
                hits,
                at_worst,
                gate.limit
                    .map(|limit| decide_count(&measured, limit, gate.min_cases)),
            )
        } else {
            let finding = gate.limit.map(|limit| {
                measured
                    .fit
                    .decide(threshold(limit), Levels::single_look(level))
            });
            if let Some(finding) = finding {
                (rate.low, rate.high) = (finding.low, finding.high);
            }
            let decision = finding.map(|finding| finding.holds.ok_or_else(|| why_open(&measured)));
            (rate.value, rate.low, rate.high, decision)
        };
        let adverse = match (gate.limit, scale) {
            (Some(Limit::AtLeast(_)), _) => scale.least(),
            _ => 1,
        };
        Ok(Judged {
            against: observations
                .iter()
                .map(|seen| *seen == Observation::Value(adverse))
                .collect(),
            report: GateReport {
                name: gate.name.clone(),
                result: decision.as_ref().map(|decision| match decision {
                    Ok(true) => GateResult::Pass,
                    Ok(false) => GateResult::Fail,
                    Err(_) => GateResult::Inconclusive,
                }),
                measure: gate.measure,
                condition: gate.condition.source().to_owned(),
                among: gate.among.as_ref().map(|among| among.source().to_owned()),
                limit: gate.limit,
                value,
                low,
                high,
                rate,
                reason: decision.and_then(Result::err),
            },
        })
    }
}

fn threshold(limit: Limit) -> Threshold {
    match limit {
        Limit::AtMost(most) => Threshold::AtMost(most),
        Limit::AtLeast(least) => Threshold::AtLeast(least),
    }
}

/// Decided only if it comes out the same whatever the missing answers are.
fn decide_count(measured: &Measured, limit: Limit, min_cases: u64) -> Decision {
    if measured.cases + measured.missing == 0 {
        return Err(why_open(measured));
    }
    let holds = |hits: u64| match limit {
        Limit::AtMost(most) => hits as f64 <= most,
        Limit::AtLeast(least) => hits as f64 >= least,
    };
    match (
        holds(measured.gained),
        holds(measured.gained + measured.missing),
    ) {
        (false, false) => Ok(false),
        (true, true) if measured.cases >= min_cases => Ok(true),
        (true, true) => Err(format!(
            "only {} of the {min_cases} cases that it needs could have fired it; draw more, or lower `min_cases`",
            measured.cases
        )),
        _ => Err(format!(
            "it depends on the missing answers ({}); run again to ask for them",
            measured.missing
        )),
    }
}

fn why_open(measured: &Measured) -> String {
    match (measured.cases, measured.missing) {
        (0, 0) => "no drawn case falls under it".to_owned(),
        (_, 0) => "the limit lies between its bounds".to_owned(),
        (_, missing) => format!(
            "the limit lies between its bounds, which allow for the missing answers ({missing})"
        ),
    }
}
