//! `--base`: takes each candidate's arm from the config of a git revision, as its reference.

use super::Mean;
use super::edits::{Edit, edits};
use super::task::BaseArm;
use super::task::Expected;
use super::{AnswerRules, Arm, ArmKind, Config, Task};
use crate::expr::Expr;
use crate::output::Checkout;
use crate::records::LOGGED;
use crate::records::report::Base;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::files::Fingerprint;
use crate::util::system::Program;

/// Why a candidate keeps its usual reference.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Fallback {
    #[error("the base has no config here")]
    NoConfig,
    #[error("the base's config does not load")]
    BrokenConfig,
    #[error("the base lacks the task")]
    NoTask,
    #[error("the base lacks the arm, or cannot ask it")]
    NoArm,
    #[error("the base's requests cannot be built")]
    BrokenPrompt,
}

fn at_base(arm: &str) -> String {
    format!("{arm}@base")
}

impl Config {
    /// Refuses what cannot be compared with a revision, before any work is done.
    pub fn begin_base(&mut self, revision: &str, checkout: &Checkout) -> Result<()> {
        if self.compare.max_cases().is_some() {
            return Err(Error::input("--base does not go with `sequential`, since it compares both sides on one fixed sample").at(self.path.display()));
        }
        let needs_labels = |task: &&Task| {
            !task.can_rank_answers()
                && task
                    .deciding_gates()
                    .any(|it| it.1.mean == Some(Mean::Gain))
        };
        if let Some(task) = self.tasks.values().find(needs_labels) {
            return Err(Error::input("--base does not go with a `gain` gate that rests on review labels; give the task a judge or a `truth`").at(&task.place));
        }
        for arm in self.compare.candidates.iter().map(|it| &self.arms[it]) {
            let fault = match self.obstacle_in(arm) {
                Some(fault) => fault,
                None if self.arms.contains_key(&at_base(&arm.name)) => {
                    "has a namesake that ends in `@base`"
                }
                None => continue,
            };
            return Err(Error::input(format!(
                "--base does not go with the arm `{}`, which {fault}",
                arm.name
            ))
            .at(&arm.place));
        }
        self.base = Some(Base {
            revision: revision.to_owned(),
            commit: checkout.commit.clone(),
            ..Base::default()
        });
        Ok(())
    }

