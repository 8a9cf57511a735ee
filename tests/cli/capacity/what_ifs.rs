//! Other servers and other traffic. Expected shares are Erlang B's.

use super::{ONE_SLOT, forecast, poisson, steady};
use crate::support::{Project, assert_near};

#[test]
fn slots_growth_and_the_fewest_slots() {
    let project = Project::new(&format!("{ONE_SLOT}slowdown = 0"), poisson(15_000, 1.0));
    let rejected = |flags| forecast(&project, flags)["arms"]["logged"]["rejected"].clone();
    assert_near(&rejected(&["--slots", "2"]), 0.2, 0.015);
    assert_near(&rejected(&["--slots", "2", "--growth", "2"]), 0.4, 0.015);
    assert_near(&rejected(&["--growth", "0.5"]), 1.0 / 3.0, 0.02);
    // At a load of 1, three slots lose 6.3% and four 1.5%.
    let fewest = forecast(&project, &["--max-overflow", "0.03"]);
    assert_eq!(fewest["arms"]["logged"]["fewest_slots"]["slots"], 4);
    assert_eq!(fewest["arms"]["logged"]["fewest_slots"]["at_worst"], 4);
}

#[test]
fn no_number_of_slots_saves_a_request_that_outlasts_the_deadline() {
    let project = Project::new(ONE_SLOT, steady(100, 10.0, 5.0));
    let flags = ["--deadline", "4", "--max-overflow", "0.1"];
    let logged = &forecast(&project, &flags)["arms"]["logged"];
    assert_near(&logged["cancelled"], 1.0, 0.0);
    assert!(logged["p50"].is_null() && logged["fewest_slots"]["slots"].is_null());
}

#[test]
fn memory_is_the_weights_and_a_context_for_each_slot() {
    let arm = r#"production = "big"
[arms.big]
speed = { prefill = 749, decode = 42.6 }
memory = { weights = 6.7, context = 1.1 }"#;
    let project = Project::new(&format!("{ONE_SLOT}{arm}"), steady(10, 10.0, 5.0));
    for (slots, needed, fits) in [("3", 10.0, true), ("4", 11.1, false)] {
        let forecast = forecast(&project, &["--gpu-memory", "11", "--slots", slots]);
        let memory = &forecast["arms"]["logged"]["memory"];
        assert_near(&memory["needed"], needed, 1e-9);
        assert_eq!(
            (&memory["fits"], &memory["most_slots"]),
            (&fits.into(), &3.into())
        );
    }
}
