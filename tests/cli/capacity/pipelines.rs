//! Cascades and races, call by call.

use serde_json::json;

use super::verdict::project;
use super::{ONE_SLOT, forecast, steady, with};
use crate::support::{FakeServer, Project, Response, assert_near};

/// The first hop takes 20 s. Three in ten go on to production's 90 s, and turn the next one away.
#[test]
fn a_cascade_holds_its_slot_for_both_hops_and_needs_both_models() {
    let arms = r#"memory = { weights = 2 }
[arms.big]
recorded = "row.said"
memory = { weights = 7 }
[arms.both]
cascade = { first = "small", accept = "decision == 'allow'", then = "logged" }
[compare]"#;
    let project = project("overflow", 0.05);
    project.edit("understudy.toml", "[compare]", arms);
    project.edit("understudy.toml", "[\"small\"]", "[\"both\"]");
    project.edit(
        "understudy.toml",
        "slots = 1",
        "slots = 1\nproduction = \"big\"",
    );
    project.run(&["run"]).exits(1);
    let both = &project.output_json("capacity.json")["arms"]["both"];
    assert_near(&both["rejected"], 0.3 / 1.3, 0.02);
    assert_near(&both["p50"], 20.0, 1e-4);
    assert_near(&both["p95"], 110.0, 1e-4);
    assert_near(&both["hosted_per_day"]["invalid"], 0.0, 0.0);
    assert_near(&both["memory"]["needed"], 9.0, 0.0);
}

/// Three paths of 2 s, and three judgements of 0.5 s.
#[test]
fn a_race_pays_for_every_call_and_gains_from_free_slots() {
    let thinker = FakeServer::start(|_| Response::text("yes").tokens(100, 10).after_ms(100));
    let judge = FakeServer::start(|_| {
        let answers = json!({"is_correct": {"type": "noul", "noul": 0.5}});
        let usage = json!({"input_tokens": 40, "output_tokens": 1});
        Response::json(200, json!({"answers": answers, "usage": usage}))
    });
    let config = format!(
        r#"{ONE_SLOT}slowdown = 0
[compare]
candidates = ["race"]
[tasks.ask]
logged = "row.said"
prompt = {{ user_text = "{{{{ row.id }}}}" }}
take = 3
gates = []
[arms.thinker]
url = "{}"
model = "thinker"
speed = {{ prefill = 100, decode = 10 }}
[arms.judge]
url = "{}"
model = "judge"
api = "systemone"
speed = {{ prefill = 100, decode = 10 }}
[arms.race]
race = {{ thinker = "thinker", judge = "judge", paths = 3, stop = false, anchor = false }}"#,
        thinker.url(),
        judge.url()
    );
    let rows = steady(50, 60.0, 1.0).map(|row| with(row, json!({"said": "yes"})));
    let project = Project::new(&config, rows);
    project.run(&["run"]).exits(0);
    let median = |slots| forecast(&project, &["--slots", slots])["arms"]["race"]["p50"].clone();
    assert_near(&median("1"), 7.5, 1e-4);
    let parallel = median("3").as_f64().unwrap();
    assert!((2.5..7.4).contains(&parallel), "{parallel}");
}
