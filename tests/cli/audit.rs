//! What lets a reader check a report, and compare it with another.

use std::process::Command;

use serde_json::{Value, json};

use crate::statistics::{copies, recorded};
use crate::support::{Project, Ran, Review, SHADOW, assert_near, demo};

const GATE: &str =
    "decision = 'text'\ngates = [{ name = 'same', rate = 'agrees', at_least = 0.95 }]";

#[test]
fn a_script_recomputes_the_demos_gates_from_the_two_tables() {
    let (project, mut script) = (&demo().0, Command::new("python3"));
    script
        .args(["-c", include_str!("recompute_gates.py")])
        .current_dir(project.path(""));
    let expected: Value = serde_json::from_str(&Ran::of(&mut script).exits(0).stdout).unwrap();
    let (report, mut checked) = (
        serde_json::from_str::<Value>(&project.read("report.json")).unwrap(),
        0,
    );
    for (task, it) in report["tasks"].as_object().unwrap() {
        for (arm, it) in it["candidates"].as_object().unwrap() {
            for gate in it["gates"].as_array().unwrap() {
                let own = &expected[format!("{task} {arm} {}", gate["name"].as_str().unwrap())];
                assert_near(
                    &gate["value"],
                    own[if gate["measure"] == "count" {
                        "count"
                    } else {
                        "mean"
                    }]
                    .as_f64()
                    .unwrap(),
                    1e-9,
                );
                checked += 1;
            }
        }
    }
    assert!(checked >= 3 && checked == expected.as_object().unwrap().len());
}

#[test]
fn the_demos_first_page_is_short_and_stands_alone() {
    let markdown = demo().0.read("report.md");
    let first = markdown.split("<details>").next().unwrap();
    assert!(first.lines().count() <= 60, "{first}");
    for part in [
        "NO-GO",
        "61.2%",
        "15 of 65",
        "It loses",
        "Cost and latency",
        "Next:",
        "```",
    ] {
        assert!(first.contains(part), "{part} is not in:\n{first}");
    }
    assert!(markdown.contains("<summary>Confusion matrices and McNemar tests"));
}

#[test]
fn the_report_has_the_path_from_rows_to_cases() {
    let row = |it: u64| json!({"old": "a", "new": "a", "model": "big-1", "post": "Hello", "lang": "fi", "thread": it / 2, "ts": 1_767_225_600 + 3600 * it, "test": it >= 63});
    let log =
        "where = 'not row.test'\ntime = 'row.ts'\nprobability = '0.25'\ncluster = 'row.thread'";
    let project = recorded(
        log,
        "take = 9\nslices.language = 'row.lang'",
        (0..100).map(row),
    );
    project.write(
        "understudy.toml",
        format!("seed = 41\n{}", project.read("understudy.toml")),
    );
    project.run(&["run"]).exits(0);
    let markdown = project.output("report.md");
    for fact in [
        "100 rows of log.jsonl, 2026-01-01 to 2026-01-03",
        "seed 41",
        "`not row.test`",
        "| excluded by the filters | 37 | 37.0% |",
        "big-1",
        "25.0%",
    ] {
        assert!(markdown.contains(fact), "{fact} is not in:\n{markdown}");
    }
    assert_eq!(
        project.output("strata.csv").lines().nth(1),
        Some("t,all,63,9,7,252")
    );
    let cases = project.output("cases.csv");
    assert!(
        cases
            .lines()
            .next()
            .unwrap()
            .ends_with("probability,cluster,input,slice: language")
    );
    assert_eq!(cases.matches(",Hello,fi\n").count(), 9);
}

#[test]
fn a_loss_is_stated_even_where_gains_balance_it() {
    let row = |old, new| json!({"old": old, "new": new});
    let rows = copies([
        (176, row("up", "up")),
        (21, row("up", "ok")),
        (21, row("ok", "up")),
        (179, row("ok", "ok")),
    ]);
    let project = recorded("", GATE, rows);
    project.run(&["run"]).exits(1);
    let markdown = project.output("report.md");
    assert!(
        markdown.contains("loses 21 of 197 \"up\", 10.7% ("),
        "{markdown}"
    );
}

