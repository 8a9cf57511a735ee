//! What `[log]` says of one row: whether it counts, when it came, and its chance of being logged.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Log;
use crate::expr::{Expr, Scope};
use crate::ingest::{LogRow, ReadCounts, from_epoch, parse_time};
use crate::records::Split;
use crate::util::error::{Error, Result};

/// Seconds since 1970: from `since`, and before `until`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub since: Option<f64>,
    pub until: Option<f64>,
    /// The half of those rows that a sample is drawn from.
    pub split: Option<Split>,
}

impl Window {
    fn is_open(self) -> bool {
        self.since.is_none() && self.until.is_none()
    }

    fn contains(self, time: f64) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

#[derive(Clone, Copy)]
pub struct Admission<'a> {
    log: &'a Log,
    window: Window,
}

pub enum Admitted {
    Yes {
        time: Option<f64>,
    },
    FilteredOut,
    /// Its time makes no sense. It has been counted with the unreadable rows.
    Unreadable,
}

impl<'a> Admission<'a> {
    pub fn new(log: &'a Log, window: Window) -> Result<Self> {
        if !window.is_open() && log.time.is_none() {
            let message =
                "--since and --until need `time` under [log], such as `time = \"row.ts\"`";
            return Err(Error::input(message).at(&log.place));
        }
        Ok(Self { log, window })
    }

    pub fn admit(&self, row: &LogRow, counts: &mut ReadCounts) -> Result<Admitted> {
        let scope = Scope::of_row(row.row());
        // The window comes first, so that `where` need not fit the log's older rows.
        let time = match self.time(&scope)? {
            Ok(Some(time)) if !self.window.contains(time) => return Ok(Admitted::FilteredOut),
            time => time,
        };
        let kept = self
            .log
            .filter
            .as_ref()
            .map_or(Ok(true), |filter| filter.holds(&scope));
        // A row that lost its prompt may not have what `where` reads. It stays, to be left out.
        if !kept.or_else(|error| row.left_out.map(|_| true).ok_or(error))? {
            return Ok(Admitted::FilteredOut);
        }
        Ok(match time {
            Ok(time) => Admitted::Yes { time },
            Err(cause) => {
                counts.refuse(row.place, cause);
                Admitted::Unreadable
            }
        })
    }

    /// Whether it is unknown if a row of this time lies in the window.
    pub fn cannot_place(&self, time: Option<f64>) -> bool {
        time.is_none() && !self.window.is_open()
    }

    /// The outer error is a fault in the config, and the inner one in the row.
    fn time(&self, scope: &Scope) -> Result<Result<Option<f64>, String>> {
        let Some(time) = &self.log.time else {
            return Ok(Ok(None));
        };
        Ok(match &*time.value(scope)? {
            Value::Null => Ok(None),
            Value::Number(number) => Ok(number.as_f64().map(from_epoch)),
            Value::String(text) if text.trim().is_empty() => Ok(None),
            Value::String(text) => parse_time(text, self.log.date_order).map(Some),
            _ => Err(format!("`{}` is neither text nor a number", time.source())),
        })
    }

    pub fn probability(&self, scope: &Scope) -> Result<f64> {
        self.log
            .probability
            .as_ref()
            .map_or(Ok(1.0), |it| probability(it, scope))
    }
}

/// A row's chance of being logged, by the log's expression or by a task's.
pub fn probability(expr: &Expr, scope: &Scope) -> Result<f64> {
    match expr.number(scope)? {
        Some(chance) if chance > 0.0 && chance <= 1.0 && chance.recip().is_finite() => Ok(chance),
        Some(other) => Err(expr.error(format!(
            "{other} is not a chance of being logged; it must be above 0 and at most 1, as \
             0.1 for one request in ten"
        ))),
        None => Err(expr.error(
            "the row has no chance of being logged; if such rows were always logged, add \
             `| default(1)`",
        )),
    }
}
