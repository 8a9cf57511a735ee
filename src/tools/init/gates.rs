//! The rules and gates that a first config starts with.

use super::decision::NO_TOOL;
use super::goal::Goal;
use super::noise::Noise;
use super::tasks::{FEWEST_TO_SETTLE, ProposedTask};
use super::toml::Toml;
use crate::config::spelling::literal;
use crate::stats::clopper_pearson;

/// With fewer cases, a few chance differences would keep a rate's bound from clearing its limit.
const FEWEST_FOR_A_RATE: usize = 100;
/// The same for a bet on a limit of 2%.
const FEWEST_FOR_A_BET: usize = 600;
/// With fewer cases, not even a margin of a half can be cleared.
const FEWEST_FOR_A_GAIN: usize = 12;
/// A sound candidate may differ from the log this often, by its own noise and by production's.
const NOISE: f64 = 0.02;
/// A count's limit bears that noise at this level.
const NOISE_LEVEL: f64 = 0.999;
/// A decision with fewer calls may be production's own mistake.
const FEWEST_FOR_A_COUNT: usize = 5;
/// Among more decisions, each is rare and none stands out.
const MOST_DECISIONS: usize = 8;
const FENCED: &str = "'```' in text and answer is not defined and not tools";
const NEW_INVALID: &str = "reference.valid and not valid";
const LIMIT_IS: &str = "your tolerance";

pub fn write_rules(toml: &mut Toml, task: &ProposedTask) {
    if task.shape.is_bare_json {
        toml.line(format!("\n[[tasks.{}.rules]]", task.name));
        toml.set("name", "JSON in a code fence");
        toml.guess("reject", FENCED, "production's JSON is never fenced");
    }
    if let Some(tool) = &task.decision.only_tool {
        toml.line(format!("\n[[tasks.{}.rules]]", task.name));
        toml.set("name", "does not call the tool");
        toml.set("reject", &format!("tool != {}", literal(tool)));
    }
}

/// Until the `noise` is measured, any limit will do.
pub fn write_for_ci(toml: &mut Toml, task: &ProposedTask, noise: Option<&Noise>) {
    let retest = |toml: &mut Toml, condition: &str, cases: usize| {
        toml.set("count", condition);
        toml.line(format!(
            "at_most = 0\nretest = true\nmin_cases = {}",
            (cases / 4).clamp(1, 30)
        ));
    };
    begin(toml, task, "changes no more than a rerun does");
    toml.set("among", "reference.valid");
    match noise.map_or(Some(0.5), Noise::limit) {
        Some(limit) => {
            toml.set("mean", "excess");
            let share = 100.0 * noise.map_or(0.0, |it| it.share);
            toml.guess_value(
                "at_most",
                limit,
                &format!("a rerun differs on {share:.1}% of the traffic"),
            );
        }
        None => retest(toml, "not agrees", task.calls.len()),
    }
    for (label, calls) in rare_decisions(task) {
        begin(toml, task, &format!("no case of {label} is lost"));
        retest(
            toml,
            &format!("reference.decision == {} and not agrees", literal(label)),
            task.take().min(*calls),
        );
    }
}

/// What a task's gates are to ask, and of which sample.
#[derive(Clone, Copy)]
pub struct Aim {
    /// As `--goal` gave it.
    pub goal: Option<Goal>,
    pub has_threads: bool,
    pub is_sequential: bool,
}

pub fn write(toml: &mut Toml, task: &ProposedTask, aim: Aim) {
    let calls = task.calls.len();
    // A few calls beside large tasks must not keep the verdict open for good.
    let is_small = task.is_the_rest && calls < FEWEST_TO_SETTLE;
    match Goal::of(aim.goal, task) {
        Goal::NoWorse => write_no_worse(toml, task, is_small),
        Goal::Same => {
            begin(toml, task, "agrees with production");
            toml.set("among", "reference.valid");
            if is_small {
                count(toml, "not agrees", calls, calls / 20);
            } else {
                toml.set("rate", "agrees");
                toml.guess_value("at_least", 0.95, LIMIT_IS);
            }
        }
    }
    if task.is_prose() && aim.goal != Some(Goal::Same) {
        write_for_tool_calls(toml, task, aim);
    }

    begin(toml, task, "few new invalid answers");
    if is_small {
        count(toml, NEW_INVALID, calls, 0);
    } else if aim.has_threads || aim.is_sequential && calls < FEWEST_FOR_A_BET {
        // A bound would stay above 2% even without a fault.
        toml.set("count", NEW_INVALID);
        toml.guess_value("at_most", calls.min(400) / 100, LIMIT_IS);
    } else {
        toml.set("rate", NEW_INVALID);
        toml.guess_value("at_most", 0.02, LIMIT_IS);
    }

    for (label, calls) in rare_decisions(task) {
        begin(toml, task, &format!("keeps the rare decision {label}"));
        toml.set("among", &format!("logged.decision == {}", literal(label)));
        write_for_part(toml, task, task.take().min(*calls), aim, 0.1);
    }
}

