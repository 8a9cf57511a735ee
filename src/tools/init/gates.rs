//! The rules and gates that a first config starts with.

use super::noise::Noise;
use super::tasks::{CASES_BY_TRAFFIC, FEWEST_TO_SETTLE, ProposedTask};
use super::toml::Toml;
use crate::config::spelling::literal;
use crate::stats::clopper_pearson;

/// With fewer cases, a few chance differences would keep a rate's bound from clearing its limit.
const FEWEST_FOR_A_RATE: usize = 100;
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

pub fn write(toml: &mut Toml, task: &ProposedTask, has_threads: bool) {
    // A few calls beside large tasks must not keep the verdict open for good.
    let counted =
        Some(task.calls.len()).filter(|calls| task.is_the_rest && *calls < FEWEST_TO_SETTLE);
    begin(toml, task, "agrees with production");
    toml.set("among", "reference.valid");
    match counted {
        Some(calls) => count(toml, "not agrees", calls, calls / 20),
        None => {
            toml.set("rate", "agrees");
            toml.guess_value("at_least", 0.95, LIMIT_IS);
        }
    }
    begin(toml, task, "few new invalid answers");
    match counted {
        Some(calls) => count(toml, NEW_INVALID, calls, 0),
        // A bound must allow for the longest thread, and so stays above 2% even without a fault.
        None if has_threads => {
            toml.set("count", NEW_INVALID);
            toml.guess_value(
                "at_most",
                task.calls.len().min(CASES_BY_TRAFFIC) / 100,
                LIMIT_IS,
            );
        }
        None => {
            toml.set("rate", NEW_INVALID);
            toml.guess_value("at_most", 0.02, LIMIT_IS);
        }
    }
    for (label, calls) in rare_decisions(task) {
        begin(toml, task, &format!("keeps the rare decision {label}"));
        toml.set("among", &format!("logged.decision == {}", literal(label)));
        match task.take().min(*calls) {
            cases if cases < FEWEST_FOR_A_RATE => count(toml, "not agrees", cases, cases / 10),
            _ => {
                toml.set("rate", "agrees");
                toml.guess_value("at_least", 0.9, LIMIT_IS);
            }
        }
    }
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
