//! Reads any log, on all cores, and parses no more of each row than is wanted.
//!
//! `files` finds the files, `unpack` opens them, `text_stream` cuts text into records, and
//! `json`, `table` and `parquet` read those. A preset turns a known layout's records into standard rows.

mod block;
mod charset;
mod counts;
mod files;
mod groups;
mod input;
mod join;
mod json;
mod parquet;
mod presets;
mod queue;
mod reader;
mod refill;
mod row;
mod selection;
mod table;
#[cfg(test)]
mod tests;
mod text_stream;
mod time;
mod unpack;
mod whole_file;
mod worker;

use indicatif::{ProgressBar, ProgressStyle};

pub use self::counts::{Place, ReadCounts};
use self::groups::Groups;
use self::groups::Loose;
pub use self::input::{Input, STDIN};
pub use self::join::JoinTable;
use self::presets::SpanIds;
pub use self::presets::{Preset, as_row, prompt_damage, recognise, turns_in};
use self::queue::Queue;
pub use self::reader::{LogReader, Visitor};
pub use self::row::{LogRow, StoredRow};
pub use self::selection::Selection;
pub use self::table::loose_name;
pub use self::time::{DateOrder, from_epoch, parse_time};
use self::worker::Worker;
use crate::util::console;
use crate::util::error::Result;
use crate::util::system::map_in_parallel;

/// The names, in loose spelling, under which home-made logs keep a call's input. The likeliest is first.
pub const INPUT_NAMES: &str = "prompt userprompt usermessage userinput input inputs question query \
    request inputtext text post message content body ticket user";

/// The visitors of a finished scan, one for each thread.
pub struct Scanned<V> {
    pub visitors: Vec<V>,
    pub counts: ReadCounts,
    /// `max_records` ended it.
    pub stopped_early: bool,
    /// The rows are wrong, and the log must be read again with `by_trace`.
    pub needs_traces: bool,
}

/// Keeps one thread's counts out of the cache lines that another thread writes to.
#[repr(align(128))]
struct Padded<V>(V);

impl LogReader {
    /// Shows every row to one of the visitors that `new_visitor` makes.
    pub fn scan<V: Visitor>(&self, new_visitor: impl Fn() -> V) -> Result<Scanned<V>> {
        let mut visitors = Vec::from_iter((0..self.threads).map(|_| Padded(new_visitor())));
        let erased = visitors.iter_mut().map(|it| &mut it.0 as &mut dyn Visitor);
        let Scanned {
            counts,
            stopped_early,
            needs_traces,
            ..
        } = self.scan_with(erased.collect())?;
        Ok(Scanned {
            visitors: visitors.into_iter().map(|it| it.0).collect(),
            counts,
            stopped_early,
            needs_traces,
        })
    }

    /// This is not generic, so the scan is compiled once for all kinds of visitor.
    fn scan_with(&self, visitors: Vec<&mut dyn Visitor>) -> Result<Scanned<()>> {
        let progress = self.progress_bar();
        let queue = Queue::new(&self.inputs);
        let groups = Groups::new()?;
        let workers = (visitors.into_iter()).map(|it| Worker::new(self, &progress, &groups, it));
        let read = run_all(workers.collect(), &|worker| {
            worker.run(&queue).inspect_err(|_| queue.stop())
        });
        progress.finish_and_clear();
        let mut workers = read?;
        let spans = Vec::from_iter(workers.iter_mut().map(|it| std::mem::take(&mut it.spans)));
        let needs_traces = Loose::merged(workers.iter().map(|it| it.loose)).needs_traces()
            || SpanIds::any_is_nested(spans);
        if !self.presets.is_empty() && !needs_traces {
            workers = join_groups(workers, &groups)?;
        }
        let stopped_early = workers.iter().any(Worker::has_enough);
        let mut counts = ReadCounts::default();
        workers.into_iter().for_each(|it| counts.merge(it.counts));
        Ok(Scanned {
            visitors: Vec::new(),
            counts,
            stopped_early,
            needs_traces,
        })
    }

    /// Hidden where stderr is not a terminal.
    fn progress_bar(&self) -> ProgressBar {
        let total: Option<u64> = self.inputs.iter().map(Input::size).sum();
        let style = ProgressStyle::with_template(match total {
            Some(_) => {
                "reading the log {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left"
            }
            None => "reading the log: {bytes}, {bytes_per_sec}",
        });
        let bar = ProgressBar::with_draw_target(total, console::bar_target());
        bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
    }
}

/// Gives each worker a thread. Of several errors, the one from earliest in the log is returned.
fn run_all<'a>(
    workers: Vec<Worker<'a>>,
    work: &(dyn Fn(&mut Worker<'a>) -> Result<()> + Sync),
) -> Result<Vec<Worker<'a>>> {
    let threads = workers.len();
    let outcomes = map_in_parallel(workers.into_iter(), threads, |mut it| (work(&mut it), it));
    let failures = outcomes.iter().filter(|(outcome, _)| outcome.is_err());
    if let Some((Err(error), _)) = failures.min_by_key(|(_, worker)| &worker.place) {
        return Err(error.clone());
    }
    Ok(outcomes.into_iter().map(|(_, worker)| worker).collect())
}

fn join_groups<'a>(workers: Vec<Worker<'a>>, groups: &Groups) -> Result<Vec<Worker<'a>>> {
    let (sender, receiver) = crossbeam_channel::bounded(8 * workers.len());
    let mut fed = Ok(());
    let joined = std::thread::scope(|scope| {
        let fed = &mut fed;
        scope.spawn(move || *fed = groups.for_each(|parts| sender.send(parts).is_ok()));
        // The receiver goes with the closure, which stops the feeder if every worker has failed.
        let join = move |worker: &mut Worker| receiver.iter().try_for_each(|it| worker.join(&it));
        run_all(workers, &join)
    });
    fed.and(joined)
}
