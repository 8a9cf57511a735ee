//! The files that we write: their names, and how each kind begins.
//!
//! A beginning tells a file of ours in any folder and from any release, so a change of format adds
//! to its pattern and takes nothing away.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Enough for a first line's task and id.
const HEAD_BYTES: u64 = 1 << 14;
pub(super) const CHARTS: &str = "charts";
pub(super) const PREVIOUS: &str = "previous";

/// A result that has a page of its own, and a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Page {
    Report,
    Tune,
    Capacity,
}

/// A file in the output folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputFile {
    Sample,
    Manifest,
    Requests,
    Answers,
    EarlyStop,
    History,
    Results,
    Messages,
    Cases,
    Strata,
    Junit,
    Summary,
    Json(Page),
    Html(Page),
    Markdown(Page),
    /// Numbered from 1.
    Chart(Page, usize),
}

/// A file whose place the user chooses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NamedKind {
    Results,
    LabelExport,
    ManPage,
    ServerLog,
}

const CASE: &str = r#"\{"format":\d+,"task":TEXT,"id":TEXT,"stratum":TEXT,"stratum_rows":"#;
const REQUEST: &str = r#"\{"format":\d+,"task":TEXT,"id":TEXT,"arm":TEXT,"made_from":TEXT,"body":"#;
const ANSWER: &str = r#"\{"format":\d+,"task":TEXT,"id":TEXT,"arm":TEXT,("control":true,)?"made_from":TEXT,"(text|error|grades)":"#;
const RESULT: &str = r#"\{"format":\d+,"id":TEXT,("error":TEXT\}|"text":(TEXT,"(tool_calls|ending)":|"([^"\\]|\\.)*\\?$))"#;
const MANIFEST: &str = r#"DOCUMENT"read": \d+,\s*"unreadable": "#;
const LEDGER: &str = r#"DOCUMENT"digests": "#;
const EARLY_STOP: &str = r#"DOCUMENT"stop_for": "#;
const HISTORY: &str = r#"DOCUMENT"trials": "#;
const REPORT: &str = r#"DOCUMENT"verdict": TEXT,\s*"redacted": "#;
const TUNING: &str = r#"DOCUMENT"verdict": TEXT,\s*"level": "#;
const FORECAST: &str = r#"DOCUMENT"fit": "#;
const CASES: &str = "task,id,stratum,weight,arm,role,outcome,";
const STRATA: &str = "task,stratum,rows,cases,rows_per_case,";
const JUNIT: &str = r#"<\?xml [^>]*>\s*<testsuites name="understudy""#;
const HTML: &str = r#"<!doctype html>\s*<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:;"#;
const VERDICT_TITLE: &str = r"# (GO: (.* passed every gate|nothing changed since)|NO-GO: .* cannot replace|INCONCLUSIVE: (this run does not show|no gate was run)|No verdict: the config)";
const TUNING_TITLE: &str = r"# Quality against cost\s";
const FORECAST_TITLE: &str =
    r"(\*\*The simulation is a poor fit|# (The queue and the bill|Capacity and cost)\s)";
const CHART: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" "#;
const MESSAGE: &str = "(warning|error|note): ";
const LABEL: &str = r#"\{"format":\d+,"answers":"k"#;
const LABEL_EXPORT: &str =
    r#"(\xEF\xBB\xBF)?task[,;\t]id[,;\t]arm[,;\t]label[,;\t]note[,;\t]labeller[,;\t]"#;
const PARTIAL_DRAW: &str = r#"\{"format":\d+,"made_from":\["#;
const CACHE: &str = r"SQLite format 3\x00(?s:.){52}UNDS";
const MAN_PAGE: &str = r"(\.(ie|el) .*\n)*\.TH (?i:understudy)";
const SERVER_LOG: &str = r#"\{"format":\d+,"id":TEXT,"time":"#;

/// These show by themselves that a file is our output, and no log.
const TELLING: [&str; 23] = [
    CASE,
    REQUEST,
    ANSWER,
    RESULT,
    MANIFEST,
    LEDGER,
    EARLY_STOP,
    HISTORY,
    REPORT,
    TUNING,
    FORECAST,
    CASES,
    STRATA,
    JUNIT,
    HTML,
    VERDICT_TITLE,
    TUNING_TITLE,
    FORECAST_TITLE,
    CHART,
    LABEL,
    LABEL_EXPORT,
    PARTIAL_DRAW,
    CACHE,
];

impl Page {
    pub const ALL: [Self; 3] = [Self::Report, Self::Tune, Self::Capacity];

