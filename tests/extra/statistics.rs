//! The estimates against R's `survey` package, and the intervals against a whole real population.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;

use flate2::read::MultiGzDecoder;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{Project, Ran, assert_near};

const SYNTHETIC: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"
probability = "row.logged"
cluster = "row.thread"
[arms.new]
recorded = "row.new"
[compare]
candidates = ["new"]
[tasks.t]
logged = "row.old"
decision = "text"
take = 120
[[tasks.t.gates]]
name = "subset"
among = "row.long"
rate = "not agrees"
"#;

const IN_R: &str = r#"
suppressMessages(library(survey))
options(survey.lonely.psu = "adjust")
cases <- read.csv("drawn.csv", na.strings = "")
cases$agrees <- as.numeric(cases$old == cases$new)
cases$differs <- 1 - cases$agrees
cases$was_b <- as.numeric(cases$old == "b")
cases$is_b <- as.numeric(cases$new == "b")
cases$change <- cases$is_b - cases$was_b
all <- svydesign(ids = ~cluster, strata = ~stratum, weights = ~weight, data = cases, nest = TRUE)
show <- function(formula, design) {
  mean <- svymean(formula, design, na.rm = TRUE)
  cat(sprintf("%.15g %.15g\n", coef(mean), SE(mean)))
}
show(~agrees, all)
show(~is_b, all)
show(~change, all)
show(~differs, subset(all, long == 1))
show(~was_b, subset(all, is_b == 1))
show(~agrees, subset(all, stratum == "a"))
"#;

/// Uneven logging, threads that span strata, missing answers, and a stratum of one row.
fn synthetic_rows() -> Vec<Value> {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let row = |id: usize| {
        let label = |luck: f64| ["a", "b", "c"][usize::from(luck > 0.7) + usize::from(luck > 0.95)];
        let old = if id == 0 {
            "lonely"
        } else {
            label(random.random())
        };
        let new = if random.random_bool(0.75) {
            old
        } else {
            label(random.random())
        };
        json!({
            "id": id,
            "old": old,
            "new": (id == 0 || random.random_bool(0.97)).then_some(new),
            "thread": id / 6,
            "logged": if random.random_bool(0.2) { 0.25 } else { 1.0 },
            "long": random.random_bool(0.4),
        })
    };
    (0..1500).map(row).collect()
}

#[test]
fn estimates_and_standard_errors_agree_with_r() {
    let project = Project::new(SYNTHETIC, synthetic_rows());
    project.run(&["run"]).exits(0);

    let mut table = "stratum,weight,cluster,old,new,long\n".to_owned();
    for case in project.output_lines("sample.jsonl") {
        let row = &case["row"];
        let (new, long) = (
            row["new"].as_str().unwrap_or(""),
            u8::from(row["long"] == true),
        );
        let design = format!("{},{},{}", case["stratum"], case["weight"], case["cluster"]);
        table += &format!("{design},{},{new},{long}\n", row["old"]);
    }
    project.write("drawn.csv", table).write("check.R", IN_R);
    let ran = Ran::of(
        Command::new("Rscript")
            .arg("check.R")
            .current_dir(project.path("")),
    );
    let lines: Vec<&str> = ran.exits(0).stdout.lines().collect();

    let figures = [
        "/agreement",
        "/shares/b/candidate",
        "/shares/b/change",
        "/gates/0/rate",
        "/labels/b/precision",
        "/strata/a/agreement",
    ];
    assert_eq!(lines.len(), figures.len());
    let candidate = &project.report()["tasks"]["t"]["candidates"]["new"];
    for (figure, line) in figures.into_iter().zip(lines) {
        let ours = candidate.pointer(figure).unwrap();
        let (value, error) = line.split_once(' ').unwrap();
        println!("{figure}: {ours}; R has {line}");
        assert_near(&ours["value"], value.parse().unwrap(), 1e-10);
        assert_near(&ours["standard_error"], error.parse().unwrap(), 1e-10);
    }
}

