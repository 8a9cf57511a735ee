//! The config's log, as a reader.

use std::collections::BTreeSet;
use std::path::Path;

use super::fields::row_expressions;
use crate::config::{Config, Log};
use crate::expr::Expr;
use crate::ingest::{Input, LogReader};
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
        preset: log.preset,
        field_names: match log.preset {
            Some(_) => Vec::new(),
            None => top_level_fields(config),
        },
        ..LogReader::new(inputs)
    })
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
    Vec::from_iter(BTreeSet::from_iter(names))
}
