//! `sample.jsonl` and `manifest.json`, and frozen samples.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::Store;
use crate::config::Config;
use crate::expr::{Expr, Scope};
use crate::output::{Folder, OutputFile, Readers};
use crate::records::{ByTask, Case, Manifest, TaskCounts, clock, draw_key, loss};
use crate::sample::{Sample, condition_fingerprint, made_from, weighed_by};
use crate::util::error::{Error, Result};
use crate::util::files::{Fingerprint, parse_folded, read_json, read_json_lines};
use crate::util::text::suggest;

const CASES: OutputFile = OutputFile::Sample;
const MANIFEST: OutputFile = OutputFile::Manifest;

impl Folder {
    pub fn write_sample(&self, sample: &Sample) -> Result<()> {
        let mut batch = self.batch(Readers::Owner);
        batch.json_lines(CASES, &sample.cases)?;
        batch.json(MANIFEST, &sample.manifest)?;
        batch.commit()
    }
}

impl Sample {
    /// Keeps the cases of the tasks that were chosen. Traffic that no task takes any more is lost.
    pub fn narrowed(mut self, config: &Config) -> Self {
        let is_in_no_task = |case: &&Case| {
            if config.tasks.contains_key(&case.task)
                || config.skipped_tasks.contains_key(&case.task)
            {
                return false;
            }
            let row = case.load_row().unwrap_or_default();
            let scope = Scope::of_row(row.row());
            let holds =
                |filter: &Option<Expr>| filter.iter().all(|it| it.holds(&scope).unwrap_or(false));
            config.all_tasks().all(|task| !holds(&task.filter))
                && config.log.iter().all(|log| holds(&log.filter))
        };
        let lost: f64 = self
            .cases
            .iter()
            .filter(is_in_no_task)
            .map(|it| it.weight)
            .sum();
        let share = lost / self.cases.iter().map(|it| it.weight).sum::<f64>();
        self.cases.retain(|case| {
            config
                .tasks
                .get(&case.task)
                .is_some_and(|task| case.is_weighted() || !task.queues.is_empty())
        });
        self.cases
            .chunk_by_mut(|one, other| one.task == other.task)
            .for_each(|it| add_clocks(it, config.seed));
        for case in self.cases.iter_mut().filter(|_| share > 0.0) {
            if share > case.left_out {
                case.left_out_as = Some(loss::IN_NO_TASK.to_owned());
            }
            case.left_out += (1.0 - case.left_out) * share;
        }
        self
    }
}

impl Store {
    /// The cases of the config's tasks, if they were drawn by its present settings.
    pub fn read_sample(&self, config: &Config) -> Result<Sample> {
        let path = self.left_by("sample", MANIFEST)?;
        let manifest: Manifest = read_json(&path)?;
        let cases = read_cases(&self.left_by("sample", CASES)?, Some(config))?;
        let by_task = ByTask::new(&cases);
        for (name, task) in &config.tasks {
            let Some(counts) = manifest.tasks.get(name) else {
                return Err(self.outdated(
                    CASES,
                    format!("it has no case of the task `{name}`"),
                    "sample",
                ));
            };
            if counts.made_from != TaskCounts::FROZEN && counts.made_from != made_from(config, task)
            {
                return Err(self.outdated(
                    CASES,
                    format!("the task `{name}` was drawn with other settings"),
                    "sample",
                ));
            }
            let drawn = counts.sampled();
            if by_task.of(name).len() as u64 != drawn {
                return Err(self.outdated(
                    CASES,
                    format!("it does not hold the {drawn} cases of `{name}` that were drawn"),
                    "sample",
                ));
            }
        }
        Ok(Sample { cases, manifest }.narrowed(config))
    }

    /// With the cases of every task in the file, so that a copy of it is whole.
    pub fn read_frozen_sample(config: &Config, frozen: &Path) -> Result<Sample> {
        let cases = read_cases(frozen, Some(config))?;
        let manifest = manifest_of(&cases);
        if let Some(name) = config
            .tasks
            .keys()
            .find(|name| !manifest.tasks.contains_key(*name))
        {
            let hint = suggest(name, manifest.tasks.keys().map(String::as_str));
            return Err(Error::input(format!(
                "{} has no case of the task `{name}`; {hint}",
                frozen.display()
            )));
        }
        let chosen = cases
            .iter()
            .filter(|case| config.tasks.contains_key(&case.task));
        check_whole(chosen.clone(), &manifest)
            .and_then(|()| {
                chosen
                    .into_iter()
                    .try_for_each(|case| check_fits(case, config))
            })
            .map_err(|cause| Error::input(cause).at(frozen.display()))?;
        Ok(Sample { cases, manifest })
    }
}

