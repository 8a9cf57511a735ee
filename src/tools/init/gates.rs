//! The rules and gates that a first config starts with.

use super::tasks::Task;
use super::toml::Toml;
use crate::config::spelling::literal;

/// With fewer calls, even a perfect candidate's bound could not clear the limit on the rate.
const FEWEST_FOR_A_RATE: usize = 30;
/// A decision with fewer calls may be production's own slip.
const FEWEST_FOR_A_COUNT: usize = 5;
/// Among more decisions, each is rare and none stands out.
const MOST_DECISIONS: usize = 8;

pub fn write(toml: &mut Toml, task: &Task) {
    if task.decision.expression.is_none() {
        return;
    }
    if let Some(tool) = &task.decision.only_tool {
        toml.line(format!("\n[[tasks.{}.rules]]", task.name));
        toml.set("name", "does not call the tool");
        toml.set("reject", &format!("tool != {}", literal(tool)));
    }
    begin(toml, task, "agrees with production");
    measure(toml, "rate", "agrees", "at_least = 0.95");
    begin(toml, task, "few new invalid answers");
    measure(
        toml,
        "rate",
        "reference.valid and not valid",
        "at_most = 0.02",
    );
    for (label, calls) in rare_decisions(task) {
        begin(toml, task, &format!("keeps the rare decision {label}"));
        toml.set("among", &format!("logged.decision == {}", literal(label)));
        if *calls >= FEWEST_FOR_A_RATE {
            measure(toml, "rate", "agrees", "at_least = 0.9");
        } else {
            measure(
                toml,
                "count",
                "not agrees",
                &format!("at_most = {}", calls / 10),
            );
            toml.line(format!("min_cases = {}", calls.div_ceil(2)));
        }
    }
}

/// Those that a candidate could lose with little harm to its overall agreement.
fn rare_decisions<'a>(task: &'a Task) -> impl Iterator<Item = &'a (String, usize)> {
    let decision = &task.decision;
    decision.counts.iter().filter(|(label, calls)| {
        let is_known = decision
            .labels
            .as_ref()
            .is_none_or(|all| all.contains(label));
        let is_rare = (FEWEST_FOR_A_COUNT..=task.calls.len() / 10).contains(calls);
        is_known && is_rare && decision.counts.len() <= MOST_DECISIONS
    })
}

fn begin(toml: &mut Toml, task: &Task, name: &str) {
    toml.line(format!("\n[[tasks.{}.gates]]", task.name));
    toml.set("name", name);
}

fn measure(toml: &mut Toml, key: &str, condition: &str, limit: &str) {
    toml.set(key, condition);
    toml.line(format!("{limit}  # guess: what the application can bear"));
}
