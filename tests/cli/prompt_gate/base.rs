//! What counts as a change, and what the base is made of.

use super::*;

#[test]
fn an_unrelated_change_costs_nothing_and_leaves_git_as_it_was() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    project
        .write("notes.txt", "staged")
        .edit(CONFIG, "[compare]", "[compare]\nmax_sample_age = 0");
    git(&project, "add notes.txt");
    let index = std::fs::read(project.path(".git/index")).unwrap();
    model.server.stop();
    gate(&project)
        .exits(0)
        .says("GO: nothing changed since HEAD");
    project
        .run(&["report", "--base", "HEAD", "--redact"])
        .exits(0)
        .says("nothing changed");
    assert_eq!(std::fs::read(project.path(".git/index")).unwrap(), index);
    assert_eq!(git(&project, "worktree list").lines().count(), 1);
    assert!(project.output("junit.xml").contains("nothing changed"));

    model.server.restart();
    gate(project.write(PROMPT, "Route it, please."))
        .exits(3)
        .says("past `max_sample_age`");
    gate(project.edit(CONFIG, "age = 0", "age = 2")).exits(0);
}

#[test]
fn the_arm_and_the_rules_are_changes_too() {
    let (model, other) = (Model::flipping(0.0), Model::flipping(0.5));
    for (old, new, code) in [
        (&*model.server.url(), &*other.server.url(), 1),
        (
            "decision = 'text'",
            "decision = \"text | replace('shipping', 'billing')\"",
            1,
        ),
        ("model = 'm'", "model = 'm'\nrevision = '2'", 0),
    ] {
        let project = repository(&model, EXCESS);
        gate(project.edit(CONFIG, old, new))
            .exits(code)
            .says("200 cases");
    }
}

#[test]
fn a_merged_prompt_is_the_next_reference() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    let control = format!(
        "[arms.old]\nurl = '{}'\nmodel = 'm'\n[compare]\ncontrol.arm = 'old'",
        model.server.url()
    );
    project.edit(CONFIG, "[compare]", &control).edit(
        CONFIG,
        "decision =",
        "prompt_tokens = 'row.id'\ndecision =",
    );
    commit(project.write(PROMPT, "Route it; say delivery."));
    gate(project.write(PROMPT, "Route it. Say delivery.")).exits(0);
    assert_eq!(figures(&project)["reference"], "app@base");
    project.run(&["run"]).exits(3).says("not faithful");
}

#[test]
fn each_candidate_has_its_own_base_or_else_the_log() {
    let model = Model::flipping(0.0);
    let project = repository(
        &model,
        "[[tasks.route.gates]]\nname = 'same'\nrate = 'agrees'\nat_least = 0.9",
    );
    commit(project.write(PROMPT, "Route it; say delivery."));
    let arm = format!(
        "[arms.new]\nurl = '{}'\nmodel = 'n'\n[compare]",
        model.server.url()
    );
    project
        .edit(CONFIG, "[compare]", &arm)
        .edit(CONFIG, "['app']", "['app', 'new']");
    gate(&project)
        .exits(1)
        .says("new on route is compared with the log, since the base lacks the arm");
    assert_eq!(
        project.report()["candidates"],
        json!({"app": "go", "new": "no-go"})
    );

    for (file, broken, why) in [
        (CONFIG, "[", "config does not load"),
        (PROMPT, "{{ row.lost }}", "requests cannot be built"),
    ] {
        let whole = project.read(file);
        commit(project.write(file, broken));
        gate(project.write(file, whole)).exits(1).says(why);
        commit(&project);
    }
}

#[test]
fn the_bases_builder_runs_the_bases_code_from_a_subfolder() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    let builder = "import json, sys, words\nfor line in sys.stdin:\n    user = json.loads(line)['messages'][1]\n    \
        print(json.dumps([{'role': 'system', 'content': words.SYSTEM}, user]))";
    let config = project.read(CONFIG).replace("log.jsonl", "../log.jsonl");
    let config = config.replace(
        &format!("messages = 'row.messages', system = '{PROMPT}'"),
        "command = ['python3', '-B', 'build.py']",
    );
    project
        .write("eval/understudy.toml", config)
        .write("eval/build.py", builder)
        .write("lib/pyproject.toml", "");
    commit(project.write("lib/src/words.py", "SYSTEM = 'Route it.'"));
    // As if the work tree's package were installed, by a path that is not the repository's.
    let installed = Project::empty();
    let run = |system: &str| {
        project.write("lib/src/words.py", format!("SYSTEM = '{system}'"));
        installed.write("words.py", project.read("lib/src/words.py"));
        Ran::of(
            project
                .command(&["run", "--base", "main"])
                .current_dir(project.path("eval"))
                .env("PYTHONPATH", installed.path("")),
        )
    };
    run("Route it.").exits(0).says("nothing changed");
    run("Say delivery.").exits(1).says("shipping → delivery");
}

#[test]
fn an_absolute_path_leads_to_the_bases_file() {
    let model = Model::flipping(0.0);
    let project = repository(&model, EXCESS);
    commit(
        project.edit(
            CONFIG,
            PROMPT,
            project
                .path(PROMPT)
                .canonicalize()
                .unwrap()
                .to_str()
                .unwrap(),
        ),
    );
    gate(project.write(PROMPT, "Say delivery.")).exits(1);
}

