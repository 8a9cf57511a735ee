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
    /// When it arrived, in seconds since 1970.
    pub time: f64,
    /// Tells requests of the same time apart: a hash of the id, or else the row's number.
    pub tag: u64,
    /// The requests in production that the row stands for.
    pub weight: f32,
    /// The index of its task in the config.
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

/// The expressions for the measures of a task's rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Columns<'a> {
    service: Option<&'a Expr>,
    latency: Option<&'a Expr>,
    tokens: [Option<&'a Expr>; 2],
}

impl<'a> Columns<'a> {
    /// What `[capacity]` leaves out comes from the row's task.
    pub fn new(capacity: &'a Capacity, task: Option<&'a Task>) -> Self {
        let of_task = task.map(Self::of_task).unwrap_or_default();
        let latency = capacity.latency.as_ref().or(of_task.latency);
        let tokens = [&capacity.prompt_tokens, &capacity.completion_tokens];
        Self {
            service: capacity.service.as_ref().or(latency),
            latency,
            tokens: [0, 1].map(|side| tokens[side].as_ref().or(of_task.tokens[side])),
        }
    }

    /// The columns of a drawn case. `[capacity]` says nothing of them if it has a log of its own.
    pub fn of_cases(capacity: &'a Capacity, task: &'a Task) -> Self {
        match capacity.log {
            Some(_) => Self::of_task(task),
            None => Self::new(capacity, Some(task)),
        }
    }

    fn of_task(task: &'a Task) -> Self {
        Self {
            service: task.latency.as_ref(),
            latency: task.latency.as_ref(),
            tokens: [&task.prompt_tokens, &task.completion_tokens].map(Option::as_ref),
        }
    }

    pub fn expressions(self) -> impl Iterator<Item = &'a Expr> {
        let times = [self.service, self.latency];
        times.into_iter().chain(self.tokens).flatten()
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
        let tokens = positive(self.tokens[0])?.zip(positive(self.tokens[1])?);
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