/// A month of two kinds of request, in which one hard case in `period` differs.
fn month(name: &str, [easy, hard]: [usize; 2], period: usize) -> Project {
    let row = |it: usize| match it.checked_sub(easy) {
        None => json!({"old": "easy", "new": "easy", "month": name}),
        Some(it) => {
            json!({"old": "hard", "new": if it.is_multiple_of(period) { "easy" } else { "hard" }, "month": name})
        }
    };
    let project = recorded(
        "",
        &format!("take = 'all'\n{GATE}"),
        (0..easy + hard).map(row),
    );
    project.run(&["run"]);
    project
}

#[test]
fn diff_on_two_months_tells_the_mix_from_the_answers() {
    let (january, out) = (month("January", [900, 100], 5), "reports/understudy");
    for (february, mix, answers) in [
        (month("February", [500, 500], 5), -0.08, 0.0),
        (month("February", [900, 100], 1), 0.0, -0.08),
    ] {
        let before = january.path(out).display().to_string();
        february.run(&["diff", &before, out]).exits(0).says("same");
        let found: Value =
            serde_json::from_str(&february.run(&["diff", &before, out, "--json"]).stdout).unwrap();
        let trend = &found["unpaired"][0];
        assert_near(&trend["from_mix"], mix, 1e-9);
        assert_near(&trend["from_answers"]["value"], answers, 1e-9);
        // Newcombe's one-sided bounds for 900 of 1,000 less 980 of 1,000 are -0.098 and -0.063.
        assert_near(&trend["gates"][0]["change"]["low"], -0.098, 0.004);
        assert_near(&trend["gates"][0]["change"]["high"], -0.063, 0.004);
    }
}

#[test]
fn the_title_names_the_candidates_that_got_go() {
    let project = recorded(
        "",
        GATE,
        vec![json!({"old": "a", "new": "a"}); 100]
            .into_iter()
            .chain(vec![json!({"old": "b", "new": "b"}); 100]),
    );
    project.edit(
        "understudy.toml",
        "[compare]\ncandidates = ['new']",
        "[arms.poor]\nrecorded = \"'a'\"\n[compare]\ncandidates = ['new', 'poor']",
    );
    project.run(&["run"]).exits(1);
    let markdown = project.output("report.md");
    assert!(
        markdown.lines().next().unwrap().contains("GO for new"),
        "{markdown}"
    );
}

#[test]
fn a_review_shows_the_question_and_no_sign_of_the_side() {
    let row = |id| json!({"id": id, "messages": [{"role": "user", "content": "Why?"}], "logged": "{\"a\": 1, \"b\": 2}", "shadow": "{\"b\":3,\"a\":1}"});
    let project = Project::new(
        &SHADOW.replace("\"text\"", "\"answer.b\"\nlabels = ['2']"),
        (0..2).map(row),
    );
    project.run(&["run"]).exits(0);
    let cases = Review::start(&project, "tester").cases();
    assert_eq!(cases.len(), 2);
    for (_, case) in cases {
        assert_eq!(case["question"][0]["text"], "Why?");
        let [a, b] = ["a", "b"].map(|it| case[it].to_string().replace('3', "2"));
        assert_eq!(a, b);
    }
}

#[test]
fn a_review_of_one_stratum_speaks_of_that_stratum() {
    let strata = "strata = [{ name = 'confirmed', when = 'row.id < 15', take = 'all' }]";
    let project = Project::new(
        &format!("{SHADOW}{strata}"),
        (0..60).map(|id| json!({"id": id, "logged": "up", "shadow": "ok"})),
    );
    project.run(&["run"]).exits(0);
    let labels = String::from_iter((0..15).map(|id| format!("{id},reference\n")));
    project
        .write("labels.csv", format!("id,label\n{labels}"))
        .run(&["review", "--import", "labels.csv"])
        .exits(0);
    project.run(&["report"]).exits(0);
    let markdown = project.output("report.md");
    let first = markdown.split("<details>").next().unwrap();
    assert!(
        first.contains("confirmed") && first.contains("15"),
        "{first}"
    );
}

#[test]
fn diff_finds_a_mix_that_moved_in_a_slice() {
    let [before, after] = [100, 500].map(|german: usize| {
        let row = |it: usize| json!({"old": "a", "new": if it < german && it.is_multiple_of(4) { "b" } else { "a" }, "lang": if it < german { "de" } else { "en" }, "month": german});
        let project = recorded("", "take = 'all'\nslices.language = 'row.lang'", (0..1000).map(row));
        project.run(&["run"]).exits(0);
        project
    });
    let earlier = before.path("reports/understudy").display().to_string();
    after
        .run(&["diff", &earlier, "reports/understudy"])
        .says("The mix of language accounts for -10.0 points");
}
