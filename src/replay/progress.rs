//! Progress on stderr: a bar on a terminal, and a plain line now and then in a log.

use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::chat::RawRequest;
use crate::records::{Note, Reply, StoredReply};
use crate::replay::arms::EndpointArm;
use crate::util::console;
use crate::util::files::Spooled;

const LINE_INTERVAL: Duration = Duration::from_secs(20);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const CAUSES_SHOWN: usize = 3;
const NO_TOKEN_LIMIT: &str = "answers are slow to come, and requests have no token limit, so \
    the model may be writing until its context is full; set the task's `default_max_tokens`";

pub struct Display {
    bars: MultiProgress,
    quiet: bool,
}

pub struct Progress<'a> {
    display: &'a Display,
    bar: ProgressBar,
    label: String,
    total: usize,
    done: usize,
    cached: usize,
    failed: usize,
    began: Instant,
    interval: Duration,
    next_line: Instant,
    done_at_line: usize,
    /// Whether a whole interval has brought no answer.
    has_stalled: bool,
    notes: IndexSet<String>,
}

impl Display {
    pub fn new(quiet: bool) -> Self {
        let bars = MultiProgress::with_draw_target(console::bar_target());
        if quiet {
            bars.set_draw_target(ProgressDrawTarget::hidden());
        }
        Self { bars, quiet }
    }

    fn print(&self, print: impl FnOnce()) {
        if !self.quiet {
            self.bars.suspend(print);
        }
    }

    pub fn begin(&self, label: String, total: usize) -> Progress<'_> {
        let template = "{prefix} {wide_bar} {pos}/{len}, {elapsed} so far, {eta} left";
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = self
            .bars
            .add(ProgressBar::new(total as u64))
            .with_style(style)
            .with_prefix(label.clone());
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Progress {
            display: self,
            bar,
            label,
            total,
            done: 0,
            cached: 0,
            failed: 0,
            began: Instant::now(),
            interval: LINE_INTERVAL,
            next_line: Instant::now() + LINE_INTERVAL,
            done_at_line: 0,
            has_stalled: false,
            notes: IndexSet::new(),
        }
    }
}

impl Progress<'_> {
    pub fn note<'n>(&mut self, notes: impl IntoIterator<Item = &'n Note>) {
        self.notes
            .extend(notes.into_iter().map(ToString::to_string));
    }

    pub fn count(&mut self, result: &Result<Reply, String>) {
        self.note(result.iter().flat_map(|reply| &reply.notes));
        self.done += 1;
        self.bar.inc(1);
        match result {
            Ok(reply) if reply.usage.calls > 0 && reply.usage.cached == reply.usage.calls => {
                self.cached += 1;
                self.bar.reset_eta();
            }
            Ok(_) => {}
            Err(_) => self.failed += 1,
        }
    }

    /// Spaces the lines so that one comes before a request times out.
    pub fn watch(&mut self, endpoints: &[&EndpointArm]) {
        let timeouts = endpoints.iter().map(|it| it.settings().timeout / 2);
        self.interval = timeouts
            .fold(LINE_INTERVAL, Duration::min)
            .max(SHORTEST_INTERVAL);
        self.next_line = Instant::now() + self.interval;
    }

    /// Waits for `work`, and writes the lines that fall due meanwhile.
    pub async fn during<T>(
        &mut self,
        work: impl Future<Output = T>,
        bodies: &[Option<&Spooled>],
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            if Instant::now() >= self.next_line {
                self.write_line(bodies);
            }
            if let Ok(done) = tokio::time::timeout_at(self.next_line.into(), &mut work).await {
                return done;
            }
        }
    }

    fn write_line(&mut self, bodies: &[Option<&Spooled>]) {
        self.next_line = Instant::now() + self.interval;
        if self.display.bars.is_hidden() {
            self.say_counts();
        }
        let is_stalled = std::mem::replace(&mut self.done_at_line, self.done) == self.done;
        if is_stalled && !self.has_stalled {
            self.has_stalled = true;
            let mut requests = bodies.iter().flatten().filter_map(|body| body.text().ok());
            if requests
                .any(|body| RawRequest::read(&body).is_some_and(|it| it.token_limit().is_none()))
            {
                self.warn(NO_TOKEN_LIMIT);
            }
        }
    }

    pub fn say(&self, news: &str) {
        self.display
            .print(|| console::note(format_args!("{}: {news}", self.label)));
    }

    pub fn warn(&self, warning: &str) {
        let line = format!("{}: {warning}", self.label);
        self.display.print(|| console::warn(line));
    }

    /// Says what was noted on the way, and why cases failed.
    pub fn finish(&self, results: &[Result<StoredReply, String>]) {
        self.notes.iter().for_each(|note| self.warn(note));
        let mut causes: IndexMap<&str, usize> = IndexMap::new();
        for cause in results.iter().filter_map(|result| result.as_ref().err()) {
            *causes.entry(cause).or_default() += 1;
        }
        causes.sort_by(|_, some, _, others| others.cmp(some));
        for (cause, cases) in causes.into_iter().take(CAUSES_SHOWN) {
            self.warn(&format!("{cases} failed: {cause}"));
        }
    }

    fn say_counts(&self) {
        let (label, total, cached) = (&self.label, self.total, self.cached);
        let answered = self.done - self.failed;
        let mut line = format!("{label}: {answered} of {total} answered, {cached} from the cache");
        if self.failed > 0 {
            line += &format!(", {} failed", self.failed);
        }
        line += &format!(" ({:.1} s)", self.began.elapsed().as_secs_f64());
        self.display.print(|| console::note(line));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        if self.done > 0 {
            self.say_counts();
        }
    }
}
