//! `[capacity]`: the production server, what-ifs about it, and gates on its queue and its bill.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::{Arm, Arms, graph};
use super::compare::Compare;
use super::log::{Log, RawLog};
use super::source::{At, Source, check_known, optional};
use super::task::Task;
use super::vocabulary::REVIEW;
use crate::expr::Expr;
use crate::records::LOGGED;
use crate::records::capacity::Gauge;
use crate::util::error::Result;

pub const MOST_SLOTS: usize = 10_000;
const DEFAULT_SPEED_MARGIN: f64 = 0.25;

/// The production server as it was when the log was written.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawCapacity {
    /// Requests that it works on at once.
    slots: At<usize>,
    /// Seconds in the queue before a request is rejected. Unlimited (`inf`) unless set.
    max_wait: Option<At<f64>>,
    /// Seconds from arrival until the client cancels.
    deadline: Option<At<f64>>,
    /// False if the server keeps working on a request that its client has cancelled.
    cancel_frees_slot: Option<bool>,
    /// How much longer a request takes for each other busy slot: 0 for independent slots, 1 for
    /// slots that share one processor. Fitted to the log unless set.
    slowdown: Option<At<f64>>,
    /// An expression for production's model time in seconds. Rows without one still arrive.
    service: Option<At<String>>,
    /// An expression for the seconds from arrival to answer. The task's `latency` unless set.
    latency: Option<At<String>>,
    /// An expression for what happened to a request: "served", "rejected" or "cancelled".
    outcome: Option<At<String>>,
    /// An expression for the prompt's tokens. The task's own unless set.
    prompt_tokens: Option<At<String>>,
    /// An expression for the answer's tokens. The task's own unless set.
    completion_tokens: Option<At<String>>,
    /// The seconds to which the log's times were rounded down. Arrivals are spread over them.
    time_step: Option<At<f64>>,
    /// The arm that serves production's model. The control's arm unless set.
    production: Option<At<String>>,
    /// Whether the replay ran on production's hardware. If false, its timings are carried over by
    /// the control's. If unset, the ranges allow for both.
    replayed_on_production: Option<bool>,
    /// How far off a service time may be that the log cannot confirm, as 0.25 for 25%.
    speed_margin: Option<At<f64>>,
    /// The price of one hosted call.
    fallback_cost: Option<At<f64>>,
    /// For each task, a condition on the answers that a hosted model then reviews.
    #[serde(default)]
    review: IndexMap<String, At<String>>,
    /// Asks for the fewest slots that keep overflow under this share.
    max_overflow: Option<At<f64>>,
    /// GiB, for the arms' `memory` to fit in.
    gpu_memory: Option<At<f64>>,
    /// The log of arrivals, such as a gateway's, if it is not the one under `[log]`.
    log: Option<At<RawLog>>,
    what_if: Option<At<WhatIf>>,
    #[serde(default)]
    gates: Vec<At<RawGate>>,
}

/// Changes to the server and its traffic, for every arm and gate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WhatIf {
    pub slots: Option<usize>,
    pub max_wait: Option<f64>,
    pub deadline: Option<f64>,
    /// Multiplies the traffic, as 1.5 for half as much again.
    pub growth: Option<f64>,
}

/// A condition for GO on every candidate's queue or bill.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawGate {
    name: String,
    measure: Gauge,
    at_most: At<f64>,
}

#[derive(Debug, Clone)]
pub struct Capacity {
    pub place: String,
    pub slots: usize,
    /// This and `deadline` are infinite where the server has no such limit.
    pub max_wait: f64,
    pub deadline: f64,
    pub cancel_frees_slot: bool,
    pub slowdown: Option<f64>,
    pub service: Option<Expr>,
    pub latency: Option<Expr>,
    pub outcome: Option<Expr>,
    pub prompt_tokens: Option<Expr>,
    pub completion_tokens: Option<Expr>,
    pub time_step: Option<f64>,
    pub production: Option<String>,
    /// Whether production's model runs elsewhere, so that its logged times say nothing of the slots.
    pub production_is_hosted: bool,
    pub replayed_on_production: Option<bool>,
    pub speed_margin: f64,
    pub fallback_cost: Option<f64>,
    pub review: IndexMap<String, Expr>,
    pub max_overflow: Option<f64>,
    pub gpu_memory: Option<f64>,
    pub log: Option<Log>,
    pub what_if: WhatIf,
    pub gates: Vec<CapacityGate>,
}

#[derive(Debug, Clone)]
pub struct CapacityGate {
    pub name: String,
    pub measure: Gauge,
    pub at_most: f64,
}

