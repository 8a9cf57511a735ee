//! The config file: from what the user typed to checked, compiled settings.
//!
//! Each section has two forms: a `Raw` type that mirrors the TOML, and the checked type that the
//! stages use. `load` builds a [`Config`] from them, and this file answers the stages' questions.

mod arm;
mod base;
mod capacity;
mod compare;
mod content;
mod edits;
mod gate;
mod grader;
mod join;
mod load;
mod log;
mod matcher;
mod parse;
mod production;
mod prompt;
mod roles;
mod source;
pub mod spelling;
mod task;
mod variables;
mod vocabulary;

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};

use crate::expr::Expr;
use crate::records::report::Base;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::secrets::Needed;
pub use arm::{Api, Arm, ArmKind, BodyKeys, Cascade, Endpoint, Memory, Race, SpeedSource};
use arm::{Arms, graph};
pub use base::Fallback;
pub use capacity::{Capacity, CapacityGate, MOST_SLOTS, WhatIf};
pub use compare::{Compare, Mode};
pub use gate::{Gate, Mean};
pub use grader::{
    Against, ExternalGrader, ExternalGraderKind, Grader, GradingCommand, GradingJudge,
};
pub use join::Join;
pub use log::Log;
pub use matcher::{MatchKind, Matcher};
pub use prompt::{Conversation, Prompt};
use source::check_known;
#[cfg(test)]
pub use task::BaseArm;
pub use task::{AnswerRules, ArmSettings, Pinned, QueueRule, Stratum, Take, Task, queue_name};
pub use vocabulary::{CANDIDATE_NAMES, TOKEN_PROBABILITY};

#[derive(Debug, Clone)]
pub struct Config {
    pub path: PathBuf,
    /// Where the config is: paths in it are relative to this, and its commands start here.
    pub folder: PathBuf,
    pub note: Option<String>,
    pub seed: u64,
    pub log: Option<Log>,
    pub arms: Arms,
    pub compare: Compare,
    pub base: Option<Base>,
    pub tasks: IndexMap<String, Task>,
    pub capacity: Option<Capacity>,
    /// For each task, skipped or not, the paths in a row that it reads as a prompt, an answer or the truth.
    pub needed_fields: IndexMap<String, Needed>,
    /// Whether any gate has a limit, in a skipped task too.
    pub has_gates: bool,
    /// What `--task` and `--arm` took out, which the verdict discloses.
    pub skipped_tasks: IndexMap<String, Task>,
    pub skipped_candidates: Vec<String>,
}

impl Config {
    /// Keeps only the named tasks and candidates. An empty list keeps all.
    pub fn select(&mut self, tasks: &[String], arms: &[String]) -> Result<()> {
        for name in tasks {
            check_known(name, &self.tasks, "task").map_err(|error| error.at("--task"))?;
        }
        for name in arms {
            check_known(name, &self.arms, "arm").map_err(|error| error.at("--arm"))?;
        }
        let skips = |chosen: &[String], name: &String| !chosen.is_empty() && !chosen.contains(name);
        let skipped = self.tasks.extract_if(.., |name, _| skips(tasks, name));
        self.skipped_tasks = skipped.collect();
        let candidates = &mut self.compare.candidates;
        self.skipped_candidates = candidates.extract_if(.., |it| skips(arms, it)).collect();
        Ok(())
    }

    /// The tasks, skipped or not.
    pub fn all_tasks(&self) -> impl Iterator<Item = &Task> + Clone {
        self.tasks.values().chain(self.skipped_tasks.values())
    }

    /// The share of the traffic that may be lost before GO is withheld.
    pub fn max_left_out(&self) -> f64 {
        self.log
            .as_ref()
            .map_or(Log::DEFAULT_LOSS, |log| log.max_left_out)
    }

    /// The arms that answer for a task: the reference, the candidates and the control, once each.
    pub fn arms_for(&self, task: &Task) -> Vec<&Arm> {
        let names: IndexSet<&str> = self.respondents(task).map(|it| it.0).collect();
        names.iter().filter_map(|it| self.arms.get(*it)).collect()
    }

    /// The arms that answer for a task, and the judges that grade their answers.
    pub fn asked_for(&self, task: &Task) -> Vec<&Arm> {
        let mut arms = self.arms_for(task);
        arms.extend(task.judges().filter_map(|judge| self.arms.get(&judge.arm)));
        arms
    }

