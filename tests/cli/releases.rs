//! What each release stored still opens, whole. The expected values are that release's own.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, Ran, copy_folder};

const LOGGED_KEY: &str = "made-up-key-in-the-log";
const LABELS: &str = "reviews/understudy.jsonl";

/// A copy of the project that each release left, as `fixtures/releases/make.py` wrote it.
fn releases() -> Vec<Project> {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/releases");
    let folders = all.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let copy = |folder: std::path::PathBuf| {
        let project = Project::empty();
        copy_folder(&folder, &project.path(""));
        for out in ["out", "early"] {
            let [from, to] = ["gitignore", ".gitignore"].map(|it| project.path(out).join(it));
            std::fs::rename(from, to).unwrap();
        }
        project
    };
    let projects: Vec<_> = folders.filter(|path| path.is_dir()).map(copy).collect();
    assert!(!projects.is_empty());
    projects
}

fn run(project: &Project, arguments: &str) -> Ran {
    let arguments = format!("{arguments} --cache cache.sqlite");
    project.run(&Vec::from_iter(arguments.split(' ')))
}

fn json_of(project: &Project, name: &str) -> Value {
    serde_json::from_str(&project.read(name)).unwrap()
}

/// The figures that rest on the stored cases, answers, grades and labels.
fn figures(project: &Project, out: &str, task: &str) -> Value {
    let report = json_of(project, &format!("{out}/report.json"));
    let (task, small) = (
        &report["tasks"][task],
        &report["tasks"][task]["candidates"]["small"],
    );
    let gate = ["value", "cases"].map(|it| &small["gates"][0][it]);
    assert!(gate[1].as_u64().unwrap() > 0);
    let of_small = ["agreement", "failed", "confusion", "accuracy"].map(|it| &small[it]);
    json!([
        task["cases"],
        task["population"],
        task["control"],
        gate,
        of_small,
        review(small)
    ])
}

/// Without what later releases added.
fn review(candidate: &Value) -> Value {
    let mut review = candidate["review"].clone();
    review.as_object_mut().map(|it| it.shift_remove("strata"));
    review
}

#[test]
fn the_stages_files_give_the_same_figures_and_the_labels_still_count() {
    for project in releases() {
        let all = || ["route", "reply"].map(|task| figures(&project, "out", task));
        let released = all();
        // Posts 0, 4, ... 28 differ, and those of `reply` are on rows with a credential.
        let review = &json_of(&project, "out/report.json")["tasks"]["reply"]["candidates"]["small"]
            ["review"];
        assert_eq!(review["labelled"], 2);
        for _ in 0..2 {
            run(&project, "report --out out").exits(1);
            assert_eq!(all(), released);
        }
        run(&project, "review --out out --import labels.csv").exits(0);
        run(&project, "review --out out --export again.csv")
            .says("Disagreements: 8, of which labelled: 8");
    }
}

#[test]
fn a_run_that_stopped_early_opens() {
    for project in releases() {
        let released = figures(&project, "early", "route");
        run(&project, "report --out early --task route --redact").exits(1);
        assert_eq!(figures(&project, "early", "route"), released);
    }
}

#[test]
fn the_cache_answers_the_same_requests_from_the_log_a_frozen_sample_and_a_partial_draw() {
    for project in releases() {
        let released = figures(&project, "out", "route");
        run(&project, "run --offline --task route --out drawn").exits(1);
        run(
            &project,
            "run --offline --task route --out frozen --sample out/sample.jsonl",
        )
        .exits(1);
        run(&project, "sample --merge partial.jsonl --out merged").exits(0);
        for stage in ["prompts", "replay --offline"] {
            run(&project, &format!("{stage} --task route --out merged")).exits(0);
        }
        run(&project, "report --task route --out merged").exits(1);
        for out in ["drawn", "frozen", "merged"] {
            // A new replay chooses the control's cases anew.
            let mut found = figures(&project, out, "route");
            assert_eq!(found[2]["unfaithful"], json!([]));
            found[2] = released[2].clone();
            assert_eq!(found, released, "{out}");
        }
        let cache = rusqlite::Connection::open(project.path("cache.sqlite")).unwrap();
        let stored: i64 = cache
            .query_row("SELECT count(*) FROM answers", [], |row| row.get(0))
            .unwrap();
        run(&project, "cache").says(&format!("\n{stored} answers are in"));
        let is_new = |name: &String| {
            ["drawn/", "frozen/", "merged/"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        assert!(!project.files_with(LOGGED_KEY).iter().any(is_new));
    }
}

#[test]
fn labels_on_rows_with_credentials_count_in_a_run_from_the_log() {
    for project in releases() {
        let released =
            json_of(&project, "out/report.json")["tasks"]["reply"]["candidates"]["small"]["review"]
                .take();
        // These requests no longer hold the log's key, so their answers come from a file.
        let answers = project.read("out/answers.jsonl");
        let own = answers
            .lines()
            .filter(|line| line.contains(r#""arm":"small""#));
        project.write("small.jsonl", Vec::from_iter(own).join("\n"));
        let config = project.read("understudy.toml");
        let config = config.split("[capacity]").next().unwrap();
        let config = config.replace(
            "candidates = [\"small\"]\ncontrol",
            "candidates = [\"kept\"]\n#",
        );
        project.write(
            "understudy.toml",
            config + "[arms.kept]\nanswers = 'small.jsonl'\n",
        );
        let stored = project.read(LABELS);
        // The second reads the sample that the first wrote, which has no credentials left.
        for command in ["run --out new", "report --out new"] {
            run(&project, command).exits(1);
            let report = json_of(&project, "new/report.json");
            assert_eq!(
                review(&report["tasks"]["reply"]["candidates"]["kept"]),
                released
            );
        }
        assert!(project.read(LABELS).starts_with(&stored));
    }
}

#[test]
fn stored_requests_that_hold_a_credential_are_not_sent() {
    for project in releases() {
        for task in ["route", "reply"] {
            run(
                &project,
                &format!("replay --offline --out out --task {task}"),
            )
            .exits(2)
            .complains("run `understudy prompts` again");
        }
    }
}

#[test]
fn reports_tunings_and_forecasts_open_and_every_file_is_known_as_ours() {
    for project in releases() {
        let released = ["out/tune.json", "out/capacity.json"].map(|name| json_of(&project, name));
        run(&project, "run --offline --task route --out new").exits(1);
        run(&project, "diff out new")
            .exits(0)
            .says("0 fixed, 0 broke");
        run(&project, "tune --out out --task route").exits(1);
        run(&project, "capacity --out out").exits(0);
        assert_eq!(
            json_of(&project, "out/tune.json")["searches"],
            released[0]["searches"]
        );
        assert_eq!(
            json_of(&project, "out/capacity.json")["arms"],
            released[1]["arms"]
        );
        for out in ["out", "early"] {
            run(
                &project,
                &format!("run --offline --task route --redact --out {out}"),
            )
            .exits(1);
        }
        let server = crate::support::FakeServer::start(|_| crate::support::Response::text("allow"));
        project.write(
            "ask.toml",
            format!("[arms.a]\nurl = '{}'\nmodel = 'a'", server.url()),
        );
        run(
            &project,
            "ask a -c ask.toml --problems problems.txt --out out",
        )
        .exits(0);
        assert!(!project.files().keys().any(|name| name.contains("saved-")));
    }
}
