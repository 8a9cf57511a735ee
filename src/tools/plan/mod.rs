//! Spending few requests: what a run will cost, what would settle it, and when it may stop.

mod cost;
mod early_stop;
mod takes;

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::analysis::{estimate, prospects};
use crate::config::Config;
use crate::records::plan::{GatePlan, Obstacle, Plan, Proposal, Prospect};
use crate::records::report::Report;
use crate::records::{Case, Format, Manifest, Request};
use crate::scoring::TaskOutcomes;
use crate::util::error::Result;
pub use early_stop::replay_until_settled;

/// `outcomes` hold the answers that can be had without asking any server.
pub fn plan(
    config: &Config,
    manifest: &Manifest,
    outcomes: &[TaskOutcomes<'_>],
    requests: &[Request],
) -> Result<Plan> {
    let mut gates = Vec::new();
    for outcomes in outcomes {
        gates.extend(prospects(config, outcomes)?);
    }
    let failed = gates.iter().filter(|it| it.prospect == Prospect::Failed);
    let failed: HashSet<String> = failed.map(|gate| gate.arm.clone()).collect();
    for gate in gates.iter_mut().filter(|gate| failed.contains(&gate.arm)) {
        if ![Prospect::Passed, Prospect::Failed].contains(&gate.prospect) {
            gate.prospect = Prospect::Moot;
        }
    }
    let proposal = |outcomes| propose(config, outcomes, requests, &gates);
    let costs = cost::of_run(config, outcomes, requests);
    let obstacles = match costs.iter().all(|cost| cost.to_ask.requests == 0) {
        true => obstacles(estimate(config, manifest, outcomes, requests, None)?),
        false => Vec::new(),
    };
    Ok(Plan {
        format: Format,
        costs,
        obstacles,
        proposals: outcomes.iter().filter_map(proposal).collect(),
        is_top_up: gates.iter().any(|gate| !gate.assumes_no_fault),
        gates,
    })
}

fn obstacles(report: Report) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    for (task, figures) in report.tasks {
        for (arm, candidate) in figures.candidates {
            if !candidate.withheld.is_empty() || candidate.failed > 0 {
                obstacles.push(Obstacle {
                    task: task.clone(),
                    arm,
                    withheld: candidate.withheld,
                    missing: candidate.failures,
                });
            }
        }
    }
    obstacles
}

/// Each stratum gets the most that any of the task's gates asks for.
fn propose(
    config: &Config,
    outcomes: &TaskOutcomes<'_>,
    requests: &[Request],
    gates: &[GatePlan],
) -> Option<Proposal> {
    let task = outcomes.task;
    let mut takes: IndexMap<&str, u64> = IndexMap::new();
    for gate in gates.iter().filter(|gate| gate.task == task.name) {
        let Prospect::Settles { take, .. } = &gate.prospect else {
            continue;
        };
        for (stratum, cases) in take {
            let most = takes.entry(stratum).or_default();
            *most = (*most).max(*cases);
        }
    }
    let grows = |case: &&&Case| takes.contains_key(case.stratum.as_str());
    let drawn = outcomes.cases.iter().filter(grows).count() as u64;
    let more_cases = takes.values().sum::<u64>() - drawn;
    (more_cases > 0).then(|| Proposal {
        task: task.name.clone(),
        more_cases,
        effort: cost::of_more_cases(config, outcomes, requests, more_cases),
        toml: takes::as_toml(task, &takes),
    })
}
