//! The stored run that a review is about.

use super::ReviewQueue;
use crate::project::{LabelFile, Project};
use crate::records::{Answer, Case, Labels, Request};
use crate::scoring::Texts;
use crate::util::error::Result;
use crate::verdict::{self, Standing};

pub struct ReviewedRun<'a> {
    project: Project<'a>,
    cases: Vec<Case>,
    requests: Vec<Request>,
    answers: Vec<Answer>,
}

impl<'a> ReviewedRun<'a> {
    pub fn open(mut project: Project<'a>) -> Result<Self> {
        project.adopt_early_stop()?;
        let cases = project.stored_sample()?.cases;
        let requests = project.store.read_requests(&project.config, &cases)?;
        let answers = project
            .store
            .read_answers(&project.config, &cases, &requests)?;
        Ok(Self {
            project,
            cases,
            requests,
            answers,
        })
    }

    pub fn labels(&self, file: &LabelFile) -> Result<Labels> {
        file.read_for(&self.project.config, &self.cases, &self.answers)
    }

    /// Its cases, and what says where its gates stand under any labels.
    pub fn queue(&self) -> Result<(ReviewQueue, impl FnMut(&Labels) -> Standing)> {
        let config = &self.project.config;
        let mut tasks = self
            .project
            .scores(&self.cases, &self.requests, &self.answers)?;
        let queue = ReviewQueue::of(config, &tasks, &Texts::new(&self.requests, &self.answers));
        Ok((queue, move |labels: &Labels| {
            tasks
                .iter_mut()
                .for_each(|it| verdict::count_labels(config, it, labels));
            verdict::standing(config, &tasks)
        }))
    }
}
