//! A run that is killed at any point ends, when resumed, as one that was left alone.

use std::process::{Command, Stdio};
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::traffic::ticket_of;
use crate::support::{FakeServer, Project, Ran, Response};

const KILLS: usize = 12;
const CONCURRENCY: usize = 2;

/// Its last run gave GO, and its prompt has changed since so that it must not.
fn regressed(server: &FakeServer, mode: &str, arguments: &[&str]) -> Project {
    let config = format!(
        "log = {{ paths = ['log.jsonl'], id = 'row.id' }}\n\
         arms.new = {{ url = '{}', model = 'm', revision = '1', concurrency = {CONCURRENCY} }}\n\
         [compare]\ncandidates = ['new']\n{mode}\n\
         [tasks.t]\nlogged = 'row.old'\ndecision = 'text'\ntake = 60\n\
         prompt = {{ system = 'system.jinja', user_text = 'Ticket {{{{ row.id }}}}' }}\n\
         gates = [{{ name = 'same', rate = 'agrees', at_least = 0.9 }}]",
        server.url()
    );
    let project = Project::new(
        &config,
        (0..200).map(|id| json!({"id": id, "old": (["a", "b"][id % 2])})),
    );
    project.write("system.jinja", "Be careful.");
    let commit = "git init -q && git add -A && git -c user.name=T -c user.email=t@example.org commit -qm first";
    Ran::of(
        Command::new("sh")
            .args(["-c", commit])
            .current_dir(project.path("")),
    )
    .exits(0);
    project.run(arguments).exits(0);
    project.write("system.jinja", "Be careless.");
    project
}

fn figures(project: &Project) -> Value {
    let mut found = project.report()["tasks"]["t"]["candidates"]["new"].take();
    json!(["verdict", "gates", "agreement", "confusion", "sequential"].map(|it| found[it].take()))
}

fn ends_the_same(seed: u64, mode: &str, arguments: &[&str]) {
    let server = FakeServer::start(|request| {
        let (ticket, is_careless) = (ticket_of(request), request.to_string().contains("careless"));
        Response::text(if is_careless && ticket % 5 == 0 {
            "c"
        } else {
            ["a", "b"][ticket % 2]
        })
        .after_ms(3)
    });
    let [calm, killed] = [(); 2].map(|()| regressed(&server, mode, arguments));
    let (began, before) = (Instant::now(), server.request_count());
    calm.run(arguments).exits(1);
    let (length, needed) = (began.elapsed(), server.request_count() - before);

    let (mut random, mut has_begun) = (ChaCha8Rng::seed_from_u64(seed), false);
    for _ in 0..KILLS {
        let mut run = killed
            .command(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(length.mul_f64(0.5 * random.random::<f64>()));
        run.kill().unwrap();
        run.wait().unwrap();
        // A run that is killed as it starts leaves the old report, which is true of the old prompt.
        has_begun |= server.request_count() > before + needed;
        let read = |name| {
            std::fs::read_to_string(killed.path("reports/understudy").join(name))
                .ok()
                .filter(|_| has_begun)
        };
        assert!(
            read("report.json")
                .is_none_or(|it| serde_json::from_str::<Value>(&it).unwrap()["verdict"] == "no-go")
        );
        for (name, refusal) in [
            ("report.md", "NO-GO"),
            ("report.html", "NO-GO"),
            ("summary.md", "NO-GO"),
            ("junit.xml", "<failure"),
        ] {
            assert!(read(name).is_none_or(|it| it.contains(refusal)), "{name}");
        }
        if has_begun {
            assert_ne!(killed.run(&[&["report"], &arguments[1..]].concat()).code, 0);
        }
    }
    killed.run(arguments).exits(1);
    assert_eq!(figures(&killed), figures(&calm));
    assert!(server.request_count() - before <= 2 * needed + KILLS * CONCURRENCY);
}

#[test]
fn in_the_fixed_mode() {
    ends_the_same(1, "", &["run"]);
}

#[test]
fn in_the_sequential_mode() {
    ends_the_same(2, "sequential = { max_cases = 200 }", &["run"]);
}

#[test]
fn against_a_base() {
    ends_the_same(3, "", &["run", "--base", "HEAD"]);
}
