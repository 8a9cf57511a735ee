//! The rules and gates that a first config starts with.

use super::tasks::ProposedTask;
use super::toml::Toml;
use crate::config::spelling::literal;

/// With fewer calls, even a perfect candidate's bound could not clear the limit on the rate.
const FEWEST_FOR_A_RATE: usize = 30;
/// A decision with fewer calls may be production's own mistake.
const FEWEST_FOR_A_COUNT: usize = 5;
/// Among more decisions, each is rare and none stands out.
const MOST_DECISIONS: usize = 8;
const FENCED: &str = "'```' in text and answer is not defined and not tools";
const LIMIT_IS: &str = "your tolerance";

pub fn write(toml: &mut Toml, task: &ProposedTask) {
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
    begin(toml, task, "agrees with production");
    toml.set("among", "reference.valid");
    toml.set("rate", "agrees");
    toml.guess_value("at_least", 0.95, LIMIT_IS);
    begin(toml, task, "few new invalid answers");
    toml.set("rate", "reference.valid and not valid");
    toml.guess_value("at_most", 0.02, LIMIT_IS);
    for (label, calls) in rare_decisions(task) {
        begin(toml, task, &format!("keeps the rare decision {label}"));
        toml.set("among", &format!("logged.decision == {}", literal(label)));
        if *calls >= FEWEST_FOR_A_RATE {
            toml.set("rate", "agrees");
            toml.guess_value("at_least", 0.9, LIMIT_IS);
        } else {
            toml.set("count", "not agrees");
            toml.guess_value("at_most", calls / 10, LIMIT_IS);
            toml.line(format!("min_cases = {}", calls.div_ceil(2)));
        }
    }
}

/// The decisions that a candidate could lose with little harm to its overall agreement.
fn rare_decisions<'a>(task: &'a ProposedTask) -> impl Iterator<Item = &'a (String, usize)> {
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
