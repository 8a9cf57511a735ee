//! The config file: from what the user typed to checked, compiled settings.
//!
//! Each section's file holds both forms: a `Raw` type that mirrors the TOML, and the checked type
//! that the stages use.

mod answer_rules;
mod arm;
mod capacity;
mod compare;
mod content;
mod endpoint;
mod gate;
mod grader;
mod hardware;
mod keys;
mod log;
mod matcher;
mod pipeline;
mod prompt;
mod source;
pub mod spelling;
mod task;
mod variables;
mod vocabulary;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::expr::Expr;
use crate::util::error::{Error, Result};
use crate::util::files::Fingerprint;
use crate::util::secrets::Needed;
use crate::util::text::suggest;
pub use answer_rules::AnswerRules;
pub use arm::{Arm, ArmKind};
pub use capacity::{Capacity, CapacityGate, MOST_SLOTS, WhatIf};
pub use compare::{Compare, Control};
pub use endpoint::{Api, Endpoint};
pub use gate::Gate;
pub use grader::{Against, ExternalGrader, ExternalGraderKind, GradingCommand, GradingJudge};
pub use hardware::{Memory, SpeedSource};
pub use keys::BodyKeys;
pub use log::Log;
pub use matcher::{MatchKind, Matcher};
pub use pipeline::Race;
pub use prompt::{Conversation, Prompt};
use source::{At, Source};
pub use task::{ArmSettings, Take, Task};
pub use vocabulary::{CANDIDATE_NAMES, TOKEN_PROBABILITY};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawConfig {
    /// A remark for the top of the report.
    note: Option<String>,
    /// Chooses the sample. The same seed draws the same cases.
    #[serde(default)]
    seed: u64,
    log: Option<At<log::RawLog>>,
    /// Whatever answers requests, by name.
    #[serde(default)]
    arms: IndexMap<String, At<arm::RawArm>>,
    compare: Option<At<compare::RawCompare>>,
    /// The kinds of call that the application makes, by name.
    #[serde(default)]
    tasks: IndexMap<String, At<task::RawTask>>,
    capacity: Option<At<capacity::RawCapacity>>,
}

