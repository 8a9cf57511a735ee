//! Reads any log, on all cores, and parses no more of each row than is wanted.
//!
//! `files` finds the files, `unpack` opens them, `blocks` cuts text into records, and `json`,
//! `table` and `parquet` read those. A preset turns a known layout's records into standard rows.

mod blocks;
mod charset;
mod counts;
mod files;
mod groups;
mod input;
mod json;
mod parquet;
mod presets;
mod queue;
mod refill;
mod row;
mod selection;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod unpack;
mod whole_file;
mod worker;

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

pub use self::counts::{Place, ReadCounts};
use self::groups::Groups;
pub use self::input::{Input, STDIN};
pub use self::presets::{Preset, prompt_damage, recognise};
use self::queue::Queue;
pub use self::row::{LogRow, StoredRow};
pub use self::selection::Selection;
pub use self::table::loose_name;
pub use self::time::{DateOrder, from_epoch, parse_time};
use self::worker::Worker;
use crate::util::error::Result;
use crate::util::system::{cores, map_in_parallel};

/// The names, in loose spelling, under which home-made logs keep a call's input. The likeliest is first.
pub const INPUT_NAMES: &str = "prompt userprompt usermessage userinput input inputs question query \
    request inputtext text post message content body ticket user";

/// Receives one thread's share of the rows, in no set order.
pub trait Visitor: Send {
    /// The fields to parse. It is asked again for each block.
    fn wanted(&self) -> Arc<Selection>;

    /// An error stops the scan, and gains the row's file and line.
    fn visit(&mut self, row: &LogRow, counts: &mut ReadCounts) -> Result<()>;
}

/// What to read, and how.
#[derive(Debug, Clone)]
pub struct LogReader {
    pub inputs: Vec<Input>,
    pub preset: Option<Preset>,
    /// The top-level fields that the config reads, by which a table's columns are found and spelt.
    pub field_names: Vec<String>,
    pub threads: usize,
    pub block_bytes: usize,
    /// For a first look at a log: each thread stops after about this many records, of any kind.
    pub max_records: Option<u64>,
}

/// The visitors of a finished scan, one for each thread.
pub struct Scanned<V> {
    pub visitors: Vec<V>,
    pub counts: ReadCounts,
    /// `max_records` ended it.
    pub stopped_early: bool,
}

impl LogReader {
    pub fn new(inputs: Vec<Input>) -> Self {
        Self {
            inputs,
            preset: None,
            field_names: Vec::new(),
            threads: cores(),
            block_bytes: blocks::BLOCK_BYTES,
            max_records: None,
        }
    }

    /// Reads only the first records, on one thread and so in order.
    pub fn first_look(inputs: &[Input], max_records: u64) -> Self {
        Self {
            threads: 1,
            max_records: Some(max_records),
            ..Self::new(inputs.to_vec())
        }
    }

    /// Shows every row to one of the visitors that `new_visitor` makes.
    pub fn scan<V: Visitor>(&self, new_visitor: impl Fn() -> V + Sync) -> Result<Scanned<V>> {
        let progress = self.progress_bar();
        let queue = Queue::new(&self.inputs);
        let groups = Groups::new()?;
        let workers =
            (0..self.threads).map(|_| Worker::new(self, &progress, &groups, new_visitor()));
        let read = run_all(workers.collect(), |worker| {
            worker.run(&queue).inspect_err(|_| queue.stop())
        });
        progress.finish_and_clear();
        let workers = match self.preset {
            Some(preset) => join_groups(read?, preset, &groups)?,
            None => read?,
        };
        let mut scanned = Scanned {
            visitors: Vec::new(),
            counts: ReadCounts::default(),
            stopped_early: workers.iter().any(Worker::has_enough),
        };
        for worker in workers {
            scanned.visitors.push(worker.visitor);
            scanned.counts.merge(worker.counts);
        }
        Ok(scanned)
    }

    /// Whether a row may be a list, as `[request, response]` is, and not only an object.
    fn allows_lists(&self) -> bool {
        self.preset.is_some() || self.max_records.is_some()
    }

    /// Hidden where stderr is not a terminal.
    fn progress_bar(&self) -> ProgressBar {
        let (bar, template) = match self.inputs.iter().map(Input::size).sum() {
            Some(total) => (
                ProgressBar::with_draw_target(Some(total), crate::util::console::bar_target()),
                "reading the log {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
            ),
            None => (
                ProgressBar::with_draw_target(None, crate::util::console::bar_target()),
                "reading the log: {bytes}, {bytes_per_sec}",
            ),
        };
        match ProgressStyle::with_template(template) {
            Ok(style) => bar.with_style(style),
            Err(_) => bar,
        }
    }
}

/// Gives each worker a thread. Of several errors, the one from earliest in the log is returned.
fn run_all<'a, V: Visitor>(
    workers: Vec<Worker<'a, V>>,
    work: impl Fn(&mut Worker<'a, V>) -> Result<()> + Sync,
) -> Result<Vec<Worker<'a, V>>> {
    let threads = workers.len();
    let outcomes = map_in_parallel(workers.into_iter(), threads, |mut worker| {
        let outcome = work(&mut worker);
        (worker, outcome)
    });
    let failures = outcomes.iter().filter(|(_, outcome)| outcome.is_err());
    if let Some((_, Err(error))) = failures.min_by_key(|(worker, _)| &worker.place) {
        return Err(error.clone());
    }
    Ok(outcomes.into_iter().map(|(worker, _)| worker).collect())
}

fn join_groups<'a, V: Visitor>(
    workers: Vec<Worker<'a, V>>,
    preset: Preset,
    groups: &Groups,
) -> Result<Vec<Worker<'a, V>>> {
    let (sender, receiver) = crossbeam_channel::bounded(8 * workers.len());
    let mut fed = Ok(());
    let joined = std::thread::scope(|scope| {
        let fed = &mut fed;
        scope.spawn(move || *fed = groups.for_each(|parts| sender.send(parts).is_ok()));
        // The receiver goes with the closure, which stops the feeder if every worker has failed.
        run_all(workers, move |worker| {
            receiver
                .iter()
                .try_for_each(|parts| worker.join(preset, &parts))
        })
    });
    fed.and(joined)
}
