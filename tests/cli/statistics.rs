//! The figures beyond agreement, on logs small enough to work out by hand.

use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response, assert_near, demo, last_message};

/// A task `t` whose rows hold production's answer in `old` and the candidate's in `new`.
pub fn recorded(log: &str, task: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let for_figures = if task.contains("gates") {
        ""
    } else {
        "gates = []"
    };
    let config = format!(
        "[log]\npaths = ['log.jsonl']\nid = 'row.id'\n{log}\n\
         [arms.new]\nrecorded = 'row.new'\n\
         [compare]\ncandidates = ['new']\n\
         [tasks.t]\nlogged = 'row.old'\n{for_figures}\n{task}\n"
    );
    let numbered = rows.into_iter().enumerate().map(|(id, mut row)| {
        row["id"] = id.into();
        row
    });
    Project::new(&config, numbered)
}

/// So many copies of each row.
pub fn copies<const N: usize>(kinds: [(usize, Value); N]) -> Vec<Value> {
    let rows = kinds.into_iter().flat_map(|(count, row)| vec![row; count]);
    rows.collect()
}

pub fn candidate(project: &Project) -> Value {
    project.report()["tasks"]["t"]["candidates"]["new"].clone()
}

#[test]
fn precision_recall_and_kappa_are_weighted() {
    // In requests the table is 800, 200 and 20, 80.
    let rows = copies([
        (80, json!({"old": "ham", "new": "ham", "p": 0.1})),
        (20, json!({"old": "ham", "new": "spam", "p": 0.1})),
        (20, json!({"old": "spam", "new": "ham", "p": 1})),
        (80, json!({"old": "spam", "new": "spam", "p": 1})),
    ]);
    let task = "labels = ['ham', 'spam']\ntruth = 'row.old'";
    let project = recorded("probability = 'row.p'", task, rows);
    project.run(&["run"]).exits(0);

    let found = candidate(&project);
    for labels in [&found["labels"], &found["accuracy"]["labels"]] {
        assert_near(&labels["spam"]["precision"]["value"], 80.0 / 280.0, 1e-12);
        assert_near(&labels["spam"]["recall"]["value"], 0.8, 1e-12);
        assert_near(&labels["ham"]["precision"]["value"], 800.0 / 820.0, 1e-12);
    }
    // Only the one stratum can hold it, so this is Clopper-Pearson's bound for 80 of 100.
    assert_near(&found["labels"]["spam"]["recall"]["low"], 0.7082, 1e-4);
    let chance = (1000.0 * 820.0 + 100.0 * 280.0) / 1100.0 / 1100.0;
    assert_near(
        &found["kappa"]["value"],
        (0.8 - chance) / (1.0 - chance),
        1e-12,
    );
    assert!(project.output("report.md").contains("kappa is 0.33"));
}

#[test]
fn a_shift_must_survive_holms_correction() {
    // Each of the two labels that move has a weighted p near 0.04, which ten labels explain away.
    let mut rows = copies([
        (12, json!({"old": "0", "new": "1"})),
        (3, json!({"old": "1", "new": "0"})),
    ]);
    rows.extend(
        (0..400).map(|n| json!({"old": (n % 10).to_string(), "new": (n % 10).to_string()})),
    );
    let project = recorded("", "take = 'all'", rows);
    project.run(&["run"]).exits(0);

    let test = &candidate(&project)["shares"]["1"]["mcnemar"];
    let alone = test["weighted_p"].as_f64().unwrap();
    assert!(alone < 0.05);
    assert_near(&test["holm_p"], 10.0 * alone, 1e-9);
}

#[test]
fn thin_strata_and_the_source_of_uncertainty_are_named() {
    let rows = copies([
        (5, json!({"old": "none", "new": "none"})),
        (100, json!({"old": "flag", "new": "flag"})),
        (5000, json!({"old": "fine", "new": "fine"})),
    ]);
    let task = "decision = 'text'\ntake = 100\n\
                [[tasks.t.gates]]\nname = 'same'\nrate = 'not agrees'\nat_most = 0.01";
    let project = recorded("", task, rows);
    project.run(&["run"]).exits(3).says("understudy plan");

    let markdown = project.output("report.md");
    assert!(markdown.contains("0 of 5 differ: the rate may be as high as 45.1%"));
    assert!(
        markdown.contains("lies in \"fine\" (100%, 100 cases)"),
        "{markdown}"
    );
}

