//! The draw from a part of a log. As a line of JSON, it is the output of a map step.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Window;
use super::draw::Tally;
use super::drawn_row::DrawnRow;
use super::queues::queue_key;
use super::scanner::{Scanner, SharedScan, Strata, draw_for};
use super::settings::draw_rules;
use super::totals::Totals;
use crate::config::Config;

use crate::ingest::{Input, LogReader, Selection, StoredRow};
use crate::records::{Format, draw_key};
use crate::util::error::{Error, Result};
use crate::util::files::unfolded;
use crate::util::secrets;
use crate::util::system::lock;

#[derive(Debug, Clone)]
pub struct Partial {
    pub(super) window: Window,
    pub(super) totals: Totals,
    /// In the config's order of tasks.
    pub(super) strata: Vec<Strata>,
}

#[derive(Serialize, Deserialize)]
struct PartialLine {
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
    kept: Vec<DrawnRow>,
}

impl Partial {
    pub fn scan(config: &Config, reader: &LogReader, window: Window) -> Result<Self> {
        // Files can be read again, so their spans are first taken one by one, which is far quicker.
        let by_trace = reader.inputs.iter().any(|input| input.size().is_none());
        Self::scan_once(
            config,
            &LogReader {
                by_trace,
                ..reader.clone()
            },
            window,
        )
    }

    fn scan_once(config: &Config, reader: &LogReader, window: Window) -> Result<Self> {
        let scan = SharedScan::new(config, window)?;
        let scanned = reader.scan(|| Scanner::new(&scan))?;
        if scanned.needs_traces {
            return Self::scan_once(
                config,
                &LogReader {
                    by_trace: true,
                    ..reader.clone()
                },
                window,
            );
        }
        let kept = config
            .log
            .as_ref()
            .and_then(|log| log.keep.as_ref())
            .map(|paths| {
                let mut kept = Selection::default();
                paths.iter().for_each(|path| kept.add(path));
                kept
            });
        let mut totals = Totals::new(config.tasks.len());
        totals.counts = scanned.counts;
        for scanner in scanned.visitors {
            totals.merge(scanner.totals);
            for (shared, local) in scan.strata.iter().zip(scanner.strata) {
                for (name, draw) in lock(shared).iter_mut() {
                    draw.tally
                        .merge(local.get(name).map(|own| own.tally).unwrap_or_default());
                }
            }
        }
        let mut strata =
            Vec::from_iter(scan.strata.iter().map(|it| std::mem::take(&mut *lock(it))));
        let draws = strata.iter_mut().flat_map(BTreeMap::values_mut);
        let mut drawn = Vec::from_iter(draws.flat_map(|draw| draw.kept.values_mut()));
        StoredRow::load(drawn.iter_mut().flat_map(|row| row.rows_mut()))?;
        for row in drawn {
            row.choose();
            // A row is kept as it stood in its file.
            if !reader.joins.is_empty() || kept.is_some() {
                let mut fields = row.value()?;
                for join in reader.joins.iter() {
                    join.add_to(&mut fields, row.cells)?;
                }
                kept.iter().for_each(|kept| kept.prune(&mut fields));
                row.row = StoredRow::of(&fields);
            }
        }
        Ok(Self {
            window,
            totals,
            strata,
        })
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
                draw_for(strata, task, &name)?.merge(other);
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
        let mut strata = Vec::new();
        for (task, draws) in config.tasks.keys().zip(self.strata) {
            let lines: &mut BTreeMap<_, _> = strata.push_mut(BTreeMap::new());
            for (name, draw) in draws {
                let (tally, mut kept) = (draw.tally, Vec::from_iter(draw.kept.into_values()));
                for drawn in &mut kept {
                    let mut row = drawn.value()?;
                    let removed = secrets::remove_from_row(&mut row, &config.needed_fields[task]);
                    drawn.removed.extend(removed.paths);
                    drawn.row = StoredRow::of(&row);
                }
                lines.insert(name, StratumLine { tally, kept });
            }
        }
        let line = PartialLine {
            format: Format,
            made_from: rules(config),
            window: self.window,
            totals: self.totals,
            strata,
        };
        let json = serde_json::to_string(&line).map_err(|error| Error::input(error.to_string()))?;
        Ok(unfolded(json).into_owned())
    }

    pub fn from_line(text: &str, config: &Config) -> Result<Self> {
        let line: PartialLine = serde_json::from_str(text).map_err(|error| {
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
                    draw.offer(
                        if kept.stratum.is_some() {
                            queue_key(key, kept.probability)
                        } else {
                            key
                        },
                        kept,
                    );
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
