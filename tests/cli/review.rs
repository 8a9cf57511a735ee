//! `review`: its server, its files, and what the report makes of the labels.

use serde_json::{Value, json};

use crate::support::{Project, Review, SHADOW, assert_near};

/// Strata `allow` (200 rows, 20 drawn, weight 10) and `block` (10 rows, weight 1). All differ.
fn project() -> Project {
    let row = |number: u64| {
        let (logged, shadow) = if number < 200 {
            ("allow", "block")
        } else {
            ("block", "allow")
        };
        json!({ "id": 9_007_199_254_740_900 + number, "post": format!("post {number}"), "logged": logged, "shadow": shadow })
    };
    let project = Project::new(&format!("{SHADOW}take = 20"), (0..210).map(row));
    project.run(&["run"]).exits(0);
    project
}

fn findings(project: &Project) -> Value {
    project.run(&["report"]).exits(0);
    project.report()["tasks"]["triage"]["candidates"]["shadow"]["review"].clone()
}

fn logged_allow(case: &Value) -> bool {
    case["id"].as_str().unwrap().parse::<u64>().unwrap() < 9_007_199_254_741_100
}

/// The side that a reviewer would pick who thinks that `allow` is always right.
fn side_that_allows(case: &Value) -> &'static str {
    if case["a"]["text"] == "allow" {
        "a"
    } else {
        "b"
    }
}

fn export(project: &Project) -> Vec<Vec<String>> {
    project.run(&["review", "--export", "labels.csv"]).exits(0);
    let text = project.read("labels.csv");
    let records = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    records.map(Result::unwrap).collect()
}

#[test]
fn the_page_is_told_nothing_that_shows_whose_answer_is_which() {
    let project = project();
    let review = Review::start(&project, "tester");
    let cases = review.cases();
    assert_eq!(cases.len(), 30);
    for (_, case) in &cases {
        for telling in [
            "shadow",
            "logged",
            "reference",
            "candidate",
            "stratum",
            "weight",
        ] {
            assert!(!case.to_string().contains(telling), "{telling} in {case}");
        }
        assert!(
            case["question"][0]["text"]
                .as_str()
                .unwrap()
                .contains("post ")
        );
    }
    let reference_is_a = |case: &Value| (case["a"]["text"] == "allow") == logged_allow(case);
    let on_the_left = cases
        .iter()
        .filter(|(_, case)| reference_is_a(case))
        .count();
    assert!((7..=23).contains(&on_the_left), "{on_the_left}");
    let strata = cases.chunk_by(|a, b| logged_allow(&a.1) == logged_allow(&b.1));
    assert!(strata.count() > 5, "the strata are not mixed");
}

#[test]
fn a_partial_review_is_weighted_by_the_traffic_of_each_stratum() {
    let project = project();
    let review = Review::start(&project, "tester");
    let (heavy, light): (Vec<_>, Vec<_>) = review
        .cases()
        .into_iter()
        .partition(|(_, case)| logged_allow(case));
    for (route, case) in &light {
        review.label(route, Some(side_that_allows(case)), "");
    }
    // Only the stratum of 10 requests has labels, so the other 200 could go either way.
    let found = findings(&project);
    assert_near(&found["unreviewed"], 200.0 / 210.0, 1e-9);
    assert!(found["candidate"]["low"].as_f64().unwrap() < 10.0 / 210.0);
    assert!(
        project
            .output("report.md")
            .contains("The other strata have no label.")
    );

    for (route, case) in &heavy[..3] {
        review.label(route, Some(side_that_allows(case)), "");
    }
    review.label(&heavy[3].0, Some("neither"), "");
    let found = findings(&project);
    assert_near(&found["reference"]["value"], 150.0 / 210.0, 1e-9);
    assert_near(&found["neither"]["value"], 50.0 / 210.0, 1e-9);
    assert_near(&found["candidate"]["value"], 10.0 / 210.0, 1e-9);
    assert_near(&found["lead"]["value"], -140.0 / 210.0, 1e-9);
    assert!(
        project
            .output("report.md")
            .contains("Labelled: 14 of 30 disagreements, by tester (14).")
    );
}

