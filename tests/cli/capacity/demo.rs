//! The demo's window, against the figures that the study published.

use crate::support::{assert_near, demo};

#[test]
fn the_window_is_near_the_study_and_the_swap_is_weighed() {
    let (project, ran) = demo();
    let forecast: serde_json::Value = serde_json::from_str(&project.read("capacity.json")).unwrap();
    assert_eq!(forecast["traffic"]["rows"], 9081);
    assert_near(&forecast["traffic"]["hours"], 20.0, 0.05);
    assert_eq!(forecast["fit"]["good"], true);
    let (logged, small) = (&forecast["arms"]["logged"], &forecast["arms"]["9b"]);
    assert_near(&logged["served"], 0.82, 0.01);
    assert_near(&logged["rejected"], 0.13, 0.01);
    assert_near(&logged["cancelled"], 0.046, 0.005);
    assert_near(&logged["busiest_hour"]["overflow"], 0.30, 0.03);
    assert_near(&logged["p50"], 4.3, 0.1);

    // 4.3 s, between 3.6 and 2.4 times faster.
    assert_near(&small["p50"], 1.5, 0.3);
    assert_eq!(small["estimate"], true);
    for cause in [
        "fewer from overflow",
        "more from reviews on triage",
        "more from invalid answers on intervene",
    ] {
        ran.says(cause);
    }
}