#[derive(Debug, Clone)]
pub struct Config {
    pub path: PathBuf,
    /// Where the config is: paths in it are relative to this, and its commands start here.
    pub folder: PathBuf,
    pub note: Option<String>,
    pub seed: u64,
    pub log: Option<Log>,
    pub arms: IndexMap<String, Arm>,
    pub compare: Compare,
    pub tasks: IndexMap<String, Task>,
    pub capacity: Option<Capacity>,
    /// For each task, skipped or not, the paths in a row that it reads as a prompt, an answer or the truth.
    pub needed_fields: IndexMap<String, Needed>,
    /// Whether any gate has a limit, in a skipped task too.
    pub has_gates: bool,
    /// What `--task` and `--arm` took out, for the verdict to own up to.
    pub skipped_tasks: Vec<String>,
    pub skipped_candidates: Vec<String>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(Error::input(format!(
                "there is no config at {}; name one with --config, or start from `understudy demo`",
                path.display()
            )));
        }
        Self::parse(&crate::util::files::read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let source = Source::new(text, path);
        let raw: RawConfig = source.deserialize()?;
        let log = raw.log.map(|log| Log::check(log, &source)).transpose()?;
        let arms = arm::check_all(raw.arms, &source)?;
        let compare = Compare::check(raw.compare, &arms, &source)?;
        let mut config = Self {
            path: path.to_owned(),
            folder: source.folder().to_owned(),
            note: raw.note,
            seed: raw.seed,
            log,
            arms,
            compare,
            tasks: IndexMap::new(),
            capacity: None,
            needed_fields: IndexMap::new(),
            has_gates: false,
            skipped_tasks: Vec::new(),
            skipped_candidates: Vec::new(),
        };
        for (name, task) in raw.tasks {
            let task = Task::check(&name, task, &config, &source)?;
            config.has_gates |= task.gates.iter().any(|gate| gate.limit.is_some());
            config
                .needed_fields
                .insert(name.clone(), config.find_needed_fields(&task));
            config.tasks.insert(name, task);
        }
        let capacity = raw
            .capacity
            .map(|raw| Capacity::check(raw, &config, &source));
        config.capacity = capacity.transpose()?;
        keys::conceal(&mut config)?;
        Ok(config)
    }

    /// Every string in the config as a path, and so every file that it can have us read. This
    /// works on a config that does not load, too.
    pub fn possible_inputs(path: &Path) -> Vec<PathBuf> {
        let text = crate::util::files::read_text(path).unwrap_or_default();
        let source = Source::new(&text, path);
        let strings = variables::all_strings(&text).into_iter();
        let named = strings.map(|string| source.resolve(&string));
        named.chain([path.to_owned()]).collect()
    }

    /// For editors. A quoted `${VAR}` in place of a number or a boolean is beyond it.
    pub fn json_schema() -> serde_json::Value {
        let settings = schemars::generate::SchemaSettings::draft07();
        let mut schema = settings
            .into_generator()
            .into_root_schema_for::<RawConfig>();
        schema.insert("title".to_owned(), "understudy.toml".into());
        schema.into()
    }

    /// Keeps only the named tasks and candidates. An empty list keeps all.
    pub fn select(&mut self, tasks: &[String], arms: &[String]) -> Result<()> {
        if let Some(name) = tasks.iter().find(|name| !self.tasks.contains_key(*name)) {
            let hint = suggest(name, self.tasks.keys().map(String::as_str));
            return Err(Error::input(format!(
                "--task: there is no task `{name}`; {hint}"
            )));
        }
        if let Some(name) = arms.iter().find(|name| !self.arms.contains_key(*name)) {
            let hint = suggest(name, self.arms.keys().map(String::as_str));
            return Err(Error::input(format!(
                "--arm: there is no arm `{name}`; {hint}"
            )));
        }
        let left_out =
            |chosen: &[String], name: &String| !chosen.is_empty() && !chosen.contains(name);
        self.skipped_tasks = self
            .tasks
            .keys()
            .filter(|name| left_out(tasks, name))
            .cloned()
            .collect();
        self.tasks.retain(|name, _| !left_out(tasks, name));
        let candidates = std::mem::take(&mut self.compare.candidates);
        (self.skipped_candidates, self.compare.candidates) = candidates
            .into_iter()
            .partition(|name| left_out(arms, name));
        Ok(())
    }

    /// The arms that answer for a task: the reference, the candidates and the control, once each.
    pub fn arms_for(&self, task: &Task) -> Vec<&Arm> {
        let control = task.control.as_ref().map(|control| &control.arm);
        let names = self
            .compare
            .reference
            .iter()
            .chain(&self.compare.candidates)
            .chain(control);
        let unique: indexmap::IndexSet<&String> = names.collect();
        unique
            .into_iter()
            .filter_map(|name| self.arms.get(name))
            .collect()
    }

    /// Those arms, and the judge that grades their answers.
    pub fn asked_for(&self, task: &Task) -> Vec<&Arm> {
        let mut arms = self.arms_for(task);
        arms.extend(task.judge().and_then(|judge| self.arms.get(&judge.arm)));
        arms
    }

    /// The arms that answer and the arms inside them, once each, apart from judges.
    pub fn answering_for(&self, task: &Task) -> Vec<&Arm> {
        let outer = self.arms_for(task).into_iter();
        let mut arms: Vec<&Arm> = outer.flat_map(|arm| self.answering_within(arm)).collect();
        let mut seen = std::collections::HashSet::new();
        arms.retain(|arm| seen.insert(&arm.name));
        arms
    }

    /// The endpoints among them, and so the arms that need requests.
    pub fn endpoints_for(&self, task: &Task) -> Vec<(&Arm, &Endpoint)> {
        let arms = self.answering_for(task).into_iter();
        arms.filter_map(|arm| Some((arm, arm.endpoint()?)))
            .collect()
    }

    /// Every expression that is evaluated on a task's drawn rows, template conditions included.
    pub fn expressions_for<'a>(&'a self, task: &'a Task) -> Vec<&'a Expr> {
        let arms = self
            .answering_for(task)
            .into_iter()
            .flat_map(Arm::expressions);
        arms.chain(task.expressions()).collect()
    }

    /// The fingerprint of everything that decides an arm's request for a case.
    pub fn request_made_from(&self, task: &Task, arm: &Arm, row: &serde_json::Value) -> String {
        let settings = Fingerprint::new().with(&task.settings_for(&arm.name).fingerprint);
        let shaping = arm.endpoint().map(|endpoint| endpoint.shaping.as_str());
        settings
            .with(shaping.unwrap_or_default())
            .with_json(row)
            .hex()
    }

    /// The same for its answer, which also depends on who gives it.
    pub fn answer_made_from(&self, task: &Task, arm: &Arm, row: &serde_json::Value) -> String {
        let mut request = self.request_made_from(task, arm, row);
        if arm.is_pipeline() {
            request += &self.inner_fingerprint(task, arm);
        }
        Fingerprint::new()
            .with(request)
            .with(&arm.fingerprint)
            .hex()
    }
}
