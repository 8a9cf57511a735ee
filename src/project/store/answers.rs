//! `answers.jsonl`.

use std::collections::HashSet;

use super::Store;

use super::upgrade::Upgrade;
use crate::config::{Config, Task};
use crate::output::{Folder, OutputFile, Readers};
use crate::project::current::Present;
use crate::records::{Answer, Attempt, ByTask, Case, EarlyStop, Request};
use crate::replay::graders;
use crate::scoring::TaskAnswers;
use crate::util::error::Result;
use crate::util::files::read_json_lines;

const ANSWERS: OutputFile = OutputFile::Answers;

impl Folder {
    /// With `early_stop` if they came from `--early-stop`.
    pub fn write_answers(&self, answers: &[Answer], early_stop: Option<&EarlyStop>) -> Result<()> {
        let mut batch = self.batch(Readers::Owner);
        match early_stop {
            Some(early_stop) => batch.json(OutputFile::EarlyStop, early_stop)?,
            None => batch.remove(OutputFile::EarlyStop),
        }
        batch.json_lines(ANSWERS, answers)?;
        batch.commit()
    }
}

impl Store {
    /// Whatever answers are here, current or not.
    fn stored_answers(&self, config: &Config, cases: &[Case]) -> Result<Vec<Answer>> {
        let path = self.path(ANSWERS);
        if !path.exists() {
            return Ok(Vec::new());
        }
        let mut answers = read_json_lines(&path, |line| {
            Answer::from_line(line).map_err(|error| error.to_string())
        })?;
        Upgrade::of(config, cases).answers(&mut answers)?;
        Ok(answers)
    }

    /// The answers that a replay leaves in place until it has new ones: those that are current and
    /// in play, and those of the tasks that it skips.
    pub fn answers_to_keep(&self, config: &Config, cases: &[Case]) -> Result<Vec<Answer>> {
        let present = Present::new(config, cases);
        let mut answers = self.stored_answers(config, cases)?;
        answers.retain(|answer| {
            let Some(task) = config.tasks.get(&answer.task) else {
                return config.skipped_tasks.contains_key(&answer.task);
            };
            let is_own = |(arm, attempt)| {
                arm == answer.arm && (attempt == answer.attempt || answer.attempt > Attempt::RERUN)
            };
            let is_in_play = config.respondents(task).any(is_own)
                || config.skipped_candidates.contains(&answer.arm)
                    && answer.attempt != Attempt::RERUN;
            is_in_play && present.made_answer(answer)
        });
        Ok(answers)
    }

    /// The current answers, if every arm has one for every case.
    ///
    /// The control's may be incomplete: what it lacks counts against it in the report.
    pub fn read_answers(
        &self,
        config: &Config,
        cases: &[Case],
        requests: &[Request],
    ) -> Result<Vec<Answer>> {
        self.left_by("replay", ANSWERS)?;
        let present = Present::new(config, cases);
        let stored = self.stored_answers(config, cases)?;
        let stored = self.drop_unfinished(config, stored)?;
        let (answers, stale): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|it| present.made_answer(it));
        let [current, stale] = [&answers, &stale].map(|answers| -> HashSet<_> {
            answers
                .iter()
                .map(|it| (&it.task, &*it.arm, &it.id, it.attempt))
                .collect()
        });
        let may_have_stopped = config.compare.max_cases().is_some() || self.early_stop()?.is_some();
        let asked: HashSet<&str> = answers.iter().map(|it| &*it.arm).collect();
        let was_spared = |arm: &str| may_have_stopped && asked.contains(arm);
        let by_task = ByTask::new(cases);
        for task in config.tasks.values() {
            for (arm, attempt) in config.respondents(task) {
                for case in by_task.of(&task.name) {
                    let key = (&task.name, arm, &case.id, attempt);
                    let fault = match (current.contains(&key), stale.contains(&key)) {
                        (_, true) => "answered another prompt, model or sample",
                        (false, false) if attempt == Attempt::FIRST && !was_spared(arm) => {
                            "has not answered every case"
                        }
                        _ => continue,
                    };
                    let cause = format!("on the task `{}`, `{arm}` {fault}", task.name);
                    return Err(self.outdated(ANSWERS, cause, "replay"));
                }
            }
        }
        for all in TaskAnswers::of_tasks(
            config,
            Task::has_external_graders,
            (cases, requests, &answers),
        ) {
            let all = all?;
            if !graders::is_complete(&all, &answers)? {
                let cause = format!(
                    "the present grader has not graded the task `{}`",
                    all.task.name
                );
                return Err(self.outdated(ANSWERS, cause, "replay"));
            }
        }
        Ok(answers)
    }
}
