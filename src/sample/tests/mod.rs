//! The sampler, from files on disk to cases.

mod counting;
mod formats;
mod invariance;
mod simulation;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Options, Sample, draw};
use crate::config::Config;
use crate::util::error::Result;

/// A folder of log files under `logs/`, with a config made of a test's own lines.
struct Fixture {
    folder: TempDir,
    log: String,
    task: String,
}

impl Fixture {
    /// `log` goes under `[log]`, and `task` under a task `t` whose answer is `row.said`.
    fn new(log: &str, task: &str) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("logs")).unwrap();
        Self {
            folder,
            log: log.to_owned(),
            task: task.to_owned(),
        }
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.folder.path().join("logs").join(name), bytes).unwrap();
        self
    }

    fn config(&self) -> Config {
        let source = match self.log.contains("command =") {
            true => "",
            false => "paths = ['logs']",
        };
        let text = format!(
            "seed = 7\n[log]\n{source}\n{}\n[tasks.t]\nlogged = 'row.said'\n{}",
            self.log, self.task
        );
        Config::parse(&text, &self.folder.path().join("understudy.toml")).unwrap()
    }

    fn try_draw(&self) -> Result<Sample> {
        draw(&self.config(), &Options::default())
    }

    fn draw(&self) -> Sample {
        self.try_draw().unwrap()
    }

    #[track_caller]
    fn fails_with(&self, parts: &[&str]) {
        let error = self.try_draw().unwrap_err();
        assert_eq!(error.exit_code(), 2);
        for part in parts {
            assert!(error.to_string().contains(part), "{part:?} not in: {error}");
        }
    }
}

const BY_ID: &str = "id = 'row.id'";

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

/// Rows 0 to `count`, of which every fifth says `no`.
fn numbered(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|id| json!({"id": id, "said": if id % 5 == 0 { "no" } else { "yes" }}))
}

fn ids(sample: &Sample) -> Vec<&str> {
    sample.cases.iter().map(|case| case.id.as_str()).collect()
}

#[track_caller]
fn assert_warns(sample: &Sample, part: &str) {
    let warnings = &sample.manifest.warnings;
    let found = warnings.iter().any(|warning| warning.contains(part));
    assert!(found, "{part:?} not in {warnings:?}");
}
