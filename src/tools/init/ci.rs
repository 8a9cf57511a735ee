//! `init --ci`: a prompt gate's frozen sample, its prompts as files, its limits and its workflow.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::gates::rare_decisions;
use super::noise::Noise;
use super::proposal::Proposal;
use super::render::{Candidate, Draft, MAX_SAMPLE_AGE, PromptGate};
use super::tasks::ProposedTask;
use crate::chat::{Message, messages_in};
use crate::config::spelling::toml_string;
use crate::config::{Config, Log, Mean};
use crate::expr::{Expr, Row, Template};
use crate::output::OutputFile;
use crate::project::Workspace;
use crate::records::Request;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::Repository;
use crate::util::text::{joined, unused_name};
use crate::{prompts, sample};

const WORKFLOW: &str = include_str!("../../../examples/ci/github.yml");
/// The share of lost cases that a retest confirms, on a model that flips 4% of its answers.
const CONFIRMED: f64 = 0.85;

/// `secrets` are the variables that the job needs.
pub fn set_up(
    draft: &Draft<'_>,
    candidate: &Candidate,
    secrets: &[String],
    workspace: &Workspace,
    proposal: &mut Proposal,
) -> Result<PromptGate> {
    let load =
        |gate: &PromptGate| Config::parse(&draft.config(candidate, Some(gate)), &workspace.config);
    let mut gate = PromptGate::default();
    gate.keep = fields_to_keep(&load(&gate)?);
    let mut config = load(&gate)?;
    let beside = |path: &str| workspace.config.with_file_name("").join(path);
    let folder = beside(&unused_name("gate", |it| {
        beside(it).join(OutputFile::Sample.name()).exists()
    }));
    let frozen = folder.join(OutputFile::Sample.name());
    let sample = sample::draw(&config, &sample::Options::default())?;
    let age = sample
        .manifest
        .period
        .map(|it| (jiff::Timestamp::now().as_second() as f64 - it[1]) / 86_400.0);
    gate.has_times = age.is_some();
    if let Some(days) = age.filter(|it| *it > MAX_SAMPLE_AGE) {
        proposal.warnings.push(format!("the log is {days:.0} days old, so a change gets no GO; use a newer log, or raise `max_sample_age`"));
    }

    config.compare.reference = Some(candidate.control_arm());
    config
        .tasks
        .values_mut()
        .for_each(|task| task.control = None);
    let requests = prompts::build(&config, &sample.cases)?;
    console::note(format_args!(
        "asking {} cases twice, to measure the model's noise",
        sample.cases.len()
    ));
    gate.noise = Noise::measure(&config, &sample.cases, &requests, workspace)?;

    for task in draft.tasks {
        let noise = &gate.noise[&task.name];
        if config.tasks[&task.name].measures(Mean::Gain) {
            proposal.summary += &format!(
                "On {}, the judge compares each changed answer with the base's, in two requests.\n",
                task.name
            );
        } else {
            proposal.warnings.extend(doubts(&task.name, noise));
            proposal.summary += &reach(task, noise);
        }
        if let Some(template) = constant_system(&requests, &task.name) {
            let file = |name: &str| format!("prompts/{name}.jinja");
            let file = file(&unused_name(&task.name, |it| beside(&file(it)).exists()));
            proposal.summary += &format!(
                "  Its system prompt is now {}. Have the application read that file too.\n",
                beside(&file).display()
            );
            proposal.files.push((beside(&file), template));
            gate.system_files.insert(task.name.clone(), file);
        }
    }
    let (cases, tokens) = (
        sample.cases.len(),
        gate.noise.values().map(|it| it.tokens).sum::<u64>(),
    );
    proposal.summary += &format!(
        "A pull request that changes every task costs about {cases} requests and {tokens} tokens, and a few more for retests; \
         three times that with an empty cache. Any other costs nothing.\n\
         {0} is production text, so git ignores it. Commit it with `git add -f {0}`, or fetch it in the job.\n",
        frozen.display()
    );
    let (path, workflow) = workflow(&config, &frozen, secrets)?;
    proposal.summary += &format!(
        "In {}, put the repository of your understudy in place of OWNER/understudy.\n",
        path.display()
    );
    proposal.files.push((path, workflow));
    proposal.sample = Some((folder, sample));
    Ok(gate)
}

/// A frozen sample is checked against the conditions that drew it, so their fields stay too.
fn fields_to_keep(config: &Config) -> Vec<String> {
    let mut paths = BTreeSet::new();
    for task in config.tasks.values() {
        let of_log = config.log.iter().flat_map(|log| &log.filter);
        let reads = of_log
            .chain(&task.filter)
            .chain(&task.finish_reason)
            .chain(task.draw_expressions())
            .flat_map(Expr::reads);
        paths.extend(
            reads
                .filter(|it| it.path[0] == "row")
                .map(|it| it.path[1..].to_vec())
                .chain(config.fields_read(task)),
        );
    }
    // A path cannot name an item of a list, nor a key with a dot in it.
    let is_plain = |key: &&String| key.parse::<isize>().is_err() && !key.contains('.');
    let paths = BTreeSet::from_iter(
        paths
            .iter()
            .map(|path| Vec::from_iter(path.iter().take_while(is_plain).cloned())),
    );
    let outermost = paths.iter().filter(|path| {
        !paths
            .iter()
            .any(|outer| outer.len() < path.len() && path.starts_with(outer))
    });
    outermost
        .map(|path| path.join("."))
        .filter(|it| !it.is_empty())
        .collect()
}

