//! The cheapest setting of a cascade or a race that passes the gates, from stored answers alone.

mod calibration;
mod cascade;
mod labels;
mod race;
mod sequence;
mod sweep;

use crate::analysis::Comparison;
use crate::config::spelling::key;
use crate::config::{Arm, ArmKind, Config};
use crate::project::Project;
use crate::records::Format;
use crate::records::tuning::{Chosen, Tried};
use crate::report::{Search, Tuning};
use crate::scoring::{Scorer, TaskAnswers, Texts};
use crate::util::error::{Error, Result};
use crate::util::text::unused_name;
use crate::verdict::{self, Evidence, Withheld};
use sweep::{StoredRun, Sweep};

/// Arms that the workspace names are all tuned; otherwise pipelines come first.
pub fn tune(project: &Project<'_>) -> Result<Tuning> {
    let Project {
        config,
        store,
        workspace,
        ..
    } = project;
    if config.compare.max_cases().is_some() {
        return Err(Error::input("`tune` does not go with `sequential`, since it tries each setting on a whole sample; take `sequential` out").at(config.path.display()));
    }
    let cases = project.stored_sample()?.cases;
    let requests = store.read_requests(config, &cases)?;
    let answers = store.read_answers(config, &cases, &requests)?;
    let parsed: Vec<_> = project
        .linted_answers(&cases, &requests, &answers)
        .collect::<Result<_>>()?;
    let tasks = project.with_what_is_stored(parsed.iter().map(TaskAnswers::score_with_check))?;
    let judgement = verdict::judge(Evidence::of_scores(config, &tasks));
    let (arms, texts) = (
        arms_to_tune(config, !workspace.arms.is_empty())?,
        Texts::new(&[], &answers),
    );
    let (mut searches, mut verdicts) = (Vec::new(), Vec::new());
    for (parsed, task) in parsed.iter().zip(&judgement.tasks) {
        let first = searches.len();
        for arm in &arms {
            let own = &task.candidates[arm.name.as_str()];
            if (0..own.comparison.candidate.len()).any(|case| !own.comparison.is_asked(case)) {
                return Err(Error::input(format!(
                    "`{}` was stopped early, and `tune` needs all its answers; run without --early-stop",
                    arm.name
                )));
            }
            let stored = StoredRun {
                comparison: Comparison::new(config, task.scores, &arm.name),
                quality: own.comparison.quality_measure(),
                texts: &texts,
                answers: parsed,
                scorer: Scorer::new(parsed, task.scores.symbols.clone()).into(),
            };
            searches.push(search(&stored, arm, arms.len(), &own.withheld)?);
        }
        verdicts.push(searches[first..].iter().map(|it| it.verdict).collect());
    }
    Ok(Tuning {
        format: Format,
        verdict: verdict::of_tuning(config, &verdicts),
        level: config.compare.level,
        searches,
    })
}

fn arms_to_tune(config: &Config, are_named: bool) -> Result<Vec<&Arm>> {
    let candidates = config.compare.candidates.iter();
    let mut arms: Vec<&Arm> = candidates.map(|name| &config.arms[name]).collect();
    if !are_named && arms.iter().any(|arm| arm.is_pipeline()) {
        arms.retain(|arm| arm.is_pipeline());
        let stops_early =
            |arm: &Arm| matches!(&arm.kind, ArmKind::Race(race) if race.rule.stop.is_some());
        if !arms.iter().all(|arm| stops_early(arm)) {
            arms.retain(|arm| !stops_early(arm));
        }
    }
    match arms.is_empty() {
        true => Err(Error::input(
            "--arm: `tune` works from a candidate's answers; add the arm to `candidates`, and run \
             again",
        )),
        false => Ok(arms),
    }
}

/// `rivals` arms are tuned on this task, and a pick among them is part of the search.
fn search<'a>(
    stored: &'a StoredRun<'a>,
    arm: &'a Arm,
    rivals: usize,
    withheld: &[Withheld],
) -> Result<Search> {
    let sweep: Box<dyn Sweep> = match &arm.kind {
        ArmKind::Race(settings) => Box::new(race::RaceSweep::new(stored, arm, settings)?),
        _ => Box::new(cascade::CascadeSweep::new(stored, arm)?),
    };
    let sequences = sweep.sequences()?;
    let error = (1.0 - stored.comparison.config.compare.level) / rivals as f64;
    let budget = sequence::ErrorBudget::new(stored, &sequences, error);
    let mut settings = Vec::new();
    for sequence in &sequences {
        settings.extend(budget.test(sequence, sweep.as_ref())?);
    }
    sort_by_cost(&mut settings);
    let task = stored.comparison.scores.task;
    let (verdict, passing) = verdict::of_search(task, &settings, withheld);
    let chosen = passing.map(|setting| {
        let is_taken = |name: &str| stored.comparison.config.arms.contains_key(name);
        let name = unused_name(&format!("{}-tuned", arm.name), is_taken);
        let definition = sweep.definition(&settings[setting].setting);
        Chosen {
            setting,
            toml: format!("[arms.{}]\n{definition}", key(&name)),
            name,
        }
    });
    Ok(Search {
        task: task.name.clone(),
        arm: arm.name.clone(),
        pipeline: sweep.pipeline(),
        verdict,
        quality: stored.quality,
        corrected_level: budget.level,
        sequences: sequences.len() * rivals,
        withheld: withheld.iter().map(ToString::to_string).collect(),
        notes: sweep
            .notes()
            .into_iter()
            .chain(untried_gates(stored.comparison.config))
            .collect(),
        chosen,
        settings,
        calibration: sweep.calibration()?,
    })
}

fn untried_gates(config: &Config) -> Option<String> {
    let capacity = config.capacity.as_ref()?;
    let note = "The gates under [capacity] were not tried; a run with the chosen arm decides them.";
    (!capacity.gates.is_empty()).then(|| note.to_owned())
}

/// By money where every setting has a price, and then by the work done. Ties keep their order.
fn sort_by_cost(settings: &mut [Tried]) {
    let is_priced = settings.iter().all(|tried| tried.usage.cost.is_some());
    let cost = |tried: &Tried| {
        let passed_on = tried
            .first_stage
            .and_then(|kept| kept.value)
            .map(|kept| 1.0 - kept);
        let money = tried.usage.cost.filter(|_| is_priced);
        [
            money,
            passed_on,
            tried.usage.completion_tokens,
            tried.usage.calls,
        ]
    };
    settings.sort_by(|one, other| {
        let order = cost(one).partial_cmp(&cost(other));
        order.unwrap_or(std::cmp::Ordering::Equal)
    });
}
