//! What a forecast gives to the capacity gates, which `verdict/` decides.

use indexmap::IndexMap;

use crate::config::{Capacity, Config};
use crate::records::capacity::Forecast;
use crate::stats::Bounded;

pub struct Simulated {
    pub forecast: Forecast,
    /// For each candidate, one figure for each gate.
    pub gated: IndexMap<String, Vec<GateFigure>>,
}

#[derive(Clone)]
pub struct GateFigure {
    pub range: Option<Bounded>,
    pub unreliable: Option<Unreliable>,
}

/// Why a range can be trusted neither to pass a gate nor to fail it.
#[derive(Clone)]
pub enum Unreliable {
    NotSimulated(String),
    NoArrivals,
    NothingServed,
    PoorFit,
    Untimed,
    SkippedTasks,
    NotReplayed,
    TaskUnanswered,
    Uncovered,
    OutOfMemory,
    UntimedAnswers,
    TooFewCases,
    BeyondDeadline,
    ShortLog,
}

impl GateFigure {
    pub(super) fn unknown(capacity: &Capacity, why: Unreliable) -> Vec<Self> {
        vec![
            Self {
                range: None,
                unreliable: Some(why)
            };
            capacity.gates.len()
        ]
    }
}

/// A forecast of nothing, which leaves every gate open.
pub fn without_arrivals(config: &Config, capacity: &Capacity, cause: &str) -> Simulated {
    let gated = config
        .compare
        .candidates
        .iter()
        .filter(|_| !capacity.gates.is_empty());
    let unknown = |arm: &String| {
        (
            arm.clone(),
            GateFigure::unknown(capacity, Unreliable::NoArrivals),
        )
    };
    let warning = format!("nothing is simulated, since the arrivals cannot be read ({cause})");
    Simulated {
        forecast: Forecast {
            warnings: vec![warning],
            ..Forecast::default()
        },
        gated: gated.map(unknown).collect(),
    }
}
