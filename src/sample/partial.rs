//! The draw from a part of a log. As a line of JSON, it is the output of a map step.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::PoisonError;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Window;
use super::draw::{Draw, Kept, Tally};
use super::drawn_row::{Copies, DrawnRow};
use super::scanner::{Plan, Scanner, Strata, draw_for};
use super::settings::draw_rules;
use super::totals::Totals;
use crate::config::Config;
use crate::expr::Cells;
use crate::ingest::{Input, LogReader, StoredRow};
use crate::records::{Format, draw_key};
use crate::util::error::{Error, Result};
use crate::util::secrets::{self, Needed};

#[derive(Debug, Clone)]
pub struct Partial {
    pub(super) window: Window,
    pub(super) totals: Totals,
    /// In the config's order of tasks.
    pub(super) strata: Vec<Strata>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    format: Format<1>,
    /// The fingerprint of each task's rules.
    made_from: Vec<String>,
    window: Window,
    totals: Totals,
    strata: Vec<BTreeMap<String, StratumLine>>,
}

#[derive(Serialize, Deserialize)]
struct StratumLine {
    tally: Tally,
    kept: Vec<KeptLine>,
}

#[derive(Serialize, Deserialize)]
struct KeptLine {
    id: String,
    copies: u64,
    copies_differ: bool,
    probability: f64,
    cluster: Option<String>,
    time: Option<f64>,
    cells: Cells,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    removed: Vec<String>,
    row: Box<RawValue>,
}

impl Partial {
    pub fn scan(config: &Config, reader: &LogReader, window: Window) -> Result<Self> {
        let plan = Plan::new(config, window)?;
        let scanned = reader.scan(|| Scanner::new(&plan))?;
        let mut totals = Totals::new(config.tasks.len());
        totals.counts = scanned.counts;
        for scanner in scanned.visitors {
            totals.merge(scanner.totals);
            for (shared, local) in plan.strata.iter().zip(scanner.strata) {
                for (name, draw) in crate::util::system::lock(shared).iter_mut() {
                    draw.tally
                        .merge(local.get(name).map(|own| own.tally).unwrap_or_default());
                }
            }
        }
        let strata = plan.strata.into_iter().map(|shared| shared.into_inner());
        let mut partial = Self {
            window,
            totals,
            strata: strata
                .map(|own| own.unwrap_or_else(PoisonError::into_inner))
                .collect(),
        };
        StoredRow::load(partial.copies().flat_map(Copies::rows_mut))?;
        partial.copies().for_each(Copies::choose);
        Ok(partial)
    }

    fn copies(&mut self) -> impl Iterator<Item = &mut Copies> {
        let draws = self.strata.iter_mut().flat_map(BTreeMap::values_mut);
        draws.flat_map(Draw::rows_mut)
    }

    /// Merges the lines of `sample --partial` in these files.
    pub fn merge_files(paths: &[String], config: &Config) -> Result<Self> {
        let mut merged: Option<Self> = None;
        for input in Input::find_all_but(paths, Path::new("."), |_| false)? {
            for (index, line) in input.lines()?.enumerate() {
                let mut add = |line: Result<String>| match (line?.trim(), &mut merged) {
                    ("", _) => Ok(()),
                    (line, Some(merged)) => merged.merge(Self::from_line(line, config)?, config),
                    (line, None) => Self::from_line(line, config).map(|first| merged = Some(first)),
                };
                add(line).map_err(|error| error.at(format!("{}:{}", input.name, index + 1)))?;
            }
        }
        merged.ok_or_else(|| Error::input("--merge found no line from `sample --partial`"))
    }

    pub fn merge(&mut self, other: Self, config: &Config) -> Result<()> {
        if other.window != self.window {
            return Err(Error::input(
                "this part was drawn with another --since, --until or --split than those before it",
            ));
        }
        self.totals.merge(other.totals);
        let tasks = config.tasks.values().zip(&mut self.strata);
        for ((task, strata), others) in tasks.zip(other.strata) {
            for (name, other) in others {
                draw_for(strata, task, &name)?.merge(other, Copies::join);
            }
        }
        Ok(())
    }

    /// One line, without its line break.
    pub fn into_line(self, config: &Config) -> Result<String> {
        if self.totals.numbered_in_stream > 0 {
            return Err(Error::input(format!(
                "{} rows have no id, and their numbers in a stream would clash with those of other \
                 parts; set `id` under [log] to something that every row has",
                self.totals.numbered_in_stream
            )));
        }
        let task_line = |(strata, task): (Strata, &String)| {
            let needed = &config.needed_fields[task];
            let stratum_line = |(name, draw): (String, Draw<Copies>)| {
                let tally = draw.tally;
                let kept = draw.into_kept().map(|(_, kept)| KeptLine::of(kept, needed));
                let kept = kept.collect::<Result<_>>()?;
                Ok((name, StratumLine { tally, kept }))
            };
            strata.into_iter().map(stratum_line).collect()
        };
        let line = Line {
            format: Format,
            made_from: rules(config),
            window: self.window,
            totals: self.totals,
            strata: self
                .strata
                .into_iter()
                .zip(config.tasks.keys())
                .map(task_line)
                .collect::<Result<_>>()?,
        };
        serde_json::to_string(&line).map_err(|error| Error::input(error.to_string()))
    }

    pub fn from_line(text: &str, config: &Config) -> Result<Self> {
        let line: Line = serde_json::from_str(text).map_err(|error| {
            Error::input(format!(
                "this is not a whole line from `sample --partial`: {error}"
            ))
        })?;
        let tasks = config.tasks.len();
        let fits = line.strata.len() == tasks && line.totals.tasks.len() == tasks;
        if line.made_from != rules(config) || !fits {
            return Err(Error::input(
                "this part was drawn with another seed, [log] or tasks; draw it again with this \
                 config",
            ));
        }
        let mut all = Vec::new();
        for (task, lines) in config.tasks.values().zip(line.strata) {
            let mut strata = Strata::new();
            for (name, stratum) in lines {
                let draw = draw_for(&mut strata, task, &name)?;
                draw.tally = stratum.tally;
                for kept in stratum.kept {
                    let key = draw_key(config.seed, &kept.id);
                    draw.offer_copies(key, kept.into_kept(), Copies::join);
                }
            }
            all.push(strata);
        }
        Ok(Self {
            window: line.window,
            totals: line.totals,
            strata: all,
        })
    }
}

fn rules(config: &Config) -> Vec<String> {
    let tasks = config.tasks.values();
    tasks.map(|task| draw_rules(config, task)).collect()
}

impl KeptLine {
    fn of(kept: Kept<Copies>, needed: &Needed) -> Result<Self> {
        let mut best = kept.row.best;
        let mut row = best.value()?;
        best.removed
            .extend(secrets::remove_from_row(&mut row, needed).paths);
        let row = serde_json::value::to_raw_value(&row);
        Ok(Self {
            removed: best.removed,
            row: row.map_err(|error| Error::input(error.to_string()))?,
            id: best.id,
            copies: kept.copies,
            copies_differ: kept.row.differ,
            probability: best.probability,
            cluster: best.cluster,
            time: best.time,
            cells: best.cells,
        })
    }

    fn into_kept(self) -> Kept<Copies> {
        let mut row = Copies::of(DrawnRow {
            id: self.id,
            probability: self.probability,
            cluster: self.cluster,
            time: self.time,
            cells: self.cells,
            removed: self.removed,
            row: StoredRow::Json(self.row.get().to_owned()),
        });
        row.differ = self.copies_differ;
        let copies = self.copies;
        Kept { copies, row }
    }
}