    /// The arms that answer and the arms inside them, once each, apart from judges.
    pub fn answering_for(&self, task: &Task) -> Vec<&Arm> {
        let outer = self.arms_for(task).into_iter();
        let mut arms: Vec<&Arm> = outer.flat_map(|arm| self.answering_within(arm)).collect();
        let mut seen = HashSet::new();
        arms.retain(|arm| seen.insert(&arm.name));
        arms
    }

    /// The endpoints that answer for a task, however deep, which are the arms that need requests.
    pub fn endpoints_for(&self, task: &Task) -> Vec<(&Arm, &Endpoint)> {
        let arms = self.answering_for(task).into_iter();
        arms.filter_map(|arm| Some((arm, arm.endpoint()?)))
            .collect()
    }

    /// Every expression that is evaluated on a task's drawn rows, template conditions included.
    pub fn expressions_for<'a>(&'a self, task: &'a Task) -> Vec<&'a Expr> {
        let arms = self.answering_for(task).into_iter();
        let of_arms = arms.filter_map(Arm::expression);
        of_arms.chain(task.expressions()).collect()
    }

    /// The arm, and every arm inside it whose answer may become its own. That is all but judges.
    pub fn answering_within<'a>(&'a self, arm: &'a Arm) -> Vec<&'a Arm> {
        graph::within(arm, &self.arms, false)
    }

    /// The arms inside that are no pipelines, judges included, or else the arm itself.
    pub fn leaves<'a>(&'a self, arm: &'a Arm) -> Vec<&'a Arm> {
        let mut arms = graph::within(arm, &self.arms, true);
        arms.retain(|arm| !arm.is_pipeline());
        arms
    }

    /// The answer rules of each arm that may write this one's answer. The name may be `logged`.
    pub fn answer_rules_of<'a>(&self, task: &'a Task, arm: &str) -> Vec<&'a AnswerRules> {
        let Some(arm) = self.arms.get(arm) else {
            return vec![&task.base.answer_rules];
        };
        let inner = self.answering_within(arm).into_iter();
        let authors = inner.filter(|arm| !arm.is_pipeline());
        let rules = authors.map(|arm| &task.settings_for(&arm.name).answer_rules);
        let of_log = self.is_what_if(arm).then_some(&task.base.answer_rules);
        rules.chain(of_log).collect()
    }

    /// Whether the logged answer stands in for a stage of the arm, however deep.
    pub fn is_what_if(&self, arm: &Arm) -> bool {
        graph::is_what_if(arm, &self.arms)
    }

    /// The fingerprint of a pipeline's inner arms: who they are, and how they are asked and read.
    fn inner_fingerprint(&self, task: &Task, arm: &Arm, seed: u64) -> String {
        let mut fingerprint = Fingerprint::new().with(seed.to_string());
        for inner in graph::within(arm, &self.arms, true) {
            let settings = task.settings_for(&inner.name);
            let rules = &settings.answer_rules;
            fingerprint = fingerprint
                .with(&inner.fingerprint)
                .with_json(&inner.endpoint().map(|it| (&it.shaping, it.api as u8)))
                .with(&settings.fingerprint)
                .with(rules.fingerprint())
                .with_json(&rules.confidence.as_ref().map(Expr::source));
        }
        if self.is_what_if(arm) {
            let sources = task.logged_facts().map(|it| it.as_ref().map(Expr::source));
            fingerprint = fingerprint.with_json(&sources);
        }
        fingerprint.hex()
    }

    /// The fingerprint of everything that decides an arm's request for a case, whose row is given as JSON.
    pub fn request_made_from(&self, task: &Task, arm: &Arm, row: &str) -> String {
        let settings = Fingerprint::new().with(&task.settings_for(&arm.name).fingerprint);
        let shaping = arm.endpoint().map(|endpoint| endpoint.shaping.as_str());
        settings.with(shaping.unwrap_or_default()).with(row).hex()
    }

    /// The fingerprint of an arm's answer to a case: that of the request, and of who answers it.
    pub fn answer_made_from(&self, task: &Task, arm: &Arm, row: &str) -> String {
        self.answer_fingerprint(task, arm, row, self.seed)
    }

    /// The same for any case under any seed, since another seed makes no other candidate.
    pub fn candidate_fingerprint(&self, task: &Task, arm: &Arm) -> String {
        self.answer_fingerprint(task, arm, "null", 0)
    }

    fn answer_fingerprint(&self, task: &Task, arm: &Arm, row: &str, seed: u64) -> String {
        let mut request = self.request_made_from(task, arm, row);
        if arm.is_pipeline() {
            request += &self.inner_fingerprint(task, arm, seed);
        }
        Fingerprint::new()
            .with(request)
            .with(&arm.fingerprint)
            .hex()
    }
}