    /// An arm's name in the config that it comes from.
    pub fn own_name<'a>(&self, arm: &'a Arm) -> &'a str {
        arm.name
            .strip_suffix(&at_base(""))
            .filter(|_| self.base.is_some())
            .unwrap_or(&arm.name)
    }

    fn obstacle_in(&self, arm: &Arm) -> Option<&'static str> {
        self.answering_within(arm)
            .into_iter()
            .find_map(|arm| match &arm.kind {
                ArmKind::Race(_) => Some("holds a race, and so samples its answers"),
                ArmKind::Endpoint(it) if it.command.is_some() => {
                    Some("runs a command, whose requests cannot be compared")
                }
                _ => None,
            })
    }

    /// Gives each candidate its reference. `sample` is the frozen one.
    pub fn take_base(&mut self, checkout: &Checkout, sample: Option<&std::path::Path>) {
        let has_changed =
            |file: &std::path::Path| checkout.repository.has_changed(&checkout.commit, file);
        let file = self.file_in(checkout);
        let old = file
            .clone()
            .map(|it| Self::load_from(checkout, it))
            .ok_or(Fallback::NoConfig)
            .and_then(|old| {
                old.inspect_err(|error| console::warn(format_args!("at the base: {error}")))
                    .map_err(|_| Fallback::BrokenConfig)
            });
        let mut found = old.as_ref().map(|old| edits(old, self)).unwrap_or_default();
        let is_unread = matches!(old, Err(Fallback::BrokenConfig)) && has_changed(&self.path);
        found.extend(is_unread.then_some(Edit::Unknown));
        // An entry is spent whatever the candidate is compared with, and whatever its task is now called.
        let spent = match &old {
            Ok(old) => old
                .tasks
                .values()
                .flat_map(|it| it.expected.clone())
                .collect(),
            Err(_) => file
                .as_deref()
                .map(Expected::in_broken_config)
                .unwrap_or_default(),
        };
        for task in self.tasks.values_mut() {
            let own = old.as_ref().ok().and_then(|it| it.tasks.get(&task.name));
            task.spent.clone_from(own.map_or(&spent, |it| &it.expected));
        }
        found.extend((old.is_ok() && sample.is_some_and(has_changed)).then_some(Edit::Sample));
        self.base
            .iter_mut()
            .for_each(|it| it.edits = found.iter().map(Edit::to_string).collect());
        for task in Vec::from_iter(self.tasks.keys().cloned()) {
            for candidate in self.compare.candidates.clone() {
                let taken = old
                    .as_ref()
                    .map_err(|it| *it)
                    .and_then(|old| self.take_arm(old, &task, &candidate));
                if let Err(why) = taken {
                    self.note_fallback(&task, &candidate, why);
                }
            }
        }
    }

    fn take_arm(&mut self, old: &Self, task: &str, candidate: &str) -> Result<(), Fallback> {
        let old_task = old.tasks.get(task).ok_or(Fallback::NoTask)?;
        let arm = old
            .arms
            .get(candidate)
            .filter(|it| old.obstacle_in(it).is_none())
            .ok_or(Fallback::NoArm)?;
        let parts = old.answering_within(arm);
        let lacks_a_prompt =
            |it: &&Arm| it.endpoint().is_some() && old_task.settings_for(&it.name).prompt.is_none();
        if parts.iter().any(lacks_a_prompt) {
            return Err(Fallback::NoArm);
        }
        let new_task = &self.tasks[task];
        let is_alike = old.reading_fingerprint(old_task, arm)
            == self.reading_fingerprint(new_task, &self.arms[candidate]);
        let decision = |task: &Task| {
            task.settings_for(candidate)
                .answer_rules
                .decision
                .as_ref()
                .map(Expr::spelling)
        };
        let has_other_decision = decision(old_task)
            .zip(decision(new_task))
            .is_some_and(|(old, new)| old != new);
        let has_the_pinned = new_task.new_pinned(old_task) == 0;
        for part in parts {
            self.tasks[task].overrides.insert(
                at_base(&part.name),
                old_task.settings_for(&part.name).clone(),
            );
            self.arms.insert(at_base(&part.name), self.moved_here(part));
        }
        let new_task = &mut self.tasks[task];
        new_task.base_arms.insert(
            candidate.to_owned(),
            BaseArm {
                name: at_base(candidate),
                is_alike,
                has_other_decision,
                has_the_pinned,
            },
        );
        Ok(())
    }

    fn moved_here(&self, arm: &Arm) -> Arm {
        let mut arm = Arm {
            name: at_base(&arm.name),
            ..arm.clone()
        };
        match &mut arm.kind {
            ArmKind::Cascade(cascade) => [&mut cascade.first, &mut cascade.then]
                .into_iter()
                .filter(|it| *it != LOGGED)
                .for_each(|it| *it = at_base(it)),
            // A server's model files are in no revision.
            ArmKind::Endpoint(it) => {
                it.start = it
                    .start
                    .take()
                    .and_then(|it| Program::new(it.words(), &self.folder))
            }
            _ => {}
        }
        arm
    }

    /// The fingerprint of who answers for an arm, and of all that reads those answers.
    fn reading_fingerprint(&self, task: &Task, arm: &Arm) -> String {
        let of_rules = |it: &AnswerRules| {
            (
                it.fingerprint(),
                Vec::from_iter(it.expressions().map(Expr::spelling)),
            )
        };
        let of_arm = |it: &Arm| {
            let rules = of_rules(&task.settings_for(&it.name).answer_rules);
            (
                it.fingerprint.clone(),
                it.endpoint().map(|it| it.shaping.clone()),
                rules,
            )
        };
        let arms = Vec::from_iter(self.answering_within(arm).into_iter().map(of_arm));
        Fingerprint::new()
            .with_json(&arms)
            .with(task.grading_fingerprint())
            .hex()
    }

    /// Gives a task's candidates their usual reference again.
    pub fn drop_base(&mut self, task: &str, why: Fallback) {
        let own = &mut self.tasks[task];
        own.overrides.retain(|arm, _| !arm.ends_with(&at_base("")));
        for candidate in std::mem::take(&mut own.base_arms).keys() {
            self.note_fallback(task, candidate, why);
        }
    }

    fn note_fallback(&mut self, task: &str, candidate: &str, why: Fallback) {
        let reference = self.compare.reference.as_deref().unwrap_or("the log");
        let text = format!("{candidate} on {task} is compared with {reference}, since {why}");
        self.base
            .iter_mut()
            .for_each(|it| it.fallbacks.push(text.clone()));
    }

    /// The control checks a replay against the log, so it goes where no candidate is compared with that.
    pub fn drop_needless_control(&mut self, task: &str) {
        let task = &mut self.tasks[task];
        task.control
            .take_if(|_| task.base_arms.len() == self.compare.candidates.len());
    }

    /// Takes these tasks out of the run, as being the same on both sides.
    pub fn skip_unchanged(&mut self, unchanged: Vec<String>) {
        self.skipped_tasks.extend(
            self.tasks
                .extract_if(.., |name, _| unchanged.contains(name)),
        );
        self.capacity.take_if(|_| self.tasks.is_empty());
        self.base
            .iter_mut()
            .for_each(|it| it.unchanged.clone_from(&unchanged));
    }

    pub fn unchanged_tasks(&self) -> &[String] {
        self.base.as_ref().map_or(&[], |it| &it.unchanged)
    }
}
