//! From the draw over a whole log to its cases and its manifest, or to the reason there are none.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::allocation::share_out;
use super::copies::share_of_unlike_copies;
use super::draw::{Draw, Key};
use super::drawn_row::DrawnRow;
use super::fields::Required;
use super::queues::Queues;
use super::scanner::{Strata, too_many_strata};
use super::stratifier::take_of;
use super::totals::{Totals, Traffic};
use super::{Partial, Sample, condition_fingerprint, made_from, weighed_by};
use crate::chat::gap;
use crate::config::Take;
use crate::config::{Config, Task};
use crate::records::{Case, INVALID, Manifest, StratumCounts, TaskCounts, loss};
use crate::records::{clock, draw_key};
use crate::util::error::{Error, Result};
use crate::util::system::{cores, map_in_parallel};

const CASES_PER_THREAD: usize = 100;
const CASES_AT_ONCE: usize = 4096;

/// From this many strata up, it is worth a warning when most have a single row.
const SUSPECT_STRATA: usize = 30;

/// The years 2015 to 2049, as a spreadsheet counts days.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 42_005.0..54_789.0;

impl Partial {
    pub fn finish(self, config: &Config) -> Result<Sample> {
        let totals = &self.totals;
        let log = super::log_of(config)?;
        totals.counts.check_unreadable(log.max_unreadable)?;
        if totals.counts.read == totals.counts.unreadable {
            return Err(Error::input(no_rows(totals)).at(&log.place));
        }
        // Where every row lost its content, that is the cause of any field that is missing.
        let all_damaged = !log.presets.is_empty() && totals.is_all_left_out();
        if !all_damaged {
            totals.fields.check(&Required::all(config))?;
        }

        let mut sample = Sample {
            cases: Vec::new(),
            manifest: self.manifest(),
        };
        // A list that grows by doubling would for a moment be there twice.
        sample.cases.reserve(
            self.strata
                .iter()
                .flat_map(Strata::values)
                .map(|it| it.kept.len())
                .sum(),
        );
        let tasks = config.tasks.values().zip(&totals.tasks);
        for ((task, traffic), mut strata) in tasks.zip(self.strata) {
            if strata.is_empty() {
                return Err(Error::input(no_case(task, traffic, totals)).at(&task.place));
            }
            let warnings = &mut sample.manifest.warnings;
            let queues = Queues::take_from(&mut strata, task, config.seed);
            share_cases_out(task, &mut strata);
            let in_two_strata = give_each_id_one_stratum(&mut strata);
            warnings.extend(task_warnings(task, traffic, &strata, in_two_strata));

            let mut counts = TaskCounts {
                made_from: made_from(config, task),
                matched: traffic.rows,
                left_out: traffic.left_out.clone().into_iter().collect(),
                ..TaskCounts::default()
            };
            let (left_out, left_out_as) = left_out(traffic, totals, &strata);
            let ends = queues.ends.clone();
            let mut queued = queues.beyond(&strata);
            queued.retain(|name, _| strata.get(name).is_some_and(|it| !it.kept.is_empty()));
            let shared = Case {
                task: task.name.clone(),
                queues: ends.into(),
                left_out,
                left_out_as,
                task_cases: strata
                    .values()
                    .map(|draw| draw.kept.len())
                    .chain(queued.values().map(Vec::len))
                    .sum::<usize>() as u64,
                split: self.window.split,
                task_where: task
                    .filter
                    .as_ref()
                    .map(|it| condition_fingerprint(it).into()),
                log_where: log
                    .filter
                    .as_ref()
                    .map(|it| condition_fingerprint(it).into()),
                weighed_by: Some(weighed_by(log, task).into()),
                ..Case::default()
            };
            for (name, draw) in in_table_order(task, strata) {
                let shared = Case {
                    stratum_lost: traffic.lost_in.get(&name).copied(),
                    ..shared.clone()
                };
                let queued = queued.remove(&name).unwrap_or_default();
                let stratum = add_cases(config, &name, draw, queued, &shared, &mut sample.cases)?;
                counts.strata.insert(name, stratum);
            }
            sample.manifest.tasks.insert(task.name.clone(), counts);
        }
        Ok(sample)
    }

