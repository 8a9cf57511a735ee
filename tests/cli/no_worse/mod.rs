//! `gain`, the sequential mode, and the labels and judges behind them.

mod gain;
mod init;
mod judge;
mod sequential;

use serde_json::{Value, json};

use crate::statistics::recorded;
use crate::support::{Project, Review};

const CONFIG: &str = "understudy.toml";

fn gate(name: &str, lines: &str) -> String {
    format!("[[tasks.t.gates]]\nname = '{name}'\n{lines}\n")
}

fn no_worse(margin: f64) -> String {
    gate("no worse", &format!("mean = 'gain'\nat_least = -{margin}"))
}

fn sequential(project: Project, max_cases: usize) -> Project {
    project.edit(
        CONFIG,
        "[compare]",
        &format!("[compare]\nsequential = {{ max_cases = {max_cases} }}"),
    );
    project
}

/// Each answer says how good it is. `quality` gives the candidate's, beside production's 1.
fn prose(task: &str, rows: usize, quality: impl Fn(usize) -> u8) -> Project {
    let row = |id| json!({"old": format!("1: production on {id}"), "new": format!("{}: another on {id}", quality(id))});
    recorded("", task, (0..rows).map(row))
}

fn better_of(texts: [&Value; 2]) -> std::cmp::Ordering {
    let [one, other] = texts.map(|it| {
        it.as_str()
            .unwrap()
            .chars()
            .next()
            .filter(char::is_ascii_digit)
    });
    one.cmp(&other)
}

fn label_rightly(review: &Review, route: &str) {
    let case = review.get(route);
    let choice = ["b", "both", "a"]
        [(better_of([&case["a"]["text"], &case["b"]["text"]]) as i8 + 1) as usize];
    review.label(route, Some(choice), "");
}

fn routes(review: &Review) -> Vec<String> {
    let cases = review.get("cases")["cases"].as_array().unwrap().clone();
    cases
        .iter()
        .map(|it| format!("cases/{}", it["answers"].as_str().unwrap()))
        .collect()
}
