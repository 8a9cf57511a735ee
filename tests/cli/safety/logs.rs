//! The log is read whole or not at all, and is never our own output.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::{TEMPLATE, allowing, command, endpoint, project, recorded, run};
use crate::support::{Project, Ran};

fn with_paths(project: Project, paths: &str) -> Project {
    project.edit("understudy.toml", "\"log.jsonl\"", paths);
    project
}

/// The same rows in a folder for each of two days.
fn two_days(paths: &str) -> Project {
    let project = with_paths(recorded(), paths);
    project.edit("understudy.toml", "id = \"row.id\"", "");
    for day in ["logs/1/calls.jsonl", "logs/2/calls.jsonl"] {
        project.write(day, project.read("log.jsonl"));
    }
    project
}

#[test]
fn a_glob_or_a_folder_passes_over_all_that_we_wrote() {
    let server = allowing();
    for paths in ["'data/**/*.jsonl'", "'data'", "'data/**/*'"] {
        let project = with_paths(project(&endpoint(&server), TEMPLATE), paths);
        project.write("data/log.jsonl", project.read("log.jsonl"));
        project.write("data/part.jsonl", &run(&project, "sample --partial").stdout);
        let label =
            r#"{"format":1,"answers":"k0","task":"t","id":"0","arm":"new","ruling":"both"}"#;
        project.write("data/labels.jsonl", label);
        for (arguments, code) in [
            ("run --out data/first --cache data/cache.db", 0),
            ("ask new --problem hi --out data/asked.jsonl", 0),
            ("review --out data/first --export data/labels.csv", 0),
            ("run --out data --redact", 0),
            ("run --out data --redact --fresh --max-requests 1", 4),
        ] {
            run(&project, arguments).exits(code);
        }
        project.write("data/frozen.jsonl", project.read("data/sample.jsonl"));
        let manifest = run(&project, "sample --json --out data")
            .exits(0)
            .stdout
            .clone();
        assert!(manifest.contains("\"read\": 6,"), "{paths}: {manifest}");
    }
}

#[test]
fn a_days_folder_that_cannot_be_read_stops_the_run() {
    for paths in [
        "'logs/*/calls.jsonl'",
        "'logs/*/*.jsonl'",
        "'logs/**/calls.jsonl'",
        "'logs'",
    ] {
        let project = two_days(paths);
        let mut command = command(&project, "run");
        if rustix::process::geteuid().is_root() {
            // Root reads everything, and another user may not reach the build folder.
            let (built, own) = (env!("CARGO_BIN_EXE_understudy"), project.path("understudy"));
            assert!(
                Command::new("cp")
                    .arg(built)
                    .arg(&own)
                    .status()
                    .unwrap()
                    .success()
            );
            std::fs::set_permissions(project.path(""), Permissions::from_mode(0o777)).unwrap();
            command = Command::new(own);
            command
                .arg("run")
                .current_dir(project.path(""))
                .uid(65534)
                .gid(65534);
        }
        let set_mode =
            |mode| std::fs::set_permissions(project.path("logs/2"), Permissions::from_mode(mode));
        set_mode(0o000).unwrap();
        Ran::of(&mut command).exits(2).complains("logs/2");
        set_mode(0o755).unwrap();
        Ran::of(&mut command).exits(0).complains("from 12 rows");
    }
    let project = two_days("'logs/*/calls.jsonl'");
    symlink("not-mounted", project.path("logs/3")).unwrap();
    run(&project, "run").exits(2).complains("logs/3");
}

#[test]
fn a_log_that_is_truncated_during_the_scan_stops_the_run() {
    // The scan opens the files in order, so pipes for every thread hold it up after the listing.
    let project = with_paths(recorded(), "'pipes', 'log.jsonl'");
    std::fs::create_dir(project.path("pipes")).unwrap();
    let threads = std::thread::available_parallelism().unwrap().get();
    let pipes = Vec::from_iter((0..threads).map(|it| project.path(&format!("pipes/{it:04}"))));
    assert!(
        Command::new("mkfifo")
            .args(&pipes)
            .status()
            .unwrap()
            .success()
    );
    let scan = command(&project, "run")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn();
    let open = |pipe| std::fs::File::options().write(true).open(pipe).unwrap();
    let writers = Vec::from_iter(pipes.iter().map(open));
    let log = project.read("log.jsonl");
    let first_row = log.split_inclusive('\n').next().unwrap();
    project.write("log.jsonl", first_row);
    for mut writer in writers {
        writer.write_all(first_row.as_bytes()).unwrap();
    }
    let output = scan.unwrap().wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("log.jsonl: the file was cut short"));
}

#[test]
fn odd_names_and_links_in_circles_are_read_as_the_folder_is() {
    let sample = |paths: &str| {
        let project = two_days(paths);
        for name in [b"caf\xe9.jsonl", b"caf\xe8.jsonl"] {
            let path = project.path("logs").join(OsStr::from_bytes(name));
            std::fs::copy(project.path("log.jsonl"), path).unwrap();
        }
        for link in ["logs/again", "logs/and-again"] {
            symlink(".", project.path(link)).unwrap();
        }
        run(&project, "sample")
            .exits(0)
            .complains("drew 24 cases from 24 rows");
        project.output("sample.jsonl")
    };
    let whole = sample("'logs'");
    let subfolders = two_days("'logs/*/'");
    run(subfolders.write("logs/notes.txt", "no log"), "sample").complains("from 12 rows");
    for paths in [
        "'logs/**'",
        "'logs/**/*.jsonl'",
        "'logs/*.jsonl', 'logs/[12]/calls.jsonl'",
    ] {
        assert_eq!(sample(paths), whole, "{paths}");
    }
}
