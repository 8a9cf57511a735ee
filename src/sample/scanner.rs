//! One thread's work on each row. Threads count apart and share the drawn rows, so that memory
//! follows the sample however many threads there are.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::admission::probability;
use super::condition_index::ConditionIndex;
use super::draw::{Draw, Key, Tally};
use super::drawn_row::DrawnRow;
use super::fields::Required;
use super::queues::{draw_name, queue_key};
use super::stratifier::{FAILURE_FIELDS, Memo, Placement, Stratifier, cases, take_of};
use super::totals::Totals;
use super::{Admission, Admitted, Window};
use crate::chat::Unusable;
use crate::config::{Config, Log, Task};
use crate::expr::{Expr, Scope, label_of};
use crate::ingest::{LogRow, ReadCounts, Selection, Visitor};
use crate::records::{Split, draw_key, loss};
use crate::util::error::{Error, Result};
use crate::util::files::Fingerprint;
use crate::util::secrets;
use crate::util::system::lock;

pub const MAX_STRATA: usize = 1000;

/// One task's draws, by stratum.
pub type Strata = BTreeMap<String, Draw<DrawnRow>>;

/// What the threads of a scan share.
pub struct SharedScan<'a> {
    seed: u64,
    log: &'a Log,
    admission: Admission<'a>,
    split: Option<Split>,
    stratifiers: Vec<Stratifier<'a>>,
    index: ConditionIndex<'a>,
    skipped: Vec<&'a Task>,
    required: Vec<Required<'a>>,
    /// The fields that are evaluated on every row.
    evaluated: Selection,
    id_form: NameForm,
    cluster_form: NameForm,
    pub strata: Vec<Mutex<Strata>>,
}

/// How an id or a cluster's name is stored. Rows may be grouped by a customer's key.
#[derive(Clone, Copy)]
enum NameForm {
    AsLogged,
    Digest,
}

impl NameForm {
    fn of(source: Option<&Expr>) -> Self {
        let reads = source.into_iter().flat_map(Expr::reads);
        let mut names = reads.filter_map(|mut read| read.path.pop());
        match names.any(|name| secrets::names_a_credential(&name)) {
            true => Self::Digest,
            false => Self::AsLogged,
        }
    }

    fn apply(self, name: String) -> String {
        match self {
            Self::AsLogged => name,
            Self::Digest => Fingerprint::new().with(name).hex(),
        }
    }
}

pub struct Scanner<'a> {
    scan: &'a SharedScan<'a>,
    /// Parsed as well, until a row has shown them.
    unseen: Vec<Required<'a>>,
    wanted: Arc<Selection>,
    rows: u64,
    memos: Vec<Memo>,
    pub totals: Totals,
    pub strata: Vec<HashMap<String, LocalStratum>>,
}

#[derive(Default)]
pub struct LocalStratum {
    pub tally: Tally,
    /// The shared draw's bar when this thread last saw it, so never below the true one.
    bar: Option<Key>,
}

impl<'a> SharedScan<'a> {
    pub fn new(config: &'a Config, window: Window) -> Result<Self> {
        let log = super::log_of(config)?;
        if config.tasks.is_empty() {
            let message = "there is no task to sample; add one under [tasks.NAME]";
            return Err(Error::input(message).at(config.path.display()));
        }
        let stratifiers: Vec<Stratifier> = config
            .tasks
            .values()
            .map(|task| Stratifier::new(config, task))
            .collect();
        let mut evaluated = Selection::default();
        let expressions = log
            .expressions()
            .chain(stratifiers.iter().flat_map(Stratifier::expressions))
            .chain(config.skipped_tasks.values().flat_map(|task| &task.filter));
        FAILURE_FIELDS
            .iter()
            .for_each(|name| evaluated.add(&[name]));
        for read in expressions.flat_map(Expr::reads) {
            if read.path[0] == "row" {
                evaluated.add(&read.path[1..]);
            }
        }
        Ok(Self {
            seed: config.seed,
            log,
            split: window.split,
            admission: Admission::new(log, window)?,
            strata: stratifiers.iter().map(|_| Mutex::default()).collect(),
            stratifiers,
            index: ConditionIndex::new(config.tasks.values().map(|it| it.filter.as_ref())),
            skipped: config.skipped_tasks.values().collect(),
            required: Required::all(config),
            evaluated,
            id_form: NameForm::of(log.id.as_ref()),
            cluster_form: NameForm::of(log.cluster.as_ref()),
        })
    }

    fn wanted(&self, unseen: &[Required]) -> Arc<Selection> {
        let mut wanted = self.evaluated.clone();
        unseen.iter().for_each(|field| wanted.add(&field.path));
        Arc::new(wanted)
    }

