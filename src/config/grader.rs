//! A task's `grader`: how answers that are not labels are told right, or alike.

use std::num::NonZeroUsize;
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arm::{self, Arm};
use super::matcher::{MatchKind, Matcher};
use super::source::{At, Source};
use super::vocabulary::ROW;
use super::{Api, Task};
use crate::expr::Expr;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::system::Program;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Changes whenever the judge's instructions do, so that its earlier grades are not taken.
const JUDGE_WORDING: &str = "1";

/// Sets `correct` or `agrees` for answers that are not labels.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawGrader {
    /// How a decision is compared with the truth and with the reference's.
    #[serde(rename = "match")]
    kind: Option<MatchKind>,
    /// A regular expression. Its group is the part that is compared; without one, an answer that matches is correct.
    pattern: Option<At<String>>,
    /// How far apart two numbers may be.
    tolerance: Option<At<f64>>,
    /// The same, as a share of the expected number.
    relative_tolerance: Option<At<f64>>,
    /// Keys to leave out of JSON and of tool arguments, at any depth.
    ignore: Option<At<Vec<String>>>,
    /// A program and its arguments. For each answer it reads `{row, text}` and writes `{correct}`.
    command: Option<At<Vec<String>>>,
    /// Seconds that the command gets for one answer.
    timeout: Option<At<f64>>,
    /// How many answers the command grades at once. By default one per core.
    concurrency: Option<At<NonZeroUsize>>,
    /// The arm of a chat model that grades.
    judge: Option<At<String>>,
    /// What the judge compares an answer with. By default the truth, if the task has one.
    against: Option<At<Against>>,
    /// An expression for what was asked, which the judge is shown.
    question: Option<At<String>>,
    /// What the judge should look for.
    criteria: Option<At<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    /// Sets `correct`.
    Truth,
    /// Sets `agrees`: the answer is at least as good as the reference's, in both orders.
    Reference,
}

#[derive(Debug, Clone, Default)]
pub struct Grader {
    /// Takes the place of equality between decisions.
    pub matcher: Option<Matcher>,
    /// An answer is correct if it matches this.
    pub required: Option<Regex>,
    /// Has the last word on the one mark that it sets.
    pub external: Option<ExternalGrader>,
}

/// A grader outside this process. It runs in the replay stage, and its grades are stored.
#[derive(Debug, Clone)]
pub struct ExternalGrader {
    pub kind: ExternalGraderKind,
    /// What it holds an answer against. With none, it tells right from wrong by itself.
    pub against: Option<Against>,
    pub place: String,
    pub fingerprint: String,
}

#[derive(Debug, Clone)]
pub enum ExternalGraderKind {
    Command(GradingCommand),
    Judge(GradingJudge),
}

#[derive(Debug, Clone)]
pub struct GradingCommand {
    pub program: Program,
    pub timeout: Duration,
    pub concurrency: Option<NonZeroUsize>,
}

#[derive(Debug, Clone)]
pub struct GradingJudge {
    pub arm: String,
    pub against: Against,
    pub question: Option<Expr>,
    pub criteria: Option<String>,
}

