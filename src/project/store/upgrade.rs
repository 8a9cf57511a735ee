//! Opens what the first release stored about rows that hold credentials.
//!
//! Its fingerprints covered such a row as it was logged. They are carried over to the row without
//! its credentials, so that its requests, answers, grades and labels still count.

use std::collections::HashMap;

use crate::config::{Arm, Config, Task};
use crate::records::{Answer, Case, Label, Labels, Request};
use crate::replay::graders::submissions;
use crate::scoring::{TaskAnswers, label_key};
use crate::util::error::Result;

/// The cases that lost something as they were read, before and after.
pub struct Upgrade<'a> {
    config: &'a Config,
    before: Vec<Case>,
    after: Vec<Case>,
}

impl<'a> Upgrade<'a> {
    pub fn of<'c>(config: &'a Config, cases: impl IntoIterator<Item = &'c Case>) -> Self {
        let changed = |case: &Case| Some((case.as_logged()?, case.clone()));
        let (before, after) = cases.into_iter().filter_map(changed).unzip();
        Self {
            config,
            before,
            after,
        }
    }

    pub fn requests(&self, requests: &mut [Request]) {
        let renamed = self.renamed(Config::request_made_from);
        requests
            .iter_mut()
            .for_each(|it| rename(&mut it.made_from, &renamed));
    }

    pub fn answers(&self, answers: &mut [Answer]) -> Result<()> {
        let mut renamed = self.renamed(Config::answer_made_from);
        let graded = self
            .config
            .tasks
            .values()
            .filter(|task| task.external_graders().next().is_some());
        for task in graded.filter(|_| !self.before.is_empty()) {
            let keys = |cases| -> Result<Vec<String>> {
                let all = TaskAnswers::read(self.config, task, cases, &[], answers)?;
                let entries = submissions::of_answers(&all, answers)?.into_iter();
                Ok(entries.map(|entry| entry.submission.made_from).collect())
            };
            renamed.extend(keys(&self.before)?.into_iter().zip(keys(&self.after)?));
        }
        for answer in answers {
            rename(&mut answer.made_from, &renamed);
            for grade in &mut answer.grades {
                rename(&mut grade.made_from, &renamed);
            }
        }
        Ok(())
    }

    /// Each label of the first release that judges these answers, under the present fingerprint.
    pub fn labels(&self, answers: &[Answer], labels: &Labels) -> Result<Vec<(String, Label)>> {
        let after = self.after.iter().map(|case| ((&case.task, &case.id), case));
        let after: HashMap<_, _> = after.collect();
        let mut carried = Vec::new();
        for task in self.config.tasks.values().filter(|_| !after.is_empty()) {
            let all = TaskAnswers::read(self.config, task, &self.before, &[], answers)?;
            for (arm, (against, own)) in &all.candidates {
                for ((case, reference), own) in
                    all.cases.iter().zip(&all.references[against]).zip(own)
                {
                    let (Ok(reference), Ok(own)) = (reference, own) else {
                        continue;
                    };
                    let key = |case| label_key(task, case, [(against, reference), (arm, own)]);
                    if let Some(label) = labels.get(&key(case)) {
                        let answers = key(after[&(&case.task, &case.id)]);
                        carried.push((
                            label.answers.clone(),
                            Label {
                                answers,
                                ..label.clone()
                            },
                        ));
                    }
                }
            }
        }
        Ok(carried)
    }

    fn renamed(
        &self,
        made_from: fn(&Config, &Task, &Arm, &serde_json::Value) -> String,
    ) -> HashMap<String, String> {
        let mut renamed = HashMap::new();
        for (before, after) in self.before.iter().zip(&self.after) {
            let task = self.config.tasks.get(&before.task).into_iter();
            for (task, arm) in
                task.flat_map(|task| self.config.arms.values().map(move |arm| (task, arm)))
            {
                let of = |case: &Case| made_from(self.config, task, arm, &case.row);
                renamed.insert(of(before), of(after));
            }
        }
        renamed
    }
}

fn rename(fingerprint: &mut String, renamed: &HashMap<String, String>) {
    if let Some(new) = renamed.get(fingerprint) {
        new.clone_into(fingerprint);
    }
}