    fn stem(self) -> &'static str {
        match self {
            Self::Report => "report",
            Self::Tune => "tune",
            Self::Capacity => "capacity",
        }
    }

    /// Its files, apart from the charts.
    pub fn files(self) -> Vec<OutputFile> {
        use OutputFile::{Cases, Html, Json, Junit, Markdown, Strata, Summary};
        let mut files = vec![Json(self), Html(self), Markdown(self)];
        if self == Self::Report {
            files.extend([Junit, Summary, Cases, Strata]);
        }
        files
    }

    /// The charts whose names are in use in `folder`, as they are or set aside.
    pub(super) fn charts_in(self, folder: &Path) -> Vec<OutputFile> {
        let number = |name: &str| name.rsplit_once('-')?.1.strip_suffix(".svg")?.parse().ok();
        let folders = [folder.join(CHARTS), folder.to_owned()];
        let entries = folders.iter().flat_map(std::fs::read_dir).flatten();
        let numbers: BTreeSet<usize> = entries
            .filter_map(|entry| number(entry.ok()?.file_name().to_str()?))
            .collect();
        let is_there = |chart: &OutputFile| {
            let names = [chart.name(), chart.name_aside(PREVIOUS)];
            (names.iter()).any(|name| folder.join(name).symlink_metadata().is_ok())
        };
        let charts = numbers.into_iter().map(|it| OutputFile::Chart(self, it));
        charts.filter(is_there).collect()
    }

    /// As a line of `.gitignore`.
    pub(super) fn charts_pattern(self) -> String {
        format!("{CHARTS}/{}-*.svg", self.stem())
    }
}

impl OutputFile {
    /// What the verdicts rest on.
    pub(super) const EVIDENCE: [Self; 4] =
        [Self::Sample, Self::Manifest, Self::Requests, Self::Answers];

    /// From the output folder.
    pub fn name(self) -> String {
        let name = match self {
            Self::Sample => "sample.jsonl",
            Self::Manifest => "manifest.json",
            Self::Requests => "requests.jsonl",
            Self::Answers => "answers.jsonl",
            Self::EarlyStop => "early-stop.json",
            Self::History => "history.json",
            Self::Results => "results.jsonl",
            Self::Messages => "messages.log",
            Self::Cases => "cases.csv",
            Self::Strata => "strata.csv",
            Self::Junit => "junit.xml",
            Self::Summary => "summary.md",
            Self::Json(page) => return format!("{}.json", page.stem()),
            Self::Html(page) => return format!("{}.html", page.stem()),
            Self::Markdown(page) => return format!("{}.md", page.stem()),
            Self::Chart(page, number) => return format!("{CHARTS}/{}-{number}.svg", page.stem()),
        };
        name.to_owned()
    }

    /// The name under which it is kept once it is no longer current.
    pub(super) fn name_aside(self, prefix: &str) -> String {
        // CI jobs collect test results by their ending.
        let ending = if self == Self::Junit { ".txt" } else { "" };
        format!("{prefix}-{}{ending}", self.name().replace('/', "-"))
    }

    /// Whether `path` begins as this file does. An empty file or a line of messages could be
    /// anyone's, so those count only in a folder that has been an output folder before.
    pub(super) fn resembles(self, path: &Path, in_used_folder: bool) -> bool {
        let may_be_empty = matches!(self, Self::Requests | Self::Answers | Self::Messages);
        if may_be_empty && path.metadata().is_ok_and(|file| file.len() == 0) {
            return in_used_folder;
        }
        let beginning = match self {
            Self::Sample => CASE,
            Self::Manifest => MANIFEST,
            Self::Requests => REQUEST,
            Self::Answers => ANSWER,
            Self::EarlyStop => EARLY_STOP,
            Self::History => HISTORY,
            Self::Results => RESULT,
            Self::Messages if in_used_folder => MESSAGE,
            Self::Messages => return false,
            Self::Cases => CASES,
            Self::Strata => STRATA,
            Self::Junit => JUNIT,
            Self::Summary | Self::Markdown(Page::Report) => VERDICT_TITLE,
            Self::Markdown(Page::Tune) => TUNING_TITLE,
            Self::Markdown(Page::Capacity) => FORECAST_TITLE,
            Self::Json(Page::Report) => REPORT,
            Self::Json(Page::Tune) => TUNING,
            Self::Json(Page::Capacity) => FORECAST,
            Self::Html(_) => HTML,
            Self::Chart(..) => CHART,
        };
        begins_with(path, || compile(beginning))
    }
}

impl NamedKind {
    pub(super) fn resembles(self, path: &Path) -> bool {
        let beginning = match self {
            Self::Results => RESULT,
            Self::LabelExport => LABEL_EXPORT,
            Self::ManPage => MAN_PAGE,
            Self::ServerLog => SERVER_LOG,
        };
        begins_with(path, || compile(beginning))
    }
}

/// Whether a file that a glob or a folder brought up is our own output, under any name.
pub fn is_our_output(path: &Path) -> bool {
    static ANY: LazyLock<Regex> = LazyLock::new(|| compile(&TELLING.join("|")));
    let messages = OutputFile::Messages;
    begins_with(path, || ANY.clone())
        || path.ends_with(messages.name()) && begins_with(path, || compile(MESSAGE))
}

fn compile(beginning: &str) -> Regex {
    let pattern = beginning.replace("DOCUMENT", r#"\{\s*"format": \d+,\s*"#);
    let pattern = pattern.replace("TEXT", r#""([^"\\]|\\.)*""#);
    Regex::new(&format!("(?-u)^(?:{pattern})")).expect("the patterns above are valid")
}

/// Most paths that are asked about hold no file, and then no pattern is compiled.
fn begins_with(path: &Path, pattern: impl FnOnce() -> Regex) -> bool {
    let mut head = Vec::new();
    let read = |file: File| file.take(HEAD_BYTES).read_to_end(&mut head);
    // Opening a pipe would wait, and reading it would take its first rows.
    path.is_file() && File::open(path).and_then(read).is_ok() && pattern().is_match(&head)
}
