//! Graders, from the config to the report.

mod command;
mod judge;
mod matchers;

use serde_json::Value;

use crate::support::Project;

/// One task, `qa`, with `row.old` as production's answer and `row.new` as the candidate's.
/// It is for figures, unless it has gates.
pub fn project(task: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let no_gates = if task.contains("gates") {
        ""
    } else {
        "gates = []"
    };
    let config = format!(
        r#"
[log]
paths = ["log.jsonl"]
id = "row.id"

[arms.new]
recorded = "row.new"

[compare]
candidates = ["new"]

[tasks.qa]
logged = "row.old"
take = "all"
{task}
{no_gates}
"#
    );
    let numbered = rows.into_iter().enumerate().map(|(id, mut row)| {
        row["id"] = id.into();
        row
    });
    Project::new(&config, numbered)
}

fn figures(project: &Project) -> Value {
    project.report()["tasks"]["qa"]["candidates"]["new"].take()
}

/// A column of the candidate's lines in `cases.csv`, in the order of the rows. Empty is `?`.
fn column(project: &Project, name: &str) -> String {
    let table = project.output("cases.csv");
    let mut reader = csv::Reader::from_reader(table.trim_start_matches('\u{feff}').as_bytes());
    let lines = reader.deserialize::<std::collections::HashMap<String, String>>();
    let mut lines: Vec<_> = lines
        .map(Result::unwrap)
        .filter(|line| line["arm"] == "new")
        .collect();
    lines.sort_by_key(|line| line["id"].parse::<u32>().unwrap());
    let mark = |cell: &str| match cell {
        "true" => 'Y',
        "false" => 'n',
        "" => '?',
        other => panic!("{other} is no mark"),
    };
    lines.iter().map(|line| mark(&line[name])).collect()
}

/// How many of the candidate's answers the grader broke on.
fn ungraded(project: &Project) -> u64 {
    let causes = figures(project)["ungraded"].take();
    causes
        .as_object()
        .unwrap()
        .values()
        .flat_map(Value::as_u64)
        .sum()
}