impl Grader {
    pub(super) fn check(
        raw: &At<RawGrader>,
        has_truth: bool,
        arms: &IndexMap<String, Arm>,
        source: &Source<'_>,
    ) -> Result<Self> {
        let pattern = raw.pattern.as_ref().map(|text| compile(text, source));
        let (extract, required) = match pattern.transpose()? {
            Some(pattern) if pattern.captures_len() > 1 => (Some(pattern), None),
            plain => (None, plain),
        };
        let kind = raw.kind.or(extract.as_ref().map(|_| MatchKind::Text));
        raw.check_keys_have_a_use(kind, source)?;
        let matcher = kind.map(|kind| raw.matcher(kind, extract, source));
        let external = match (&raw.command, &raw.judge) {
            (Some(command), None) => Some(raw.command(command, source)?),
            (None, Some(judge)) => Some(raw.judge(judge, has_truth, arms, source)?),
            (None, None) => None,
            (Some(_), Some(judge)) => {
                return Err(source.error(judge, "a grader has a `command` or a `judge`, not both"));
            }
        };
        let grader = Self {
            matcher: matcher.transpose()?,
            required,
            external,
        };
        let sets_correct_twice = has_truth
            || grader
                .external
                .as_ref()
                .is_some_and(ExternalGrader::sets_correct);
        match (&grader.matcher, &grader.required, &grader.external) {
            (None, None, None) => Err(source.error(
                raw,
                "a grader needs one of `match`, `pattern`, `command` and `judge`",
            )),
            (_, Some(_), _) if sets_correct_twice => Err(source.error(
                raw,
                "a `pattern` without a group decides `correct` alone, and so would overrule \
                 `truth` or `command`; to compare a part of the answer, put that part in \
                 parentheses",
            )),
            _ => Ok(grader),
        }
    }
}

impl Task {
    pub fn external_grader(&self) -> Option<&ExternalGrader> {
        self.grader.as_ref()?.external.as_ref()
    }

    pub fn judge(&self) -> Option<&GradingJudge> {
        match &self.external_grader()?.kind {
            ExternalGraderKind::Judge(judge) => Some(judge),
            ExternalGraderKind::Command(_) => None,
        }
    }

    /// Whether its grader tells right from wrong on every case, with no `truth`.
    pub fn is_graded_without_truth(&self) -> bool {
        let has_pattern = self
            .grader
            .as_ref()
            .is_some_and(|grader| grader.required.is_some());
        let needs_nothing = self
            .external_grader()
            .is_some_and(|external| external.against.is_none());
        self.truth.is_none() && (has_pattern || needs_nothing)
    }
}

impl ExternalGrader {
    /// Otherwise it sets `agrees`.
    pub fn sets_correct(&self) -> bool {
        self.against != Some(Against::Reference)
    }
}

impl RawGrader {
    /// A key that did nothing would leave the grader laxer or stricter than its author believes.
    fn check_keys_have_a_use(&self, kind: Option<MatchKind>, source: &Source<'_>) -> Result<()> {
        fn offset<T>(key: &Option<At<T>>) -> Option<usize> {
            key.as_ref().map(|key| key.offset)
        }
        let matching = |test: fn(MatchKind) -> bool, unset: bool| {
            let need = format!("`match` to be {}", MatchKind::those_that(test));
            (kind.map_or(unset, test), need)
        };
        let textual = &matching(MatchKind::takes_a_pattern, true);
        let numeric = &matching(MatchKind::takes_a_tolerance, false);
        let keyed = &matching(MatchKind::can_ignore_keys, false);
        let command = &(self.command.is_some(), "a `command`".to_owned());
        let judge = &(self.judge.is_some(), "a `judge`".to_owned());
        let keys = [
            ("pattern", offset(&self.pattern), textual),
            ("tolerance", offset(&self.tolerance), numeric),
            (
                "relative_tolerance",
                offset(&self.relative_tolerance),
                numeric,
            ),
            ("ignore", offset(&self.ignore), keyed),
            ("timeout", offset(&self.timeout), command),
            ("concurrency", offset(&self.concurrency), command),
            ("against", offset(&self.against), judge),
            ("question", offset(&self.question), judge),
            ("criteria", offset(&self.criteria), judge),
        ];
        for (key, offset, (has_use, need)) in keys {
            if let Some(offset) = offset.filter(|_| !has_use) {
                return Err(source.error_at(offset, format!("a grader's `{key}` needs {need}")));
            }
        }
        Ok(())
    }

