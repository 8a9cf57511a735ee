//! The capacity forecast, by itself or as part of a report.

use super::{Project, Workspace};
use crate::analysis::capacity;
use crate::config::{Capacity, Config};
use crate::ingest::STDIN;
use crate::output::{Folder, OutputFile, Page};
use crate::records::Manifest;
use crate::records::capacity::Forecast;
use crate::sample::Window;
use crate::scoring::TaskScores;
use crate::util::error::{Error, Result};
use crate::verdict::{self, Verdict};

/// Forecasts with the config's settings as `adjust` changes them. It uses whatever answers the
/// stages have left: those must be current, but they need not be there.
pub fn forecast(
    workspace: &Workspace,
    folder: &Folder,
    window: Window,
    adjust: impl FnOnce(&Config) -> Result<Capacity>,
) -> Result<(Forecast, Verdict)> {
    let project = Project::select(workspace, &workspace.arms)?;
    let config = &project.config;
    let settings = adjust(config)?;
    folder.reserve(&Page::Capacity.files())?;
    let (cases, requests);
    let mut tasks = Vec::new();
    if !config.tasks.is_empty() && folder.path_of(OutputFile::Answers).exists() {
        cases = project.stored_sample()?.cases;
        requests = project.store.read_requests(config, &cases)?;
        let answers = project.store.read_answers(config, &cases, &requests)?;
        tasks = project.linted_scores(&cases, &requests, &answers)?;
    }
    let arrivals = capacity::read(config, &settings, &[], window)?;
    let simulated = capacity::forecast(config, &settings, arrivals, &tasks)?;
    let forecast = verdict::decide_capacity(&settings, simulated);
    let verdict = verdict::of_capacity(&settings, &forecast);
    Ok((forecast, verdict))
}

/// The forecast on the log that the sample came from. None without `[capacity]`.
pub(super) fn for_report(
    config: &Config,
    manifest: &Manifest,
    tasks: &[TaskScores<'_>],
) -> Result<Option<Forecast>> {
    let Some(settings) = &config.capacity else {
        return Ok(None);
    };
    let [since, until] = manifest.window;
    let paths = match &config.log {
        Some(log) if manifest.paths.is_empty() => &log.paths,
        _ => &manifest.paths,
    };
    let was_piped = settings.log.is_none() && paths.iter().any(|path| path == STDIN);
    let arrivals = match was_piped {
        true => Err(Error::input(
            "standard input cannot be read twice; set [capacity.log]",
        )),
        false => capacity::read(
            config,
            settings,
            &manifest.paths,
            Window {
                since,
                until,
                split: None,
            },
        ),
    };
    let is_frozen = manifest.read == 0;
    let simulated = match arrivals {
        // The other gates can do without the log.
        Err(Error::Input(cause)) if was_piped || is_frozen => {
            capacity::without_arrivals(config, settings, &cause)
        }
        arrivals => capacity::forecast(config, settings, arrivals?, tasks)?,
    };
    Ok(Some(verdict::decide_capacity(settings, simulated)))
}
