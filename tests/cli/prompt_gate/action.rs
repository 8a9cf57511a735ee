//! The Action's scripts, against a scripted GitHub.

use super::*;

const COMMENTS: &str = "/repos/team/app/issues/7/comments";

/// Runs a script with these variables, and gives its outputs too.
fn step(project: &Project, script: &str, variables: &[(&str, &str)]) -> (Ran, String) {
    let mut command = Command::new(if script.ends_with(".py") {
        "python3"
    } else {
        "bash"
    });
    command
        .arg(format!("{}/.github/{script}", env!("CARGO_MANIFEST_DIR")))
        .current_dir(project.path(""));
    command
        .env_remove("GITHUB_STEP_SUMMARY")
        .env("no_proxy", "*")
        .envs([
            ("UNDERSTUDY", env!("CARGO_BIN_EXE_understudy")),
            ("CONFIG", CONFIG),
            ("SAMPLE", "gate/sample.jsonl"),
            ("OUT", "out"),
            ("CACHE", "kept/cache.sqlite"),
            ("ARGUMENTS", ""),
            ("BASE", "HEAD"),
            ("GITHUB_OUTPUT", "outputs"),
            ("GITHUB_REPOSITORY", "team/app"),
            ("PULL_REQUEST", "7"),
            ("COMMIT", "abc123"),
            ("TOKEN", "token-7"),
        ]);
    project.write("outputs", "");
    (
        Ran::of(command.envs(variables.iter().copied())),
        project.read("outputs"),
    )
}

/// The gate and then the comment, as `action.yml` joins them.
fn job(project: &Project, github: &FakeServer, variables: &[(&str, &str)]) -> [Ran; 2] {
    let (gate, outputs) = step(project, "gate.sh", variables);
    let output = |name: &str| {
        outputs
            .lines()
            .find_map(|it| it.strip_prefix(name))
            .unwrap_or("")
    };
    let api = github.url().replace("/v1", "");
    [
        gate,
        step(
            project,
            "comment.py",
            &[
                ("GITHUB_API_URL", &api),
                ("SUMMARY", output("summary=")),
                ("PROBLEM", output("problem=")),
            ],
        )
        .0,
    ]
}

#[test]
fn one_comment_follows_the_verdict_and_main_fills_the_cache() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    commit(project.edit(
        CONFIG,
        "model = 'm'",
        "model = 'm'\nprice = { input = 1000, output = 0 }",
    ));
    let github = FakeServer::start(|_| Response::json(201, json!({})));
    let list = |page: usize, comments: Vec<Value>| {
        github.set_page(
            &format!("{COMMENTS}?per_page=100&page={page}"),
            comments.into(),
        )
    };
    let last = || {
        github
            .received()
            .pop()
            .map(|it| {
                (
                    it.method,
                    it.path,
                    it.body["body"].as_str().unwrap().to_owned(),
                )
            })
            .unwrap()
    };
    list(1, Vec::new());
    job(&project, &github, &[])[0]
        .exits(2)
        .says("The sample is not there");
    assert_eq!((&*last().0, &*last().1), ("POST", COMMENTS));
    assert_eq!(
        github.received()[0].headers["authorization"],
        "Bearer token-7"
    );

    // A person's copy of our comment fills the first page.
    let comment = |id: u64, kind: &str| json!({"id": id, "user": {"type": kind}, "body": last().2});
    list(1, vec![comment(1, "User"); 100]);
    list(2, vec![comment(42, "Bot")]);
    project.run(&["sample", "--out", "gate"]).exits(0);
    step(&project, "gate.sh", &[("FILL", "true")]).0.exits(0);
    assert_eq!(model.server.request_count(), 400);

    job(
        project.write(PROMPT, "Say delivery, not shipping."),
        &github,
        &[],
    )[0]
    .exits(1);
    let (method, path, body) = last();
    assert_eq!(
        (&*method, &*path),
        ("PATCH", "/repos/team/app/issues/comments/42")
    );
    // The candidate's answers, a spot check, and 20 pairs; each costs 10 tokens.
    for text in [
        "# NO-GO",
        "| shipping → delivery | 100 | 0 | 50.0% |",
        "260 requests, which cost 2.60",
        "abc123",
    ] {
        assert!(body.contains(text), "{body}");
    }

    project.edit(CONFIG, "model = 'm'", "model = 'm'\napi_key_env = 'KEY'");
    let [gate, _] = job(&project, &github, &[("KEY", ""), ("IS_FORK", "true")]);
    assert!(
        gate.code > 1 && gate.stdout.contains("a fork gets no secrets"),
        "{}",
        gate.stdout
    );
    assert!(last().2.contains("# No verdict") && !last().2.contains("GO"));

    let closed =
        FakeServer::start(|_| Response::status(403, "Resource not accessible by integration"));
    closed.set_page(&format!("{COMMENTS}?per_page=100&page=1"), json!([]));
    let [gate, comment] = job(&project, &closed, &[("KEY", "a-long-enough-key")]);
    gate.exits(1);
    comment.exits(0).says("needs `pull-requests: write`");
}

#[test]
fn a_released_binary_is_used_where_there_is_one() {
    let project = Project::empty();
    let pack = "name=understudy-v2.0.0-$(uname -s)-$(uname -m); to=site/team/understudy/releases/download/v2.0.0; mkdir -p $name $to; \
        printf '#!/bin/sh\\necho released' >$name/understudy; chmod +x $name/understudy; tar -czf $to/$name.tar.gz $name";
    Ran::of(
        Command::new("sh")
            .args(["-c", pack])
            .current_dir(project.path("")),
    )
    .exits(0);
    let site = format!("file://{}", project.path("site").display());
    let install = |name, tag| {
        step(
            &project,
            "install.sh",
            &[
                (name, tag),
                ("REPOSITORY", "team/understudy"),
                ("GITHUB_SERVER_URL", &site),
                ("RUNNER_TEMP", "temp"),
                ("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR")),
                ("GITHUB_OUTPUT", project.path("outputs").to_str().unwrap()),
            ],
        )
    };
    let (ran, outputs) = install("OWN", "v2.0.0");
    ran.exits(0).says("released");
    assert_eq!(outputs, "");
    assert!(install("OWN", "v3.0.0").1.starts_with("source="));
    install("ASKED", "v3.0.0").0.exits(2).says("has no binary");
}
