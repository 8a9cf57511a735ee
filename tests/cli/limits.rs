//! Input past a limit is refused, and input under it is read, within a cap on memory and processor time.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use crate::statistics::{candidate, recorded};
use crate::support::{FakeServer, Project, Ran, Response};

const CONFIG: &str = "understudy.toml";

/// Past either cap the process is killed or aborts, which is no exit code of ours.
fn capped(project: &Project, megabytes: usize, command: &str) -> Ran {
    let script = format!(
        "ulimit -d {}; ulimit -t 60; exec \"$0\" {command}",
        megabytes << 10
    );
    Ran::of(
        Command::new("bash")
            .args(["-c", &script, env!("CARGO_BIN_EXE_understudy")])
            .current_dir(project.path("")),
    )
}

fn small(task: &str) -> Project {
    recorded("", task, [json!({"old": "a", "new": "a"})])
}

fn many(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

#[test]
fn a_config_past_a_limit_is_refused() {
    let gate = |it| format!("{{ name = 'g{it}', rate = 'agrees' }},");
    for (lines, limit) in [
        (format!("# {}", "x".repeat(10_000_000)), "bytes"),
        (
            many(200, |it| format!("[arms.a{it}]\nrecorded = 'row.new'\n")),
            "arms",
        ),
        (many(10_000, |it| format!("[tasks.t{it}]\n")), "tasks"),
        (
            format!("gates = [{}]", many(2001, gate)),
            "gates in one task",
        ),
        (
            format!("labels = [{}]", many(10_001, |it| format!("'l{it}',"))),
            "labels in one task",
        ),
        (
            format!(
                "where = '{}true'",
                many(5000, |it| format!("row.id == {it} or "))
            ),
            "operators",
        ),
        (
            format!("prompt.user_text = '{{{{ {}1 }}}}'", "1 + ".repeat(5000)),
            "operators",
        ),
    ] {
        capped(&small(&lines), 400, "run")
            .exits(2)
            .complains("limit")
            .complains(limit);
    }
    let under_it = format!(
        "where = '{}true'",
        many(240, |it| format!("row.id == {it} or "))
    );
    capped(&small(&under_it), 400, "run").exits(0);
}

#[test]
fn a_template_that_prints_without_end_is_refused() {
    let template = "{% for a in range(99999) %}{% for b in range(99999) %}{{ row.old * 9999 }}{% endfor %}{% endfor %}";
    let project = small(&format!("prompt.user_text = '{template}'"));
    let server = FakeServer::start(|_| Response::text("a"));
    project.edit(
        CONFIG,
        "recorded = 'row.new'",
        &format!("url = '{}'\nmodel = 'm'", server.url()),
    );
    capped(&project, 400, "run")
        .exits(2)
        .complains("limit of 64 MB");
}

#[test]
fn a_file_past_its_limit_is_refused_without_being_read_whole() {
    for (old, new) in [
        ("gates = []", "schema = 'huge'"),
        ("recorded = 'row.new'", "answers = 'huge'"),
    ] {
        let project = small("");
        File::create(project.path("huge"))
            .unwrap()
            .set_len(8 << 30)
            .unwrap();
        capped(project.edit(CONFIG, old, new), 1000, "run")
            .exits(2)
            .complains("limit of 256 MB");
    }
    let project = small("");
    project.write("log.jsonl", format!("{{\"old\": \"{}", "a".repeat(1 << 20)));
    File::options()
        .append(true)
        .open(project.path("log.jsonl"))
        .unwrap()
        .set_len(8 << 30)
        .unwrap();
    capped(&project, 1000, "run").exits(2).complains("128 MB");
}

#[test]
fn numbers_that_nothing_reads_take_little_memory_and_stay_in_the_sample() {
    let (project, numbers) = (small(""), "1,".repeat(5_000_000) + "2");
    project.write(
        "log.jsonl",
        format!(r#"{{"id": 1, "old": "a", "new": "a", "vector": [{numbers}]}}"#),
    );
    capped(&project, 250, "run").exits(0);
    assert!(
        project
            .output("sample.jsonl")
            .contains(&format!("\"vector\":[{numbers}]"))
    );
    project.write(
        "log.jsonl",
        format!(
            r#"{{"id": 1, "old": "a", "new": "a", "list": [{}1]}}"#,
            "{},".repeat(10_000_000)
        ),
    );
    capped(&project, 400, "run")
        .exits(2)
        .complains("10 million values");
}

/// Every row has the one long text, which the file holds once.
fn parquet_log(rows: usize, megabytes: usize) -> Project {
    let schema = parse_message_type(
        "message log { required binary id (STRING); required binary old (STRING); required binary new (STRING); required binary text (STRING); }",
    );
    let settings = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(1 << 30)
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
    let mut writer = SerializedFileWriter::new(
        Vec::new(),
        Arc::new(schema.unwrap()),
        Arc::new(settings.build()),
    )
    .unwrap();
    let mut group = writer.next_row_group().unwrap();
    let ids = Vec::from_iter((0..rows).map(|it| ByteArray::from(&*it.to_string())));
    let same = |text: &str| vec![ByteArray::from(text); rows];
    for values in [
        ids,
        same("a"),
        same("a"),
        same(&"x".repeat(megabytes << 20)),
    ] {
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<ByteArrayType>()
            .write_batch(&values, None, None)
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let project = small("where = \"row.text != ''\"\ntake = 2");
    project.write("log.jsonl", writer.into_inner().unwrap());
    project
}

#[test]
fn parquet_is_read_in_batches_of_bytes_and_has_the_row_limit() {
    let project = parquet_log(400, 2);
    capped(&project, 400, "sample").exits(0);
    assert_eq!(project.output_json("manifest.json")["read"], 400);
    capped(&parquet_log(1, 130), 1000, "sample")
        .exits(2)
        .complains("limit of 128 MB");
}

#[test]
fn capacity_refuses_more_arrivals_than_it_can_hold() {
    let config = "log = { paths = ['log.jsonl'], time = 'row.ts', probability = '0.0001' }\ncapacity = { slots = 1, service = '1' }";
    let project = Project::new(
        config,
        (0..4900).map(|it| json!({"ts": 1_800_000_000 + it})),
    );
    capped(&project, 300, "capacity")
        .exits(2)
        .complains("--since");
}

#[test]
fn long_answers_stay_out_of_the_figures() {
    let long = "word ".repeat(200_000);
    let project = recorded(
        "",
        "",
        (0..8).map(|it| json!({"old": "a", "new": format!("{long}{it}")})),
    );
    capped(&project, 300, "run").exits(0);
    assert!(project.output("report.json").len() < 100_000);
    assert_eq!(
        candidate(&project)["confusion"]["counts"]["a"]
            .as_object()
            .unwrap()
            .len(),
        8
    );
}

#[test]
fn a_read_only_cache_is_read_and_left_as_it_is() {
    let (server, project) = (
        FakeServer::start(|_| Response::text("a")),
        small("prompt.user_text = 'Hi'"),
    );
    project.edit(
        CONFIG,
        "recorded = 'row.new'",
        &format!("url = '{}'\nmodel = 'm'", server.url()),
    );
    project.run(&["run"]).exits(0);
    // Root may write anywhere, so it runs these as nobody, from a copy that nobody can reach.
    std::fs::copy(env!("CARGO_BIN_EXE_understudy"), project.path("binary")).unwrap();
    let mode = |name: &str, mode| {
        std::fs::set_permissions(project.path(name), Permissions::from_mode(mode)).unwrap()
    };
    let files = || {
        Vec::from_iter(
            std::fs::read_dir(project.path(".understudy"))
                .unwrap()
                .map(|it| it.unwrap().file_name()),
        )
    };
    let before = files();
    mode("", 0o777);
    mode(".understudy/cache.sqlite", 0o444);
    for folder in [0o555, 0o777] {
        mode(".understudy", folder);
        for line in ["cache", "plan --out other", "run --offline --out other"] {
            let mut command = Command::new("sh");
            command
                .args(["-c", &format!("./binary {line}")])
                .current_dir(project.path(""))
                .env_remove("GITHUB_STEP_SUMMARY");
            if rustix::process::getuid().is_root() {
                command.uid(65534);
            }
            Ran::of(&mut command).exits(0);
        }
        assert_eq!(files(), before);
    }
    assert!(
        project
            .read("other/answers.jsonl")
            .contains("\"text\":\"a\"")
    );
}