#[test]
fn the_noise_floor_stands_beside_the_disagreement() {
    let rows = copies([
        (89, json!({"old": "a", "again": "a", "new": "a"})),
        (5, json!({"old": "a", "again": "b", "new": "b"})),
        (6, json!({"old": "a", "again": "a", "new": "b"})),
    ]);
    let task = "control = { arm = 'again', random = 100 }\n\
                [[tasks.t.gates]]\nname = 'same'\nrate = 'agrees'\nat_least = 0.97\n\
                [arms.again]\nrecorded = 'row.again'";
    let project = recorded("", task, rows);
    project.run(&["run"]).exits(3);

    let noise = &candidate(&project)["noise_floor"];
    assert_near(&noise["floor"]["value"], 0.05, 1e-12);
    assert_near(&noise["disagreement"]["value"], 0.11, 1e-12);
    assert_near(&noise["excess"]["value"], 0.06, 1e-12);
    assert_eq!(noise["limits_within_noise"], json!(["same"]));
    assert!(
        project
            .output("report.md")
            .contains("Production itself might not pass \"same\"")
    );
}

fn with_confidence(count: usize, label: &str, confidence: f64) -> (usize, Value) {
    let new = json!({"label": label, "confidence": confidence});
    (count, json!({"old": {"label": "a"}, "new": new}))
}

const CONFIDENT: &str = "take = 'all'\ndecision = 'answer.label'\nconfidence = 'answer.confidence'\n\
                         [[tasks.t.gates]]\nname = 'same'\nrate = 'not agrees'\nat_most = 0.03";

#[test]
fn a_confidence_that_separates_yields_the_laxest_threshold_that_is_sure_to_do() {
    let rows = copies([
        with_confidence(200, "a", 0.95),
        with_confidence(98, "a", 0.8),
        with_confidence(2, "b", 0.8),
        // 8 of 400 is within the limit, but its bound is not.
        with_confidence(44, "a", 0.7),
        with_confidence(6, "b", 0.7),
        with_confidence(50, "b", 0.5),
    ]);
    let project = recorded("", CONFIDENT, rows);
    project.run(&["run"]).exits(1);

    let audit = &candidate(&project)["confidence"];
    let wins = 200.0 * 58.0 + 98.0 * (56.0 + 1.0) + 44.0 * (50.0 + 3.0);
    assert_near(&audit["auroc"]["value"], wins / (342.0 * 58.0), 1e-12);
    assert_eq!(audit["separates"], true);
    let gaps = 200.0 * 0.05 + 100.0 * 0.18 + 50.0 * 0.18 + 50.0 * 0.5;
    assert_near(&audit["calibration_error"], gaps / 400.0, 1e-9);
    assert_near(
        &audit["thresholds"][2]["kept"]["value"],
        350.0 / 400.0,
        1e-12,
    );
    assert_near(
        &audit["thresholds"][2]["kept_and_wrong"]["value"],
        8.0 / 400.0,
        1e-12,
    );
    assert_near(&audit["gates"][0]["threshold"], 0.8, 0.0);
    assert_eq!(audit["gates"][0]["usable"], true);
}

#[test]
fn confident_errors_leave_no_usable_threshold() {
    let rows = copies([
        with_confidence(10, "a", 0.99),
        with_confidence(150, "a", 0.9),
        with_confidence(40, "b", 0.9),
    ]);
    let project = recorded("", CONFIDENT, rows);
    project.run(&["run"]).exits(1);
    assert_eq!(candidate(&project)["confidence"]["separates"], false);
    let markdown = project.output("report.md");
    assert!(
        markdown.contains("No usable threshold meets \"same\""),
        "{markdown}"
    );
    assert!(
        markdown.contains("keeps only 5.0% of the traffic"),
        "{markdown}"
    );
}

