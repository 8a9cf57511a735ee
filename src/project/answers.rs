//! `answers.jsonl`.

use std::collections::HashMap;

use super::Store;
use super::upgrade::Upgrade;
use crate::config::Config;
use crate::output::{Folder, OutputFile, Readers};
use crate::records::{Answer, Case, EarlyStop};
use crate::util::error::Result;
use crate::util::files::read_json_lines;

const ANSWERS: OutputFile = OutputFile::Answers;

impl Folder {
    /// `early_stop` says how far they go, if they came from `--early-stop`.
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
    pub fn earlier_answers(&self, config: &Config, cases: &[Case]) -> Result<Vec<Answer>> {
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

    /// The answers, if every arm has given them to the present prompts and cases.
    ///
    /// The control's may be incomplete: what it lacks counts against it in the report.
    pub fn read_answers(&self, config: &Config, cases: &[Case]) -> Result<Vec<Answer>> {
        self.left_by("replay", ANSWERS)?;
        let answers = self.earlier_answers(config, cases)?;
        self.check_replay_finished(config, &answers)?;
        let early_stop = self.early_stop()?;
        let was_spared = |arm: &String| {
            let is_reference = config.compare.reference.as_ref() == Some(arm);
            let mut stops = early_stop.iter();
            stops.any(|stop| is_reference || stop.looks.contains_key(arm))
        };
        let stored: HashMap<_, _> = answers
            .iter()
            .map(|a| ((&a.task, &a.arm, &a.id, a.attempt.is_rerun()), &a.made_from))
            .collect();
        for task in config.tasks.values() {
            let judged = config
                .compare
                .reference
                .iter()
                .chain(&config.compare.candidates)
                .map(|arm| (arm, false));
            for (name, control) in
                judged.chain(task.control.iter().map(|control| (&control.arm, true)))
            {
                let Some(arm) = config.arms.get(name) else {
                    continue;
                };
                for case in cases.iter().filter(|case| case.task == task.name) {
                    let fault = match stored.get(&(&task.name, name, &case.id, control)) {
                        Some(found) if **found == config.answer_made_from(task, arm, &case.row) => {
                            continue;
                        }
                        Some(_) => "answered another prompt, model or sample",
                        None if control || was_spared(name) => continue,
                        None => "has not answered every case",
                    };
                    return Err(self.outdated(
                        ANSWERS,
                        format!("on the task `{}`, `{name}` {fault}", task.name),
                        "replay",
                    ));
                }
            }
            if !crate::replay::graders::is_complete(config, task, cases, &answers)? {
                let cause = format!("the present grader has not graded the task `{}`", task.name);
                return Err(self.outdated(ANSWERS, cause, "replay"));
            }
        }
        Ok(answers)
    }
}
