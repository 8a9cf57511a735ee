//! Looks at a log, and proposes a config that runs as it stands.
//!
//! A first look finds the `layout`. A `survey` of the calls then finds the `tasks` and each one's
//! `decision`, and `render` writes them down with their counts.

mod decision;
mod fields;
mod gates;
mod layout;
mod naming;
mod render;
mod survey;
mod tasks;
mod toml;

use std::path::Path;

use self::layout::Layout;
use self::survey::Survey;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::log::{Input, STDIN};

/// Past this share of unreadable rows, a log needs mending and not a higher limit.
const MAX_UNREADABLE: f64 = 0.05;

/// The model to be judged.
pub struct Candidate {
    pub url: String,
    pub model: String,
}

pub struct Proposal {
    pub config: String,
    /// What was found, for the terminal.
    pub summary: String,
    pub warnings: Vec<String>,
}

/// `logs` are paths from the working folder, and `config_path` is where the config will be.
pub fn propose(logs: &[String], candidate: &Candidate, config_path: &Path) -> Result<Proposal> {
    let inputs = Input::find(logs, Path::new("."))?;
    if inputs.iter().any(|input| input.size().is_none()) {
        return Err(Error::input(format!(
            "`init` reads a log twice, so it needs files; save the first rows in one, and then put \
             `paths = [\"{STDIN}\"]` or a `command` under [log]"
        )));
    }
    let layout = Layout::find(&inputs)?;
    let survey = Survey::take(&inputs, &layout)?;
    survey.counts.check_unreadable(MAX_UNREADABLE)?;
    let tasks = tasks::find(&survey, &layout);
    if tasks.is_empty() {
        return Err(Error::input(survey.why_nothing_is_replayable()));
    }
    let paths = logs.iter().map(|log| from_config(log, config_path));
    let paths: Vec<String> = paths.collect::<Result<_>>()?;
    let config = render::config(&paths, candidate, &layout, &survey, &tasks);
    Config::parse(&config, config_path)?;
    Ok(Proposal {
        config,
        summary: render::summary(&layout, &survey, &tasks),
        warnings: survey.counts.warnings(),
    })
}

/// Paths in a config are relative to it.
fn from_config(log: &str, config_path: &Path) -> Result<String> {
    let absolute =
        |path: &Path| std::path::absolute(path).map_err(|error| Error::input(error.to_string()));
    let (log_path, config_path) = (absolute(Path::new(log))?, absolute(config_path)?);
    let folder = config_path.parent().unwrap_or(&config_path);
    let relative = log_path
        .strip_prefix(folder)
        .ok()
        .filter(|_| Path::new(log).is_relative());
    Ok(match relative.unwrap_or(&log_path).to_string_lossy() {
        path if path.is_empty() => ".".to_owned(),
        path => path.into_owned(),
    })
}
