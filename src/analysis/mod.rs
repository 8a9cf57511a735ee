//! From outcomes to figures, gates and a verdict.

mod candidate;
pub mod capacity;
mod confidence;
mod confusion;
mod control;
mod disagreements;
mod estimator;
mod gate;
mod history;
mod labels;
mod looks;
mod paired;
mod pipeline;
mod ranking;
mod review;
mod sample_size;
mod slices;
mod trial;
mod usage;
mod verdict;

use indexmap::IndexMap;

use crate::config::Config;
use crate::records::report::{Report, Run, TaskReport};
use crate::records::{EarlyStop, Format, Manifest, Request};
use crate::scoring::TaskOutcomes;
use crate::util::error::Result;
use candidate::Pairing;
pub use confusion::OTHER;
pub use estimator::{Estimator, observed};
pub use history::second_looks;
pub use looks::{Order, order, verdict_at};
pub use paired::difference;
pub use ranking::rank;
pub use review::add_reviews;
pub use sample_size::prospects;
pub use trial::Trial;

pub fn estimate(
    config: &Config,
    manifest: &Manifest,
    outcomes: &[TaskOutcomes<'_>],
    requests: &[Request],
    early_stop: Option<&EarlyStop>,
) -> Result<Report> {
    let mut tasks = IndexMap::new();
    for outcomes in outcomes {
        tasks.insert(
            outcomes.task.name.clone(),
            estimate_task(config, outcomes, requests, early_stop)?,
        );
    }
    pipeline::withhold_go_from_idle_what_ifs(&mut tasks);
    let candidates = verdict::of_candidates(config, &tasks);
    Ok(Report {
        format: Format,
        verdict: verdict::of_run(config, &candidates),
        redacted: false,
        note: config.note.clone(),
        reference: config.compare.reference_name().to_owned(),
        level: config.compare.level,
        candidates,
        split: manifest.split,
        ranking: None,
        skipped_tasks: config.skipped_tasks.clone(),
        skipped_candidates: config.skipped_candidates.clone(),
        warnings: manifest.warnings.clone(),
        tasks,
        capacity: None,
        run: Run {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            finished: jiff::Timestamp::now(),
            second_looks: Vec::new(),
        },
    })
}

fn estimate_task(
    config: &Config,
    outcomes: &TaskOutcomes<'_>,
    requests: &[Request],
    early_stop: Option<&EarlyStop>,
) -> Result<TaskReport> {
    let estimator = Estimator::new(config, outcomes);
    let reference = outcomes.reference();
    let control_was_spared = early_stop.is_some_and(|stop| !stop.with_control);
    let mut task = TaskReport {
        cases: outcomes.cases.len() as u64,
        population: outcomes.cases.iter().map(|case| case.weight).sum(),
        left_out: outcomes
            .cases
            .iter()
            .map(|case| case.left_out)
            .fold(0.0, f64::max),
        strata: estimator.sizes(),
        reference_invalid: estimator.reference_share(reference, crate::records::INVALID),
        reference_usage: usage::summarize(&outcomes.cases, reference),
        control: control::report(&estimator, outcomes).filter(|_| !control_was_spared),
        candidates: IndexMap::new(),
    };
    for arm in outcomes.candidates.keys() {
        let at_look = early_stop.map(|stop| {
            let look = stop.looks.get(*arm).copied().flatten();
            estimator.at_look(stop.stop_for, look)
        });
        let pairing = Pairing::new(
            config,
            outcomes,
            at_look.as_ref().unwrap_or(&estimator),
            arm,
        );
        let report = pairing.report(&task, requests)?;
        task.candidates.insert((*arm).to_owned(), report);
    }
    Ok(task)
}
