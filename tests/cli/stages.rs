//! The stages one by one, the control, and the prompt gate on a frozen sample.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{FakeServer, Project, Response, assert_near, last_message};

/// A model that answers "yes" unless its system prompt says "refuse", or `flips` the post.
fn model(flips: fn(u64) -> bool) -> FakeServer {
    FakeServer::start(move |request| {
        let refuses = request["messages"][0]["content"] == "refuse"
            || flips(last_message(request).parse().unwrap());
        Response::text(if refuses { "no" } else { "yes" }).tokens(10, 1)
    })
}

fn project(old: &FakeServer, new: &FakeServer) -> Project {
    let config = format!(
        "[log]\npaths = ['log.jsonl']\nid = 'row.id'\n\
         [arms.old]\nurl = '{}'\nmodel = 'old'\n[arms.new]\nurl = '{}'\nmodel = 'new'\n\
         [compare]\ncandidates = ['new']\ncontrol = {{ arm = 'old', random = 40 }}\n\
         [tasks.t]\nlogged = 'row.answer'\nprompt_tokens = 'row.tokens'\nlabels = ['yes', 'no']\n\
         prompt = {{ system_text = 'help', user_text = '{{{{ row.id }}}}' }}\n\
         [tasks.t.arms.new]\nprompt = {{ system = 'system.jinja' }}\n\
         [[tasks.t.gates]]\nname = 'g'\ncount = 'not agrees'\nat_most = 3\n",
        old.url(),
        new.url()
    );
    let project = Project::new(
        &config,
        (0..40).map(|id| json!({"id": id, "answer": "yes", "tokens": 10})),
    );
    project.write("system.jinja", "help kindly\n");
    project
}

fn without_usage(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| key != "usage" && key != "run");
        fields
            .values_mut()
            .for_each(|field| *field = without_usage(field.take()));
    }
    value
}

#[test]
fn the_stages_give_what_run_gives_and_a_second_run_asks_only_the_spot_check() {
    let (old, new) = (model(|_| false), model(|id| id == 0));
    let project = project(&old, &new);
    for stage in ["sample", "prompts", "replay", "report"] {
        project.run(&[stage]).exits(0);
    }
    let files = || {
        [
            "sample.jsonl",
            "manifest.json",
            "requests.jsonl",
            "cases.csv",
        ]
        .map(|name| project.output(name))
    };
    let (staged, report) = (files(), without_usage(project.report()));
    project
        .run(&["run"])
        .exits(0)
        .says("40 of them from the cache");
    assert_eq!((files(), without_usage(project.report())), (staged, report));
    assert_eq!(
        [old.request_count(), new.request_count()],
        [40 + 20, 40 + 20]
    );
    assert!(project.output(".gitignore").contains("sample.jsonl"));
}

/// Plays back the answer that the prompt holds for the model, as in `old=yes new=fail`.
fn playback() -> FakeServer {
    FakeServer::start(|request| {
        let own = format!("{}=", request["model"].as_str().unwrap());
        let mut words = last_message(request).split(' ');
        match words.find_map(|word| word.strip_prefix(&own)).unwrap() {
            "fail" => Response::status(400, "this case cannot be answered"),
            answer => Response::text(answer),
        }
    })
}

/// Two tasks with uneven strata, a control, an endpoint and a cascade. The seed decides how often
/// the candidate differs, is invalid or fails, and how noisy production is.
fn seeded_project(seed: u64, server: &FakeServer) -> Project {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let flips = [0.0, 0.1, 0.6][seed as usize % 3];
    let [faults, noise] = [0.02, 0.15].map(|rate| if random.random_bool(0.3) { rate } else { 0.0 });
    let row = |id: u32| {
        let (logged, other) = if random.random_bool(0.3) {
            ("no", "yes")
        } else {
            ("yes", "no")
        };
        let old = if random.random_bool(noise) {
            other
        } else {
            logged
        };
        let new = match random.random::<f64>() {
            draw if draw < faults => "fail",
            draw if draw < 2.0 * faults => "perhaps",
            draw if draw < flips => other,
            _ => logged,
        };
        json!({"id": id, "task": id % 2, "answer": logged, "q": format!("{id} old={old} new={new}")})
    };
    let mut config = format!(
        "seed = {seed}\n[log]\npaths = ['log.jsonl']\nid = 'row.id'\n\
         [arms.old]\nurl = '{0}'\nmodel = 'old'\n[arms.new]\nurl = '{0}'\nmodel = 'new'\n\
         [arms.mixed]\ncascade = {{ first = 'new', accept = \"decision == 'yes'\", then = 'old' }}\n\
         [compare]\ncandidates = ['new', 'mixed']\ncontrol = {{ arm = 'old', random = 10 }}\n",
        server.url()
    );
    for task in 0..2 {
        config += &format!(
            "[tasks.t{task}]\nwhere = 'row.task == {task}'\nlogged = 'row.answer'\ntake = 20\n\
             labels = ['yes', 'no']\nprompt = {{ user_text = '{{{{ row.q }}}}' }}\n\
             gates = [{{ name = 'rate', rate = 'agrees', at_least = 0.8 }},\n\
             {{ name = 'count', count = 'not valid', at_most = 3 }}]\n"
        );
    }
    Project::new(&config, (0..200).map(row))
}

