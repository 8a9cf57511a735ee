//! The cheapest setting of a cascade or a race that passes the gates, from stored answers alone.

mod calibration;
mod cascade;
mod labels;
mod race;
mod sequence;

use std::collections::HashMap;

use crate::analysis::Trial;
use crate::config::spelling::key;
use crate::config::{Arm, ArmKind, Config};
use crate::records::report::{Report, Verdict};
use crate::records::tuning::{
    Calibration, Chosen, Pipeline, Search, Setting, Standing, Tried, Tuning,
};
use crate::records::{Answer, Format, Reply};
use crate::scoring::{Grades, NOT_ASKED, Outcome, TaskOutcomes, parse_for_case};
use crate::util::error::{Error, Result};
use crate::util::text::unused_name;

/// The thresholds that are tried, from strict to lax. The guarantee needs them fixed beforehand.
const THRESHOLDS: [f64; 14] = [
    0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1,
];

/// The settings of one kind of pipeline, and what each would have answered.
trait Sweep {
    fn pipeline(&self) -> Pipeline;
    fn sequences(&self) -> Result<Vec<Sequence>>;
    fn answers(&self, setting: &Setting) -> Result<Vec<Outcome>>;
    /// The value of the arm's `cascade` or `race` key, with that key.
    fn definition(&self, setting: &Setting) -> String;
    fn calibration(&self) -> Result<Vec<Calibration>>;
    fn notes(&self) -> Vec<String>;
}

/// Settings from strict to lax.
struct Sequence {
    settings: Vec<Setting>,
    /// Where some cases chose the order: the others, on which alone it can be tested.
    held_out: Option<Vec<bool>>,
}

/// All that a run left for one task.
struct Stored<'a> {
    config: &'a Config,
    trial: Trial<'a>,
    grades: Grades,
    /// By arm and id.
    answers: HashMap<(&'a str, &'a str), &'a Answer>,
}

