//! Cascades and races, call by call.

use super::verdict::project;
use crate::support::assert_near;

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
