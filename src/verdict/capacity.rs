//! Decides `[[capacity.gates]]` on the range of each simulated figure.

use super::Verdict;
use super::reasons::Undecided;
use crate::analysis::capacity::{GateFigure, Simulated};
use crate::config::{Capacity, CapacityGate};
use crate::records::capacity::{Forecast, GateFinding, Range};
use crate::records::report::GateResult;

/// The forecast, with each candidate's gates.
pub fn decide_capacity(settings: &Capacity, simulated: Simulated) -> Forecast {
    let decide_all = |(arm, figures): (String, Vec<GateFigure>)| {
        (
            arm,
            settings.gates.iter().zip(figures).map(decide).collect(),
        )
    };
    Forecast {
        gates: simulated.gated.into_iter().map(decide_all).collect(),
        ..simulated.forecast
    }
}

/// The verdict on the capacity gates alone, over all candidates.
pub fn of_capacity(settings: &Capacity, forecast: &Forecast) -> Verdict {
    let verdicts = forecast
        .gates
        .keys()
        .map(|arm| Verdict::of(worst_capacity_gate(forecast, arm), false));
    Verdict::worst(verdicts, !settings.gates.is_empty())
}

pub(super) fn worst_capacity_gate(forecast: &Forecast, arm: &str) -> Option<GateResult> {
    forecast
        .gates
        .get(arm)?
        .iter()
        .map(|gate| gate.result)
        .max()
}

fn decide((gate, figure): (&CapacityGate, GateFigure)) -> GateFinding {
    let decision = match (figure.unreliable, figure.range) {
        (Some(cause), _) => Err(cause.to_string()),
        (None, Some(range)) if range.high <= gate.at_most => Ok(GateResult::Pass),
        (None, Some(range)) if range.low > gate.at_most => Ok(GateResult::Fail),
        (None, Some(range)) if range.high.is_finite() => Err(Undecided::WithinRange.to_string()),
        (None, _) => Err(Undecided::Unbounded.to_string()),
    };
    GateFinding {
        name: gate.name.clone(),
        measure: gate.measure,
        at_most: gate.at_most,
        result: *decision.as_ref().unwrap_or(&GateResult::Inconclusive),
        value: figure.range.map(|range| range.value),
        low: figure.range.map(|range| range.low),
        high: figure.range.and_then(|range| Range::from(range).high),
        reason: decision.err(),
    }
}
