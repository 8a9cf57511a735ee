//! No command replaces a file that it reads, or one that we did not write.

use super::{OUT, TEMPLATE, allowing, command, endpoint, project, recorded, rows, run};
use crate::support::{FakeServer, Project, Ran};

const CAPACITY: &str = "\n[capacity]\nslots = 1\nservice = '1'\n";

/// A project on which every command that writes has something to write.
fn full_project(server: &FakeServer) -> Project {
    let project = project(
        &endpoint(server),
        &format!("labels = ['allow', 'no']\n{TEMPLATE}{CAPACITY}"),
    );
    project.edit(
        "understudy.toml",
        "id = \"row.id\"",
        "id = \"row.id\"\ntime = '1772643906 + row.id'",
    );
    project
}

/// Each file in `out/`, with the first command that writes it.
fn written_files(server: &FakeServer) -> Vec<(String, &'static str)> {
    let project = full_project(server);
    let mut written: Vec<(String, &str)> = Vec::new();
    for command in [
        "run",
        "tune",
        "capacity",
        "ask new --problem hi",
        "run --redact",
        "run --early-stop",
    ] {
        assert!(
            [0, 3].contains(&run(&project, &format!("{command} --out out")).code),
            "{command}"
        );
        for name in project.files().into_keys() {
            let is_new = !written.iter().any(|(known, _)| *known == name);
            if name.starts_with("out/") && !name.contains("previous-") && is_new {
                written.push((name, command));
            }
        }
    }
    assert!(written.len() >= 24, "{written:?}");
    written
}

#[test]
fn no_file_of_ours_replaces_an_input_or_a_strangers_file() {
    let server = allowing();
    let donor = full_project(&server);
    run(&donor, "sample").exits(0);
    let files = written_files(&server);
    let asked = server.request_count();
    for (name, writer) in files {
        let config = donor.read("understudy.toml");
        let with = |old: &str, new: String| config.replace(old, &new);
        let arm = |keys: String| format!("{config}\n[arms.other]\n{keys}");
        let template = |key: &str| with(TEMPLATE, format!("prompt = {{ {key} }}"));
        let (text, lines) = (|it: &str| it.to_owned(), donor.read("log.jsonl"));
        // The content of the file, the config, and further arguments.
        let mut uses = vec![
            (text("my own notes\n"), config.clone(), text("")),
            (lines.clone(), with("log.jsonl", name.clone()), text("")),
            (
                lines.clone(),
                with(
                    "paths = [\"log.jsonl\"]",
                    format!("command = ['cat', '{name}']"),
                ),
                text(""),
            ),
            (
                text("{\"id\": 0, \"text\": \"allow\"}\n"),
                arm(format!("answers = '{name}'")),
                text(""),
            ),
            (
                text("[]"),
                arm(format!("speed = {{ llama_bench = '{name}' }}")),
                text(""),
            ),
            (
                text("{{ row.post }}"),
                template(&format!("user = '{name}'")),
                text(""),
            ),
            (
                text("exit 1"),
                template(&format!("command = ['sh', '{name}']")),
                text(""),
            ),
            (
                text("{}"),
                with(TEMPLATE, format!("{TEMPLATE}\nschema = '{name}'")),
                text(""),
            ),
            (
                text("exit 1"),
                with(
                    TEMPLATE,
                    format!("{TEMPLATE}\ngrader = {{ command = ['sh', '{name}'] }}"),
                ),
                text(""),
            ),
            (
                text("a certificate"),
                with("retries = 0", format!("ca_file = '{name}'")),
                text(""),
            ),
            (config.clone(), text(""), format!(" --config {name}")),
            (text("x"), config.clone(), format!(" --cache {name}")),
        ];
        if name != "out/sample.jsonl" {
            uses.push((
                donor.output("sample.jsonl"),
                config.clone(),
                format!(" --sample {name}"),
            ));
        }
        if writer.starts_with("run") {
            uses.push((lines, config.clone(), format!(" --log {name}")));
        }
        // Lines are added to a `.gitignore` that is no input, which has a test of its own.
        for (content, config, arguments) in
            uses.into_iter().skip(usize::from(name.ends_with("ignore")))
        {
            let project = Project::new(&config, rows());
            project.write(&name, &content);
            let ran = run(&project, &format!("{writer} --out out{arguments}"));
            assert_eq!(project.read(&name), content, "{name}: {config}{arguments}");
            ran.exits(2).complains(name.rsplit('/').next().unwrap());
        }
    }
    assert_eq!(
        server.request_count(),
        asked,
        "a refusal must come before any request"
    );
}