#[test]
fn run_the_four_stages_and_offline_give_the_same_verdict() {
    let server = playback();
    // The words of a failure differ offline, where no server is there to give them.
    let result = |project: &Project, command: &[&str]| {
        let code = project.run(command).code;
        let mut report = without_usage(project.report());
        for task in report["tasks"].as_object_mut().unwrap().values_mut() {
            for candidate in task["candidates"].as_object_mut().unwrap().values_mut() {
                candidate["failures"].take();
            }
        }
        (
            code,
            report["verdict"].take(),
            report["candidates"].take(),
            report["tasks"].take(),
        )
    };
    let mut codes = BTreeSet::new();
    for seed in 0..6 {
        let (whole, staged) = (seeded_project(seed, &server), seeded_project(seed, &server));
        let expected = result(&whole, &["run"]);
        for stage in ["sample", "prompts", "replay"] {
            staged.run(&[stage]).exits(0);
        }
        assert_eq!(result(&staged, &["report"]), expected, "seed {seed}");
        let asked = server.request_count();
        std::fs::remove_dir_all(staged.path("reports")).unwrap();
        assert_eq!(
            result(&staged, &["run", "--offline"]),
            expected,
            "seed {seed}"
        );
        assert_eq!(server.request_count(), asked);
        codes.insert(expected.0);
    }
    assert_eq!(
        codes,
        BTreeSet::from([0, 1, 3]),
        "the seeds give every verdict"
    );
}

#[test]
fn a_stage_refuses_files_made_from_other_settings() {
    let (old, new) = (model(|_| false), model(|_| false));
    let project = project(&old, &new);
    project
        .run(&["report"])
        .exits(2)
        .complains("run `understudy sample` first");
    project.run(&["run"]).exits(0);
    project.write("system.jinja", "refuse");
    project
        .run(&["report"])
        .exits(2)
        .complains("run `understudy prompts` again");
    project.run(&["prompts"]).exits(0);
    project
        .run(&["report"])
        .exits(2)
        .complains("run `understudy replay` again");
    project.run(&["replay"]).exits(0);
    project
        .edit("understudy.toml", "at_most = 3", "at_most = 4")
        .run(&["report"])
        .exits(1);
    project.edit("understudy.toml", "[log]", "seed = 1\n[log]");
    project
        .run(&["report"])
        .exits(2)
        .complains("run `understudy sample` again");
}

#[test]
fn a_frozen_sample_gates_a_prompt_with_no_log() {
    let (old, new) = (model(|_| false), model(|_| false));
    let project = project(&old, &new);
    project.run(&["sample", "--out", "frozen"]).exits(0);
    std::fs::remove_file(project.path("log.jsonl")).unwrap();
    let gate = || project.run(&["run", "--sample", "frozen/sample.jsonl"]);
    gate().exits(0);
    project.write("system.jinja", "refuse");
    gate().exits(1);
    assert!(
        old.requests()
            .iter()
            .all(|request| request["messages"][0]["content"] == "help")
    );
    project.write(
        "frozen/sample.jsonl",
        project.read("frozen/sample.jsonl").repeat(2),
    );
    gate().exits(2).complains("sample.jsonl:41");
}

#[test]
fn the_control_tells_noise_from_real_disagreement() {
    let (old, new) = (model(|id| id < 2), model(|id| (1..4).contains(&id)));
    let project = project(&old, &new);
    project.run(&["run"]).exits(0);
    let task = &project.report()["tasks"]["t"];
    assert_eq!(
        [&task["control"]["rerun"], &task["control"]["reproduced"]],
        [40, 38]
    );
    assert_near(&task["control"]["random"]["value"], 0.95, 1e-12);
    assert_eq!(
        task["candidates"]["new"]["noise"],
        json!({"disagreements": 3, "confirmed": 2, "noise": ["1"]})
    );
}

#[test]
fn an_unfaithful_replay_is_never_go() {
    let (steady, unsteady, new) = (model(|id| id < 5), model(|id| id < 12), model(|_| false));
    project(&steady, &new).run(&["run"]).exits(0);
    project(&unsteady, &new)
        .run(&["run"])
        .exits(3)
        .says("not faithful")
        .says("28 of 40");
    let project = project(&steady, &new);
    project
        .edit("log.jsonl", "\"tokens\":10", "\"tokens\":11")
        .run(&["run"])
        .exits(3)
        .says("min_prompt_match");
}

#[test]
fn a_candidate_whose_url_serves_the_production_model_is_never_go() {
    let server = model(|_| false);
    server.load_gguf("/models/production.gguf", 1000, 2);
    project(&server, &server)
        .run(&["run"])
        .exits(3)
        .says("identify the same one");
}