#[test]
fn log_probabilities_serve_as_the_confidence() {
    let server = FakeServer::start(|request| {
        let (text, chance) = match last_message(request) {
            "hard" => ("b", 0.55_f64),
            _ => ("a", 0.97),
        };
        let tokens = json!({"content": [{"token": text, "logprob": chance.ln()}]});
        Response::text(text).edit(|body| body["choices"][0]["logprobs"] = tokens)
    });
    let rows = copies([
        (30, json!({"old": "a", "post": "easy"})),
        (10, json!({"old": "a", "post": "hard"})),
    ]);
    let task = "confidence = 'token_probability'\nprompt = { user_text = '{{ row.post }}' }";
    let project = recorded("", task, rows);
    let endpoint = format!("url = '{}'\nmodel = 'm'", server.url());
    project.edit("understudy.toml", "recorded = 'row.new'", &endpoint);
    project.run(&["run"]).exits(0);

    assert_eq!(server.requests()[0]["logprobs"], true);
    let audit = &candidate(&project)["confidence"];
    assert_near(&audit["auroc"]["value"], 1.0, 0.0);
    assert_near(&audit["thresholds"][0]["band_confidence"], 0.97, 1e-9);
}

#[test]
fn slices_come_worst_first_and_chance_is_not_flagged() {
    let row = |language: &str, new: &str| json!({"old": "a", "new": new, "lang": language});
    let mut rows = copies([(60, row("fi", "a")), (40, row("fi", "b"))]);
    for (language, wrong) in [("de", 8), ("fr", 14), ("it", 10)] {
        rows.extend(copies([
            (100 - wrong, row(language, "a")),
            (wrong, row(language, "b")),
        ]));
    }
    let task = "take = 'all'\nslices = { language = 'row.lang' }";
    let project = recorded("", task, rows);
    project
        .run(&["run"])
        .exits(0)
        .says("cases where language is \"fi\" differ 40.0% of the time");

    let values = candidate(&project)["slices"]["language"].clone();
    let order: Vec<_> = values
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["value"])
        .collect();
    assert_eq!(order, ["fi", "fr", "it", "de"]);
    // Clopper-Pearson for 60 of 100, with 0.025 at each end.
    assert_near(&values[0]["agreement"]["low"], 0.4972, 1e-3);

    project.edit("understudy.toml", "row.lang'", "row.langauge'");
    project.run(&["run"]).exits(2).complains("langauge");
}

#[test]
fn drift_over_the_log_is_a_warning() {
    let log = |is_wrong: fn(usize) -> bool| {
        let row = |hour: usize| {
            let new = if is_wrong(hour) { "b" } else { "a" };
            json!({"old": "a", "new": new, "ts": 1_700_000_000 + 3600 * hour})
        };
        recorded("time = 'row.ts'", "take = 'all'", (0..400).map(row))
    };
    let late = log(|hour| hour % 20 == 0 || (hour >= 300 && hour % 2 == 0));
    late.run(&["run"])
        .exits(0)
        .says("Agreement drifts.")
        .says("before 2023-11-27 10:13");

    let steady = log(|hour| hour % 5 == 0);
    assert!(!steady.run(&["run"]).exits(0).stdout.contains("drifts"));
}

#[test]
fn cases_that_may_not_fall_under_a_gate_cannot_pass_it() {
    // The reference has no answer on the large stratum, so the gate may be about the small one alone.
    let rows = copies([
        (50, json!({"old": "flag", "ref": "flag", "new": "fine"})),
        (5000, json!({"old": "fine", "new": "fine"})),
    ]);
    let task = "decision = 'text'\n\
                [[tasks.t.gates]]\nname = 'misses'\namong = 'reference.valid'\n\
                rate = \"logged.decision == 'flag' and decision != 'flag'\"\nat_most = 0.05\n\
                [arms.ref]\nrecorded = 'row.ref'";
    let project = recorded("", task, rows);
    project.edit(
        "understudy.toml",
        "[compare]",
        "[compare]\nreference = 'ref'",
    );
    project.run(&["run"]).exits(3);
}

#[test]
fn in_the_case_study_no_usable_threshold_catches_the_misses() {
    let report: Value = serde_json::from_str(&demo().0.read("report.json")).unwrap();
    let audit = &report["tasks"]["triage"]["candidates"]["9b"]["confidence"];
    let misses = &audit["gates"][0];
    assert_eq!(misses["gate"], "no missed confirmed escalation");
    assert_eq!(
        (&misses["faults"], &misses["usable"]),
        (&json!(15), &json!(false))
    );
    assert_eq!(misses["confidence"], json!([0.85, 0.9]));
}