    /// All but the tasks.
    fn manifest(&self) -> Manifest {
        let totals = &self.totals;
        let mut warnings = totals.counts.warnings();
        let is_day_number = |time: &f64| SPREADSHEET_DAYS.contains(time);
        if totals
            .period
            .is_some_and(|period| period.iter().all(is_day_number))
        {
            warnings.push(
                "the log's times are read as seconds, but look like a spreadsheet's day numbers; \
                 if they are, write `[log] time` as `(row.FIELD - 25569) * 86400`"
                    .to_owned(),
            );
        }
        if !totals.kept.left_out.is_empty() {
            let reasons = totals.kept.reasons();
            warnings.push(format!("rows in no task cannot be replayed ({reasons})"));
        }
        Manifest {
            read: totals.counts.read,
            unreadable: totals.counts.unreadable,
            filtered_out: totals.filtered_out,
            in_no_task: totals.in_no_task,
            left_out: totals.kept.left_out.clone().into_iter().collect(),
            other_records: totals.counts.other_records,
            joins: totals.counts.joins.clone(),
            window: [self.window.since, self.window.until],
            split: self.window.split,
            fields_seen: totals.fields.seen.iter().cloned().collect(),
            period: totals.period,
            warnings,
            ..Manifest::default()
        }
    }
}

fn no_rows(totals: &Totals) -> String {
    let counts = &totals.counts;
    let mut lines = vec![match counts.other_records {
        0 => "the log has no row that can be read".to_owned(),
        others => format!("none of the log's {others} records is a chat call; check `preset`"),
    }];
    lines.extend(counts.warnings());
    lines.join("\n")
}

fn no_case(task: &Task, traffic: &Traffic, totals: &Totals) -> String {
    let kept = &totals.kept;
    let cause = match &task.filter {
        _ if kept.rows == 0 => format!(
            "`[log] where`, --since or --until dropped all {} rows",
            totals.filtered_out
        ),
        Some(filter) if traffic.rows == 0 => {
            let damaged = match kept.left_out.is_empty() {
                true => String::new(),
                false => format!(", some of which cannot be replayed ({})", kept.reasons()),
            };
            let (condition, rows) = (filter.source(), kept.rows);
            format!("`{condition}` holds for none of {rows} rows{damaged}")
        }
        _ => format!(
            "none of its rows can be replayed ({}); {}",
            traffic.reasons(),
            gap::remedy(traffic.loss().1)
        ),
    };
    format!("the task `{}` has no case: {cause}", task.name)
}

/// The share of a task's traffic that no case stands for, and the way in which most of it was lost.
///
/// A row whose task cannot be told might be any task's, so each task bears those losses too.
fn left_out(traffic: &Traffic, totals: &Totals, strata: &Strata) -> (f64, Option<String>) {
    let (homeless, why) = totals.kept.loss();
    let in_no_task = totals.share_in_no_task();
    // Each step loses a share of what the one before has kept.
    let steps = [
        (totals.counts.share_unreadable(), loss::UNREADABLE),
        (
            homeless + in_no_task,
            if homeless > in_no_task {
                why
            } else {
                loss::IN_NO_TASK
            },
        ),
        traffic.loss(),
        (
            share_of_unlike_copies(strata.values(), &traffic.ids),
            loss::UNLIKE_COPY,
        ),
    ];
    let share = steps
        .iter()
        .fold(0.0, |lost, (step, _)| lost + (1.0 - lost) * step);
    let greatest = steps
        .into_iter()
        .max_by(|one, other| one.0.total_cmp(&other.0));
    (
        share,
        greatest
            .filter(|_| share > 0.0)
            .map(|(_, why)| why.to_owned()),
    )
}

/// Under `cases`, the scan keeps the whole total for each stratum, since their shares are not known until it ends.
fn share_cases_out(task: &Task, strata: &mut Strata) {
    if let Take::ShareOf(total) = task.take {
        let sharing = strata
            .iter_mut()
            .filter(|it| take_of(task, it.0) == task.take);
        let draws = Vec::from_iter(sharing.map(|it| it.1));
        let sizes = Vec::from_iter(draws.iter().map(|it| (it.tally.requests, it.kept.len())));
        draws
            .into_iter()
            .zip(share_out(total, &sizes))
            .for_each(|(draw, cases)| draw.truncate(cases));
    }
}

/// Copies of an id with different answers can be drawn in two strata, and a case is one id.
/// Returns how many copies had to yield.
fn give_each_id_one_stratum(strata: &mut Strata) -> usize {
    let mut homes: BTreeMap<Key, Vec<(&String, &DrawnRow)>> = BTreeMap::new();
    for (name, draw) in strata.iter() {
        for (key, row) in &draw.kept {
            homes.entry(*key).or_default().push((name, row));
        }
    }
    let mut losers = Vec::new();
    for (key, rivals) in homes.into_iter().filter(|(_, rivals)| rivals.len() > 1) {
        let winner = rivals
            .iter()
            .min_by_key(|(_, row)| row.rank())
            .map(|it| it.0);
        let others = rivals.iter().filter(|(name, _)| Some(*name) != winner);
        losers.extend(others.map(|(name, _)| (name.to_string(), key)));
    }
    for (name, key) in &losers {
        if let Some(draw) = strata.get_mut(name) {
            draw.cede(key);
        }
    }
    losers.len()
}

