//! Reads any log, on all cores, and parses no more of each row than is wanted.
//!
//! `input` finds the files, `unpack` opens them, `blocks` cuts text into records, and `json`,
//! `table` and `parquet` read those. A preset turns a known layout's records into standard rows.

mod admission;
mod blocks;
mod charset;
mod command;
mod counts;
mod input;
mod json;
mod names;
mod parquet;
mod queue;
mod row;
mod selection;
mod table;
mod threads;
mod time;
mod unpack;
mod worker;

use std::path::Path;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

pub use self::admission::{Admission, Admitted, Window};
pub use self::counts::{Place, ReadCounts};
pub use self::input::{Input, Origin, STDIN};
use self::queue::Queue;
pub use self::row::{LogRow, StoredRow};
pub use self::selection::Selection;
pub use self::threads::{default_threads, lock, map_in_parallel};
pub use self::time::parse_time;
use self::worker::Worker;
use crate::config::{self, Config};
use crate::error::{Error, Result};

/// Receives one thread's share of the rows, in no set order.
pub trait Visitor: Send {
    /// The fields to parse. It is asked again for each block.
    fn wanted(&self) -> Arc<Selection>;

    /// An error stops the scan, and gains the row's file and line.
    fn visit(&mut self, row: &LogRow, counts: &mut ReadCounts) -> Result<()>;

    /// Ends the scan early, for a first look at a log.
    fn has_enough(&self) -> bool {
        false
    }
}

/// What to read, and how.
#[derive(Debug, Clone)]
pub struct LogReader {
    pub inputs: Vec<Input>,
    pub preset: Option<()>,
    /// The top-level fields that the config reads, by which a table's columns are found and spelt.
    pub field_names: Vec<String>,
    pub threads: usize,
    pub block_bytes: usize,
}

/// The visitors of a finished scan, one for each thread.
pub struct Scanned<V> {
    pub visitors: Vec<V>,
    pub counts: ReadCounts,
}

/// The config's `[log]`, for a command that cannot do without it.
pub fn settings(config: &Config) -> Result<&config::Log> {
    config.log.as_ref().ok_or_else(|| {
        Error::input(format!(
            "{} has no [log]; add one with `paths`, or name a frozen sample with --sample",
            config.path.display()
        ))
    })
}

impl LogReader {
    pub fn new(inputs: Vec<Input>) -> Self {
        Self {
            inputs,
            preset: None,
            field_names: Vec::new(),
            threads: default_threads(),
            block_bytes: blocks::BLOCK_BYTES,
        }
    }

    /// The config's log, or else `paths` from the command line, read in the config's way.
    pub fn of(config: &Config, paths: &[String]) -> Result<Self> {
        let log = settings(config)?;
        let inputs = match (paths, &log.command) {
            ([_, ..], _) => Input::find(paths, Path::new("."))?,
            ([], Some(words)) => vec![Input::command(words, &config.folder)],
            ([], None) if log.paths.is_empty() => {
                return Err(Error::input("[log] needs `paths` or `command`").at(&log.place));
            }
            ([], None) => {
                Input::find(&log.paths, &config.folder).map_err(|error| error.at(&log.place))?
            }
        };
        Ok(Self {
            field_names: names::top_level_fields(config),
            ..Self::new(inputs)
        })
    }

    /// Shows every row to one of the visitors that `new_visitor` makes.
    pub fn scan<V: Visitor>(&self, new_visitor: impl Fn() -> V + Sync) -> Result<Scanned<V>> {
        let progress = self.progress_bar();
        let queue = Queue::new(&self.inputs);
        let outcomes = map_in_parallel(0..self.threads, self.threads, |_| {
            let mut worker = Worker::new(self, &progress, new_visitor());
            let outcome = worker.run(&queue);
            if outcome.is_err() {
                queue.stop();
            }
            (worker, outcome)
        });
        progress.finish_and_clear();

        let failures = outcomes.iter().filter(|(_, outcome)| outcome.is_err());
        if let Some((_, Err(error))) = failures.min_by_key(|(worker, _)| &worker.place) {
            return Err(error.clone());
        }
        let mut scanned = Scanned {
            visitors: Vec::new(),
            counts: ReadCounts::default(),
        };
        for (worker, _) in outcomes {
            scanned.visitors.push(worker.visitor);
            scanned.counts.merge(worker.counts);
        }
        Ok(scanned)
    }

    /// Hidden where stderr is not a terminal.
    fn progress_bar(&self) -> ProgressBar {
        let (bar, template) = match self.inputs.iter().map(Input::size).sum() {
            Some(total) => (
                ProgressBar::new(total),
                "reading the log {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
            ),
            None => (
                ProgressBar::no_length(),
                "reading the log: {bytes}, {bytes_per_sec}",
            ),
        };
        match ProgressStyle::with_template(template) {
            Ok(style) => bar.with_style(style),
            Err(_) => bar,
        }
    }
}
