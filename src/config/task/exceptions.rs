//! What a task says of single cases: the changes that are `expected`, and the `pinned` incidents.

use std::collections::HashSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::config::source::{At, Source};
use crate::config::vocabulary::{self, ACCEPT};
use crate::expr::{Expr, label_of};
use crate::ingest::{Preset, as_row};
use crate::records::Case;
use crate::util::error::Result;
use crate::util::files::{Spooled, read_json_lines, read_text};

/// Keeps a pinned case's id apart from those of the sample.
const PINNED: &str = "pinned:";

/// An intended change. Its cases count as agreeing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawExpected {
    pub name: String,
    /// A condition on the case and on both answers, as in a gate.
    when: At<String>,
}

#[derive(Debug, Clone)]
pub struct Expected {
    pub name: String,
    pub when: Expr,
}

/// A case outside the sample, whose answer must meet a condition.
#[derive(Debug, Clone)]
pub struct Pinned {
    pub name: String,
    pub case: Case,
    pub expect: Expr,
}

impl Expected {
    pub(super) fn check(raw: &At<RawExpected>, source: &Source) -> Result<Self> {
        let when = source.condition(&raw.when, &vocabulary::gate())?;
        let rule = "this would accept any change at all; say which, as in \"reference.decision == 'a' and decision == 'b'\"";
        source.require(!when.reads().is_empty(), &raw.when, rule)?;
        Ok(Self {
            name: raw.name.clone(),
            when,
        })
    }

    /// The entries of every task, as far as the file is still TOML.
    pub(in crate::config) fn in_broken_config(path: &Path) -> Vec<Self> {
        let config: Value = read_text(path)
            .ok()
            .and_then(|it| toml::from_str(&it).ok())
            .unwrap_or_default();
        let tasks = config["tasks"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        let read = |entry: &Value| {
            Some(Self {
                name: entry["name"].as_str()?.to_owned(),
                when: Expr::compile(entry["when"].as_str()?, "").ok()?,
            })
        };
        tasks
            .filter_map(|task| task["expected"].as_array())
            .flatten()
            .filter_map(read)
            .collect()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name && self.when.spelling() == other.when.spelling()
    }
}

impl Pinned {
    pub(super) fn read_all(path: &Path, task: &str, presets: &[Preset]) -> Result<Vec<Self>> {
        let mut names = HashSet::new();
        read_json_lines(path, |line| {
            let mut row: Value =
                serde_json::from_str(line).map_err(|error| format!("not JSON: {error}"))?;
            let name = label_of(&row["id"])
                .filter(|it| !it.is_empty())
                .ok_or("each line needs an `id`")?;
            if !names.insert(name.clone()) {
                return Err(format!("the id {name:?} is used twice; rename one"));
            }
            // A builder gets the whole row, and must not show the model what is expected.
            let Some(Value::String(expect)) =
                row.as_object_mut().and_then(|it| it.shift_remove("expect"))
            else {
                return Err(
                    "each line needs `expect`, a condition such as \"decision == 'fraud'\""
                        .to_owned(),
                );
            };
            let expect = Expr::compile(&expect, &format!("the pinned case {name:?}"))
                .and_then(|it| vocabulary::check(it, ACCEPT, true))
                .map_err(|error| error.to_string())?;
            if expect.reads().iter().all(|read| read.path[0] == "row") {
                return Err(
                    "`expect` never looks at the answer; use a name such as `decision` or `text`"
                        .to_owned(),
                );
            }
            let case = Case {
                task: task.to_owned(),
                id: format!("{PINNED}{name}"),
                row: Spooled::new(as_row(presets, row).to_string()),
                ..Case::default()
            };
            Ok(Self { name, case, expect })
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.case == other.case && self.expect.spelling() == other.expect.spelling()
    }
}
