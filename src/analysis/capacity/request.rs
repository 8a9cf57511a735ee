//! What the log says about one request.

use super::queue::Status;
use crate::config::{Capacity, Task};
use crate::expr::{Expr, Scope};
use crate::util::error::Result;
use crate::util::text::suggest;

/// A longer time is a unit mistaken, such as milliseconds for seconds.
const LONGEST_SECONDS: f64 = 1e6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LoggedRequest {
    /// Seconds since 1970.
    pub time: f64,
    /// Tells requests of the same time apart: a hash of the id, or else the row's number.
    pub tag: u64,
    /// The requests in production that the row stands for.
    pub weight: f32,
    /// Its place among the config's tasks.
    pub task: Option<u16>,
    pub outcome: Option<Status>,
    pub measures: Measures,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Measures {
    /// Production's model time, with whatever the other slots added to it.
    pub service: Option<f32>,
    pub latency: Option<f32>,
    pub tokens: Option<Tokens>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tokens {
    pub prompt: f32,
    pub completion: f32,
}

/// Where a task's rows have their measures.
#[derive(Debug, Clone, Copy)]
pub struct Columns<'a> {
    service: Option<&'a Expr>,
    latency: Option<&'a Expr>,
    prompt_tokens: Option<&'a Expr>,
    completion_tokens: Option<&'a Expr>,
}

impl<'a> Columns<'a> {
    pub fn new(capacity: &'a Capacity, task: Option<&'a Task>) -> Self {
        let either = |own: &'a Option<Expr>, of_task: fn(&Task) -> &Option<Expr>| {
            own.as_ref().or_else(|| of_task(task?).as_ref())
        };
        let latency = either(&capacity.latency, |task| &task.latency);
        Self {
            service: capacity.service.as_ref().or(latency),
            latency,
            prompt_tokens: either(&capacity.prompt_tokens, |task| &task.prompt_tokens),
            completion_tokens: either(&capacity.completion_tokens, |task| &task.completion_tokens),
        }
    }

    /// For a drawn case. Where the arrivals have a log of their own, `[capacity]` speaks of that one.
    pub fn of_cases(capacity: &'a Capacity, task: &'a Task) -> Self {
        if capacity.log.is_none() {
            return Self::new(capacity, Some(task));
        }
        Self {
            service: task.latency.as_ref(),
            latency: task.latency.as_ref(),
            prompt_tokens: task.prompt_tokens.as_ref(),
            completion_tokens: task.completion_tokens.as_ref(),
        }
    }

    pub fn expressions(self) -> impl Iterator<Item = &'a Expr> {
        let (times, tokens) = (
            [self.service, self.latency],
            [self.prompt_tokens, self.completion_tokens],
        );
        times.into_iter().chain(tokens).flatten()
    }

    /// Loggers write 0 or -1 where nothing was measured, so only a positive value counts.
    pub fn read(&self, scope: &Scope<'_>) -> Result<Measures> {
        let positive = |expr: Option<&Expr>| -> Result<Option<f64>> {
            let number = expr.map_or(Ok(None), |expr| expr.number(scope))?;
            Ok(number.filter(|number| *number > 0.0))
        };
        let seconds = |expr: Option<&Expr>| match (expr, positive(expr)?) {
            (Some(expr), Some(seconds)) if seconds > LONGEST_SECONDS => Err(expr.error(format!(
                "{seconds} is too long for a request; this must be in seconds"
            ))),
            (_, seconds) => Ok(seconds.map(|seconds| seconds as f32)),
        };
        let tokens = positive(self.prompt_tokens)?.zip(positive(self.completion_tokens)?);
        Ok(Measures {
            service: seconds(self.service)?,
            latency: seconds(self.latency)?,
            tokens: tokens.map(|(prompt, completion)| Tokens {
                prompt: prompt as f32,
                completion: completion as f32,
            }),
        })
    }
}

pub fn read_outcome(expr: &Expr, scope: &Scope<'_>) -> Result<Option<Status>> {
    let Some(label) = expr.label(scope)? else {
        return Ok(None);
    };
    Ok(Some(match label.trim().to_ascii_lowercase().as_str() {
        "served" => Status::Served,
        "rejected" => Status::Rejected,
        "cancelled" | "canceled" => Status::Cancelled,
        other => {
            let shown: String = other.chars().take(40).collect();
            return Err(expr.error(format!(
                "`{shown}` is not an outcome ({}); map the log's own values, as in \
                 \"'served' if row.status == 200 else 'rejected'\"",
                suggest(&shown, ["served", "rejected", "cancelled"])
            )));
        }
    }))
}

/// The requests in production that the rows stand for.
pub fn population(rows: &[LoggedRequest]) -> f64 {
    rows.iter().map(|row| f64::from(row.weight)).sum()
}