#[test]
fn with_one_stratum_the_interval_is_clopper_pearsons() {
    let rows = (0..10).map(|id| json!({ "id": id, "logged": "allow", "shadow": "block" }));
    let project = Project::new(SHADOW, rows);
    project.run(&["run"]).exits(0);
    let review = Review::start(&project, "tester");
    for (route, case) in &review.cases()[..5] {
        review.label(route, Some(side_that_allows(case)), "");
    }
    assert_near(
        &findings(&project)["reference"]["low"],
        0.025_f64.powf(1.0 / 5.0),
        1e-4,
    );
}

#[test]
fn labels_outlive_a_kill_and_a_new_run_but_not_a_new_answer() {
    let project = project();
    let review = Review::start(&project, "tester");
    let cases = review.cases();
    cases
        .iter()
        .for_each(|(route, _)| review.label(route, Some("both"), ""));
    review.label(&cases[0].0, None, "");
    drop(review);
    std::fs::remove_dir_all(project.path("reports")).unwrap();
    project.run(&["run"]).exits(0);
    assert_eq!(findings(&project)["labelled"], 29);

    let changed = cases[1..]
        .iter()
        .filter(|(_, case)| !logged_allow(case))
        .count();
    let log = project.read("log.jsonl");
    project
        .edit("log.jsonl", r#""shadow":"allow""#, r#""shadow":"ask""#)
        .run(&["run"])
        .exits(0);
    let found = findings(&project);
    assert_eq!(
        [&found["labelled"], &found["outdated"]],
        [29 - changed, changed]
    );
    assert_eq!(export(&project).len(), 30 + changed);
    project.write("log.jsonl", log).run(&["run"]).exits(0);
    assert_eq!(findings(&project)["labelled"], 29);
}

#[test]
fn a_line_cut_short_by_a_crash_costs_no_other_label() {
    let project = project();
    let review = Review::start(&project, "tester");
    let cases = review.cases();
    review.label(&cases[0].0, Some("both"), "");
    review.label(&cases[1].0, Some("both"), "ééé");
    let whole = project.read("reviews/understudy.jsonl");
    project.write(
        "reviews/understudy.jsonl",
        &whole.as_bytes()[..whole.find('é').unwrap() + 1],
    );
    review.label(&cases[2].0, Some("both"), "");
    assert_eq!(findings(&project)["labelled"], 2);

    project.write("reviews/understudy.jsonl", whole + "<<<<<<< HEAD\n");
    project
        .run(&["report"])
        .exits(2)
        .complains("understudy.jsonl:3");
}

#[test]
fn an_export_comes_back_as_a_spreadsheet_saves_it() {
    let project = project();
    let rows = export(&project);
    // Semicolons, CRLF, capitals, another column order, and ids rounded to 15 digits.
    let line = |row: &Vec<String>| format!("9,0072E+15;{};Candidate ;\"'=a;\nб\"\r\n", row[9]);
    let lines: String = rows[..4].iter().map(line).collect();
    project.write(
        "saved.csv",
        format!("\u{feff}ID;answers;Label;note\r\n{lines};;;\r\n"),
    );
    let import = || project.run(&["review", "--import", "saved.csv", "--labeller", "second"]);
    import().exits(0).says("4 new, 0 changed");
    import().exits(0).says("0 new, 0 changed");
    assert_eq!(findings(&project)["labellers"], json!({ "second": 4 }));
    let again = export(&project);
    assert_eq!(
        again[0][..6],
        [
            "triage",
            &rows[0][1],
            "shadow",
            "candidate",
            "'=a;\nб",
            "second"
        ]
    );

    let elsewhere = self::project();
    elsewhere.write("labels.csv", project.read("labels.csv"));
    elsewhere
        .run(&["review", "--import", "labels.csv"])
        .exits(0);
    assert_eq!(export(&elsewhere), again);
    assert!(
        elsewhere
            .read("reviews/understudy.jsonl")
            .contains(r#""note":"=a;\nб""#)
    );
}

#[test]
fn a_review_can_be_narrowed_to_a_stratum() {
    let project = project();
    let narrowed = |name| project.run(&["review", "--stratum", name, "--export", "some.csv"]);
    narrowed("block").exits(0).says("Disagreements: 10,");
    narrowed("blok").exits(2).complains("`block`");
}

#[test]
fn a_faulty_import_names_its_line_and_takes_in_nothing() {
    let project = project();
    let id = &export(&project)[0][1];
    for (line, cause) in [
        (format!("{id},maybe"), "saved.csv:3: \"maybe\" is no label"),
        (
            "9.0072E+15,both".to_owned(),
            "saved.csv:3: no disagreement has the id",
        ),
        (format!("{id},neither"), "saved.csv:3: an earlier line"),
        (format!("{id},both,more"), "saved.csv:3"),
    ] {
        project.write("saved.csv", format!("id,label\n{id},both\n{line}\n"));
        project
            .run(&["review", "--import", "saved.csv"])
            .exits(2)
            .complains(cause);
    }
    assert_eq!(findings(&project), Value::Null);
}

#[test]
fn other_pages_can_neither_read_nor_post() {
    let project = project();
    let review = Review::start(&project, "tester");
    let (host, path) = review.address();
    let case = format!("{path}{}", review.cases()[0].0);
    let post = |headers: &str| {
        let head = format!("POST {case} HTTP/1.1\r\n{headers}");
        review.send(&head, r#"{"choice":"a","note":""}"#).0
    };
    let json = "Content-Type: application/json";
    for headers in [
        "Host: elsewhere.test".to_owned(),
        "Host: localhost.elsewhere.test:80".to_owned(),
        format!("Host: {host}\r\nOrigin: http://elsewhere.test"),
        format!("Host: {host}\r\nOrigin: null"),
        format!("Host: {host}\r\nOrigin: http://127.0.0.1"),
        format!("Host: {host}\r\nSec-Fetch-Site: same-site"),
    ] {
        assert_eq!(
            review
                .send(&format!("GET {case} HTTP/1.1\r\n{headers}"), "")
                .0,
            403,
            "{headers}"
        );
        assert_eq!(post(&format!("{headers}\r\n{json}")), 403, "{headers}");
    }
    assert_eq!(
        post(&format!("Host: {host}\r\nContent-Type: text/plain")),
        415
    );
    assert_eq!(
        review
            .send(&format!("GET /cases HTTP/1.1\r\nHost: {host}"), "")
            .0,
        404
    );
    assert_eq!(findings(&project), Value::Null);
    assert_eq!(
        post(&format!("Host: {host}\r\nOrigin: http://{host}\r\n{json}")),
        200
    );
}

#[test]
fn an_export_replaces_no_file_that_holds_work() {
    let project = project();
    let id = &export(&project)[0][1];
    let filled = format!("id,label\n{id},both\n");
    project.write("labels.csv", &filled);
    let log = project.read("log.jsonl");
    project
        .run(&["review", "--export", "labels.csv"])
        .exits(2)
        .complains("--import");
    project
        .run(&["review", "--export", "log.jsonl"])
        .exits(2)
        .complains("name another file");
    assert_eq!(
        [project.read("labels.csv"), project.read("log.jsonl")],
        [filled, log]
    );
    project.run(&["review", "--import", "labels.csv"]).exits(0);
    project
        .run(&["review", "--export", "labels.csv"])
        .exits(2)
        .complains("more than an export");
    std::fs::remove_file(project.path("labels.csv")).unwrap();
    export(&project);
    assert_eq!(export(&project)[0][3], "both");
}
