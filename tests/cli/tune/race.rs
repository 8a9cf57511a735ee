//! Sweeping a race's `stop` and `paths`.

use serde_json::{Value, json};

use super::{chosen, paste_and_run, search};
use crate::support::{FakeServer, Project, Response, assert_near, last_message};

/// The greedy answer is right on the even cases of 60, and every sampled one is right.
fn thinker() -> FakeServer {
    FakeServer::start(|request| {
        let case: u32 = last_message(request).parse().unwrap();
        let is_greedy = request["temperature"].as_f64() == Some(0.0);
        Response::text(if is_greedy && case % 2 == 1 {
            "Wrong!"
        } else {
            "Right!"
        })
        .tokens(10, 100)
    })
}

fn judge() -> FakeServer {
    FakeServer::start(|request| {
        let score = if request.to_string().contains("Right!") {
            0.92
        } else {
            0.65
        };
        let answers = json!({"is_correct": {"type": "noul", "noul": score}});
        Response::json(200, json!({"answers": answers}))
    })
}

fn project(thinker: &FakeServer, judge: &FakeServer, marking: &str) -> Project {
    let config = format!(
        "log.paths = ['log.jsonl']
compare.candidates = ['race']
[arms]
thinker = {{ url = '{}', model = 't', revision = '1' }}
judge = {{ url = '{}', model = 'j', revision = '1', api = 'systemone' }}
race.race = {{ thinker = 'thinker', judge = 'judge', paths = 3, stop = false }}
[tasks.t]
logged = 'row.old'
prompt.user_text = '{{{{ row.case }}}}'
gates = [{{ name = 'right', rate = 'correct', at_least = 0.9 }}]
{marking}
",
        thinker.url(),
        judge.url()
    );
    Project::new(
        &config,
        (0..60).map(|case| json!({"case": case, "old": "?", "truth": "right"})),
    )
}

#[test]
fn it_finds_the_fewest_paths_and_the_bar_with_no_new_request() {
    let (thinker, judge) = (thinker(), judge());
    let project = project(
        &thinker,
        &judge,
        "truth = 'row.truth'\ngrader.match = 'text'",
    );
    project.run(&["run"]).exits(0);
    let requests = || thinker.request_count() + judge.request_count();
    let before = requests();
    project
        .run(&["tune"])
        .exits(0)
        .says("paths = 2, stop = 0.9");
    assert_eq!(requests(), before);

    let search = search(&project);
    assert_near(&chosen(&search)["usage"]["calls"], 3.0, 1e-9);
    let row = |row: &Value| {
        json!([
            row["threshold"],
            row["right"]["hits"],
            row["answers_right"],
            row["answers"]
        ])
    };
    let rows: Vec<Value> = search["calibration"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect();
    assert_eq!(
        json!(rows),
        json!([[0.9, 60, 150, 150], [0.6, 30, 150, 180]])
    );

    let figures = paste_and_run(&project, &search);
    assert_eq!(figures["accuracy"]["candidate"], chosen(&search)["quality"]);
    assert_eq!(figures["usage"]["calls"], 180);
    project
        .run(&["tune"])
        .exits(2)
        .complains("set `stop = false`");
}

#[cfg(unix)]
#[test]
fn a_command_has_graded_the_paths_that_lost_too() {
    let (thinker, judge) = (thinker(), judge());
    let project = project(&thinker, &judge, "grader.command = ['sh', 'check.sh']");
    project.write(
        "check.sh",
        r#"grep -q Right! && echo '{"correct": true}' || echo '{"correct": false}'"#,
    );
    project.run(&["run"]).exits(0);
    project.run(&["tune"]).exits(0);
    let search = search(&project);
    assert_eq!(search["settings"][0]["paths"], 1);
    assert_eq!(search["settings"][0]["quality"]["hits"], 30);
    assert_eq!(search["settings"][0]["quality"]["missing"], 0);
}
