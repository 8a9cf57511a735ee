//! The config's log, as a reader.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::fields::row_expressions;
use crate::config::{Config, Join, Log};
use crate::expr::Expr;
use crate::ingest::{Input, JoinTable, LogReader};
use crate::util::console;
use crate::util::error::{Error, Result};

/// The config's `[log]`, for a command that cannot do without it.
pub fn log_of(config: &Config) -> Result<&Log> {
    config.log.as_ref().ok_or_else(|| {
        Error::input(format!(
            "{} has no [log]; add one with `paths`, or name a frozen sample with --sample",
            config.path.display()
        ))
    })
}

/// The config's log, or else `paths` from the command line, read in the config's way.
pub fn reader(config: &Config, paths: &[String]) -> Result<LogReader> {
    let log = log_of(config)?;
    let inputs = match (paths, &log.command) {
        ([_, ..], _) => Input::find(paths, Path::new("."))?,
        ([], Some(program)) => vec![Input::command(program, log.timeout)],
        ([], None) if log.paths.is_empty() => {
            return Err(Error::input("[log] needs `paths` or `command`").at(&log.place));
        }
        ([], None) => {
            Input::find(&log.paths, &config.folder).map_err(|error| error.at(&log.place))?
        }
    };
    Ok(LogReader {
        presets: log.presets.clone(),
        records: log.records.clone(),
        encoding: log.encoding,
        joins: log
            .joins
            .iter()
            .map(|join| {
                read_join(config, join)
                    .map_err(|it| it.during(format_args!("the join `{}`", join.name)))
            })
            .collect::<Result<_>>()?,
        field_names: match log.presets[..] {
            [] => top_level_fields(config),
            _ => Vec::new(),
        },
        ..LogReader::new(inputs)
    })
}

/// One lost row could be the confirmation that a gate rests on, so all of them must be readable.
fn read_join(config: &Config, join: &Join) -> Result<JoinTable> {
    let inputs = Input::find(&join.paths, &config.folder).map_err(|error| error.at(&join.place))?;
    let of_key = join
        .key
        .reads()
        .into_iter()
        .filter_map(|read| read.path.get(1).cloned());
    let reads = row_expressions(config).flat_map(Expr::reads);
    let of_tasks =
        reads.filter(|read| read.path[0] == "row" && read.path.get(1) == Some(&join.name));
    let names = of_key.chain(of_tasks.filter_map(|read| read.path.get(2).cloned()));
    let reader = LogReader {
        threads: 1,
        field_names: Vec::from_iter(BTreeSet::from_iter(names)),
        ..LogReader::new(inputs)
    };
    let empty = || JoinTable {
        name: join.name.clone(),
        on: join.on.clone(),
        key: join.key.clone(),
        rows: HashMap::new(),
        cores: Default::default(),
    };
    let mut scanned = reader.scan(empty)?;
    let warnings = scanned.counts.warnings();
    if scanned.counts.unreadable > 0 {
        return Err(Error::input(warnings.join("\n") + "\nfix or delete them"));
    }
    warnings.iter().for_each(console::warn);
    Ok(scanned.visitors.pop().unwrap_or_else(empty))
}

/// The field names that a config reads, by which a table's columns are found and spelt.
fn top_level_fields(config: &Config) -> Vec<String> {
    let of_capacity = config.capacity.iter().flat_map(|it| it.expressions());
    let reads = row_expressions(config)
        .chain(of_capacity)
        .flat_map(Expr::reads);
    let read = reads.filter_map(|read| Some(read.path.strip_prefix(&["row".to_owned()])?.to_vec()));
    let shown = config
        .needed_fields
        .values()
        .flat_map(|it| it.shown.clone());
    let names = read.chain(shown).filter_map(|path| path.into_iter().next());
    let is_joined = |name: &String| {
        config
            .log
            .iter()
            .flat_map(|log| &log.joins)
            .any(|it| it.name == *name)
    };
    Vec::from_iter(BTreeSet::from_iter(names.filter(|name| !is_joined(name))))
}
