//! `[log]`: where the production log is, and how to read its rows.

use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{At, Source};
use super::vocabulary::ROW;
use crate::error::Result;
use crate::expr::Expr;

/// The production log.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawLog {
    /// Files or glob patterns, relative to the config.
    #[serde(default)]
    paths: Vec<String>,
    /// An expression for a row's id.
    id: Option<At<String>>,
    /// An expression for a row's time.
    time: Option<At<String>>,
    /// A condition on the rows to keep.
    #[serde(rename = "where")]
    filter: Option<At<String>>,
    /// An expression for the chance that this request was logged, in (0, 1].
    probability: Option<At<String>>,
    /// An expression that is the same for rows that are not independent, such as a thread's id.
    cluster: Option<At<String>>,
    /// The share of unreadable rows past which the run stops.
    max_unreadable: Option<At<f64>>,
    /// The share of a task's traffic that may be left out before GO is withheld.
    max_left_out: Option<At<f64>>,
}

#[derive(Debug, Clone)]
pub struct Log {
    pub place: String,
    /// As written, and so relative to the config's folder.
    pub paths: Vec<String>,
    pub id: Option<Expr>,
    pub time: Option<Expr>,
    pub filter: Option<Expr>,
    pub probability: Option<Expr>,
    pub cluster: Option<Expr>,
    pub max_unreadable: f64,
    pub max_left_out: f64,
}

impl Log {
    pub const DEFAULT_MAX_LEFT_OUT: f64 = 0.25;

    pub(super) fn check(raw: At<RawLog>, source: &Source<'_>) -> Result<Self> {
        Ok(Self {
            place: source.place(&raw),
            paths: raw.paths.clone(),
            id: source.optional_expr(&raw.id, ROW)?,
            time: source.optional_expr(&raw.time, ROW)?,
            filter: source.optional_expr(&raw.filter, ROW)?,
            probability: source.optional_expr(&raw.probability, ROW)?,
            cluster: source.optional_expr(&raw.cluster, ROW)?,
            max_unreadable: source.share(&raw.max_unreadable, 0.001)?,
            max_left_out: source.share(&raw.max_left_out, Self::DEFAULT_MAX_LEFT_OUT)?,
        })
    }
}
