//! `--base`: both sides' requests, and the tasks on which they are the same.

use super::Project;
use crate::config::{Fallback, Task};
use crate::prompts;
use crate::records::{ByTask, Case, Request};
use crate::util::console;
use crate::util::error::Result;

impl Project<'_> {
    /// Builds the requests. Under `--base` this also settles each candidate's reference.
    pub fn build_requests(&mut self, cases: &[Case]) -> Result<Vec<Request>> {
        let Some(checkout) = &self.checkout else {
            return prompts::build(&self.config, cases);
        };
        let config = &mut self.config;
        config.take_base(checkout, self.workspace.sample.as_deref());
        let (mut requests, cases) = (Vec::new(), ByTask::new(cases));
        for name in Vec::from_iter(config.tasks.keys().cloned()) {
            let cases = cases.of(&name);
            let with_control = config.tasks[&name].control.clone();
            config.drop_needless_control(&name);
            match prompts::build_for_task(config, &config.tasks[&name], cases) {
                Ok(built) => requests.extend(built),
                Err(error) if config.tasks[&name].base_arms.is_empty() => return Err(error),
                Err(error) => {
                    config.drop_base(&name, Fallback::BrokenPrompt);
                    config.tasks[&name].control = with_control;
                    // If the fault is the work tree's, it comes again here.
                    requests.extend(prompts::build_for_task(
                        config,
                        &config.tasks[&name],
                        cases,
                    )?);
                    console::warn(format_args!("at the base: {error}"));
                }
            }
        }
        Ok(requests)
    }

    /// Takes out the tasks that no candidate has changed, with their cases and requests.
    pub fn skip_unchanged(&mut self, cases: &mut Vec<Case>, requests: &mut Vec<Request>) {
        let own = ByTask::new(&*requests);
        let tasks = self
            .config
            .tasks
            .values()
            .filter(|task| self.is_unchanged(task, own.of(&task.name)));
        let unchanged = Vec::from_iter(tasks.map(|task| task.name.clone()));
        // A forecast needs the answers to every task.
        if !unchanged.is_empty()
            && (self.config.capacity.is_none() || unchanged.len() == self.config.tasks.len())
        {
            cases.retain(|it| !unchanged.contains(&it.task));
            requests.retain(|it| !unchanged.contains(&it.task));
            self.config.skip_unchanged(unchanged);
        }
    }

    fn is_unchanged(&self, task: &Task, requests: &[&Request]) -> bool {
        let config = &self.config;
        let bodies = |arm: &str| {
            let parts = config.answering_within(&config.arms[arm]).into_iter();
            let own = parts.flat_map(|part| requests.iter().filter(|it| it.arm == part.name));
            own.map(|it| &it.body)
        };
        !task.base_arms.is_empty()
            && config.compare.candidates.iter().all(|arm| {
                task.base_arms.get(arm).is_some_and(|base| {
                    base.is_alike && base.has_the_pinned && bodies(arm).eq(bodies(&base.name))
                })
            })
    }
}