#[test]
fn a_missing_revision_gets_the_command_that_fetches_it() {
    let model = Model::flipping(0.0);
    let origin = repository(&model, EXCESS);
    git(&origin, "checkout -q -b topic");
    commit(&origin);
    for base in ["origin/main", "HEAD^1"] {
        let clone = Project::empty();
        git(
            &clone,
            &format!(
                "clone -q --depth=1 --branch topic file://{} .",
                origin.path("").display()
            ),
        );
        let refused = clone.run(&["run", "--base", base]);
        refused.exits(2).complains("shallow clone");
        git(
            &clone,
            refused
                .stderr
                .split("`git ")
                .nth(1)
                .unwrap()
                .split('`')
                .next()
                .unwrap(),
        );
        clone.run(&["run", "--base", base]).exits(0);
    }
}

#[test]
fn edits_to_the_gate_itself_are_named() {
    let model = Model::flipping(0.0);
    let project = repository(&model, &format!("{EXCESS}{RETEST}"));
    let draw = |take| {
        let config = project.read(CONFIG);
        project
            .edit(
                CONFIG,
                "decision = 'text'",
                &format!("decision = 'text'\ntake = {take}"),
            )
            .run(&["sample", "--out", "gate"])
            .exits(0);
        git(project.write(CONFIG, config), "add -f gate/sample.jsonl");
    };
    let run = || {
        project.run(&[
            "run",
            "--base",
            "HEAD",
            "--sample",
            "gate/sample.jsonl",
            "--redact",
        ])
    };
    draw(50);
    commit(&project);
    project.edit(CONFIG, "at_most = 0.1", "at_most = 0.09");
    assert!(!run().exits(0).stdout.contains("edits its own gate"));
    draw(40);
    append(
        project.edit(CONFIG, "0.09", "0.2").edit(CONFIG, RETEST, ""),
        "[[tasks.route.expected]]\nname = 'any'\nwhen = 'valid'",
    );
    run().exits(0);
    let summary = project.output("summary.md");
    for edit in [
        "loosens the gate \"steady\"",
        "removes the gate \"fraud kept\"",
        "entry \"any\"",
        "replaces the sample",
    ] {
        assert!(summary.contains(edit), "{summary}");
    }
}

#[test]
fn what_cannot_work_is_refused() {
    let model = Model::flipping(0.0);
    let project = repository(&model, RETEST);
    project
        .run(&["tune", "--base", "HEAD"])
        .exits(2)
        .complains("--base goes only with");
    let url = format!("url = '{}'", model.server.url());
    for (old, new, cause) in [
        (&*url, "command = ['true']", "runs a command"),
        ("at_most = 0", "at_most = 1", "`retest` is for"),
        (
            "decision = 'text'",
            "grader = { judge = 'app', question = 'row.id' }",
            "does not go with a judge",
        ),
        (
            RETEST,
            &EXCESS.replace("at_most", "at_least"),
            "the worse a candidate is",
        ),
    ] {
        gate(project.copy().edit(CONFIG, old, new))
            .exits(2)
            .complains(cause);
    }
}

#[test]
fn paths_that_name_the_work_tree_lead_to_the_bases_files() {
    let model = Model::flipping(0.0);
    let linked = repository(&model, EXCESS);
    std::os::unix::fs::symlink(
        linked.path(PROMPT).canonicalize().unwrap(),
        linked.path("link"),
    )
    .unwrap();
    commit(linked.edit(CONFIG, PROMPT, "link"));
    gate(linked.write(PROMPT, "Say delivery.")).exits(1);

    let project = repository(&model, EXCESS);
    let make = "import site, subprocess, sys, venv; venv.create('.venv')\n\
        subprocess.run(['.venv/bin/python', '-c', \"import os, site; open(site.getsitepackages()[0] + '/app.pth', 'w').write(os.getcwd() + '/src')\"])";
    Ran::of(
        Command::new("python3")
            .args(["-c", make])
            .current_dir(project.path("")),
    )
    .exits(0);
    let builder = "import json, sys, words\nfor line in sys.stdin:\n    \
        print(json.dumps([{'role': 'system', 'content': words.SYSTEM}, json.loads(line)['messages'][1]]))";
    project
        .write(".gitignore", ".venv\n")
        .write("build.py", builder)
        .write("src/words.py", "SYSTEM = 'Route it.'");
    commit(project.edit(
        CONFIG,
        &format!("messages = 'row.messages', system = '{PROMPT}'"),
        "command = ['.venv/bin/python', '-B', 'build.py']",
    ));
    gate(project.write("src/words.py", "SYSTEM = 'Say delivery.'")).exits(1);
}

#[test]
fn a_rule_that_reads_the_same_answer_otherwise_is_a_change_and_a_lost_template_is_named() {
    let model = Model::flipping(0.0);
    let project = repository(&model, &format!("grader = {{ match = 'text' }}\n{EXCESS}"));

    gate(project.copy().edit(
        CONFIG,
        "decision = 'text'",
        "decision = \"text | replace('shipping', 'billing')\"",
    ))
    .exits(1);
    gate(project.edit(CONFIG, &format!(", system = '{PROMPT}'"), ""))
        .exits(0)
        .says("takes a template");
}

#[test]
fn the_candidates_stored_answers_get_their_own_spot_check() {
    let is_broken = Arc::new(AtomicBool::new(false));
    let flag = is_broken.clone();
    let server = FakeServer::start(move |request| {
        let is_new = request["messages"][0]["content"] == "Please route it.";
        Response::text(if is_new && flag.load(SeqCst) {
            "other"
        } else {
            label(ticket_of(request))
        })
    });
    let model = Model {
        server,
        has_drifted: is_broken,
    };
    let project = repository(&model, EXCESS);
    gate(project.write(PROMPT, "Please route it.")).exits(0);
    model.has_drifted.store(true, SeqCst);
    gate(&project).exits(1);
}
