//! `requests.jsonl`.

use std::collections::HashMap;

use super::Store;
use crate::config::Config;
use crate::error::Result;
use crate::files::{read_json_lines, write_json_lines};
use crate::records::{Case, Request};

const REQUESTS: &str = "requests.jsonl";

impl Store {
    pub fn write_requests(&self, requests: &[Request]) -> Result<()> {
        write_json_lines(&self.path(REQUESTS), requests)
    }

    /// The requests, if every one that is needed was built from the present prompts and cases.
    pub fn read_requests(&self, config: &Config, cases: &[Case]) -> Result<Vec<Request>> {
        if config
            .tasks
            .values()
            .all(|task| config.endpoints_for(task).is_empty())
        {
            return Ok(Vec::new());
        }
        let path = self.left_by("prompts", REQUESTS)?;
        let requests: Vec<Request> = read_json_lines(&path, |line| {
            serde_json::from_str(line).map_err(|e| e.to_string())
        })?;
        let stored: HashMap<_, _> = requests
            .iter()
            .map(|r| ((&r.task, &r.arm, &r.id), &r.made_from))
            .collect();
        for task in config.tasks.values() {
            for (arm, _) in config.endpoints_for(task) {
                let is_current = |case: &Case| {
                    let found = stored.get(&(&task.name, &arm.name, &case.id));
                    found.is_some_and(|found| {
                        **found == config.request_made_from(task, arm, &case.row)
                    })
                };
                if !cases
                    .iter()
                    .filter(|case| case.task == task.name)
                    .all(is_current)
                {
                    let cause = format!(
                        "the requests of `{}` for `{}` were not built from the present prompt and \
                         sample",
                        arm.name, task.name
                    );
                    return Err(self.outdated(REQUESTS, cause, "prompts"));
                }
            }
        }
        Ok(requests)
    }
}
