//! Reads every request of the log, drawn or not.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde_json::Value;

use super::request::{Columns, LoggedRequest, population, read_outcome};
use crate::config::{Capacity, Config, Log, Task};
use crate::expr::{Expr, Scope};
use crate::ingest::{LogRow, Place, ReadCounts, Selection, Visitor};
use crate::sample::{
    self, Admission, Admitted, Memo, Placement, Required, SeenFields, Stratifier, Window,
};
use crate::util::error::{Error, Result};

/// The most requests that are simulated, since each takes about 100 bytes of memory.
pub const MOST_REQUESTS: f64 = 1e7;

/// The log's requests in order of time. There is at least one.
pub struct Arrivals {
    pub requests: Vec<LoggedRequest>,
    /// The share of the traffic whose rows have no time. The other rows' weights make up for it.
    pub untimed: f64,
    pub warnings: Vec<String>,
    pub oddities: Oddities,
}

/// What the scan found that a reader of the forecast should know.
#[derive(Default)]
pub struct Oddities {
    /// The rows that repeat another's id and time.
    pub repeats: usize,
    pub filtered_out: u64,
    /// The first row whose time has a zone, and the first whose time has none.
    pub zones: [Option<Place>; 2],
}

/// What the threads of a scan share.
struct Scan<'a> {
    log: &'a Log,
    capacity: &'a Capacity,
    admission: Admission<'a>,
    tasks: Vec<&'a Task>,
    /// For each task whose own `probability` applies to this log.
    stratifiers: &'a [Option<Stratifier<'a>>],
    wanted: Arc<Selection>,
}

struct Collector<'a> {
    scan: &'a Scan<'a>,
    unseen: Vec<Required<'a>>,
    fields: SeenFields,
    rows: u64,
    memos: Vec<Memo>,
    collected: Collected,
}

#[derive(Default)]
struct Collected {
    requests: Vec<LoggedRequest>,
    untimed_weight: f64,
    oddities: Oddities,
}

/// `paths` and `window` are the command line's. The paths stand in for those of `[log]`.
pub fn read(
    config: &Config,
    capacity: &Capacity,
    paths: &[String],
    window: Window,
) -> Result<Arrivals> {
    let config = &Config {
        log: capacity.log.clone().or(config.log.clone()),
        ..config.clone()
    };
    let log = sample::log_of(config)?;
    if log.time.is_none() {
        let message = "[capacity] needs each request's `time`, such as `time = \"row.ts\"`";
        return Err(Error::input(message).at(&log.place));
    }
    let has_own_chance = |task: &Task| task.probability.is_some() && capacity.log.is_none();
    let stratifiers = config
        .tasks
        .values()
        .map(|it| has_own_chance(it).then(|| Stratifier::new(config, it)));
    let stratifiers = Vec::from_iter(stratifiers);
    let filters = config.tasks.values().flat_map(|task| &task.filter);
    let of_log = log.expressions().chain(capacity.expressions());
    let needed: Vec<&Expr> = of_log.chain(filters).collect();
    let of_tasks = config
        .tasks
        .values()
        .map(|it| Columns::new(capacity, Some(it)));
    let of_tasks = of_tasks.flat_map(Columns::expressions);
    let of_chances = stratifiers
        .iter()
        .flatten()
        .flat_map(Stratifier::expressions);
    let mut wanted = Selection::default();
    let reads = needed
        .iter()
        .copied()
        .chain(of_tasks)
        .chain(of_chances)
        .flat_map(Expr::reads);
    for read in reads.filter(|read| read.path[0] == "row") {
        wanted.add(&read.path[1..]);
    }
    let scan = Scan {
        log,
        capacity,
        admission: Admission::new(log, window)?,
        tasks: config.tasks.values().collect(),
        stratifiers: &stratifiers,
        wanted: Arc::new(wanted),
    };
    let required = Required::read_by(needed.iter().copied());
    let paths = if capacity.log.is_some() { &[] } else { paths };
    let scanned = sample::reader(config, paths)?.scan(|| Collector {
        scan: &scan,
        unseen: required.clone(),
        fields: SeenFields::default(),
        rows: 0,
        memos: scan.tasks.iter().map(|_| Memo::default()).collect(),
        collected: Collected::default(),
    })?;
    scanned.counts.check_unreadable(log.max_unreadable)?;

    let (mut fields, mut collected) = (SeenFields::default(), Collected::default());
    for collector in scanned.visitors {
        fields.merge(collector.fields);
        collected.merge(collector.collected);
    }
    if scanned.counts.read > 0 {
        fields.check(&required)?;
    }
    collected.finish(log, scanned.counts.warnings())
}