const MMLU_PRO: &str = r#"
[log]
paths = ["log.jsonl"]
[arms.small]
recorded = "row.llama_8b"
[compare]
candidates = ["small"]
[tasks.t]
logged = "row.llama_70b"
truth = "row.truth"
take = 150
[[tasks.t.strata]]
name = "exact sciences"
when = "row.category in ['math', 'physics', 'chemistry']"
take = 60
[[tasks.t.strata]]
name = "law"
when = "row.category == 'law'"
take = "all"
[[tasks.t.gates]]
name = "agreement"
rate = "agrees"
[[tasks.t.gates]]
name = "change in accuracy"
change = "correct"
[[tasks.t.gates]]
name = "a rare event"
rate = "logged.decision == 'A' and decision == 'J'"
"#;

const DRAWS: u64 = 400;
const ROWS_IN_A_LOG: usize = 1000;

fn mmlu_pro() -> Vec<Value> {
    let data = PathBuf::from(crate::variable("UNDERSTUDY_DATA"));
    let file = File::open(data.join("data/mmlu-pro-decisions.jsonl.gz")).unwrap();
    let lines = BufReader::new(MultiGzDecoder::new(file)).lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

/// The gates of a run on a log of questions that came at random from the whole benchmark.
fn gates_of_a_run(questions: &[Value], seed: u64) -> Value {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let log = (0..ROWS_IN_A_LOG).map(|_| questions.choose(&mut random).unwrap().clone());
    let project = Project::new(MMLU_PRO, log);
    project.run(&["run"]).exits(0);
    project.report()["tasks"]["t"]["candidates"]["small"]["gates"].clone()
}

#[test]
fn bounds_cover_the_true_values_of_real_model_outputs() {
    let questions = &mmlu_pro();
    let share = |holds: fn(&Value) -> bool| {
        questions.iter().filter(|row| holds(row)).count() as f64 / questions.len() as f64
    };
    let truths = [
        share(|row| row["llama_8b"] == row["llama_70b"]),
        share(|row| row["llama_8b"] == row["truth"])
            - share(|row| row["llama_70b"] == row["truth"]),
        share(|row| row["llama_70b"] == "A" && row["llama_8b"] == "J"),
    ];
    let runs: Vec<Value> = std::thread::scope(|scope| {
        let every_other = |first: u64| {
            let seeds = (first..DRAWS).step_by(2);
            scope.spawn(move || {
                seeds
                    .map(|seed| gates_of_a_run(questions, seed))
                    .collect::<Vec<_>>()
            })
        };
        [0, 1]
            .map(every_other)
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });

    let tolerated = 0.05 + 2.0 * (0.05 * 0.95 / DRAWS as f64).sqrt();
    for (index, truth) in truths.into_iter().enumerate() {
        let figure = |run: &Value, name: &str| run[index]["rate"][name].as_f64().unwrap();
        let how_often = |missed: &dyn Fn(&Value) -> bool| {
            runs.iter().filter(|run| missed(run)).count() as f64 / DRAWS as f64
        };
        let below = how_often(&|run| figure(run, "high") < truth);
        let above = how_often(&|run| figure(run, "low") > truth);
        let reach = |run: &Value| 1.645 * figure(run, "standard_error");
        let textbook = how_often(&|run| figure(run, "value") + reach(run) < truth)
            .max(how_often(&|run| figure(run, "value") - reach(run) > truth));
        let name = &runs[0][index]["name"];
        println!("{name} is {truth:.4}: bounds below {below}, above {above}; textbook {textbook}");
        assert!(below.max(above) <= tolerated, "{name}");
        // Bounds of nothing and everything would cover it too.
        assert_eq!(
            how_often(&|run| figure(run, "high") - figure(run, "low") > 0.2),
            0.0
        );
    }
}