pub fn write_no_worse(toml: &mut Toml, task: &ProposedTask, is_small: bool) {
    begin(toml, task, "no worse than production");
    let (margin, why) = match task.is_prose() || task.shape.has_prose_fields {
        true => (0.1, "your tolerance, here a win rate of 45%"),
        false => (0.02, LIMIT_IS),
    };
    toml.set("mean", "gain");
    toml.guess_value(
        "at_least",
        -if is_small {
            margin_for(task.calls.len(), margin)
        } else {
            margin
        },
        why,
    );
}

/// The wide margin of prose must not let wrong tool calls through.
fn write_for_tool_calls(toml: &mut Toml, task: &ProposedTask, aim: Aim) {
    let with_calls = task
        .calls
        .iter()
        .filter(|call| !call.answer.tools.is_empty())
        .count();
    if with_calls < FEWEST_FOR_A_COUNT {
        return;
    }
    let by_traffic = |own: usize| own.min(task.cases() * own / task.calls.len());
    let drawn = |it: &(String, usize)| match rare_decisions(task).any(|rare| rare == it) {
        true => task.take().min(it.1),
        false => by_traffic(it.1),
    };
    let decisions = &task.decision.counts;
    let (has_calls, cases) = if decisions.iter().any(|it| it.0 == NO_TOOL) {
        // Put as a decision, it rules out the stratum of prose, whose heavy cases would widen the bounds.
        let of_tools = decisions.iter().filter(|it| it.0 != NO_TOOL);
        (
            format!("reference.decision != {}", literal(NO_TOOL)),
            of_tools.map(drawn).sum(),
        )
    } else {
        ("reference.tools".to_owned(), by_traffic(with_calls))
    };
    begin(toml, task, "keeps the tool calls");
    toml.set("among", &format!("reference.valid and {has_calls}"));
    write_for_part(toml, task, cases.max(1), aim, 0.05);
}

/// The measure and the limit of a gate on a few cases, of which it may lose about this share.
fn write_for_part(toml: &mut Toml, task: &ProposedTask, cases: usize, aim: Aim, tolerated: f64) {
    let independent = match aim.has_threads {
        true => cases.min(task.independent_calls()),
        false => cases,
    };
    if aim.goal == Some(Goal::NoWorse) && independent >= FEWEST_FOR_A_GAIN {
        toml.set("mean", "gain");
        toml.guess_value("at_least", -margin_for(independent, tolerated), LIMIT_IS);
    } else if (independent as f64) < FEWEST_FOR_A_RATE as f64 * 0.1 / tolerated {
        count(
            toml,
            "not agrees",
            cases,
            (cases as f64 * tolerated + 1e-9) as usize,
        );
    } else {
        toml.set("rate", "agrees");
        toml.guess_value("at_least", 1.0 - tolerated, LIMIT_IS);
    }
}

/// The margin that is `wanted`, or the least that a flawless candidate clears with some of these cases to spare.
fn margin_for(cases: usize, wanted: f64) -> f64 {
    ((800.0 / cases as f64).ceil() / 100.0).clamp(wanted, 0.5)
}

/// The limit is what is `tolerated`, or what noise may give, but always under half of the cases.
fn count(toml: &mut Toml, condition: &str, cases: usize, tolerated: usize) {
    let is_noise =
        |hits: &usize| clopper_pearson(*hits as f64, cases as f64, NOISE_LEVEL).0 <= NOISE;
    let of_noise = (1..cases.div_ceil(2)).take_while(is_noise).count();
    toml.set("count", condition);
    toml.guess_value("at_most", tolerated.max(of_noise), LIMIT_IS);
    toml.line(format!("min_cases = {}", cases.div_ceil(2)));
}

/// The decisions that a candidate could lose with little harm to its overall agreement.
pub fn rare_decisions<'a>(task: &'a ProposedTask) -> impl Iterator<Item = &'a (String, usize)> {
    let decision = &task.decision;
    let spelling = |label: &str| label.trim_matches(['.', '"', '*']).to_lowercase();
    decision.counts.iter().filter(move |(label, calls)| {
        let is_known = decision
            .labels
            .as_ref()
            .is_none_or(|all| all.contains(label));
        let is_rare = (FEWEST_FOR_A_COUNT..=task.calls.len() / 10).contains(calls);
        // `Ham.` beside `ham` is production's own slip.
        let mut others = decision.counts.iter();
        let is_a_slip =
            others.any(|other| other.1 > *calls && spelling(&other.0) == spelling(label));
        is_known && is_rare && !is_a_slip && decision.counts.len() <= MOST_DECISIONS
    })
}

fn begin(toml: &mut Toml, task: &ProposedTask, name: &str) {
    toml.line(format!("\n[[tasks.{}.gates]]", task.name));
    toml.set("name", name);
}