impl Visitor for Collector<'_> {
    fn wanted(&self) -> Arc<Selection> {
        self.scan.wanted.clone()
    }

    fn visit(&mut self, row: &LogRow, counts: &mut ReadCounts) -> Result<()> {
        self.rows += 1;
        if !self.unseen.is_empty() {
            self.fields.observe(row, self.rows, &mut self.unseen);
        }
        let (scan, scope) = (self.scan, Scope::of_row(row.row()));
        let time = match scan.admission.admit(row, counts)? {
            Admitted::Yes { time } => time,
            Admitted::Unreadable => return Ok(()),
            Admitted::FilteredOut => {
                self.collected.oddities.filtered_out += 1;
                return Ok(());
            }
        };
        let task = scan.task_of(&scope)?;
        let weight = scan.probability(task, row, &mut self.memos)?.recip();
        let Some(time) = time else {
            let what = "the row has no time, so it is taken to arrive when the others do";
            counts.note(row.place, what);
            self.collected.untimed_weight += weight;
            return Ok(());
        };
        if let Some(expr) = &scan.log.time {
            self.collected.see_zone(&*expr.value(&scope)?, row.place);
        }
        let outcome = scan.capacity.outcome.as_ref();
        let columns = Columns::new(scan.capacity, task.map(|task| scan.tasks[task]));
        if self.collected.requests.len() as f64 >= MOST_REQUESTS {
            return Err(too_many());
        }
        self.collected.requests.push(LoggedRequest {
            time,
            tag: scan.tag(row, &scope)?,
            weight: weight as f32,
            task: task.map(|task| task as u16),
            outcome: outcome.map_or(Ok(None), |expr| read_outcome(expr, &scope))?,
            measures: columns.read(&scope)?,
        });
        Ok(())
    }
}

impl Scan<'_> {
    /// A row that several tasks take is still one request.
    fn task_of(&self, scope: &Scope<'_>) -> Result<Option<usize>> {
        for (index, task) in self.tasks.iter().enumerate() {
            let filter = task.filter.as_ref();
            if filter.map_or(Ok(true), |filter| filter.holds(scope))? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn probability(&self, task: Option<usize>, row: &LogRow, memos: &mut [Memo]) -> Result<f64> {
        let own = task.and_then(|task| {
            Some(
                self.stratifiers[task]
                    .as_ref()?
                    .place(row.row(), &mut memos[task]),
            )
        });
        match own.transpose()? {
            Some(Placement::Stratum {
                chance: Some(chance),
                ..
            }) => Ok(chance),
            _ => self.admission.probability(&Scope::of_row(row.row())),
        }
    }

    fn tag(&self, row: &LogRow, scope: &Scope<'_>) -> Result<u64> {
        let hash = |text: &str| BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        let id = self.log.id.as_ref();
        let id = id.map_or(Ok(None), |id| id.label(scope))?;
        Ok(match id.filter(|id| !id.trim().is_empty()) {
            Some(id) => hash(&id),
            // Rows of one file keep their order.
            None => (hash(&row.place.file) << 40) + (row.numbers.0 << 8) + row.numbers.1 as u64,
        })
    }
}

impl Collected {
    fn see_zone(&mut self, time: &Value, place: &Place) {
        // A number counts from 1970 in UTC. In text, a zone is what follows the clock time.
        let zoneless = time.as_str().and_then(|text| text.trim().split_once(':'));
        let zoneless = zoneless.is_some_and(|(_, rest)| {
            !rest.contains(['+', '-', 'Z', 'z']) && !rest.ends_with("UTC") && !rest.ends_with("GMT")
        });
        keep_first(&mut self.oddities.zones[usize::from(zoneless)], place);
    }

    fn merge(&mut self, mut other: Self) {
        if other.requests.len() > self.requests.len() {
            std::mem::swap(&mut self.requests, &mut other.requests);
        }
        self.requests.append(&mut other.requests);
        self.oddities.filtered_out += other.oddities.filtered_out;
        self.untimed_weight += other.untimed_weight;
        for (first, place) in self.oddities.zones.iter_mut().zip(other.oddities.zones) {
            place.inspect(|place| keep_first(first, place));
        }
    }

    fn finish(self, log: &Log, warnings: Vec<String>) -> Result<Arrivals> {
        let (mut requests, mut oddities) = (self.requests, self.oddities);
        if requests.is_empty() {
            let message = "no row of the log has a time and passes `where`, so nothing arrives";
            return Err(Error::input(message).at(&log.place));
        }
        // Copies of a row may differ, and the choice between them must not depend on the threads.
        let content = |request: &LoggedRequest| format!("{request:?}");
        requests.sort_unstable_by(|a, b| {
            let order = a.time.total_cmp(&b.time).then(a.tag.cmp(&b.tag));
            order.then_with(|| content(a).cmp(&content(b)))
        });
        let rows = requests.len();
        requests.dedup_by_key(|request| (request.time, request.tag));
        oddities.repeats = rows - requests.len();
        let timed = population(&requests);
        // Rounded, since the threads added it up in no set order.
        let untimed = f64::from((self.untimed_weight / (timed + self.untimed_weight)) as f32);
        for request in &mut requests {
            request.weight /= (1.0 - untimed) as f32;
        }
        Ok(Arrivals {
            requests,
            untimed,
            warnings,
            oddities,
        })
    }
}

fn keep_first(first: &mut Option<Place>, place: &Place) {
    if first.as_ref().is_none_or(|first| place < first) {
        *first = Some(place.clone());
    }
}

pub fn too_many() -> Error {
    Error::input(format!(
        "the traffic comes to more than {} million requests, the most that can be simulated; \
         take a shorter period with --since and --until",
        MOST_REQUESTS / 1e6
    ))
}