/// The template of a task's system prompt, if every request has the same one.
fn constant_system(requests: &[Request], task: &str) -> Option<String> {
    let system = |it: &Request| {
        messages_in(&it.body.text().ok()?)
            .into_iter()
            .next()
            .filter(Message::is_system)
    };
    let mut all = requests.iter().filter(|it| it.task == task).map(system);
    let first = all.next()??;
    let text = first.json()["content"]
        .as_str()
        .filter(|_| all.all(|it| it.as_ref() == Some(&first)))?;
    let gives_it = |source: &String| {
        Template::compile(source, "", 1)
            .and_then(|it| it.render(Row::EMPTY))
            .is_ok_and(|it| it == text)
    };
    [
        format!("{text}\n"),
        format!("{{% raw %}}{text}{{% endraw %}}\n"),
    ]
    .into_iter()
    .find(gives_it)
}

/// The harm that a task's gates would catch.
fn reach(task: &ProposedTask<'_>, noise: &Noise) -> String {
    let lost = |cases: u64| 100.0 * ((1.0 - 0.1f64.powf(1.0 / cases as f64)) / CONFIRMED).min(1.0);
    let mut text = format!(
        "On {}, a rerun differs on {:.1}% of the traffic.\n",
        task.name,
        100.0 * noise.share
    );
    text += &match noise.limit() {
        Some(limit) => format!(
            "  A change that moves {:.1}% more than that misses GO 19 times in 20.\n",
            100.0 * limit
        ),
        None => format!(
            "  A change that moves {:.0}% of its answers is caught 9 times in 10.\n",
            lost(noise.cases.values().sum()).ceil()
        ),
    };
    for (label, cases) in rare_decisions(task).filter_map(|it| noise.cases.get_key_value(&it.0)) {
        text += &format!(
            "  The loss of {:.0}% of {label} is caught 9 times in 10.\n",
            lost(*cases).ceil()
        );
    }
    text
}

fn doubts(task: &str, noise: &Noise) -> impl Iterator<Item = String> {
    let unknown = (noise.unknown > Log::DEFAULT_LOSS).then(|| format!(
        "on {task}, {:.0}% of the reruns failed or cannot be compared, which keeps the gate open; prose needs a judge", 100.0 * noise.unknown));
    let other_model = (noise.unlike_the_log > 2.0 * noise.share + 0.05).then(|| format!(
        "on {task}, {:.0}% of the answers are not the log's; check that --url and --model are production's", 100.0 * noise.unlike_the_log));
    unknown.into_iter().chain(other_model)
}

/// It goes to the root of the repository, from which the job's paths lead.
fn workflow(config: &Config, sample: &Path, secrets: &[String]) -> Result<(PathBuf, String)> {
    let folder = config
        .folder
        .canonicalize()
        .map_err(|error| Error::input(error.to_string()))?;
    let repository = Repository::around(&folder).ok();
    let root = repository.as_ref().map_or(&folder, |it| &it.root);
    let from_root = |file: &Path| {
        let own = file
            .strip_prefix(config.path.with_file_name(""))
            .unwrap_or(file);
        toml_string(
            &folder
                .strip_prefix(root)
                .unwrap_or(&folder)
                .join(own)
                .to_string_lossy(),
        )
    };
    let branch = repository
        .as_ref()
        .and_then(Repository::main_branch)
        .unwrap_or("main".to_owned());
    let (start, rest) = WORKFLOW.split_once("        env:\n").unwrap_or_default();
    let variables = joined(secrets, "", |name| {
        format!("          {name}: ${{{{ secrets.{name} }}}}\n")
    });
    let variables = if secrets.is_empty() {
        variables
    } else {
        format!("        env:\n{variables}")
    };
    let start = start
        .replace("[main]", &format!("[{}]", toml_string(&branch)))
        .replace(
            "config: understudy.toml",
            &format!("config: {}", from_root(&config.path)),
        )
        .replace(
            "sample: gate/sample.jsonl",
            &format!("sample: {}", from_root(sample)),
        );
    let file = |name: &str| root.join(format!(".github/workflows/{name}.yml"));
    let path = file(&unused_name("prompt-gate", |it| file(it).exists()));
    let here = std::env::current_dir().unwrap_or_default();
    let rest = rest.split_once('\n').unwrap_or_default().1;
    Ok((
        path.strip_prefix(here).unwrap_or(&path).to_owned(),
        start + &variables + rest,
    ))
}
