//! A real PostgreSQL and a real Spark give the sample that the file gives.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, Ran};

const CONFIG: &str = r#"
seed = 3

[log]
paths = ["log.jsonl"]
id = "row.id"
time = "row.at"
where = "not row.is_test and row.score > 0.25"
probability = "row.rate"

[tasks.triage]
logged = "row.response"
decision = "answer.decision"
take = 40
"#;

/// Synthetic, with text that each format must quote.
fn project() -> Project {
    let row = |n: u32| {
        let decision = ["allow", "allow", "clarify", "allow", "escalate"][n as usize % 5];
        json!({
            "id": n,
            "at": format!("2026-01-{:02}T09:30:00Z", n % 28 + 1),
            "is_test": n.is_multiple_of(7),
            "score": f64::from(n % 10) / 8.0,
            "rate": if decision == "allow" { 0.1 } else { 1.0 },
            "post": format!("Größe {n}, \"📦\"\u{2028};\tback\\slash\nnext line"),
            "history": [{"author": "a", "text": "привет"}],
            "response": json!({"decision": decision}).to_string(),
        })
    };
    Project::new(CONFIG, (0..3000).map(row))
}

/// Takes the sample out of the project: all but the way its rows are typed.
fn take_sample(project: &Project) -> Vec<Value> {
    let cases = project
        .output_lines("sample.jsonl")
        .into_iter()
        .map(|case| {
            let fields = ["id", "stratum", "stratum_rows", "weight", "time"].map(|key| &case[key]);
            json!([fields, case["row"]["post"]])
        });
    let cases: Vec<Value> = cases.collect();
    assert_eq!(cases.len(), 120);
    std::fs::remove_dir_all(project.path("reports")).unwrap();
    cases
}

fn sample(project: &Project) -> Vec<Value> {
    project.run(&["sample"]).exits(0);
    take_sample(project)
}

/// Listens only on a socket in its own folder.
struct Postgres(tempfile::TempDir);

impl Postgres {
    fn start() -> Self {
        let server = Self(tempfile::tempdir().unwrap());
        let folder = server.folder();
        Ran::of(Command::new("chmod").args(["777", folder])).exits(0);
        server
            .tool(
                "initdb",
                &["-A", "trust", "-U", "tester", "-E", "UTF8", "--no-sync"],
            )
            .exits(0);
        let options = format!("-k {folder} -c listen_addresses=");
        server
            .tool("pg_ctl", &["-o", &options, "-l", "log", "-w", "start"])
            .exits(0);
        server
    }

    fn folder(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn tool(&self, name: &str, arguments: &[&str]) -> Ran {
        let tool =
            Path::new(&std::env::var_os("POSTGRES_BIN").expect("set POSTGRES_BIN")).join(name);
        let mut command = Command::new("env");
        // PostgreSQL refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.args(["runuser", "-u", "postgres", "--"]);
        }
        Ran::of(
            command
                .arg(tool)
                .args(["-D", "data"])
                .args(arguments)
                .current_dir(self.folder()),
        )
    }

    fn psql<'a>(&'a self, arguments: &[&'a str]) -> Vec<&'a str> {
        [
            &[
                "psql",
                "-X",
                "-h",
                self.folder(),
                "-U",
                "tester",
                "-d",
                "postgres",
            ],
            arguments,
        ]
        .concat()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.tool("pg_ctl", &["-m", "immediate", "stop"]);
    }
}

#[test]
fn postgresql_through_psql() {
    let (project, server) = (project(), Postgres::start());
    let from_file = sample(&project);
    let load = server.psql(&[
        "-v",
        "ON_ERROR_STOP=1",
        "-c",
        "CREATE TABLE lines (line jsonb)",
        "-c",
        r"\copy lines FROM 'log.jsonl' (FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02')",
        "-c",
        "CREATE TABLE calls AS SELECT c.* FROM lines, jsonb_to_record(line) AS c (id bigint, at timestamptz, \
         is_test boolean, score float8, rate numeric, post text, history jsonb, response jsonb)",
    ]);
    Ran::of(
        Command::new(load[0])
            .args(&load[1..])
            .current_dir(project.path("")),
    )
    .exits(0);

    let read_with = |arguments: &[&str]| {
        let command = format!("command = {}", json!(server.psql(arguments)));
        project.write(
            "understudy.toml",
            CONFIG.replace("paths = [\"log.jsonl\"]", &command),
        )
    };
    let as_csv = read_with(&["--csv", "-c", "SELECT * FROM calls ORDER BY id DESC"]);
    assert_eq!(sample(as_csv), from_file);
    assert_eq!(
        sample(read_with(&[
            "-At",
            "-c",
            "SELECT to_json(calls) FROM calls"
        ])),
        from_file
    );

    let fails_late =
        "COPY (SELECT *, 1 / (2900 - id) AS x FROM calls) TO STDOUT (FORMAT csv, HEADER)";
    read_with(&["-c", fails_late])
        .run(&["sample"])
        .exits(2)
        .complains("`psql` failed");
}

fn python(project: &Project, arguments: &[&str]) -> Ran {
    let mut command = Command::new(std::env::var_os("SPARK_PYTHON").expect("set SPARK_PYTHON"));
    let submit = "--master local[2] --conf spark.ui.enabled=false pyspark-shell";
    command
        .env("PYSPARK_SUBMIT_ARGS", submit)
        .env("SPARK_LOCAL_IP", "127.0.0.1");
    // These jobs end before an optimising compiler pays off.
    command.env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1");
    command.env("PYSPARK_PYTHON", crate::variable("SPARK_PYTHON"));
    Ran::of(command.args(arguments).current_dir(project.path("")))
}

#[test]
fn spark_on_several_partitions() {
    let project = project();
    let from_file = sample(&project);
    let job = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/spark/draw_sample.py");
    let job = [
        job,
        "--binary",
        env!("CARGO_BIN_EXE_understudy"),
        "understudy.toml",
    ];
    python(
        &project,
        &[&job[..], &["log.jsonl", "--partitions", "5"]].concat(),
    )
    .exits(0);
    assert_eq!(take_sample(&project), from_file);

    // Spark's own Parquet: a folder of parts, with nested lists and 96-bit times.
    let write = "from pyspark.sql import SparkSession, functions as f\n\
        rows = SparkSession.builder.getOrCreate().read.json('log.jsonl')\n\
        rows.withColumn('at', f.to_timestamp('at')).repartition(3).write.parquet('table')";
    python(&project, &["-c", write]).exits(0);
    project.run(&["sample", "--log", "table"]).exits(0);
    let history = &project.output_lines("sample.jsonl")[0]["row"]["history"];
    assert_eq!(*history, json!([{"author": "a", "text": "привет"}]));
    assert_eq!(take_sample(&project), from_file);
    python(
        &project,
        &[&job[..], &["table", "--format", "parquet"]].concat(),
    )
    .exits(0);
    assert_eq!(take_sample(&project), from_file);
}
