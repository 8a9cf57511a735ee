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

    pub fn requests(&self, requests: &mut [Request]) -> Result<()> {
        let renamed = self.renamed(Config::request_made_from)?;
        requests
            .iter_mut()
            .for_each(|it| rename(&mut it.made_from, &renamed));
        Ok(())
    }

    pub fn answers(&self, answers: &mut [Answer]) -> Result<()> {
        let mut renamed = self.renamed(Config::answer_made_from)?;
        let keys = |cases| -> Result<Vec<String>> {
            let mut keys = Vec::new();
            let is_graded = |task: &Task| task.has_external_graders() && !self.before.is_empty();
            for all in TaskAnswers::of_tasks(self.config, is_graded, (cases, &[], answers)) {
                keys.extend(
                    submissions::of_answers(&all?, answers, &|_| false)?
                        .into_iter()
                        .map(|it| it.made_from),
                );
            }
            Ok(keys)
        };
        renamed.extend(keys(&self.before)?.into_iter().zip(keys(&self.after)?));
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
        for all in TaskAnswers::of_tasks(
            self.config,
            |_| !after.is_empty(),
            (&self.before, &[], answers),
        ) {
            let all = all?;
            for case in all.each_case() {
                let case = case?;
                for (arm, own) in &case.candidates {
                    let against = all.reference_of(arm);
                    let (Ok(reference), Ok(own)) = (&case.references[against], own) else {
                        continue;
                    };
                    let key = |reader| label_key(reader, [(against, reference), (arm, own)]);
                    if let Some(label) = labels.get(&key(&case.reader)?) {
                        let cleaned = all.reader(after[&(&all.task.name, &case.reader.case.id)])?;
                        carried.push((
                            label.answers.clone(),
                            Label {
                                answers: key(&cleaned)?,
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
        made_from: fn(&Config, &Task, &Arm, &str) -> String,
    ) -> Result<HashMap<String, String>> {
        let mut renamed = HashMap::new();
        for (before, after) in self.before.iter().zip(&self.after) {
            let (task, rows) = (
                self.config.tasks.get(&before.task),
                [before.row.json()?, after.row.json()?],
            );
            for (task, arm) in task
                .into_iter()
                .flat_map(|task| self.config.arms.values().map(move |arm| (task, arm)))
            {
                renamed.insert(
                    made_from(self.config, task, arm, &rows[0]),
                    made_from(self.config, task, arm, &rows[1]),
                );
            }
        }
        Ok(renamed)
    }
}

fn rename(fingerprint: &mut String, renamed: &HashMap<String, String>) {
    if let Some(new) = renamed.get(fingerprint) {
        new.clone_into(fingerprint);
    }
}
