//! Spending few requests: what a run will cost, and what would settle it.

mod cost;

mod takes;

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::config::Config;
use crate::project::Project;

use crate::records::plan::{GatePlan, Obstacle, Plan, Proposal, Prospect};
use crate::records::{Case, Format, Request};
use crate::replay::{self, Replay};
use crate::sample;
use crate::scoring::TaskScores;
use crate::util::error::Result;
use crate::verdict::{self, Evidence};

/// Plans from the answers that can be had without asking any server. The sample and the requests
/// stay in memory, so an earlier run's files are left as they are.
pub fn plan(mut project: Project<'_>, draw: &sample::Options) -> Result<Plan> {
    let mut sample = project.sample_in_memory(draw)?;
    let mut requests = project.build_requests(&sample.cases)?;
    project.skip_unchanged(&mut sample.cases, &mut requests);
    let (config, requests) = (&project.config, &requests);
    let options = replay::Options {
        cache: project.workspace.cache(),
        offline: true,
        quiet: true,
        ..Default::default()
    };
    let mut replay = Replay::new(config, &options, Vec::new())?;
    replay.run(&sample.cases, requests)?;
    project.follow_up(&mut replay, &sample.cases, requests, |_| Ok(()))?;
    let grades = replay.grade_check(&sample.cases, requests)?.clone();
    // A queue is read up to the first answer that a server has yet to give.
    let is_sequential = config.compare.max_cases().is_some();
    let calls_a_server = |arm: &str| {
        config
            .leaves(&config.arms[arm])
            .iter()
            .any(|it| it.endpoint().is_some())
    };
    let mut answers = replay.withdraw_answers();
    answers.retain(|it| !is_sequential || it.result.is_ok() || !calls_a_server(&it.arm));
    let tasks = project.checked_scores(&sample.cases, requests, &answers, &grades)?;

    let mut gates = verdict::prospects(config, &tasks);
    let failed = gates.iter().filter(|it| it.prospect == Prospect::Failed);
    let failed: HashSet<String> = failed.map(|gate| gate.arm.clone()).collect();
    for gate in gates.iter_mut().filter(|gate| failed.contains(&gate.arm)) {
        if ![Prospect::Passed, Prospect::Failed].contains(&gate.prospect) {
            gate.prospect = Prospect::Moot;
        }
    }
    let proposal = |scores| propose(config, scores, requests, &gates);
    let costs = cost::of_run(config, &tasks, requests);
    let obstacles = match costs.iter().all(|cost| cost.to_ask.requests == 0) {
        true => obstacles(config, &tasks),
        false => Vec::new(),
    };
    Ok(Plan {
        format: Format,
        is_sequential,
        costs,
        obstacles,
        proposals: tasks.iter().filter_map(proposal).collect(),
        is_top_up: gates.iter().any(|gate| !gate.assumes_no_fault),
        gates,
    })
}

fn obstacles(config: &Config, tasks: &[TaskScores<'_>]) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    for task in verdict::judge(Evidence::of_scores(config, tasks)).tasks {
        for (arm, it) in task.candidates {
            let mut missing = it.comparison.failures();
            missing.extend(
                it.comparison
                    .count_by(|score| score.unknown_cause.as_slice()),
            );
            if !it.withheld.is_empty() || !missing.is_empty() {
                obstacles.push(Obstacle {
                    task: task.scores.task.name.clone(),
                    arm: arm.to_owned(),
                    withheld: it.withheld.iter().map(ToString::to_string).collect(),
                    missing,
                });
            }
        }
    }
    obstacles
}

/// Each stratum gets the most that any of the task's gates asks for.
fn propose(
    config: &Config,
    scores: &TaskScores<'_>,
    requests: &[Request],
    gates: &[GatePlan],
) -> Option<Proposal> {
    let task = scores.task;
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
    let drawn = scores.cases.iter().filter(grows).count() as u64;
    let more_cases = takes.values().sum::<u64>() - drawn;
    (more_cases > 0).then(|| Proposal {
        task: task.name.clone(),
        more_cases,
        effort: cost::of_more_cases(config, scores, requests, more_cases),
        toml: takes::as_toml(task, &takes, |stratum| {
            scores
                .cases
                .iter()
                .filter(|it| it.stratum == stratum)
                .count()
        }),
    })
}
