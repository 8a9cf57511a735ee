//! A GO stands only while it is current, and one command at a time uses a folder.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use rustix::process::Signal;
use serde_json::json;

use super::{OUT, Running, TEMPLATE, endpoint, project, recorded, run};
use crate::support::{FakeServer, Project, Response, last_message, wait_until};

const REPORTS: [&str; 6] = [
    "report.json",
    "report.md",
    "report.html",
    "summary.md",
    "junit.xml",
    "cases.csv",
];

/// A server that allows everything until the flag is set, and then gives `later`.
fn switching(later: fn() -> Response) -> (FakeServer, Arc<AtomicBool>) {
    let switched = Arc::new(AtomicBool::new(false));
    let flag = switched.clone();
    let server = FakeServer::start(move |_| match flag.load(SeqCst) {
        true => later(),
        false => Response::text("allow"),
    });
    (server, switched)
}

/// It holds every request once the flag is set.
fn stalling() -> (FakeServer, Arc<AtomicBool>) {
    switching(|| Response::text("allow").after_ms(600_000))
}

fn in_mid_replay(project: &Project, server: &FakeServer, arguments: &str) -> Running {
    let before = server.request_count();
    let running = Running::start(project, arguments);
    wait_until(|| server.request_count() > before);
    running
}

#[test]
fn a_run_that_fails_leaves_no_go_and_keeps_the_last_reports() {
    let (server, stalls) = stalling();
    let project = project(&endpoint(&server), TEMPLATE);
    let config = project.read("understudy.toml");
    let fails = |arguments: &str, code| {
        run(&project, arguments).exits(code);
    };
    let failures: [&dyn Fn(); 9] = [
        &|| {
            project.write("understudy.toml", "[log");
            fails("run", 2)
        },
        &|| fails("run --log missing.jsonl", 2),
        &|| fails("run --since yesterday --out reports/understudy", 2),
        &|| fails("run --no-such-flag -c understudy.toml", 2),
        &|| fails("report --task missing", 2),
        &|| fails("sample --log missing.jsonl", 2),
        &|| fails("run --fresh --max-requests 1", 4),
        &|| {
            stalls.store(true, SeqCst);
            assert_eq!(
                in_mid_replay(&project, &server, "run --fresh").end_with(Signal::INT),
                Some(130)
            );
        },
        &|| {
            stalls.store(true, SeqCst);
            in_mid_replay(&project, &server, "run --fresh").end_with(Signal::KILL);
        },
    ];
    for (number, fail) in failures.into_iter().enumerate() {
        stalls.store(false, SeqCst);
        run(project.write("understudy.toml", &config), "run").exits(0);
        assert!(
            !project
                .files()
                .keys()
                .any(|name| name.contains("previous-"))
        );
        run(&project, &format!("diff {OUT} {OUT}")).exits(0);
        let good = REPORTS.map(|name| project.output(name));
        let has_charts = || project.files().keys().any(|it| it.contains("charts/"));
        assert!(has_charts());
        fail();
        assert!(!has_charts(), "failure {number}");
        for (name, content) in REPORTS.iter().zip(good) {
            assert!(
                !project.path(&format!("{OUT}/{name}")).exists(),
                "{name} after failure {number}"
            );
            let kept = format!("previous-{name}").replace(".xml", ".xml.txt");
            assert_eq!(project.output(&kept), content);
        }
        run(&project, &format!("diff {OUT} {OUT}")).exits(2);
    }
}

#[test]
fn a_result_stands_until_its_evidence_changes() {
    let project = recorded();
    project.edit(
        "understudy.toml",
        "[tasks.t]",
        "[tasks.t]\nlabels = ['allow', 'no']",
    );
    let has = |name: &str| project.path(&format!("{OUT}/{name}")).exists();
    run(&project, "run").exits(0);
    run(&project, "tune");
    for stage in ["sample", "prompts", "replay", "report"] {
        run(&project, stage).exits(0);
        assert!(has("junit.xml") && has("tune.md"), "{stage}");
    }
    run(&project, "tune --task missing").exits(2);
    assert!(has("junit.xml") && !has("tune.md"));
    run(&project, "tune");
    run(project.edit("log.jsonl", "post 1", "post one"), "sample").exits(0);
    assert!(!has("junit.xml") && !has("tune.md"));
}

#[test]
fn a_replay_that_was_cut_off_gives_no_report_from_the_old_models_answers() {
    let (server, stalls) = stalling();
    server.load_gguf("/models/old.gguf", 1000, 1);
    let project = project(&endpoint(&server), TEMPLATE);
    let cuts: [&dyn Fn(); 4] = [
        &|| {
            run(&project, "replay --max-requests 1").exits(4);
        },
        &|| {
            run(&project, "run --early-stop --max-requests 1").exits(4);
        },
        &|| {
            stalls.store(true, SeqCst);
            in_mid_replay(&project, &server, "replay").end_with(Signal::TERM);
        },
        &|| {
            stalls.store(true, SeqCst);
            in_mid_replay(&project, &server, "replay").end_with(Signal::KILL);
        },
    ];
    run(&project, "run").exits(0);
    for (size, cut) in (2000..).zip(cuts) {
        server.load_gguf("/models/new.gguf", size, 1);
        cut();
        // A later replay that reaches no server does not make the old answers current again.
        server.stop();
        run(&project, "replay").exits(4);
        for command in ["report", "tune", "review --export labels.csv"] {
            run(&project, command)
                .exits(2)
                .complains("run `understudy replay` again");
        }
        server.restart();
        stalls.store(false, SeqCst);
        run(&project, "replay").exits(0);
        run(&project, "report").exits(0);
    }
}