impl Capacity {
    pub(super) fn check(
        raw: &At<RawCapacity>,
        arms: &Arms,
        compare: &Compare,
        tasks: &IndexMap<String, Task>,
        source: &Source,
    ) -> Result<Self> {
        let today = WhatIf {
            slots: Some(raw.slots.value),
            max_wait: raw.max_wait.as_deref().copied(),
            deadline: raw.deadline.as_deref().copied(),
            growth: None,
        };
        for server in std::iter::once(&raw.with(today)).chain(&raw.what_if) {
            server.check().map_err(|rule| source.error(server, rule))?;
        }
        let of_tasks = tasks.values().flat_map(|task| &task.control);
        let control = compare.control.iter().chain(of_tasks).next();
        let production = match &raw.production {
            Some(name) => Some(&graph::known(name, arms, source)?.name),
            None => control.map(|it| &it.arm).or(compare.reference.as_ref()),
        };
        let review = |(task, condition): (&String, &At<String>)| {
            check_known(task, tasks, "task").map_err(|error| error.at(source.place(condition)))?;
            Ok((task.clone(), source.condition(condition, REVIEW)?))
        };
        let mut capacity = Self {
            place: source.place(raw),
            slots: raw.slots.value,
            max_wait: today.max_wait.unwrap_or(f64::INFINITY),
            deadline: today.deadline.unwrap_or(f64::INFINITY),
            cancel_frees_slot: raw.cancel_frees_slot.unwrap_or(true),
            slowdown: source.amount(&raw.slowdown, "slowdown")?,
            service: source.of_row(&raw.service)?,
            latency: source.of_row(&raw.latency)?,
            outcome: source.of_row(&raw.outcome)?,
            prompt_tokens: source.of_row(&raw.prompt_tokens)?,
            completion_tokens: source.of_row(&raw.completion_tokens)?,
            time_step: source.amount(&raw.time_step, "time_step")?,
            production_is_hosted: production.is_some_and(|name| arms[name].hardware.hosted),
            production: production.cloned(),
            replayed_on_production: raw.replayed_on_production,
            speed_margin: source.share(&raw.speed_margin, DEFAULT_SPEED_MARGIN)?,
            fallback_cost: source.amount(&raw.fallback_cost, "fallback_cost")?,
            review: raw.review.iter().map(review).collect::<Result<_>>()?,
            max_overflow: optional(&raw.max_overflow, |_| source.share(&raw.max_overflow, 0.0))?,
            gpu_memory: source.amount(&raw.gpu_memory, "gpu_memory")?,
            log: optional(&raw.log, |log| Log::check(log, source))?,
            what_if: raw.what_if.as_deref().copied().unwrap_or_default(),
            gates: Vec::new(),
        };
        for given in &raw.gates {
            let gate = CapacityGate {
                name: given.name.clone(),
                measure: given.measure,
                at_most: given.at_most.value,
            };
            if let Some(fault) = capacity.fault_in(&gate) {
                return Err(source.error(&given.at_most, fault));
            }
            capacity.gates.push(gate);
        }
        Ok(capacity)
    }

    /// What it reads from each row of the log of arrivals.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let times = [&self.service, &self.latency, &self.outcome];
        let tokens = [&self.prompt_tokens, &self.completion_tokens];
        times.into_iter().chain(tokens).flatten()
    }

    /// The arm of that name, where `logged` stands for production's.
    pub fn arm<'a>(&self, arms: &'a Arms, name: &str) -> Option<&'a Arm> {
        match name {
            LOGGED => arms.get(self.production.as_ref()?),
            _ => arms.get(name),
        }
    }

    fn fault_in(&self, gate: &CapacityGate) -> Option<&'static str> {
        use Gauge::{BusiestHourOverflow, CostPerDay, CostPerThousand, Overflow, P95};
        Some(match gate.measure {
            _ if self.gates.iter().any(|other| other.name == gate.name) => {
                "this gate's name is used twice; rename one"
            }
            _ if !(gate.at_most.is_finite() && gate.at_most > 0.0) => {
                "no simulation can show that there is none at all; `at_most` is a number above 0"
            }
            Overflow | BusiestHourOverflow if gate.at_most >= 1.0 => {
                "every candidate meets this limit, so the gate could never fail; a share is a \
                 fraction, as 0.01 for 1%"
            }
            P95 if gate.at_most >= self.what_if.deadline.unwrap_or(self.deadline) => {
                "no request outlasts the `deadline`, so this gate could never fail; lower the \
                 limit, or bound `overflow`"
            }
            CostPerDay | CostPerThousand if self.fallback_cost.is_none() => {
                "a gate on cost needs `fallback_cost`, the price of a hosted call"
            }
            _ => return None,
        })
    }
}

impl WhatIf {
    /// The rule that a value breaks, if one does.
    pub fn check(&self) -> Result<(), String> {
        let breaks = |value: Option<f64>, rule: fn(f64) -> bool| !value.is_none_or(rule);
        if self.slots.is_some_and(|n| !(1..=MOST_SLOTS).contains(&n)) {
            return Err(format!("`slots` is a whole number from 1 to {MOST_SLOTS}"));
        }
        if breaks(self.max_wait, |wait| wait >= 0.0) {
            return Err("`max_wait` is seconds from 0 up, or `inf`".to_owned());
        }
        if breaks(self.deadline, |deadline| deadline > 0.0) {
            return Err("`deadline` is seconds above 0, or `inf`".to_owned());
        }
        if breaks(self.growth, |growth| growth > 0.0 && growth.is_finite()) {
            return Err("`growth` is a factor above 0, as 1.5 for half as much again".to_owned());
        }
        Ok(())
    }

    /// These changes, and those of `other` that they leave open.
    pub fn or(self, other: Self) -> Self {
        Self {
            slots: self.slots.or(other.slots),
            max_wait: self.max_wait.or(other.max_wait),
            deadline: self.deadline.or(other.deadline),
            growth: self.growth.or(other.growth),
        }
    }
}
