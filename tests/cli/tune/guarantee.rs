//! The chance of naming a setting that breaks its gate stays within the level.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::Project;

const SEARCHES: usize = 40;
const CASES: usize = 150;

/// Each task is a new sample. Each of the small model's three decisions is wrong on 7.5% of the
/// traffic, so a rule that accepts two sits exactly at the limit, and one that accepts all is past it.
#[test]
fn rules_at_the_limit_are_named_no_more_often_than_the_level_allows() {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    let mut config =
        "log.paths = ['log.jsonl']\ncompare = { candidates = ['small'], level = 0.8 }\n\
        arms.small.recorded = 'row.small'\n"
            .to_owned();
    let mut rows = Vec::new();
    for task in 0..SEARCHES {
        config += &format!(
            "[tasks.t{task}]\nwhere = 'row.task == {task}'\nlogged = 'row.old'\ndecision = 'answer.d'\n\
             take = 'all'\ngates = [{{ name = 'same', rate = 'agrees', at_least = 0.85 }}]\n"
        );
        for _ in 0..CASES {
            let said = ["a", "b", "c"][random.random_range(0..3)];
            let old = if random.random_bool(0.225) { "d" } else { said };
            rows.push(json!({"task": task, "old": {"d": old}, "small": {"d": said}}));
        }
    }
    let project = Project::new(&config, rows);
    for stage in ["sample", "prompts", "replay"] {
        project.run(&[stage]).exits(0);
    }
    project.run(&["tune"]);
    let tuning = project.output_json("tune.json");
    let searches = tuning["searches"].as_array().unwrap();
    let takes_several = |tried: &Value| {
        !tried["accept"]
            .as_str()
            .is_some_and(|rule| rule.contains("=="))
    };
    let named: Vec<&Value> = searches
        .iter()
        .filter(|search| !search["chosen"].is_null())
        .map(super::chosen)
        .collect();
    let bad = named.iter().filter(|tried| takes_several(tried)).count();
    let looks_fine =
        |tried: &Value| takes_several(tried) && tried["quality"]["value"].as_f64() > Some(0.85);
    let tempted = searches.iter().filter(|search| {
        search["settings"]
            .as_array()
            .unwrap()
            .iter()
            .any(looks_fine)
    });
    assert!(bad <= SEARCHES / 5, "{bad} bad rules were named");
    assert!(
        named.len() - bad > SEARCHES / 2,
        "only {} rules were named",
        named.len()
    );
    assert!(tempted.count() > SEARCHES / 2, "the samples hold no trap");
}

/// The most confident answers are the wrong ones, so the strictest threshold fails and laxer ones pass.
#[test]
fn a_setting_beyond_the_end_of_its_sequence_is_never_named() {
    let mut rows = vec![json!({"truth": "a", "old": "a", "small": {"d": "b", "c": 0.9}}); 30];
    rows.extend(vec![
        json!({"truth": "a", "old": "b", "small": {"d": "a", "c": 0.5}});
        30
    ]);
    rows.extend(vec![
        json!({"truth": "b", "old": "a", "small": {"d": "b", "c": 0.5}});
        200
    ]);
    let config = "log.paths = ['log.jsonl']\ncompare.candidates = ['small']\narms.small.recorded = 'row.small'\n\
        [tasks.t]\nlogged = 'row.old'\ntruth = 'row.truth'\ntake = 'all'\n\
        arms.small = { decision = 'answer.d', confidence = 'answer.c' }\n\
        gates = [{ name = 'no worse', change = 'correct', at_least = -0.02 }]";
    let project = Project::new(config, rows);
    project.run(&["run"]).exits(0);
    project.run(&["tune"]).exits(0);
    let search = super::search(&project);
    assert_eq!(search["settings"][0]["accept"], Value::Null);
    assert_eq!(search["settings"][0]["result"], "not_reached");
    assert_eq!(super::chosen(&search)["accept"], "decision == 'a'");
}
