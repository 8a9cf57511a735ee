//! A finished run, read back from its folder without its config.

use serde::Deserialize;

use super::Store;
use crate::output::{OutputFile, Page};
use crate::records::Case;
use crate::report::Report;
use crate::util::error::{Error, Result};
use crate::util::files::read_json;

pub struct FinishedRun {
    pub report: Report,
    pub cases: Vec<Case>,
    pub lines: Vec<CaseLine>,
}

/// A line of `cases.csv`. Its texts are as a spreadsheet cell holds them.
#[derive(Deserialize)]
pub struct CaseLine {
    pub task: String,
    pub id: String,
    pub arm: String,
    pub role: String,
    pub outcome: CaseOutcome,
    pub decision: String,
    pub reference_decision: String,
    pub agrees: Option<bool>,
    pub correct: Option<bool>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum CaseOutcome {
    Valid,
    Invalid,
    Ungraded,
    Failed,
}

impl Store {
    pub fn finished_run(&self) -> Result<FinishedRun> {
        let path = self.left_by("run", OutputFile::Json(Page::Report))?;
        let json: serde_json::Value = read_json(&path)?;
        if json["redacted"] == true {
            return Err(unreadable(
                &path,
                "a redacted run has no ids to pair; run `understudy report` without --redact",
            ));
        }
        let report = serde_json::from_value(json).map_err(|error| unreadable(&path, error))?;
        let path = self.left_by("run", OutputFile::Cases)?;
        let lines =
            csv::Reader::from_path(&path).and_then(|reader| reader.into_deserialize().collect());
        Ok(FinishedRun {
            report,
            cases: super::sample::read_cases(&self.left_by("run", OutputFile::Sample)?, None)?,
            lines: lines.map_err(|error| unreadable(&path, error))?,
        })
    }
}

fn unreadable(path: &std::path::Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("{}: {cause}", path.display()))
}