/// `report` is that of the same answers. Named arms are all tuned; otherwise pipelines come first.
pub fn tune(
    config: &Config,
    report: &Report,
    outcomes: &[TaskOutcomes<'_>],
    answers: &[Answer],
    are_named: bool,
) -> Result<Tuning> {
    let arms = arms_to_tune(config, are_named)?;
    check_complete(report, &arms)?;
    let mut searches = Vec::new();
    let mut verdict = Verdict::None;
    for outcomes in outcomes {
        let stored = Stored::new(config, outcomes, answers);
        let figures = &report.tasks[&outcomes.task.name];
        let first = searches.len();
        for arm in &arms {
            let withheld = &figures.candidates[&arm.name].withheld;
            searches.push(search(&stored, arm, arms.len(), withheld)?);
        }
        // One arm that passes is enough for a task.
        let best = searches[first..].iter().map(|search| search.verdict).min();
        verdict = verdict.max(best.unwrap_or_default());
    }
    Ok(Tuning {
        format: Format,
        verdict: match verdict {
            Verdict::None if config.has_gates => Verdict::Inconclusive,
            verdict => verdict,
        },
        level: config.compare.level,
        searches,
    })
}

fn check_complete(report: &Report, arms: &[&Arm]) -> Result<()> {
    let stopped = |arm: &&&Arm| {
        report
            .tasks
            .values()
            .any(|task| task.candidates[&arm.name].stopped_early())
    };
    match arms.iter().find(stopped) {
        Some(arm) => Err(Error::input(format!(
            "`{}` was stopped early, and `tune` needs all its answers; run without --early-stop",
            arm.name
        ))),
        None => Ok(()),
    }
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
fn search(stored: &Stored<'_>, arm: &Arm, rivals: usize, withheld: &[String]) -> Result<Search> {
    let sweep: Box<dyn Sweep> = match &arm.kind {
        ArmKind::Race(settings) => Box::new(race::RaceSweep::new(stored, arm, settings)?),
        _ => Box::new(cascade::CascadeSweep::new(stored, arm)?),
    };
    let sequences = sweep.sequences()?;
    let error = (1.0 - stored.config.compare.level) / rivals as f64;
    let plan = sequence::Plan::new(&stored.trial, &sequences, error);
    let mut settings = Vec::new();
    for sequence in &sequences {
        settings.extend(plan.test(sequence, &arm.name, sweep.as_ref())?);
    }
    sort_by_cost(&mut settings);
    let passing = settings
        .iter()
        .position(|tried| tried.result == Standing::Pass);
    let chosen = passing.filter(|_| withheld.is_empty()).map(|setting| {
        let is_taken = |name: &str| stored.config.arms.contains_key(name);
        let name = unused_name(&format!("{}-tuned", arm.name), is_taken);
        let definition = sweep.definition(&settings[setting].setting);
        Chosen {
            setting,
            toml: format!("[arms.{}]\n{definition}", key(&name)),
            name,
        }
    });
    let task = stored.trial.outcomes.task;
    let verdict = match chosen {
        Some(_) => Verdict::Go,
        None if task.gates.iter().all(|gate| gate.limit.is_none()) => Verdict::None,
        None if settings.iter().all(|tried| tried.result == Standing::Fail) => Verdict::NoGo,
        None => Verdict::Inconclusive,
    };
    Ok(Search {
        task: task.name.clone(),
        arm: arm.name.clone(),
        pipeline: sweep.pipeline(),
        verdict,
        quality: stored.trial.quality,
        corrected_level: plan.level,
        sequences: sequences.len() * rivals,
        withheld: withheld.to_vec(),
        notes: sweep
            .notes()
            .into_iter()
            .chain(untried_gates(stored.config))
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

impl<'a> Stored<'a> {
    fn new(config: &'a Config, outcomes: &'a TaskOutcomes<'a>, answers: &'a [Answer]) -> Self {
        let task = outcomes.task;
        let own = answers
            .iter()
            .filter(|answer| answer.task == task.name && !answer.attempt.is_rerun());
        Self {
            config,
            trial: Trial::new(config, outcomes),
            grades: Grades::of(task, answers),
            answers: own
                .map(|answer| ((answer.arm.as_str(), answer.id.as_str()), answer))
                .collect(),
        }
    }

    fn cases(&self) -> std::ops::Range<usize> {
        0..self.trial.outcomes.cases.len()
    }

    fn answer(&self, arm: &str, case: usize) -> Option<&'a Answer> {
        let id = self.trial.outcomes.cases[case].id.as_str();
        self.answers.get(&(arm, id)).copied()
    }

    /// For an arm that is not being judged, whose stored answers nothing has checked.
    fn has_current_answer(&self, arm: &str, case: usize) -> bool {
        let outcomes = self.trial.outcomes;
        let both = self.answer(arm, case).zip(self.config.arms.get(arm));
        both.is_some_and(|(answer, arm)| {
            let row = &outcomes.cases[case].row;
            answer.made_from == self.config.answer_made_from(outcomes.task, arm, row)
        })
    }

    fn reply(&self, arm: &str, case: usize) -> Result<Reply, String> {
        let stored = self.answer(arm, case);
        stored.map_or_else(|| Err(NOT_ASKED.to_owned()), |answer| answer.result.clone())
    }

    /// A reply as it would stand in a report, had `arm` given it.
    fn outcome(&self, arm: &str, case: usize, mut reply: Reply) -> Result<Outcome> {
        let outcomes = self.trial.outcomes;
        // No gate reads these, and they would be copied for every setting.
        (reply.trace, reply.steps, reply.logprobs) = (None, Vec::new(), Vec::new());
        let mut outcome = Ok(parse_for_case(
            outcomes.task,
            arm,
            reply,
            outcomes.cases[case],
        )?);
        outcomes.standard(case).mark(&mut outcome, &self.grades);
        Ok(outcome)
    }
}
