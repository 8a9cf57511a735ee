//! Deciding a gate.

mod observe;
mod reach;

use indexmap::IndexMap;

use super::Pairing;
use super::estimator::{Counts, Measured};
use crate::config::Gate;
use crate::records::report::{GateReport, GateResult, Limit, Measure};
use crate::scoring::at_case;
use crate::stats::{Observation, Reach, Scale, Threshold};
use crate::util::error::Result;
pub(super) use observe::Facts;

pub(super) struct Judged {
    pub report: GateReport,
    pub observations: Vec<Observation>,
    pub reach: Vec<Reach>,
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
        let scale = scale_of(gate.measure);
        let strata = 0..self.estimator.strata.len();
        let reach: Vec<Reach> = strata.map(|stratum| self.reach(gate, stratum)).collect();
        let measured = (self.estimator).measure(scale, |case| observations[case], |at| reach[at]);
        let mut report = self.gate_report(gate, &measured, Counts::of(&observations));
        let adverse = match gate.limit {
            Some(Limit::AtLeast(_)) => Observation::Value(scale.least()),
            _ => Observation::Value(1),
        };
        report.against = observations.iter().map(|seen| *seen == adverse).collect();
        Ok(Judged {
            report,
            observations,
            reach,
        })
    }

    /// A count takes every answer that there is, whereas a rate takes those of the look.
    fn gate_report(&self, gate: &Gate, measured: &Measured, all: Counts) -> GateReport {
        let mut rate = measured.with_bounds(measured.fit.bounds(self.estimator.level));
        let (value, low, high, cases, decision) = if gate.measure == Measure::Count {
            let (hits, at_worst) = (all.gained as f64, (all.gained + all.missing) as f64);
            let decide = |limit| decide_count(all, limit, gate.min_cases);
            (
                Some(hits),
                hits,
                at_worst,
                all.answered,
                gate.limit.map(decide),
            )
        } else {
            let decide = |limit| {
                let finding = (measured.fit).decide(threshold(limit), self.estimator.gate_levels);
                (rate.low, rate.high) = (finding.low, finding.high);
                finding.holds.ok_or_else(|| why_open(measured.counts))
            };
            let decision = gate.limit.map(decide);
            (rate.value, rate.low, rate.high, rate.cases, decision)
        };
        let reason = match &decision {
            Some(Err(_)) if self.estimator.stopped_early() => Some("the run stopped early".into()),
            Some(Err(reason)) => Some(reason.clone()),
            _ => None,
        };
        GateReport {
            name: gate.name.clone(),
            result: decision.map(|decision| match decision {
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
            cases,
            rate,
            uncertainty: self.uncertainty(measured),
            reason,
            against: Vec::new(),
        }
    }

    fn uncertainty(&self, measured: &Measured) -> IndexMap<String, f64> {
        let names = self.estimator.strata.iter().map(|it| it.name.to_owned());
        let shares = names.zip(measured.fit.uncertainty_by_stratum());
        let mut shares: IndexMap<_, _> = shares.filter(|(_, share)| *share > 0.0).collect();
        shares.sort_by(|_, a, _, b| b.total_cmp(a));
        shares
    }
}

pub(super) fn scale_of(measure: Measure) -> Scale {
    match measure {
        Measure::Change => Scale::Change,
        _ => Scale::Rate,
    }
}

fn threshold(limit: Limit) -> Threshold {
    match limit {
        Limit::AtMost(most) => Threshold::AtMost(most),
        Limit::AtLeast(least) => Threshold::AtLeast(least),
    }
}

/// Decided only if it comes out the same whatever the missing answers are.
fn decide_count(counts: Counts, limit: Limit, min_cases: u64) -> Decision {
    let cases = counts.answered + counts.missing;
    if cases == 0 {
        return Err(why_open(counts));
    }
    let holds = |hits: u64| match limit {
        Limit::AtMost(most) => hits as f64 <= most,
        Limit::AtLeast(least) => hits as f64 >= least,
    };
    match (holds(counts.gained), holds(counts.gained + counts.missing)) {
        (false, false) => Ok(false),
        (true, true) if holds(0) && holds(cases) => Err(format!(
            "it would pass even if all {cases} of its cases fired it; draw more, or lower the limit"
        )),
        (true, true) if counts.answered >= min_cases => Ok(true),
        (true, true) => Err(format!(
            "only {} of the {min_cases} cases that it needs could have fired it; draw more, or \
             lower `min_cases`",
            counts.answered
        )),
        _ => Err(format!(
            "it depends on the missing answers ({}); run again to ask for them",
            counts.missing
        )),
    }
}

fn why_open(counts: Counts) -> String {
    match (counts.answered, counts.missing) {
        (0, 0) => "no drawn case falls under it".to_owned(),
        (_, 0) => "the limit lies between its bounds".to_owned(),
        (_, missing) => format!(
            "the limit lies between its bounds, which allow for the missing answers ({missing})"
        ),
    }
}