#[test]
fn our_own_earlier_file_is_safe_while_it_is_an_input() {
    let project = recorded();
    run(&project, "run").exits(0);
    std::os::unix::fs::symlink(OUT, project.path("link")).unwrap();
    let [answers, cases] = ["answers.jsonl", "cases.csv"].map(|name| project.output(name));
    run(&project, "run --log reports/../link/cases.csv")
        .exits(2)
        .complains("cases.csv is an input");
    assert_eq!(project.output("cases.csv"), cases);
    project.edit(
        "understudy.toml",
        "recorded = \"'allow'\"",
        "answers = 'link/answers.jsonl'",
    );
    run(&project, "run")
        .exits(2)
        .complains("answers.jsonl is an input");
    assert_eq!(project.output("answers.jsonl"), answers);
    run(&project, "run --out other").exits(0);
    // A frozen sample in its own folder is read, and needs no copy.
    run(&project, "run --out other --sample other/sample.jsonl").exits(0);
}

#[test]
fn a_file_that_appears_or_is_edited_in_a_used_folder_is_not_lost() {
    let project = recorded();
    run(&project, "run").exits(0);
    let annotated = project.output("cases.csv") + "my own line\n";
    project.write(&format!("{OUT}/cases.csv"), &annotated);
    project.write(&format!("{OUT}/previous-report.md"), "my own notes");
    run(&project, "run")
        .exits(0)
        .complains("kept as saved-1-cases.csv");
    run(&project, "run").exits(0);
    assert_eq!(project.output("saved-1-cases.csv"), annotated);
    assert_eq!(project.output("previous-report.md"), "my own notes");

    project.write(&format!("{OUT}/summary.md"), "my own notes");
    run(&project, "run")
        .exits(2)
        .complains("summary.md was not written by understudy");
    assert_eq!(project.output("summary.md"), "my own notes");
}

#[test]
fn a_file_that_the_user_names_replaces_only_its_own_kind() {
    let server = allowing();
    let project = project(&endpoint(&server), TEMPLATE);
    run(&project, "run").exits(0);
    project.write("problems.jsonl", "{\"problem\": \"hi\"}\n");
    for name in [
        "mine.jsonl",
        "man/understudy-run.1",
        "demo/synthetic-answers.jsonl",
        "old/log.jsonl",
    ] {
        project.write(name, "my own notes\n");
    }
    let before = project.files();
    for arguments in [
        "ask new --problems problems.jsonl --out problems.jsonl",
        "ask new --problem hi --out log.jsonl",
        "ask new --problem hi --out mine.jsonl",
        "ask new --problem hi --out reports/understudy/answers.jsonl",
        "ask new --problem hi --cache mine.jsonl",
        "review --export log.jsonl",
        "review --export mine.jsonl",
        "review --export reports/understudy/cases.csv",
        "serve new --port 0 --log understudy.toml",
        "serve new --port 0 --log mine.jsonl",
        "generate man man",
        "demo --out demo",
        "demo --out old",
        "init log.jsonl --config mine.jsonl",
    ] {
        run(&project, arguments).exits(2);
        let after = project.files();
        let changed = before
            .iter()
            .find(|(name, bytes)| after.get(*name) != Some(bytes));
        assert_eq!(changed.map(|(name, _)| name), None, "{arguments}");
    }
    for arguments in [
        "ask new --problem hi --out new.jsonl",
        "review --export new.csv",
        "generate man new",
    ] {
        run(&project, arguments).exits(0);
        run(&project, arguments).exits(0);
    }
}

#[test]
fn output_that_a_full_disk_lost_is_no_success() {
    let server = allowing();
    let project = project(&endpoint(&server), TEMPLATE);
    project.write("problems.txt", "hi\n");
    for arguments in [
        "generate schema",
        "generate completions bash",
        "ask new --problem hi",
        "ask new --problems problems.txt",
        "sample --partial",
        "run --json",
        "--help",
    ] {
        let full = std::fs::File::options()
            .write(true)
            .open("/dev/full")
            .unwrap();
        Ran::of(command(&project, arguments).stdout(full)).exits(4);
    }
    assert!(!project.path(&format!("{OUT}/junit.xml")).exists());
    // A limit on the size of files stands in for a disk that fills up halfway.
    for (arguments, file) in [
        ("generate man man", "man/understudy-run.1"),
        ("ask new --problem hi --out a.jsonl", "a.jsonl"),
    ] {
        let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {arguments}");
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_understudy")]);
        assert_ne!(Ran::of(limited.current_dir(project.path(""))).code, 0);
        assert!(!project.path(file).exists());
    }
}