/// A GO, and then another model behind the same name. It refuses post 0 while the flag is set.
fn swapped_after_a_go() -> (FakeServer, Project, Arc<AtomicBool>) {
    let [swapped, refuses] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let flags = (swapped.clone(), refuses.clone());
    let server = FakeServer::start(move |request| {
        match last_message(request).ends_with("post 0") && flags.0.load(SeqCst) {
            true if flags.1.load(SeqCst) => Response::status(400, "not now"),
            true => Response::text("remove"),
            false => Response::text("allow"),
        }
    });
    let project = project(&endpoint(&server), TEMPLATE);
    run(&project, "run").exits(0);
    swapped.store(true, SeqCst);
    refuses.store(true, SeqCst);
    (server, project, refuses)
}

#[test]
fn an_answer_that_a_fresh_run_did_not_replace_never_returns() {
    for (fresh, code) in [("run --fresh --max-requests 2", 4), ("run --fresh", 3)] {
        let (server, project, refuses) = swapped_after_a_go();
        run(&project, fresh).exits(code);
        run(&project, "run --offline").exits(3);
        refuses.store(false, SeqCst);
        run(&project, "run").exits(1);
        run(&project, "run --offline").exits(1);
        let before = server.request_count();
        run(&project, "run --fresh").exits(1);
        assert_eq!(server.request_count(), before + 6);
    }
}

#[test]
fn a_fresh_run_that_stops_early_leaves_no_old_answer_for_a_full_one() {
    let (server, swapped) = switching(|| Response::text("no"));
    let project = project(&endpoint(&server), TEMPLATE);
    let row = |id| json!({"id": id, "post": format!("post {id}"), "response": "allow"});
    run(project.write_lines("log.jsonl", (0..200).map(row)), "run").exits(0);
    swapped.store(true, SeqCst);
    run(&project, "run --fresh --early-stop").exits(1);
    assert!(server.request_count() < 400);
    run(&project, "run").exits(1);
    // The eight answers of the run that stopped are spot-checked.
    assert_eq!(server.request_count(), 400 + 8);
}

#[test]
fn a_fresh_question_or_a_finished_fresh_run_spares_other_answers() {
    let (server, stalls) = stalling();
    let project = project(&endpoint(&server), TEMPLATE);
    run(&project, "run").exits(0);
    project.write_lines("two.jsonl", super::rows().take(2));
    run(&project, "run --fresh --log two.jsonl").exits(0);
    for _ in 0..2 {
        run(&project, "ask new --fresh --problem hi").exits(0);
    }
    assert_eq!(server.request_count(), 10);
    stalls.store(true, SeqCst);
    in_mid_replay(&project, &server, "ask new --fresh --problem hi").end_with(Signal::TERM);
    run(&project, "run --offline").exits(0);
}

#[test]
fn a_fresh_run_with_a_wrong_key_costs_no_answer() {
    let (server, refuses) = switching(|| Response::status(401, "wrong key"));
    let project = project(&endpoint(&server), TEMPLATE);
    run(&project, "run").exits(0);
    refuses.store(true, SeqCst);
    run(&project, "run --fresh").exits(4);
    run(&project, "run --offline").exits(0);
    refuses.store(false, SeqCst);
    run(&project, "run").exits(0).complains("6 from the cache");
}

#[test]
fn a_failed_case_loses_its_old_answer_only_once_the_fresh_run_has_had_one() {
    // Cases fail in the order in which they are asked, so each fails before any answer comes.
    for (failures, offline_code) in [(6, 0), (2, 3)] {
        let asked = AtomicUsize::new(0);
        let server = FakeServer::start(move |_| match asked.fetch_add(1, SeqCst) {
            number if (6..6 + failures).contains(&number) => Response::status(400, "too long"),
            _ => Response::text("allow"),
        });
        let project = project(&format!("{}\nconcurrency = 1", endpoint(&server)), TEMPLATE);
        run(&project, "run").exits(0);
        run(&project, "run --fresh");
        run(&project, "run --offline").exits(offline_code);
    }
}

#[test]
fn a_copy_without_hidden_files_remembers_the_replay_that_was_cut_off() {
    let (server, _) = stalling();
    let project = project(&endpoint(&server), TEMPLATE);
    run(&project, "run").exits(0);
    run(&project, "replay --fresh --max-requests 1").exits(4);
    for name in project.files().keys() {
        if name.starts_with(&format!("{OUT}/.")) {
            std::fs::remove_file(project.path(name)).unwrap();
        }
    }
    run(&project, "report")
        .exits(2)
        .complains("run `understudy replay` again");
    let ignored = project.output(".gitignore");
    for name in ["sample.jsonl", "requests.jsonl", "previous-report.html"] {
        assert!(ignored.contains(&format!("/{name}\n")), "{name}");
    }
}

#[test]
fn a_second_command_on_the_same_folder_or_a_prune_is_refused_during_a_run() {
    let (server, stalls) = stalling();
    let project = project(&endpoint(&server), TEMPLATE);
    run(&project, "run --out first").exits(0);
    stalls.store(true, SeqCst);
    let running = in_mid_replay(&project, &server, "run --reproducible");
    for command in [
        "run", "sample", "prompts", "replay", "report", "tune", "capacity",
    ] {
        run(&project, command)
            .exits(2)
            .complains("another command is writing");
    }
    run(&project, "cache prune --all")
        .exits(2)
        .complains("another command is using");
    run(&project, "cache").says("6 answers are in");
    running.end_with(Signal::KILL);
    run(&project, "run --offline").exits(0);
    run(&project, "cache prune --all").says("6 answers were deleted");
}
