//! Facts that came later, in another file, and a chance of being logged that depends on the answer.

use super::*;

const JOIN: &str =
    "[[log.join]]\nname = 'review'\npaths = ['reviews/*']\non = 'row.id'\nkey = 'row.ticket'\n";
const CONFIRMED: &str = "[[tasks.t.strata]]\nname = 'confirmed'\nwhen = 'row.review.upheld'\ntake = 'all'\n\
    [[tasks.t.gates]]\nname = 'kept'\namong = \"stratum == 'confirmed'\"\ncount = 'not agrees'\nat_most = 0\nmin_cases = 5\n";

fn joined(candidate: &FakeServer, name: &str, reviews: &str) -> Project {
    let project = project(
        candidate,
        &format!("{AGREES}{CONFIRMED}{JOIN}"),
        (0..1000).map(row),
    );
    project.write(&format!("reviews/{name}"), reviews);
    project
}

#[test]
fn a_gate_can_rest_on_confirmations_from_another_file() {
    let lines = (0..10).map(|n| {
        format!(
            "{}\n",
            json!({"ticket": format!(" {n}.0"), "upheld": n < 6})
        )
    });
    let table = (0..10).map(|n| format!("{n};{}\r\n", if n < 6 { "TRUE" } else { "FALSE" }));
    let files = [
        ("a.jsonl", String::from_iter(lines).repeat(2)),
        (
            "a.csv",
            format!("\u{feff}Ticket;Upheld\r\n{}", String::from_iter(table)),
        ),
    ];
    for (name, reviews) in files {
        for (missed, code) in [(5, 1), (6, 0)] {
            let candidate = missing(move |ticket| ticket == missed);
            let project = joined(&candidate, name, &reviews);
            std::fs::rename(project.path("log.jsonl"), project.path("other.jsonl")).unwrap();
            run(&project, "run --log other.jsonl").exits(code);
            let manifest = project.output_json("manifest.json");
            assert_eq!(
                manifest["joins"]["review"],
                json!({"matched": 10, "unmatched": 990, "rows": 10})
            );
            assert_eq!(manifest["tasks"]["t"]["strata"]["confirmed"]["rows"], 6);
        }
    }
}

#[test]
fn a_confirmation_that_is_in_doubt_stops_the_run() {
    let first = r#"{"ticket": 1, "upheld": true}"#;
    for (second, cause) in [
        (r#"{"ticket": 1, "upheld": false}"#, "other content"),
        (r#"{"upheld": true}"#, "has no `row.ticket`"),
        ("{oops}", "not JSON"),
    ] {
        let project = joined(
            &sound(),
            "a.jsonl",
            &format!("{first}\n{second}\n{first}\n"),
        );
        run(&project, "sample")
            .exits(2)
            .complains("a.jsonl:2")
            .complains(cause);
    }
}

#[test]
fn a_tasks_probability_may_depend_on_the_logged_decision() {
    let task = "decision = 'text'\nprobability = \"0.1 if logged.decision == 'billing' else 1\"\ngates = []";
    let project = project(&sound(), task, (0..100).map(row));
    project.edit(CONFIG, "[log]\n", "[log]\nprobability = '0.5'\n");
    run(&project, "sample").exits(0);
    let strata = &project.output_json("manifest.json")["tasks"]["t"]["strata"];
    assert_eq!(
        ["billing", "shipping"].map(|it| &strata[it]["population"]),
        [500.0, 50.0]
    );
}

#[test]
fn a_key_in_another_form_stops_the_run_and_other_unused_rows_are_counted() {
    let reviews = |odd: &str| {
        String::from_iter((100..110).map(|it| format!("r{it},true\n"))) + odd + ",true\n"
    };
    let server = sound();
    let run_with = |odd: &str, on: &str| {
        let project = joined(
            &server,
            "a.csv",
            &format!("ticket,upheld\n{}", reviews(odd)),
        );
        run(
            project.edit(CONFIG, "on = 'row.id'", &format!("on = \"{on}\"")),
            "run",
        )
    };
    run_with("req-r500", "'r' ~ row.id")
        .exits(2)
        .complains("in another form");
    run_with("r500", "('req:r' if row.id == 500 else 'r') ~ row.id")
        .exits(2)
        .complains("in another form");
    run_with("r5000", "'r' ~ row.id")
        .exits(0)
        .says("at least 1 of 11 in review");
}
