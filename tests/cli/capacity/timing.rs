//! Where an arm's service times come from.

use serde_json::{Value, json};

use super::{ONE_SLOT, forecast, steady, with};
use crate::support::{FakeServer, Project, Response, assert_near};

const TOKENS: &str = "prompt_tokens = \"row.sent\"\ncompletion_tokens = \"row.got\"\n";

/// Production takes 5 s, of which 2 s are prefill at 1,000 tokens a second and 2 s decode at 40.
fn rows() -> impl Iterator<Item = Value> {
    steady(200, 10.0, 5.0).map(|row| with(row, json!({"sent": 2000, "got": 80, "said": "yes"})))
}

#[test]
fn a_speed_times_the_logged_tokens() {
    let arms = "[arms.small]\nspeed = { prefill = 4000, decode = 80 }";
    let project = Project::new(&format!("{ONE_SLOT}{TOKENS}{arms}"), rows());
    let small = &forecast(&project, &[])["arms"]["small"];
    assert_near(&small["p50"], 0.5 + 1.0, 1e-6);
    assert_near(&small["ranges"]["p50"]["high"], 1.5 * 1.25, 1e-6);
    assert_eq!(small["estimate"], false);
    assert!(small["hosted_per_day"]["invalid"].is_null());

    project.edit("understudy.toml", TOKENS, "");
    project
        .run(&["capacity"])
        .exits(0)
        .says("small is not simulated: a speed needs token counts");
}

#[test]
fn laptop_speeds_are_carried_by_their_ratio_and_marked() {
    let arms = r#"production = "big"
[arms.big]
speed = { prefill = 1000, decode = 40 }
bench_speed = { prefill = 100, decode = 20 }
[arms.small]
bench_speed = { llama_bench = "bench.json" }"#;
    let project = Project::new(&format!("{ONE_SLOT}{TOKENS}{arms}"), rows());
    let results = json!([
        {"model_filename": "small.gguf", "n_prompt": 512, "n_gen": 0, "avg_ts": 400.0},
        {"model_filename": "small.gguf", "n_prompt": 0, "n_gen": 128, "avg_ts": 40.0},
    ]);
    project.write("bench.json", results.to_string());
    let small = &forecast(&project, &[])["arms"]["small"];
    assert_eq!(small["speed"], json!({"prefill": 4000.0, "decode": 80.0}));
    assert_eq!(small["estimate"], true);
    assert_near(&small["p50"], 5.0 * 1.5 / 4.0, 1e-6);
    // At worst, the second that production's speed does not explain stays, and the margin is added.
    assert_near(&small["ranges"]["p50"]["high"], (1.5 + 1.0) * 1.25, 1e-6);
    project.run(&["capacity"]).says("small (estimate)");

    project.edit(
        "understudy.toml",
        "bench_speed = { prefill = 100, decode = 20 }",
        "",
    );
    project
        .run(&["capacity"])
        .exits(2)
        .complains("a `bench_speed` from the same machine");
}

/// A replayed project whose stored answers took 20 s on the control and 8 s on the candidate.
fn replayed_on_a_laptop(more: &str) -> Project {
    let server = FakeServer::start(|_| Response::text("yes").tokens(1000, 160));
    let url = server.url();
    let config = format!(
        r#"{ONE_SLOT}{TOKENS}
[compare]
candidates = ["small"]
control = {{ arm = "big", random = 10 }}
[tasks.ask]
logged = "row.said"
prompt = {{ user_text = "{{{{ row.id }}}}" }}
take = 60
gates = []
[arms.big]
url = "{url}"
model = "big"
[arms.small]
url = "{url}"
model = "small"
{more}"#
    );
    let project = Project::new(&config, rows());
    project.run(&["run"]).exits(0);
    let answers = project
        .output_lines("answers.jsonl")
        .into_iter()
        .map(|mut answer| {
            answer["usage"]["latency"] = json!(if answer["arm"] == "big" { 20 } else { 8 });
            answer
        });
    project.write_lines("reports/understudy/answers.jsonl", answers);
    project
}

#[test]
fn replay_timings_are_carried_by_the_control_when_the_config_says_so() {
    let project = replayed_on_a_laptop("");
    let unsure = &forecast(&project, &[])["arms"]["small"];
    assert_near(&unsure["p50"], 8.0, 1e-6);
    assert_near(&unsure["ranges"]["p50"]["low"], 2.0 / 1.25, 1e-6);

    project.edit(
        "understudy.toml",
        "slots = 1",
        "slots = 1\nreplayed_on_production = false",
    );
    let carried = &forecast(&project, &[])["arms"]["small"];
    assert_near(&carried["p50"], 2.0, 1e-6);
    assert_eq!(carried["estimate"], true);
}

#[test]
fn a_replayed_arm_is_timed_and_priced_on_its_own_tokens() {
    let more = "speed = { prefill = 4000, decode = 80 }\nprice = { input = 1, output = 10 }";
    let project = replayed_on_a_laptop(more);
    project.edit(
        "understudy.toml",
        "slots = 1",
        "slots = 1\nfallback_cost = 0.5",
    );
    let small = &forecast(&project, &[])["arms"]["small"];
    assert_near(&small["p50"], 0.25 + 2.0, 1e-6);
    assert_near(&small["cost_per_thousand"], 1.0 + 1.6, 1e-6);
}

#[test]
fn a_hosted_production_model_is_one_hosted_call_for_each_request() {
    let arms = r#"production = "api"
fallback_cost = 1
[arms.api]
url = "http://127.0.0.1:1/v1"
model = "never asked"
hosted = true
price = { input = 1, output = 10 }"#;
    let project = Project::new(&format!("{ONE_SLOT}{TOKENS}{arms}"), rows());
    let logged = &forecast(&project, &["--growth", "5"])["arms"]["logged"];
    assert_near(&logged["served"], 1.0, 0.0);
    assert_near(&logged["cost_per_thousand"], 2.0 + 0.8, 1e-6);
}

#[test]
fn a_hosted_arm_takes_no_slot() {
    let project = replayed_on_a_laptop("hosted = true");
    let small = &forecast(&project, &["--growth", "5"])["arms"]["small"];
    assert_near(&small["served"], 1.0, 0.0);
    assert_near(&small["p50"], 8.0, 1e-6);
    assert_near(&small["hosted_per_day"]["stage"], 5.0 * 8640.0, 250.0);
}
