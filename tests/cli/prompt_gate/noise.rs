//! Neither noise nor the provider's change is the author's fault.

use super::*;

#[test]
fn excess_is_the_candidates_differences_less_a_reruns() {
    let model = Model::flipping(0.04);
    let project = repository(&model, &format!("{EXCESS}{RETEST}"));
    gate(project.write(PROMPT, "Please route it.")).exits(0);
    let mut texts: HashMap<String, [Value; 3]> = HashMap::new();
    for line in project
        .output_lines("answers.jsonl")
        .iter()
        .filter(|it| it["attempt"].is_null())
    {
        let side = if line["arm"] == "app" {
            0
        } else {
            1 + usize::from(line["control"] == true)
        };
        texts.entry(line["id"].to_string()).or_default()[side] = line["text"].clone();
    }
    let [own, noise] =
        [0, 2].map(|side| texts.values().filter(|it| it[side] != it[1]).count() as f64);
    assert!(own > 5.0 && noise > 5.0);
    crate::support::assert_near(
        &figures(&project)["gates"][0]["value"],
        (own - noise) / 200.0,
        1e-12,
    );

    gate(project.write(PROMPT, "Be careless."))
        .exits(1)
        .says("\"fraud kept\" failed")
        .says("fraud → billing");
    assert_eq!(figures(&project)["gates"][0]["result"], "pass");
    project.run(&["report", "--base", "HEAD"]).exits(1);
}

#[test]
fn the_noise_of_unchanged_requests_hides_no_harm() {
    let model = Model::flipping(0.15);
    let project = repository(&model, &EXCESS.replace("0.1", "0.02"));
    project.write(
        PROMPT,
        "Route it.{% if row.id < 40 %} Say delivery.{% endif %}",
    );
    gate(&project);
    assert!(figures(&project)["gates"][0]["value"].as_f64().unwrap() > 0.03);
    assert_ne!(project.report()["verdict"], "go");
}

#[test]
fn a_providers_drift_is_no_fault_of_the_change() {
    let strict = "[[tasks.route.gates]]\nname = 'same'\ncount = 'not agrees'\nat_most = 0\n";
    for gates in [
        strict,
        &EXCESS.replace("0.1", "0.02"),
        &format!("{strict}retest = true"),
    ] {
        let model = Model::flipping(0.0);
        let project = repository(&model, gates);
        project.run(&["replay", "--base", "HEAD"]).exits(2);
        project.run(&["sample"]).exits(0);
        project.run(&["replay", "--base", "HEAD"]).exits(0);
        model.has_drifted.store(true, SeqCst);
        gate(project.write(PROMPT, "Please route it.")).exits(0);
    }
}

#[test]
fn a_job_that_is_run_again_keeps_its_verdict() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    gate(project.write(PROMPT, "Say delivery.")).exits(1);
    let before = model.server.request_count();
    // Each side has its spot check.
    gate(&project).exits(1).says("This run sent 40 requests");
    assert_eq!(model.server.request_count(), before + 40);
}

#[test]
fn excess_gives_no_go_where_nothing_could_fail_it() {
    let counter = std::sync::atomic::AtomicUsize::new(0);
    let server = FakeServer::start(move |_| {
        Response::text(format!("Words {}", counter.fetch_add(1, SeqCst)))
    });
    let model = Model {
        server,
        has_drifted: Arc::default(),
    };
    let project = repository(&model, EXCESS);
    gate(project.write(PROMPT, "Anything."))
        .exits(3)
        .says("every value is wrong");
}

#[test]
fn init_writes_a_gate_that_passes_its_own_pull_request() {
    let (model, project) = (Model::flipping(0.04), Project::empty());
    git(
        project
            .write_lines("app/log.jsonl", (0..600).map(row))
            .write(".gitignore", "log.jsonl"),
        "init -q -b trunk",
    );
    commit(&project);
    let run = |arguments: &str| {
        Ran::of(
            project
                .command(&Vec::from_iter(arguments.split(' ')))
                .current_dir(project.path("app"))
                .env("KEY", "a-long-enough-key"),
        )
    };
    run(&format!(
        "init --ci log.jsonl --model m --api-key-env KEY --url {}",
        model.server.url()
    ))
    .exits(0)
    .says("misses GO 19 times in 20")
    .says("of fraud is caught")
    .says("costs about 600 requests");
    let workflow = project.read(".github/workflows/prompt-gate.yml");
    for line in [
        "[\"trunk\"]",
        "config: \"app/understudy.toml\"",
        "sample: \"app/gate/sample.jsonl\"",
        "KEY: ${{ secrets.KEY }}\n      - if",
    ] {
        assert!(workflow.contains(line), "{workflow}");
    }
    assert_eq!(project.files_with("a@example.org"), ["app/log.jsonl"]);
    assert_eq!(project.read("app/prompts/route-it.jinja"), "Route it.\n");

    std::fs::remove_file(project.path("app/log.jsonl")).unwrap();
    let gate = || run("run --sample gate/sample.jsonl --base trunk");
    gate()
        .exits(0)
        .says("compared with the log, since the base has no config");
    commit(&project);
    assert!(!git(&project, "ls-files").contains("sample"));
    project.write("app/prompts/route-it.jinja", "Be careless.");
    gate().exits(1);
    project.write("app/prompts/route-it.jinja", "Please route it.");
    gate().exits(0);
}