/// Gives a task's cases their clocks, if they were stored without them and are in this seed's order.
fn add_clocks(cases: &mut [Case], seed: u64) {
    let same_stratum = |one: &Case, other: &Case| one.stratum == other.stratum;
    if cases.iter().any(|it| it.clock.is_some())
        || !cases
            .chunk_by(same_stratum)
            .all(|own| own.is_sorted_by_key(|it| draw_key(seed, &it.id)))
    {
        return;
    }
    for own in cases.chunk_by_mut(same_stratum) {
        let rows_per_case = own[0].stratum_rows / own.len() as f64;
        own.iter_mut().for_each(|it| {
            it.clock = Some(clock(&draw_key(seed, &it.id), rows_per_case / it.weight))
        });
    }
}

/// A sample that was made elsewhere, or by the first release, may still hold credentials.
pub(super) fn read_cases(path: &Path, config: Option<&Config>) -> Result<Vec<Case>> {
    let needed = config.map(|config| &config.needed_fields);
    let (mut seen, mut last) = (HashSet::new(), Case::default());
    read_json_lines(path, |line| {
        let mut case: Case = serde_json::from_str(line).map_err(|error| {
            format!("this is not a case as `understudy sample` writes them: {error}; restore the file, or draw again")
        })?;
        let is_only_queued = case.weight == 0.0 && !case.queues.is_empty();
        if ![
            case.weight + f64::from(is_only_queued),
            case.stratum_rows,
            case.max_weight,
        ]
        .iter()
        .all(|number| *number > 0.0 && number.is_finite())
        {
            return Err("`weight`, `max_weight` and `stratum_rows` must be above 0".to_owned());
        }
        if !seen.insert(Fingerprint::new().with(&case.task).with(&case.id).bytes()) {
            return Err(format!(
                "case {:?} comes twice, and would count twice; delete one",
                case.id
            ));
        }
        let own = needed.and_then(|all| all.get(&case.task));
        let row = parse_folded(&case.row.text().map_err(|it| it.to_string())?)
            .map_err(|it| it.to_string())?;
        case.set_row(row, own.unwrap_or(&Default::default()))
            .map_err(|it| it.to_string())?;
        case.share_with(&last);
        last = case.clone();
        Ok(case)
    })
}

/// A file that was cut short loses its last strata, which are often the rare ones that matter most.
fn check_whole<'a>(
    cases: impl Iterator<Item = &'a Case>,
    manifest: &Manifest,
) -> Result<(), String> {
    let held = manifest
        .tasks
        .iter()
        .map(|(task, counts)| (task, counts.sampled()));
    let held: HashMap<&String, u64> = held.collect();
    for case in cases {
        let (task, held) = (&case.task, held[&case.task]);
        let drawn = case.task_cases;
        if drawn != held {
            return Err(format!(
                "it holds {held} cases of the task `{task}`, but {drawn} were drawn, so its \
                 weights are wrong; restore the file, or draw again with a `where` that drops \
                 unwanted rows"
            ));
        }
        // A whole stratum's weights add up to at least its rows.
        let stratum = &manifest.tasks[task].strata[&case.stratum];
        if stratum.population < stratum.rows as f64 - 0.51 {
            return Err(format!(
                "cases are missing from the stratum \"{}\" of the task `{task}`, so it weighs too \
                 little; restore the file, or draw again",
                case.stratum
            ));
        }
    }
    Ok(())
}

/// A wider condition would claim rows that had no chance of being drawn under it.
fn check_fits(case: &Case, config: &Config) -> Result<(), String> {
    let (task, log) = (&config.tasks[&case.task], config.log.as_ref());
    let named = task.strata.iter().find(|it| it.name == case.stratum);
    let has_changed = |now: Option<&Expr>, then: &Option<Arc<str>>| {
        then.is_some() && now.map(condition_fingerprint).as_deref() != then.as_deref()
    };
    let what = match named.map(|it| &it.when) {
        _ if has_changed(task.filter.as_ref(), &case.task_where) => "`where`".to_owned(),
        _ if log.is_some_and(|log| has_changed(log.filter.as_ref(), &case.log_where)) => {
            "`[log] where`".to_owned()
        }
        _ if log
            .zip(case.weighed_by.as_ref())
            .is_some_and(|(log, then)| weighed_by(log, task) != **then) =>
        {
            "`probability` or `cluster`".to_owned()
        }
        when @ Some(_) if has_changed(when, &case.stratum_when) => {
            format!("`when` for the stratum `{}`", case.stratum)
        }
        _ => return Ok(()),
    };
    Err(format!(
        "the task `{}` was drawn with another {what}; draw the sample again, or restore the setting",
        task.name
    ))
}

/// What the cases alone tell of their draw.
fn manifest_of(cases: &[Case]) -> Manifest {
    let mut manifest = Manifest::default();
    for case in cases {
        manifest.split = manifest.split.or(case.split);
        let task = manifest.tasks.entry(case.task.clone()).or_default();
        TaskCounts::FROZEN.clone_into(&mut task.made_from);
        let stratum = task.strata.entry(case.stratum.clone()).or_default();
        stratum.rows = case.stratum_rows.round() as u64;
        stratum.sampled += 1;
        stratum.population += case.weight;
    }
    manifest
}