fn task_warnings(task: &Task, traffic: &Traffic, strata: &Strata, ceded: usize) -> Vec<String> {
    let name = &task.name;
    let mut warnings = Vec::new();
    if !traffic.left_out.is_empty() {
        warnings.push(format!(
            "{} of the {} rows of the task `{name}` cannot be replayed, and are left out ({})",
            traffic.left_out.values().sum::<u64>(),
            traffic.rows,
            traffic.reasons()
        ));
    }
    for stratum in task
        .strata
        .iter()
        .filter(|named| !strata.contains_key(&named.name))
    {
        warnings.push(format!(
            "no row is in the stratum `{}` of the task `{name}`; check its `when`",
            stratum.name
        ));
    }
    let kept = strata.values().flat_map(|draw| draw.kept.values());
    let differing = ceded + kept.filter(|row| row.copies_differ).count();
    if differing > 0 {
        warnings.push(format!(
            "drawn ids of the task `{name}` that are on rows with different content: \
             {differing}; one row of each is kept, so check that `[log] id` is a request's own"
        ));
    }
    let singles = strata.values().filter(|draw| draw.tally.rows == 1).count();
    if strata.len() >= SUSPECT_STRATA && 2 * singles > strata.len() {
        warnings.push(too_many_strata(task, &strata.len().to_string()));
    }
    warnings
}

/// Named strata as the config lists them, then decisions as `labels` does, then the rest by name.
fn in_table_order(task: &Task, strata: Strata) -> Vec<(String, Draw<DrawnRow>)> {
    let named = task.strata.iter().map(|stratum| &stratum.name);
    let order: Vec<&String> = named
        .chain(task.base.answer_rules.labels.iter().flatten())
        .collect();
    let mut strata: Vec<_> = strata.into_iter().collect();
    strata.sort_by_cached_key(|(name, _)| {
        let position = order.iter().position(|known| *known == name);
        (name == INVALID, position.unwrap_or(usize::MAX))
    });
    strata
}

/// `shared` holds what each case says of its whole task. The `queued` rows get no weight.
fn add_cases(
    config: &Config,
    stratum: &str,
    draw: Draw<DrawnRow>,
    queued: Vec<DrawnRow>,
    shared: &Case,
    cases: &mut Vec<Case>,
) -> Result<StratumCounts> {
    let (task, needed) = (
        &config.tasks[&shared.task],
        &config.needed_fields[&shared.task],
    );
    let weights = draw.weights();
    let mut counts = StratumCounts {
        rows: draw.tally.rows,
        repeated: weights.repeated,
        sampled: weights.sampled + queued.len() as u64,
        population: 0.0,
    };
    if counts.sampled == 0 && counts.rows > counts.repeated {
        return Err(Error::input(format!(
            "{}: each id drawn for the stratum `{stratum}` is in another stratum too; raise \
             `take`, and check that `[log] id` is a request's own",
            task.place
        )));
    }
    let named = task.strata.iter().find(|it| it.name == stratum);
    let stratum_when: Option<Arc<str>> = named.map(|it| condition_fingerprint(&it.when).into());
    let case_of = |(drawn, is_weighted): (DrawnRow, bool)| -> Result<Case> {
        let row = drawn.value()?;
        let mut case = Case {
            clock: Some(clock(&draw_key(config.seed, &drawn.id), drawn.probability)),
            id: drawn.id,
            stratum: stratum.to_owned(),
            stratum_rows: weights.stratum_rows,
            weight: if is_weighted {
                weights.of(drawn.probability)
            } else {
                0.0
            },
            max_weight: weights.max_weight,
            cluster: drawn.cluster,
            time: drawn.time,
            stratum_when: stratum_when.clone(),
            served_by: drawn.served_by,
            cells: drawn.cells,
            removed: drawn.removed,
            ..shared.clone()
        };
        case.set_row(row, needed).map(|()| case)
    };
    let mut rows = draw
        .kept
        .into_values()
        .map(|it| (it, true))
        .chain(queued.into_iter().map(|it| (it, false)))
        .peekable();
    while rows.peek().is_some() {
        let batch = Vec::from_iter(rows.by_ref().take(CASES_AT_ONCE));
        let threads = cores().min(batch.len().div_ceil(CASES_PER_THREAD));
        for case in map_in_parallel(batch.into_iter(), threads, case_of) {
            let case = case?;
            counts.population += case.weight;
            cases.push(case);
        }
    }
    Ok(counts)
}
