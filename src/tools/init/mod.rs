//! Looks at a log, and proposes a config that runs as it stands.
//!
//! A first look finds the `layout`. A `survey` of the calls then finds the `tasks` and each one's
//! `grader` and `decision`, and `render` writes them down with their counts.

mod ci;
mod decision;
mod example;
mod fields;
mod first_look;
mod gates;
mod goal;
mod grader;
mod guess;
mod layout;
mod naming;
mod noise;
mod proposal;
mod render;
mod survey;
mod tasks;
mod toml;
mod values;

use std::ops::Range;
use std::path::Path;

pub use self::goal::Goal;
pub use self::guess::Named;
use self::layout::Layout;
pub use self::proposal::Proposal;
pub use self::render::Candidate;
use self::render::{Draft, PromptGate};
use self::survey::{Probes, Survey};
use self::tasks::ProposedTask;
use crate::chat::gap;
use crate::config::{Config, Log};
use crate::ingest::{Input, STDIN};
use crate::project::Workspace;
use crate::util::error::{Error, Result};
use crate::util::secrets;

/// Past this share of unreadable rows, the rest is too little to guess from.
const MAX_UNREADABLE: f64 = 0.05;

const KEY_VARIABLE: &str = "UNDERSTUDY_URL_KEY";

pub struct Options {
    /// Paths from the working folder.
    pub logs: Vec<String>,
    pub named: Named,
    pub candidate: Candidate,
    /// Whether to set up a prompt gate.
    pub ci: bool,
    /// Without one, each task gets the goal that suits its answers.
    pub goal: Option<Goal>,
}

pub fn propose(options: &Options, workspace: &Workspace) -> Result<Proposal> {
    let (
        Options {
            logs,
            named,
            candidate,
            ..
        },
        config_path,
    ) = (options, &workspace.config);
    let inputs = Input::find(logs, Path::new("."))?;
    if inputs.iter().any(|input| input.size().is_none()) {
        return Err(Error::input(format!(
            "`init` reads a log twice, so it needs files; save the first rows in one, and then put \
             `paths = [\"{STDIN}\"]` or a `command` under [log]"
        )));
    }
    let layout = Layout::find(&inputs, named)?;
    let probes = Probes::of(&layout)?;
    let survey = Survey::take(&inputs, &layout, &probes)?;
    survey.counts.check_unreadable(MAX_UNREADABLE)?;
    let tasks = tasks::find(&survey, &probes);
    if tasks.is_empty() {
        return Err(Error::input(survey.why_nothing_is_replayable()));
    }
    let needs_a_judge = |task: &&ProposedTask<'_>| {
        options.ci
            && candidate.judge.is_none()
            && (Goal::of(options.goal, task) == Goal::NoWorse || task.is_prose())
    };
    if let Some(task) = tasks.iter().find(needs_a_judge) {
        return Err(Error::input(format!(
            "no one labels answers in CI, so the task `{}` needs a judge to say which of two is better; give --judge-url and --judge-model",
            task.name
        )));
    }
    let paths = logs.iter().map(|log| from_config(log, config_path));
    let paths: Vec<String> = paths.collect::<Result<_>>()?;
    let draft = Draft {
        paths: &paths,
        layout: &layout,
        survey: &survey,
        tasks: &tasks,
        goal: options.goal,
    };
    let config_with = |key: &dyn Fn(usize) -> String, gate: Option<&PromptGate>| {
        let url = without_keys(&candidate.url, key);
        let after_those = |number| key(keys_in(&candidate.url).len() + number);
        let judge = candidate
            .judge
            .clone()
            .map(|[url, model]| [without_keys(&url, &after_those), model]);
        draft.config(
            &Candidate {
                url,
                judge,
                ..candidate.clone()
            },
            gate,
        )
    };
    // The variables are not set yet, so the check uses plain words in their place.
    let config = Config::parse(&config_with(&|_| "key".to_owned(), None), config_path)?;
    let variable = |number: usize| match number {
        1 => KEY_VARIABLE.to_owned(),
        _ => format!("{KEY_VARIABLE}_{number}"),
    };
    let urls = candidate
        .judge
        .iter()
        .map(|it| &it[0])
        .chain([&candidate.url]);
    let variables = Vec::from_iter((1..=urls.map(|it| keys_in(it).len()).sum()).map(variable));
    let mut warnings = survey.counts.warnings();
    if survey.counts.check_unreadable(Log::DEFAULT_LOSS).is_err() {
        warnings.push("`run` stops at so many unreadable rows; fix them first".to_owned());
    }
    if tasks.iter().any(ProposedTask::lacks_tools) {
        warnings.push(format!(
            "production called tools that the log does not define; {}",
            gap::remedy(gap::NO_TOOLS).trim_end_matches(", and draw again")
        ));
    }
    warnings.extend(variables.iter().map(|name| format!("the config has `${{{name}}}` in place of a key in a URL; export that key as {name} before a run")));
    let summary = render::summary(&layout, &survey, &tasks) + &example::shown(&config, &survey);
    let mut proposal = Proposal {
        files: Vec::new(),
        sample: None,
        summary,
        warnings,
    };
    let secrets = Vec::from_iter(variables.into_iter().chain(candidate.api_key_env.clone()));
    let gate = options
        .ci
        .then(|| ci::set_up(&draft, candidate, &secrets, workspace, &mut proposal))
        .transpose()?;
    let config = config_with(
        &|number| format!("${{{}}}", variable(number)),
        gate.as_ref(),
    );
    proposal.files.push((config_path.clone(), config));
    Ok(proposal)
}

/// A `${VAR}` that the user typed is no key.
fn keys_in(url: &str) -> Vec<Range<usize>> {
    let mut spans = secrets::in_urls(url);
    spans.retain(|span| !url[span.clone()].contains("${"));
    spans
}

/// `stand_in` gets each key's number, from 1.
fn without_keys(url: &str, stand_in: &dyn Fn(usize) -> String) -> String {
    let mut shown = url.to_owned();
    for (index, span) in keys_in(url).into_iter().enumerate().rev() {
        shown.replace_range(span, &stand_in(index + 1));
    }
    shown
}

/// Paths in a config are relative to it.
fn from_config(log: &str, config_path: &Path) -> Result<String> {
    let absolute =
        |path: &Path| std::path::absolute(path).map_err(|error| Error::input(error.to_string()));
    let (log_path, config_path) = (absolute(Path::new(log))?, absolute(config_path)?);
    let folder = config_path.parent().unwrap_or(&config_path);
    let is_relative = Path::new(log).is_relative();
    let relative = log_path.strip_prefix(folder).ok().filter(|_| is_relative);
    Ok(match relative.unwrap_or(&log_path).to_string_lossy() {
        path if path.is_empty() => ".".to_owned(),
        path => path.into_owned(),
    })
}
