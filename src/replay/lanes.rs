//! Which arms are asked at the same time.
//!
//! Arms on one host take turns: they may share a GPU or a rate limit, and would spoil each other's
//! timings. Arms on different hosts do not wait for each other.

use std::collections::BTreeSet;

use super::arm_run::{ArmRun, Shared};
use crate::config::{Arm, Config};
use crate::endpoint::{Address, Failure};
use crate::records::Answer;

const THIS_MACHINE: &str = "localhost";

pub fn split<'a, 'c>(config: &Config, arm_runs: Vec<ArmRun<'a, 'c>>) -> Vec<Vec<ArmRun<'a, 'c>>> {
    let mut lanes: Vec<(BTreeSet<String>, Vec<ArmRun>)> = Vec::new();
    for arm_run in arm_runs {
        let (mut hosts, mut lane) = (hosts_of(config, arm_run.arm), Vec::new());
        let own = hosts.clone();
        for (their_hosts, theirs) in lanes.extract_if(.., |(others, _)| !others.is_disjoint(&own)) {
            hosts.extend(their_hosts);
            lane.extend(theirs);
        }
        lane.push(arm_run);
        lanes.push((hosts, lane));
    }
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

/// Runs a lane's runs in turn. One that fails halts the other lanes too.
pub async fn run<'a, 'c>(
    lane: Vec<ArmRun<'a, 'c>>,
    shared: &Shared<'_>,
) -> Vec<(ArmRun<'a, 'c>, Result<Vec<Answer>, Failure>)> {
    let mut done = Vec::new();
    for arm_run in lane {
        let outcome = arm_run.run(shared).await;
        let has_failed = outcome.is_err();
        done.push((arm_run, outcome));
        if has_failed {
            shared.context.budget.halt();
            break;
        }
    }
    done
}

fn hosts_of(config: &Config, arm: &Arm) -> BTreeSet<String> {
    let mut hosts = BTreeSet::new();
    for endpoint in config.leaves(arm).into_iter().filter_map(Arm::endpoint) {
        hosts.extend(endpoint.command.iter().map(|_| THIS_MACHINE.to_owned()));
        for address in endpoint
            .urls
            .iter()
            .filter_map(|url| Address::parse(url).ok())
        {
            hosts.insert(
                if address.is_loopback() {
                    THIS_MACHINE
                } else {
                    address.host()
                }
                .to_owned(),
            );
        }
        if endpoint.start.is_some() {
            hosts.insert(THIS_MACHINE.to_owned());
        }
    }
    hosts
}
