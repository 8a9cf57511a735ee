//! Every config in the manual and among the examples loads.

use std::path::Path;

use serde_json::Value;
use toml::Table;

use super::{BACKDROP, ROOT, blocks, pages, project};
use crate::support::{Project, Ran};

/// What `prompts` says in an empty folder once the config has passed every check.
const LOADED: &str = "run `understudy sample` first";

/// A snippet's keys replace the backdrop's, and a task that only it names starts as `triage`.
fn over_backdrop(snippet: Table) -> Table {
    let mut config: Table = BACKDROP.parse().unwrap();
    let mut new_task = config["tasks"]["triage"].as_table().unwrap().clone();
    new_task.remove("gates");
    for (section, keys) in snippet {
        let keys = keys.as_table().unwrap().clone();
        let own = config[&section].as_table_mut().unwrap();
        match section.as_str() {
            "log" => *own = keys,
            "arms" | "tasks" => {
                for (name, keys) in keys {
                    let start = if section == "tasks" {
                        new_task.clone()
                    } else {
                        Table::new()
                    };
                    let entry = own.entry(name).or_insert(start.into());
                    entry
                        .as_table_mut()
                        .unwrap()
                        .extend(keys.as_table().unwrap().clone());
                }
            }
            _ => own.extend(keys),
        }
    }
    config
}

fn load(snippet: &str) -> Ran {
    let config = over_backdrop(snippet.parse().unwrap());
    project()
        .write(
            "intent.schema.json",
            include_str!("../../../examples/banking/intent.schema.json"),
        )
        .write("prompts/intervene-tuned.jinja", "Be brief.")
        .write("prompts/one-enum.schema.json", "{}")
        .write("understudy.toml", config.to_string())
        .run(&["prompts"])
}

#[test]
fn every_config_block_loads() {
    load("[arms.x]\ncascade = { first = '9b', then = '72b' }").complains("there is no arm `72b`");
    let mut faults = Vec::new();
    for (path, text) in pages() {
        for block in blocks(&text, "toml") {
            let ran = load(&block);
            if !ran.stderr.contains(LOADED) {
                faults.push(format!("{}:\n{block}{}", path.display(), ran.stderr));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_example_loads() {
    let pattern = format!("{}/examples/**/*.toml", glob::Pattern::escape(ROOT));
    let configs: Vec<_> = glob::glob(&pattern).unwrap().flatten().collect();
    assert!(configs.contains(&Path::new(ROOT).join("examples/quantization.toml")));
    for config in configs {
        let project = Project::empty();
        let mut command = project.command(&["prompts", "--config", config.to_str().unwrap()]);
        let ran =
            Ran::of(command.envs(["BANKING77", "HUMANEVAL", "MODEL"].map(|name| (name, "file"))));
        // One that is only for `ask` and `serve` has no task.
        if !ran.stderr.contains("has no task") {
            ran.complains(LOADED);
        }
    }
}

#[test]
fn every_config_block_fits_the_schema_and_every_key_is_documented() {
    let schema: Value =
        serde_json::from_str(&Project::empty().run(&["generate", "schema"]).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    for (path, text) in pages() {
        for block in blocks(&text, "toml") {
            let config: Value = toml::from_str(&block)
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            // A block may show part of a table, and so lack a required key.
            let mut faults = validator
                .iter_errors(&config)
                .map(|fault| fault.to_string());
            let fault = faults.find(|fault| !fault.ends_with("is a required property"));
            assert!(fault.is_none(), "{}: {fault:?}\n{block}", path.display());
        }
    }
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let tables = schema["definitions"]
        .as_object()
        .unwrap()
        .values()
        .chain([&schema]);
    let keys = tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|keys| keys.keys());
    let is_named = |key: &String| {
        [format!("`{key}`"), format!("{key} = "), format!("{key}]")]
            .iter()
            .any(|form| manual.contains(form))
    };
    let unnamed: Vec<&String> = keys.filter(|key| !is_named(key)).collect();
    assert!(unnamed.is_empty(), "{unnamed:?}");
}