    fn is_in_other_half(&self, row: &LogRow) -> Result<bool> {
        let Some(split) = self.split else {
            return Ok(false);
        };
        let group = self.cluster(row)?.or(self.own_id(row)?);
        Ok(Split::of(&group.unwrap_or_else(|| row.default_id())) != split)
    }

    /// A row that a skipped task takes is left out on purpose.
    fn is_skipped(&self, scope: &Scope) -> bool {
        let takes = |task: &&Task| {
            task.filter
                .iter()
                .all(|it| it.holds(scope).unwrap_or(false))
        };
        self.skipped.iter().any(takes)
    }

    fn cluster(&self, row: &LogRow) -> Result<Option<String>> {
        let cluster = self.log.cluster.as_ref();
        cluster.map_or(Ok(None), |it| it.label(&Scope::of_row(row.row())))
    }

    /// An empty id is no id.
    fn own_id(&self, row: &LogRow) -> Result<Option<String>> {
        let Some(id) = &self.log.id else {
            return Ok(None);
        };
        Ok(match &*id.value(&Scope::of_row(row.row()))? {
            Value::String(text) if text.trim().is_empty() => None,
            other => label_of(other),
        })
    }
}

impl<'a> Scanner<'a> {
    pub fn new(scan: &'a SharedScan<'a>) -> Self {
        Self {
            scan,
            unseen: scan.required.clone(),
            wanted: scan.wanted(&scan.required),
            rows: 0,
            memos: scan.stratifiers.iter().map(|_| Memo::default()).collect(),
            totals: Totals::new(scan.stratifiers.len()),
            strata: scan.stratifiers.iter().map(|_| HashMap::new()).collect(),
        }
    }

    fn look_for_fields(&mut self, row: &LogRow) {
        let before = self.unseen.len();
        self.rows += 1;
        self.totals.fields.observe(row, self.rows, &mut self.unseen);
        if self.unseen.len() < before {
            self.wanted = self.scan.wanted(&self.unseen);
        }
    }

    fn place(&mut self, row: &LogRow, counts: &mut ReadCounts) -> Result<()> {
        let scan = self.scan;
        let time = match scan.admission.admit(row, counts)? {
            Admitted::Yes { time } if !scan.is_in_other_half(row)? => time,
            Admitted::Unreadable => return Ok(()),
            Admitted::Yes { .. } | Admitted::FilteredOut => {
                self.totals.filtered_out += 1;
                return Ok(());
            }
        };
        if let Some(time) = time {
            self.totals.see_time(time);
        }
        let scope = Scope::of_row(row.row());
        // A row of one half stands for one of the other too.
        let share = if scan.split.is_some() { 0.5 } else { 1.0 };
        let of_log = scan.admission.probability(&scope);
        // A row that is not drawn from needs no probability, and counts once without one.
        let mut chance = share * of_log.as_ref().unwrap_or(&1.0);
        let mut in_a_task = false;
        for &task in scan.index.candidates(row.fields) {
            let stratifier = &scan.stratifiers[task];
            // A row that lost its prompt may not have what `where` reads.
            let takes = stratifier.takes(&scope);
            if !takes.or_else(|error| row.left_out.map(|_| false).ok_or(error))? {
                continue;
            }
            in_a_task = true;
            let damage = row
                .left_out
                .map_or_else(|| stratifier.prompt_damage(row.row()), |it| Ok(Some(it)))?;
            let traffic = &mut self.totals.tasks[task];
            // A damaged row may still have the answer that tells its stratum and its weight.
            let placement = stratifier.place(row.row(), &mut self.memos[task]);
            match (
                placement.or_else(|error| damage.map(Placement::LeftOut).ok_or(error))?,
                damage,
            ) {
                (Placement::LeftOut(why), damage) => match &stratifier.task.probability {
                    Some(own) if own.mentions(&["logged"]) => {
                        traffic.count_unweighed(damage.unwrap_or(why))
                    }
                    own => {
                        let own = own.as_ref().and_then(|it| probability(it, &scope).ok());
                        traffic.count(own.map_or(chance, |it| share * it), damage.or(Some(why)))
                    }
                },
                (
                    Placement::Stratum {
                        name, chance: own, ..
                    },
                    Some(why),
                ) => {
                    traffic.count(own.map_or(chance, |it| share * it), Some(why));
                    if why != Unusable::FAILED && traffic.lost_in.len() < MAX_STRATA {
                        *traffic.lost_in.entry(name.into_owned()).or_default() += 1;
                    }
                }
                (
                    Placement::Stratum {
                        name,
                        chance: own,
                        queues,
                    },
                    None,
                ) => {
                    chance = share * own.map_or_else(|| of_log.clone(), Ok)?;
                    let why = scan.admission.cannot_place(time).then_some(loss::NO_TIME);
                    traffic.count(chance, why);
                    if why.is_none() {
                        self.offer(task, (&name, &queues), row, chance, time)?;
                    }
                }
            }
        }
        match (in_a_task, row.left_out) {
            (true, _) => self.totals.kept.count(chance, None),
            _ if scan.is_skipped(&scope) => self.totals.filtered_out += 1,
            (_, Some(why)) => self.totals.kept.count(chance, Some(why)),
            (_, None) => self.totals.count_in_no_task(chance),
        }
        Ok(())
    }

