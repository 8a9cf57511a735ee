//! `understudy tune`.

mod cascade;
mod guarantee;
mod race;

use serde_json::Value;

use crate::support::Project;

fn search(project: &Project) -> Value {
    project.output_json("tune.json")["searches"][0].take()
}

/// The figures of the setting that was named.
fn chosen(search: &Value) -> &Value {
    &search["settings"][search["chosen"]["setting"]
        .as_u64()
        .expect("none was chosen") as usize]
}

/// Makes the printed arm the only candidate, runs it, and gives its figures.
fn paste_and_run(project: &Project, search: &Value) -> Value {
    let [arm, name, table] = [
        &search["arm"],
        &search["chosen"]["name"],
        &search["chosen"]["toml"],
    ]
    .map(|text| text.as_str().unwrap());
    project.edit(
        "understudy.toml",
        &format!("candidates = ['{arm}']"),
        &format!("candidates = ['{name}']"),
    );
    project.write(
        "understudy.toml",
        format!("{}\n{table}\n", project.read("understudy.toml")),
    );
    project.run(&["run"]).exits(0);
    project.report()["tasks"]["t"]["candidates"][name].take()
}
