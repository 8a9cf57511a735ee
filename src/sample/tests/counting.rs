//! Strata, weights, and where every row goes.

use super::*;
use crate::sample::Window;

#[test]
fn each_stratum_keeps_its_smallest_keys() {
    let log = Fixture::new(BY_ID, "labels = ['yes', 'no']\ntake = 3");
    let sample = log.with("a", lines(numbered(100))).draw();
    // From Python: sorted(ids, key=lambda id: sha256(f"7:{id}".encode()).digest())[:3]
    assert_eq!(ids(&sample), ["77", "4", "71", "45", "20", "35"]);
    assert_eq!(sample.cases[0].weight, 80.0 / 3.0);
    assert_eq!(sample.cases[5].weight, 20.0 / 3.0);
}

#[test]
fn the_manifest_accounts_for_every_row() {
    let row =
        |id, kind, said: Value, rate| json!({"id": id, "kind": kind, "said": said, "p": rate});
    let rows = [
        row(1, "old", json!("a"), 1.0),
        row(2, "other", json!("a"), 1.0),
        row(3, "t", Value::Null, 0.25),
        row(4, "t", json!({"d": "a"}), 0.5),
        row(5, "t", json!(r#"{"d": "a"}"#), 0.1),
        row(6, "t", json!("not JSON"), 1.0),
        row(7, "t", json!({"d": "b"}), 1.0),
        row(8, "t", json!({"d": "b", "sure": true}), 0.5),
    ];
    let sample = Fixture::new(
        "id = 'row.id'\nwhere = \"row.kind != 'old'\"\nprobability = 'row.p'\nmax_unreadable = 0.2",
        "where = \"row.kind == 't'\"\ndecision = 'answer.d'\n\
         [[tasks.t.strata]]\nname = 'b'\nwhen = 'logged.answer.sure == true'",
    )
    .with("a", lines(rows) + "\n{oops\n")
    .draw();

    let manifest = &sample.manifest;
    assert_eq!((manifest.read, manifest.unreadable), (9, 1));
    assert_eq!((manifest.filtered_out, manifest.in_no_task), (1, 1));
    assert_warns(&sample, "logs/a:10: not JSON");
    let task = &manifest.tasks["t"];
    assert_eq!((task.matched, task.left_out["no logged answer"]), (6, 1));
    let strata = task.strata.iter();
    let populations: Vec<_> = strata
        .map(|(name, own)| (name.as_str(), own.population))
        .collect();
    let expected = [
        ("b", 2.0),
        ("a", 12.0),
        ("b (other)", 1.0),
        ("(invalid)", 1.0),
    ];
    assert_eq!(populations, expected);
    assert_eq!(sample.cases[1].max_weight, 10.0);
    // Of nine rows one is unreadable. Of the rest, 21 requests are wanted: 1 in no task, 4 without an answer.
    let kept = 8.0 / 9.0 * 16.0 / 21.0;
    assert!((sample.cases[0].left_out - (1.0 - kept)).abs() < 1e-12);
}

#[test]
fn ids_are_exact_and_an_empty_one_is_none() {
    let text = r#"{"id": 9007199254740992, "said": "a"}
{"id": 9007199254740993, "said": "a"}

{"id": "", "said": "a"}
{"id": 42.0, "said": "a"}
"#;
    let sample = Fixture::new(BY_ID, "").with("a.jsonl", text).draw();
    let mut ids = ids(&sample);
    ids.sort_unstable();
    assert_eq!(
        ids,
        [
            "42",
            "9007199254740992",
            "9007199254740993",
            "logs/a.jsonl:3"
        ]
    );
}

#[test]
fn a_log_shipped_twice_weighs_the_same() {
    let once = || Fixture::new(BY_ID, "take = 10").with("a", lines(numbered(100)));
    let twice = once().with("b", lines(numbered(100))).draw();
    assert_eq!(twice.cases, once().draw().cases);
    let stratum = &twice.manifest.tasks["t"].strata["all"];
    assert_eq!((stratum.rows, stratum.repeated), (200, 10));
    assert_eq!(twice.manifest.warnings, [""; 0]);
}

#[test]
fn an_id_with_two_answers_is_one_case() {
    let retried = lines([json!({"id": 1, "said": "no"})]);
    let log = Fixture::new(BY_ID, "decision = 'text'");
    let sample = log.with("a", lines(numbered(4))).with("b", retried).draw();
    assert_eq!(sample.cases.len(), 4);
    assert_eq!(
        sample.cases.iter().map(|case| case.weight).sum::<f64>(),
        4.0
    );
    assert_warns(&sample, "different content");
}

#[test]
fn a_misspelt_field_names_the_nearest() {
    let row = json!({"id": 1, "said": "a", "score": 1, "meta": r#"{"lang": "de"}"#});
    let fixture = |task| Fixture::new(BY_ID, task).with("a", lines([row.clone()]));
    fixture("where = \"row.scroe != 1\"").fails_with(&["toml:7", "row.scroe", "`score`"]);
    fixture("where = 'row.scroe > 0'").fails_with(&["logs/a:1", "`score`"]);
    fixture("truth = 'row.meta.lnag'").fails_with(&["row.meta.lnag", "`lang`"]);
    let guarded = fixture("where = 'row.absent is not defined and row.meta.lang'").draw();
    assert_eq!(
        guarded.manifest.fields_seen,
        ["row.id", "row.meta.lang", "row.said"]
    );
}

#[test]
fn a_field_that_only_the_last_row_has_is_no_mistake() {
    let last = json!({"id": -1, "said": "no", "label": "no"});
    let log = Fixture::new(BY_ID, "truth = 'row.label'\ntake = 1");
    let sample = log.with("a", lines(numbered(20_000).chain([last]))).draw();
    assert!(
        sample
            .manifest
            .fields_seen
            .contains(&"row.label".to_owned())
    );
}

#[test]
fn nothing_to_draw_is_an_error_with_its_cause() {
    let fixture = |log, task| Fixture::new(log, task).with("a", lines(numbered(5)));
    fixture("where = 'row.id > 9'", "").fails_with(&["no case", "dropped all 5 rows"]);
    fixture("", "where = 'row.id > 9'").fails_with(&["`row.id > 9` holds for none of 5"]);
    fixture("probability = 'row.id'", "").fails_with(&["logs/a:1", "0 is not a chance"]);
    Fixture::new("", "").with("a", "").fails_with(&["no row"]);
    Fixture::new("", "").fails_with(&["no log file matches `logs`"]);
}

#[test]
fn strata_by_free_text_name_their_cause() {
    let fixture = |rows| {
        let rows = (0..rows).map(|id| json!({"said": format!("reply {id}")}));
        Fixture::new("", "decision = 'text'").with("a", lines(rows))
    };
    fixture(1001).fails_with(&["more than 1000 strata", "`text` looks like free text"]);
    assert_warns(&fixture(40).draw(), "looks like free text");
}

#[test]
fn the_window_holds_its_start_and_not_its_end() {
    let config = Fixture::new("id = 'row.id'\ntime = 'row.id'", "").with("a", lines(numbered(9)));
    let window = Window {
        split: None,
        since: Some(3.0),
        until: Some(6.0),
    };
    let options = Options {
        window,
        ..Options::default()
    };
    let manifest = draw(&config.config(), &options).unwrap().manifest;
    assert_eq!(
        (manifest.filtered_out, manifest.period),
        (6, Some([3.0, 5.0]))
    );
}

#[test]
fn one_answer_can_be_valid_on_one_row_and_not_on_the_next() {
    let task = "decision = 'text'\nrules = [{ name = 'odd', reject = 'row.id is odd' }]";
    let rows = (0..5).map(|id| json!({"id": id, "said": "yes"}));
    let manifest = Fixture::new(BY_ID, task)
        .with("a", lines(rows))
        .draw()
        .manifest;
    let strata = &manifest.tasks["t"].strata;
    assert_eq!((strata["yes"].rows, strata["(invalid)"].rows), (3, 2));
}
