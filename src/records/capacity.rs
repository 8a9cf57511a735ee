//! `capacity.json`: what each arm would do to capacity and cost.
//!
//! Shares are fractions, times are seconds and memory is GiB.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Format;
use super::report::GateResult;
use crate::stats::Bounded;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub format: Format<1>,
    /// Today's model, simulated beside what the log records. None where it records nothing.
    pub fit: Option<Backtest>,
    pub traffic: Demand,
    /// The server that was simulated, with any what-ifs applied.
    pub server: Queueing,
    /// The speed that best explains production's logged times.
    pub logged_speed: Option<Speed>,
    pub max_overflow: Option<f64>,
    pub gpu_memory: Option<f64>,
    pub arms: IndexMap<String, ArmForecast>,
    /// Arms that could not be simulated, each with the reason.
    pub not_simulated: IndexMap<String, String>,
    /// Each candidate's gates.
    pub gates: IndexMap<String, Vec<GateFinding>>,
    /// From reading the log, which they may quote.
    pub warnings: Vec<String>,
    pub caveats: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backtest {
    pub good: bool,
    pub figures: IndexMap<BacktestMeasure, BacktestFigure>,
}

/// What the backtest compares between the log and the simulation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BacktestMeasure {
    Served,
    Rejected,
    Cancelled,
    BusiestHourOverflow,
    P50,
    P95,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BacktestFigure {
    pub observed: f64,
    pub simulated: f64,
    /// The greatest difference that still counts as a fit.
    pub tolerance: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    pub rows: u64,
    /// The rows scaled up by their logging probability and by `growth`.
    pub requests: f64,
    pub hours: f64,
    pub growth: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Queueing {
    pub slots: usize,
    /// None is unlimited.
    pub max_wait: Option<f64>,
    pub deadline: Option<f64>,
    /// How much longer a request takes for each other busy slot.
    pub slowdown: f64,
    /// The slowdown behind the upper end of the ranges.
    pub slowdown_at_worst: f64,
}

/// Tokens a second.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Speed {
    pub prefill: f64,
    pub decode: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ArmForecast {
    /// Where its service times come from, in words.
    pub timing: String,
    /// Whether those times were carried over from another machine.
    pub estimate: bool,
    pub speed: Option<Speed>,
    pub served: f64,
    pub rejected: f64,
    pub cancelled: f64,
    /// Rejected and cancelled together.
    pub overflow: f64,
    /// Over the requests that got a slot.
    pub mean_wait: Option<f64>,
    /// From arrival to answer, over the served requests.
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub busiest_hour: Hour,
    pub hosted_per_day: HostedCalls,
    pub cost_per_day: Option<f64>,
    pub cost_per_thousand: Option<f64>,
    pub ranges: Ranges,
    pub fewest_slots: Option<FewestSlots>,
    pub memory: Option<MemoryUse>,
    /// Every hour in which a request arrived.
    pub hours: Vec<Hour>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hour {
    pub start: jiff::Timestamp,
    pub requests: u64,
    pub served: f64,
    pub rejected: f64,
    pub cancelled: f64,
    pub overflow: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HostedCalls {
    pub total: f64,
    pub overflow: f64,
    /// None until the arm's answers have been replayed, as is `review`.
    pub invalid: Option<f64>,
    pub review: Option<f64>,
    /// Calls to an arm that is itself hosted.
    pub stage: f64,
    pub tasks: IndexMap<String, TaskCalls>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskCalls {
    pub invalid: f64,
    pub review: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ranges {
    pub overflow: Range,
    pub busiest_hour_overflow: Range,
    pub p50: Option<Range>,
    pub p95: Option<Range>,
    pub hosted_per_day: Range,
    pub cost_per_day: Option<Range>,
    pub cost_per_thousand: Option<Range>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub low: f64,
    /// None where there are too few requests to bound it.
    pub high: Option<f64>,
}

/// The fewest slots that keep overflow under `max_overflow`. None where no number does.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FewestSlots {
    pub slots: Option<usize>,
    /// The same at the upper end of the range.
    pub at_worst: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MemoryUse {
    pub needed: f64,
    pub fits: Option<bool>,
    /// The most slots whose context still fits.
    pub most_slots: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gauge {
    /// Seconds from arrival to answer. A cancelled request counts as taking the whole deadline.
    P95,
    /// The share of requests that are rejected or cancelled.
    Overflow,
    BusiestHourOverflow,
    CostPerDay,
    CostPerThousand,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateFinding {
    pub name: String,
    pub measure: Gauge,
    pub at_most: f64,
    pub result: GateResult,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Why it is inconclusive.
    pub reason: Option<String>,
}

impl BacktestFigure {
    pub fn fits(&self) -> bool {
        (self.simulated - self.observed).abs() <= self.tolerance
    }
}

impl From<Bounded> for Range {
    fn from(figure: Bounded) -> Self {
        Self {
            low: figure.low,
            high: figure.high.is_finite().then_some(figure.high),
        }
    }
}
