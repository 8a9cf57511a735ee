//! Logs as they come, and the check against what they record.

use serde_json::{Value, json};

use super::{ONE_SLOT, START, forecast, poisson, steady, with};
use crate::support::{Project, assert_near};

/// With one slot, Erlang B is `load / (1 + load)`.
#[test]
fn a_log_with_times_is_all_that_it_needs() {
    let forecast = forecast(&Project::new(ONE_SLOT, poisson(20_000, 0.5)), &[]);
    let logged = &forecast["arms"]["logged"];
    assert_eq!(forecast["format"], 1);
    assert_near(&logged["rejected"], 1.0 / 3.0, 0.01);
    assert_near(&logged["served"], 2.0 / 3.0, 0.01);
    assert_near(&logged["p50"], 2f64.ln(), 0.03);
    assert_near(&logged["p95"], 20f64.ln(), 0.1);
    assert_near(&logged["mean_wait"], 0.0, 0.0);
    assert!(forecast["fit"].is_null() && logged["cost_per_day"].is_null());
}

#[test]
fn thinned_rows_and_rows_without_a_time_or_a_duration_still_count() {
    let config = ONE_SLOT.replace("[capacity]", "probability = \"0.25\"\n[capacity]");
    let rows = poisson(8000, 0.25)
        .enumerate()
        .map(|(n, row)| match n * n % 7 {
            0 => with(row, json!({"ts": null})),
            1 => with(row, json!({"seconds": null})),
            _ => row,
        });
    let project = Project::new(&config, rows);
    let forecast = forecast(&project, &[]);
    assert_near(&forecast["traffic"]["requests"], 32_000.0, 0.1);
    assert_near(&forecast["arms"]["logged"]["rejected"], 0.5, 0.02);
    let ran = project.run(&["capacity"]);
    ran.says("log.jsonl:1 and 1142 more: the row has no time")
        .says("borrow one");
}

#[test]
fn order_zones_and_repeats_make_no_difference() {
    let config = ONE_SLOT.replace("[capacity]", "id = \"row.id\"\n[capacity]");
    let row = |id: u32, ts: Value| json!({"id": id, "ts": ts, "seconds": 15});
    let rows = [
        row(4, json!("2027-01-15T03:00:30-05:00")),
        row(2, json!("2027-01-15T10:00:10+02:00")),
        row(3, json!("2027-01-15 08:00:20")),
        row(1, json!(START * 1000.0)),
        row(2, json!("2027-01-15T08:00:10Z")),
    ];
    let project = Project::new(&config, rows);
    let mixed = forecast(&project, &[]);
    let note = "some times have a zone (log.jsonl:1) and some have none (log.jsonl:3)";
    project.run(&["capacity"]).says(note).says("count once: 1");
    let clean = forecast(&Project::new(&config, steady(4, 10.0, 15.0)), &[]);
    assert_eq!(mixed["arms"], clean["arms"]);
    assert_near(&clean["arms"]["logged"]["rejected"], 0.5, 0.0);
    assert_eq!(
        clean["arms"]["logged"]["busiest_hour"]["start"],
        "2027-01-15T08:00:00Z"
    );
}

#[test]
fn rounded_times_are_named_and_can_be_spread() {
    let rounded = poisson(8000, 0.5).map(|row| {
        let minute = (row["ts"].as_f64().unwrap() / 60.0).floor() * 60.0;
        with(row, json!({"ts": minute}))
    });
    let project = Project::new(ONE_SLOT, rounded);
    project.run(&["capacity"]).says("set `time_step = 60`");
    project.write("understudy.toml", format!("{ONE_SLOT}time_step = 60"));
    assert_near(
        &forecast(&project, &[])["arms"]["logged"]["rejected"],
        1.0 / 3.0,
        0.02,
    );
}

#[test]
fn a_stray_time_does_not_dilute_the_cost_per_day() {
    let rows = steady(2000, 10.0, 15.0).chain([json!({"ts": 0, "seconds": 1})]);
    let project = Project::new(&format!("{ONE_SLOT}fallback_cost = 0.01"), rows);
    let logged = &forecast(&project, &[])["arms"]["logged"];
    // Every other one of 8,640 requests a day is rejected.
    assert_near(&logged["cost_per_day"], 43.2, 0.1);
    assert_near(&logged["cost_per_thousand"], 5.0, 0.01);
    project.run(&["capacity"]).says("the first from 1970-01-01");
}

#[test]
fn the_past_is_shown_beside_its_simulation_and_a_poor_fit_comes_first() {
    let rows = steady(400, 10.0, 15.0)
        .enumerate()
        .map(|(n, row)| match n % 2 {
            0 => with(row, json!({"status": 200})),
            _ => with(row, json!({"status": 503, "seconds": 0.002})),
        });
    let config = format!("{ONE_SLOT}outcome = \"'served' if row.status == 200 else 'rejected'\"");
    let project = Project::new(&config, rows);
    let what_if = forecast(&project, &["--slots", "2"]);
    assert_near(&what_if["arms"]["logged"]["rejected"], 0.0, 0.0);
    assert_eq!(what_if["fit"]["good"], true);
    assert_near(&what_if["fit"]["figures"]["rejected"]["observed"], 0.5, 0.0);
    assert_near(
        &what_if["fit"]["figures"]["rejected"]["simulated"],
        0.5,
        0.0,
    );

    project.edit("understudy.toml", "slots = 1", "slots = 2");
    let printed = project.run(&["capacity"]).stdout;
    assert!(
        printed.starts_with("The simulation is a poor fit"),
        "{printed}"
    );
    assert!(
        printed.contains("rejected is 0% against 50.0%"),
        "{printed}"
    );
}

#[test]
fn slips_are_refused_with_their_cause() {
    for (old, new, cause) in [
        ("row.seconds", "row.second", "did you mean `seconds`?"),
        ("row.seconds", "row.seconds * 1e7", "must be in seconds"),
        ("service = \"row.seconds\"", "", "set `[capacity] service`"),
        ("time = \"row.ts\"", "", "needs each request's `time`"),
        ("time = \"row.ts\"", "time = \"none\"", "nothing arrives"),
        ("slots = 1", "slots = 0", "from 1 to 10000"),
        (
            "max_wait = 0",
            "max_wait = nan",
            "`max_wait` is seconds from 0 up",
        ),
        (
            "max_wait = 0",
            "outcome = \"row.id\"",
            "`0` is not an outcome",
        ),
        (
            "max_wait = 0",
            "what_if = { growth = 1e9 }",
            "more than 10 million requests",
        ),
        (
            "max_wait = 0",
            "what_if = { growth = 1e-9 }",
            "no request is left",
        ),
    ] {
        let project = Project::new(ONE_SLOT, steady(3, 10.0, 1.0));
        project
            .edit("understudy.toml", old, new)
            .run(&["capacity"])
            .exits(2)
            .complains(cause);
    }
}
