//! `[log]`: where the production log is, and how to read its rows.

use std::time::Duration;

use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::Deserialize;

use super::join::{Join, RawJoin};
use super::source::{At, Source, optional};
use super::vocabulary::ROW;
use crate::expr::Expr;
use crate::ingest::{DateOrder, Preset};
use crate::util::error::Result;
use crate::util::system::Program;

/// A database may work on a query for a long time before its first row.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1800);

/// The production log.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawLog {
    /// Files, folders or glob patterns, relative to the config; `-` is standard input.
    #[serde(default)]
    paths: Vec<String>,
    /// A program and its arguments that print the log, such as a database's client.
    command: Option<At<Vec<String>>>,
    /// Seconds that the command may go without printing.
    timeout: Option<At<f64>>,
    /// A known layout, which is mapped to the standard row, or a list of them.
    preset: Option<Presets>,
    /// Where the rows are a list inside one JSON object, the path to it, such as `log.entries`.
    records: Option<String>,
    /// The text's encoding, such as `windows-1250`.
    encoding: Option<At<String>>,
    /// The only fields, by path, that a drawn row keeps.
    keep: Option<At<Vec<String>>>,
    /// An expression for a row's id.
    id: Option<At<String>>,
    /// An expression for a row's time.
    time: Option<At<String>>,
    /// How to read a date such as 01/02/2026.
    date_order: Option<DateOrder>,
    /// A condition on the rows to keep.
    #[serde(rename = "where")]
    filter: Option<At<String>>,
    /// An expression for the chance that this request was logged, in (0, 1].
    probability: Option<At<String>>,
    /// An expression that is the same for rows that are not independent, such as a thread's id.
    cluster: Option<At<String>>,
    /// The share of unreadable rows past which the run stops.
    max_unreadable: Option<At<f64>>,
    /// The share of a task's traffic that may be lost, in any way, before GO is withheld.
    max_left_out: Option<At<f64>>,
    /// Files of facts that came later, such as confirmations.
    #[serde(default)]
    join: Vec<At<RawJoin>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a `preset` is `openai`, `anthropic`, `gemini`, `bedrock`, `conversation`, `litellm`, `otel`, `langfuse`, `langsmith` or `llm`, or a list of them"
)]
enum Presets {
    One(Preset),
    Several(Vec<Preset>),
}

#[derive(Debug, Clone)]
pub struct Log {
    pub place: String,
    /// The paths are as written, and so relative to the config's folder.
    pub paths: Vec<String>,
    pub command: Option<Program>,
    pub timeout: Duration,
    pub presets: Vec<Preset>,
    pub records: Vec<String>,
    pub encoding: Option<&'static Encoding>,
    pub keep: Option<Vec<Vec<String>>>,
    pub id: Option<Expr>,
    pub time: Option<Expr>,
    pub date_order: Option<DateOrder>,
    pub filter: Option<Expr>,
    pub probability: Option<Expr>,
    pub cluster: Option<Expr>,
    pub max_unreadable: f64,
    pub max_left_out: f64,
    pub joins: Vec<Join>,
}

impl Log {
    /// The default of both limits on the rows that may be lost.
    pub const DEFAULT_LOSS: f64 = 0.01;

    pub(super) fn check(raw: &At<RawLog>, source: &Source) -> Result<Self> {
        let rule = "give the log as `paths` or `command`, not both";
        source.only_if(raw.paths.is_empty(), &raw.command, rule)?;
        let rule = "the log's `timeout` needs a `command`";
        source.only_if(raw.command.is_some(), &raw.timeout, rule)?;
        let presets = match &raw.preset {
            Some(Presets::One(preset)) => vec![*preset],
            Some(Presets::Several(presets)) => presets.clone(),
            None => Vec::new(),
        };
        let encoding = optional(&raw.encoding, |name| {
            let unknown = || {
                source.error(name, "this `encoding` is not known; write a name such as \"windows-1250\" or \"shift_jis\"")
            };
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(unknown)
        })?;
        let path = |text: &String| {
            Vec::from_iter(
                text.strip_prefix("row.")
                    .unwrap_or(text)
                    .split('.')
                    .map(str::to_owned),
            )
        };
        let or_standard = |given: &Option<At<String>>, field: &str| {
            let standard = presets.first().map(|_| raw.with(field.to_owned()));
            source.of_row(&given.clone().or(standard))
        };
        Ok(Self {
            records: raw.records.as_ref().map(path).unwrap_or_default(),
            encoding,
            keep: raw.keep.as_ref().map(|all| all.iter().map(path).collect()),
            command: optional(&raw.command, |words| source.program(words))?,
            timeout: source.timeout(&raw.timeout, DEFAULT_TIMEOUT)?,
            date_order: raw.date_order,
            place: source.place(raw),
            paths: raw.paths.clone(),
            id: or_standard(&raw.id, "row.id")?,
            time: or_standard(&raw.time, "row.time")?,
            filter: optional(&raw.filter, |it| source.condition(it, ROW))?,
            probability: source.of_row(&raw.probability)?,
            cluster: source.of_row(&raw.cluster)?,
            max_unreadable: source.share(&raw.max_unreadable, Self::DEFAULT_LOSS)?,
            max_left_out: source.share(&raw.max_left_out, Self::DEFAULT_LOSS)?,
            joins: Join::check_all(&raw.join, source)?,
            presets,
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let all = [
            &self.id,
            &self.time,
            &self.filter,
            &self.probability,
            &self.cluster,
        ];
        all.into_iter()
            .flatten()
            .chain(self.joins.iter().map(|join| &join.on))
    }
}
