//! Reads a config and checks it whole, before any stage runs.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::{Arm, ArmKind, BodyKeys, RawArm, graph};
use super::capacity::{Capacity, RawCapacity};
use super::compare::{Compare, RawCompare};
use super::log::{Log, RawLog};
use super::source::{At, Source, optional};
use super::task::{RawTask, Task};
use super::{Config, parse, variables};
use crate::output::Checkout;
use crate::util::error::{Error, Result};
use crate::util::files::read_text;

const LARGEST_CONFIG: usize = 10_000_000;
const MOST_ARMS: usize = 200;
const MOST_TASKS: usize = 10_000;
const MOST_GATES: usize = 2000;
const MOST_LABELS: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawConfig {
    /// A remark for the top of the report.
    note: Option<String>,
    /// Chooses the sample. The same seed draws the same cases.
    #[serde(default)]
    seed: u64,
    log: Option<At<RawLog>>,
    /// Whatever answers requests, by name.
    #[serde(default)]
    arms: IndexMap<String, At<RawArm>>,
    compare: Option<At<RawCompare>>,
    /// The kinds of call that the application makes, by name.
    #[serde(default)]
    tasks: IndexMap<String, At<RawTask>>,
    capacity: Option<At<RawCapacity>>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(Error::input(format!(
                "there is no config at {}; name one with --config, or start from `understudy demo`",
                path.display()
            )));
        }
        Self::parse(&read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        Self::check(&Source {
            text: text.to_owned(),
            path: path.to_owned(),
            checkout: None,
        })
    }

    /// This config's file in a checkout: at the same path, or else one that has since been moved.
    pub(super) fn file_in(&self, checkout: &Checkout) -> Option<PathBuf> {
        let own = self
            .folder
            .canonicalize()
            .ok()?
            .join(self.path.file_name()?);
        let is_a_config = |path: &PathBuf| {
            let text = path
                .extension()
                .filter(|it| *it == "toml")
                .and_then(|_| read_text(path).ok());
            text.and_then(|it| it.parse::<toml::Table>().ok())
                .is_some_and(|it| it.contains_key("arms") && it.contains_key("tasks"))
        };
        checkout
            .counterpart(&own)
            .or_else(|| checkout.files_gone().into_iter().find(is_a_config))
    }

    pub(super) fn load_from(checkout: &Checkout, path: PathBuf) -> Result<Self> {
        Self::check(&Source {
            text: read_text(&path)?,
            path,
            checkout: Some(checkout),
        })
    }

    fn check(source: &Source) -> Result<Self> {
        source.check_count("bytes", source.text.len(), LARGEST_CONFIG)?;
        let raw: RawConfig = parse::deserialize(source)?;
        source.check_count("arms", raw.arms.len(), MOST_ARMS)?;
        source.check_count("tasks", raw.tasks.len(), MOST_TASKS)?;
        let log = optional(&raw.log, |log| Log::check(log, source))?;
        let presets = log
            .as_ref()
            .map(|log| log.presets.clone())
            .unwrap_or_default();
        let arms = graph::check_all(&raw.arms, source)?;
        let compare = Compare::check(raw.compare, &arms, source)?;
        let mut config = Self {
            path: source.path.clone(),
            base: None,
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
            skipped_tasks: IndexMap::new(),
            skipped_candidates: Vec::new(),
        };
        for (name, task) in raw.tasks {
            let (arms, compare) = (&config.arms, &config.compare);
            let mut task = Task::check(&name, task, &presets, arms, compare, source)?;
            if let Some(lack) = config.lack_of(&task) {
                return Err(Error::input(format!("the task `{name}` {lack}")).at(&task.place));
            }
            source.check_count("gates in one task", task.gates.len(), MOST_GATES)?;
            source.check_count(
                "labels in one task",
                task.base.answer_rules.labels.as_ref().map_or(0, Vec::len),
                MOST_LABELS,
            )?;
            task.check_names_are_set()?;
            config.has_gates |= task.deciding_gates().next().is_some();
            let needed = config.find_needed_fields(&task);
            for it in &mut task.pinned {
                let row = it.case.load_row()?.fields;
                it.case.set_row(row, &needed)?;
            }
            config.needed_fields.insert(name.clone(), needed);
            config.tasks.insert(name, task);
        }
        config.capacity = optional(&raw.capacity, |raw| {
            Capacity::check(raw, &config.arms, &config.compare, &config.tasks, source)
        })?;
        if let Some(obstacle) = config.obstacle_to_sequential() {
            return Err(Error::input(format!(
                "`sequential` does not go with {obstacle}; take one of them out"
            ))
            .at(config.path.display()));
        }
        config.conceal_keys()?;
        Ok(config)
    }

    /// Every string in the config as a path, and so every file that it can have us read. This
    /// works on a config that does not load, too.
    pub fn possible_inputs(path: &Path) -> Vec<PathBuf> {
        let text = read_text(path).unwrap_or_default();
        let strings = variables::all_strings(&text).into_iter();
        let source = Source {
            text,
            path: path.to_owned(),
            checkout: None,
        };
        let named = strings.map(|string| source.resolve(&string));
        named.chain([path.to_owned()]).collect()
    }

    /// The JSON Schema for editors. A quoted `${VAR}` in place of a number or a boolean is beyond it.
    pub fn json_schema() -> serde_json::Value {
        let settings = schemars::generate::SchemaSettings::draft07();
        let generator = settings.into_generator();
        let mut schema = generator.into_root_schema_for::<RawConfig>();
        schema.insert("title".to_owned(), "understudy.toml".into());
        schema.into()
    }

    fn obstacle_to_sequential(&self) -> Option<&'static str> {
        self.compare.max_cases()?;
        let obstacles = [
            (
                self.log.iter().any(|log| log.cluster.is_some()),
                "`[log] cluster`, since its guarantee needs independent rows",
            ),
            (
                self.tasks.values().any(Task::retests),
                "`retest`, which needs a sample of a fixed size",
            ),
            (
                self.capacity.iter().any(|it| !it.gates.is_empty()),
                "gates under `[capacity]`, which need a whole sample's timings",
            ),
        ];
        obstacles.into_iter().find(|it| it.0).map(|it| it.1)
    }

    /// What a task lacks for the arms that it is put to, as the end of a sentence about the task.
    fn lack_of(&self, task: &Task) -> Option<String> {
        if task.logged.is_none() && self.compare.reference.is_none() {
            let lack = "needs `logged`, an expression for production's answer such as \
                        \"row.response\", or else an arm as `[compare] reference`";
            return Some(lack.to_owned());
        }
        let mut arms = self.arms_for(task).into_iter();
        if let Some(Arm { name, .. }) =
            arms.find(|arm| task.logged.is_none() && self.is_what_if(arm))
        {
            return Some(format!(
                "needs `logged`, since the arm `{name}` falls back on it"
            ));
        }
        if let Some(field) = self.field_not_kept(task) {
            return Some(format!(
                "reads `row.{field}`, which `[log] keep` drops; add it there"
            ));
        }
        let servers = self
            .endpoints_for(task)
            .into_iter()
            .filter(|it| it.1.command.is_none());
        let mut names = servers.map(|it| &it.0.name);
        let arm = names.find(|name| task.settings_for(name).prompt.is_none())?;
        Some(format!(
            "needs a `prompt`, since the arm `{arm}` calls an endpoint"
        ))
    }

    /// Moves the keys in `params` to the endpoints that send them, and registers every endpoint's keys.
    fn conceal_keys(&mut self) -> Result<()> {
        for task in self.tasks.values() {
            let mut shared = BodyKeys::default();
            shared.take_from(&mut task.base.task_params.clone());
            let mut servers = self.endpoints_for(task).into_iter().map(|(_, it)| &it.urls);
            let first = servers.next();
            if !shared.is_empty() && servers.any(|urls| Some(urls) != first) {
                return Err(Error::input(format!(
                    "{}: a key in the `params` of the task `{}` would go to every arm's server; \
                     move it to the `params` of the arm that needs it",
                    task.place, task.name
                )));
            }
        }
        let mut of_tasks = BodyKeys::default();
        for settings in self.tasks.values_mut().flat_map(Task::settings_mut) {
            of_tasks.take_from(&mut settings.task_params);
            of_tasks.take_from(&mut settings.own_params);
        }
        for arm in self.arms.values_mut() {
            if let ArmKind::Endpoint(endpoint) = &mut arm.kind {
                endpoint.conceal_keys(&of_tasks);
            }
        }
        Ok(())
    }
}