    fn offer(
        &mut self,
        task: usize,
        (stratum, queues): (&str, &[usize]),
        row: &LogRow,
        probability: f64,
        time: Option<f64>,
    ) -> Result<()> {
        let scan = self.scan;
        let id = scan.own_id(row)?.unwrap_or_else(|| {
            self.totals.numbered_in_stream += u64::from(row.is_from_stream());
            row.default_id()
        });
        let id = scan.id_form.apply(id);
        let key = draw_key(scan.seed, &id);
        if scan.log.id.is_some() {
            self.totals.tasks[task].ids.count(&key);
        }
        // On every row, so that a failure does not depend on which rows were ever in the draw.
        let cluster = scan.cluster(row)?;
        let drawn = |stratum: Option<&str>| DrawnRow {
            id: id.clone(),
            copies: 1,
            copies_differ: false,
            probability,
            stratum: stratum.map(str::to_owned),
            cluster: cluster.clone().map(|name| scan.cluster_form.apply(name)),
            time,
            cells: row.row().cells,
            served_by: row.served_by.map(str::to_owned),
            removed: Vec::new(),
            row: row.store(),
            rivals: Vec::new(),
        };
        let (own, settings) = (&mut self.strata[task], scan.stratifiers[task].task);
        let mut offer = |name: &str, key: Key, stratum: Option<&str>| -> Result<()> {
            let local = match own.get_mut(name) {
                Some(local) => local,
                None => own.entry(name.to_owned()).or_default(),
            };
            local.tally.count(probability);
            if local.bar.is_none_or(|bar| key <= bar) {
                let drawn = drawn(stratum);
                let mut strata = lock(&scan.strata[task]);
                let draw = draw_for(&mut strata, settings, name)?;
                draw.offer(key, drawn);
                local.bar = Some(draw.bar());
            }
            Ok(())
        };
        for queue in queues {
            offer(
                &draw_name(&settings.queues[*queue]),
                queue_key(key, probability),
                Some(stratum),
            )?;
        }
        offer(stratum, key, None)
    }

    fn with_likely_typo(&self, error: Error, row: &LogRow) -> Error {
        let whole = row.store().value().unwrap_or_default();
        match self
            .unseen
            .iter()
            .find_map(|field| field.likely_typo(&whole))
        {
            Some(typo) => Error::input(format!("{error}; {typo}")),
            None => error,
        }
    }
}

impl Visitor for Scanner<'_> {
    fn wanted(&self) -> Arc<Selection> {
        self.wanted.clone()
    }

    fn visit(&mut self, row: &LogRow, counts: &mut ReadCounts) -> Result<()> {
        if !self.unseen.is_empty() {
            self.look_for_fields(row);
        }
        let placed = self.place(row, counts);
        placed.map_err(|error| self.with_likely_typo(error, row))
    }
}

/// The draw of the stratum `name`, which is started if it is new and there is room.
pub fn draw_for<'a>(
    strata: &'a mut Strata,
    task: &Task,
    name: &str,
) -> Result<&'a mut Draw<DrawnRow>> {
    if strata.len() >= MAX_STRATA + task.queues.len() && !strata.contains_key(name) {
        let count = format!("more than {MAX_STRATA}");
        return Err(Error::input(too_many_strata(task, &count)));
    }
    let new = || Draw::new(cases(take_of(task, name)));
    Ok(strata.entry(name.to_owned()).or_insert_with(new))
}

pub fn too_many_strata(task: &Task, count: &str) -> String {
    if task.strata.len() >= MAX_STRATA {
        return format!(
            "the task `{}` has {count} strata; merge some of its `strata`",
            task.name
        );
    }
    let decision = task.base.answer_rules.decision.as_ref();
    format!(
        "the task `{}` has {count} strata, one for each logged decision, so `{}` looks like free \
         text or an id; choose a `decision` with few values, list its `labels`, or end the \
         `strata` with one where `when = \"true\"`",
        task.name,
        decision.map_or("text", Expr::source)
    )
}
