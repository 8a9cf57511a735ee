//! The one meaning of "current": a stored request or answer was made from the present row, prompt
//! and arm, as its fingerprint shows.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::config::{Arm, Config, Task};
use crate::records::{Answer, Case, Request};
use crate::util::files::Spooled;

pub(super) struct Present<'a> {
    config: &'a Config,
    /// By task and id.
    rows: HashMap<(&'a str, &'a str), &'a Spooled>,
}

impl<'a> Present<'a> {
    pub fn new(config: &'a Config, cases: &'a [Case]) -> Self {
        let pinned = config
            .tasks
            .values()
            .flat_map(|task| &task.pinned)
            .map(|it| &it.case);
        let rows = cases
            .iter()
            .chain(pinned)
            .map(|case| ((&*case.task, &*case.id), &case.row));
        Self {
            config,
            rows: rows.collect(),
        }
    }

    pub fn made_request(&self, it: &Request) -> bool {
        let inputs = self.inputs(&it.task, &it.id, &it.arm);
        inputs.is_some_and(|(task, arm, row)| {
            it.made_from == self.config.request_made_from(task, arm, &row)
        })
    }

    pub fn made_answer(&self, it: &Answer) -> bool {
        let inputs = self.inputs(&it.task, &it.id, &it.arm);
        inputs.is_some_and(|(task, arm, row)| {
            it.made_from == self.config.answer_made_from(task, arm, &row)
        })
    }

    fn inputs<'s>(
        &'s self,
        task: &'s str,
        id: &'s str,
        arm: &str,
    ) -> Option<(&'s Task, &'s Arm, Cow<'s, str>)> {
        Some((
            self.config.tasks.get(task)?,
            self.config.arms.get(arm)?,
            (*self.rows.get(&(task, id))?).json().ok()?,
        ))
    }
}
