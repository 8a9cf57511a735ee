//! `requests.jsonl`.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Store;
use super::upgrade::Upgrade;
use crate::config::{BodyKeys, Config};
use crate::output::{Folder, OutputFile, Readers};
use crate::project::current::Present;
use crate::records::{ByTask, Case, Request};
use crate::util::error::Result;
use crate::util::files::{Spooled, parse_json, read_json_lines};
use crate::util::secrets;

const REQUESTS: OutputFile = OutputFile::Requests;

impl Folder {
    pub fn write_requests(&self, requests: &[Request]) -> Result<()> {
        let mut batch = self.batch(Readers::Owner);
        batch.json_lines(REQUESTS, requests)?;
        batch.commit()
    }
}

impl Store {
    /// The requests, to be shown. The first release may have left credentials in them.
    pub fn read_requests(&self, config: &Config, cases: &[Case]) -> Result<Vec<Request>> {
        self.read_if_current(config, cases, &Upgrade::of(config, cases))
    }

    /// The requests, if they are fit to be sent.
    pub fn read_requests_to_send(&self, config: &Config, cases: &[Case]) -> Result<Vec<Request>> {
        let requests = self.read_if_current(config, cases, &Upgrade::of(config, []))?;
        let mut holds_a_key = false;
        for request in &requests {
            let mut body: Map<String, Value> =
                serde_json::from_str(&request.body.text()?).unwrap_or_default();
            secrets::for_each_in_request(&mut body, &mut |key| {
                holds_a_key |= !BodyKeys::is_stand_in(key)
            });
        }
        match holds_a_key {
            true => Err(self.outdated(REQUESTS, "it holds a credential", "prompts")),
            false => Ok(requests),
        }
    }

    /// Every request that is needed must have been built from the present prompts and cases.
    fn read_if_current(
        &self,
        config: &Config,
        cases: &[Case],
        upgrade: &Upgrade<'_>,
    ) -> Result<Vec<Request>> {
        if config
            .tasks
            .values()
            .all(|task| config.endpoints_for(task).is_empty())
        {
            return Ok(Vec::new());
        }
        let path = self.left_by("prompts", REQUESTS)?;
        let mut requests: Vec<Request> = read_json_lines(&path, |line| {
            serde_json::from_str(line).map_err(|e| e.to_string())
        })?;
        upgrade.requests(&mut requests)?;
        let present = Present::new(config, cases);
        // The file escapes line separators, and the cache goes by the bytes that were built.
        for request in &mut requests {
            let body = request.body.text()?;
            if ["\\u202", "\\u0085"].iter().any(|mark| body.contains(mark))
                && let Ok(built) = parse_json(&body)
            {
                request.body = Spooled::new(built.to_string());
            }
        }
        let cases = ByTask::new(cases);
        requests.retain(|request| present.made_request(request));
        let current: HashSet<_> = requests
            .iter()
            .map(|it| (&it.task, &it.arm, &it.id))
            .collect();
        for task in config.tasks.values() {
            for (arm, _) in config
                .endpoints_for(task)
                .into_iter()
                .filter(|it| task.settings_for(&it.0.name).prompt.is_some())
            {
                let is_current = |case: &Case| current.contains(&(&task.name, &arm.name, &case.id));
                if !cases.of(&task.name).iter().copied().all(is_current) {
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