    fn matcher(
        &self,
        kind: MatchKind,
        extract: Option<Regex>,
        source: &Source<'_>,
    ) -> Result<Matcher> {
        let is_usable = |tolerance: &At<f64>| tolerance.is_finite() && tolerance.value >= 0.0;
        if let Some(tolerance) = self.tolerance.as_ref().filter(|given| !is_usable(given)) {
            return Err(source.error(tolerance, "`tolerance` is a number from 0 up"));
        }
        Ok(Matcher {
            kind,
            extract,
            tolerance: self.tolerance.as_deref().copied().unwrap_or(0.0),
            relative_tolerance: source.share(&self.relative_tolerance, 0.0)?,
            ignore: self.ignore.as_deref().cloned().unwrap_or_default(),
        })
    }

    fn command(&self, words: &At<Vec<String>>, source: &Source<'_>) -> Result<ExternalGrader> {
        let program = source.program(words)?;
        // So that grades made before an edit to the script are not taken for current.
        let mut fingerprint = Fingerprint::new().with_json(&words.value);
        for script in program.files().filter(|path| is_script(path)) {
            fingerprint = fingerprint.with(std::fs::read(script).unwrap_or_default());
        }
        Ok(ExternalGrader {
            kind: ExternalGraderKind::Command(GradingCommand {
                program,
                timeout: source.timeout(&self.timeout, DEFAULT_TIMEOUT)?,
                concurrency: self.concurrency.as_deref().copied(),
            }),
            against: None,
            place: source.place(words),
            fingerprint: fingerprint.hex(),
        })
    }

    fn judge(
        &self,
        name: &At<String>,
        has_truth: bool,
        arms: &IndexMap<String, Arm>,
        source: &Source<'_>,
    ) -> Result<ExternalGrader> {
        let arm = &arms[&arm::known(name, arms, source)?];
        let Some(endpoint) = arm
            .endpoint()
            .filter(|endpoint| endpoint.api == Api::Openai)
        else {
            return Err(source.error(name, "a `judge` is an arm with a `url` and a chat `model`"));
        };
        let against = match &self.against {
            Some(against) if against.value == Against::Truth && !has_truth => {
                return Err(source.error(
                    against,
                    "judging against the truth needs the task to set `truth`",
                ));
            }
            Some(against) => against.value,
            None if has_truth => Against::Truth,
            None => Against::Reference,
        };
        if against == Against::Reference && self.question.is_none() {
            return Err(source.error(
                name,
                "to tell the better of two answers the judge needs `question`, an expression for \
                 what was asked, such as \"row.question\"",
            ));
        }
        let fingerprint = Fingerprint::new()
            .with(JUDGE_WORDING)
            .with(&arm.fingerprint)
            .with(&endpoint.shaping)
            .with([u8::from(against == Against::Truth)])
            .with_json(&[self.question.as_deref(), self.criteria.as_deref()]);
        Ok(ExternalGrader {
            kind: ExternalGraderKind::Judge(GradingJudge {
                arm: arm.name.clone(),
                against,
                question: source.optional_expr(&self.question, ROW)?,
                criteria: self.criteria.as_deref().cloned(),
            }),
            against: Some(against),
            place: source.place(name),
            fingerprint: fingerprint.hex(),
        })
    }
}

fn compile(pattern: &At<String>, source: &Source<'_>) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default();
        let cause = cause.trim_start_matches("error: ");
        source.error(
            pattern,
            format!("`pattern` is not a regular expression: {cause}"),
        )
    })
}

/// Whether a command's word names a script, and not an interpreter or a file that it writes.
fn is_script(path: &std::path::Path) -> bool {
    const ENDINGS: [&str; 10] = [
        "py", "sh", "js", "mjs", "cjs", "ts", "rb", "pl", "jq", "awk",
    ];
    let has_known_ending = path
        .extension()
        .is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known));
    let names_its_interpreter = || {
        let mut start = [0; 2];
        let read = std::fs::File::open(path)
            .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
        read.is_ok() && start == *b"#!"
    };
    has_known_ending || names_its_interpreter()
}
