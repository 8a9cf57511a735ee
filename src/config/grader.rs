//! A task's `grader`: how answers that are not labels are told right, or alike.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::time::Duration;

use MatchKind::{Json, Number, Text, ToolCalls, ToolNames};
use regex::Regex;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::arm::{Api, Arms, graph};
use super::matcher::{MatchKind, Matcher};
use super::source::{At, Source, optional};
use super::vocabulary::{AMONG, MARKS, is_one_of};
use crate::expr::Expr;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::system::Program;
use crate::util::text::joined;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Changes whenever the judge's instructions do, so that its earlier grades are not taken.
const JUDGE_WORDING: &str = "1";

/// One grader, or a list of them. Each that applies to a case must pass its answer.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum RawGraders {
    One(Box<RawGrader>),
    List(Vec<At<RawGrader>>),
}

// serde's own `untagged` would lose each key's line.
impl<'de> Deserialize<'de> for RawGraders {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = RawGraders;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a table, or a list of tables")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<RawGraders, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(RawGraders::One)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<RawGraders, A::Error> {
                Deserialize::deserialize(SeqAccessDeserializer::new(list)).map(RawGraders::List)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// Sets `correct` or `agrees` for answers that are not labels.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawGrader {
    /// A condition on the cases that it applies to. It cannot see the candidate's answer.
    when: Option<At<String>>,
    /// How an answer is compared with the truth and with the reference's.
    #[serde(rename = "match")]
    kind: Option<MatchKind>,
    /// A regular expression. Its group is the part that is compared; without one, an answer that matches is correct.
    pattern: Option<At<String>>,
    /// How far apart two numbers may be.
    tolerance: Option<At<f64>>,
    /// The same, as a share of the expected number.
    relative_tolerance: Option<At<f64>>,
    /// Keys, at any depth, or paths to leave out of JSON and of tool arguments.
    ignore: Option<At<Vec<String>>>,
    /// Keys or paths of the lists whose order does not matter.
    unordered: Option<At<Vec<String>>>,
    /// Keys or paths of free text. Where it differs, only a judge can find the answers alike.
    prose: Option<At<Vec<String>>>,
    /// Compares the tool calls alone, and no text.
    ignore_text: Option<At<bool>>,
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
    pub when: Option<Expr>,
    /// The matcher takes the place of equality between decisions.
    pub matcher: Option<Matcher>,
    /// An answer is correct if it matches this.
    pub required: Option<Regex>,
    /// An external grader has the last word on the one mark that it sets.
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
    pub(super) fn check_all(
        raw: &At<RawGraders>,
        has_truth: bool,
        arms: &Arms,
        source: &Source,
    ) -> Result<Vec<Self>> {
        let check = |one: &At<RawGrader>| Self::check(one, has_truth, arms, source);
        match &raw.value {
            RawGraders::One(one) => Ok(vec![check(&raw.with(RawGrader::clone(one)))?]),
            RawGraders::List(all) => all.iter().map(check).collect(),
        }
    }

    pub fn sets_agrees(&self) -> bool {
        self.matcher.is_some() || self.external.iter().any(|it| !it.sets_correct())
    }

    /// The fingerprint of the settings by which it marks an answer within this process.
    pub fn fingerprint(&self) -> String {
        let matcher = self.matcher.as_ref().map(|it| {
            let lists = [&it.ignore, &it.unordered, &it.prose];
            let pattern = it.extract.as_ref().map(Regex::as_str);
            (it.kind, pattern, it.tolerance, it.relative_tolerance, lists)
        });
        let when = self.when.as_ref().map(Expr::source);
        let required = self.required.as_ref().map(Regex::as_str);
        Fingerprint::new()
            .with_json(&(when, required, matcher))
            .hex()
    }

    fn check(raw: &At<RawGrader>, has_truth: bool, arms: &Arms, source: &Source) -> Result<Self> {
        let pattern = optional(&raw.pattern, |text| compile(text, source))?;
        let (extract, required) = match pattern {
            Some(pattern) if pattern.captures_len() > 1 => (Some(pattern), None),
            plain => (None, plain),
        };
        let kind = raw.kind.or(extract.as_ref().map(|_| MatchKind::Text));
        raw.check_keys_have_a_use(kind, source)?;
        let rule = "a grader has a `command` or a `judge`, not both";
        source.only_if(raw.command.is_none(), &raw.judge, rule)?;
        let command = optional(&raw.command, |words| raw.command(words, source))?;
        let judge = optional(&raw.judge, |name| raw.judge(name, has_truth, arms, source))?;
        let external = command.or(judge);
        let matcher = optional(&kind, |kind| raw.matcher(*kind, extract.clone(), source))?;
        let rule = "a grader needs one of `match`, `pattern`, `command` and `judge`";
        let does_anything = matcher.is_some() || required.is_some() || external.is_some();
        source.require(does_anything, raw, rule)?;
        if required.is_some() && (has_truth || external.iter().any(ExternalGrader::sets_correct)) {
            return Err(source.error(
                raw,
                "a `pattern` without a group decides `correct` alone, and so would overrule \
                 `truth` or `command`; to compare a part of the answer, put that part in \
                 parentheses",
            ));
        }
        let when = optional(&raw.when, |it| source.condition(it, AMONG))?;
        let is_mark = |path: &[String]| is_one_of(path, MARKS);
        let reads_a_mark = when
            .iter()
            .flat_map(Expr::reads)
            .any(|it| is_mark(&it.path));
        let rule = "a grader's `when` cannot read `agrees` or `correct`, which graders set";
        source.only_if(!reads_a_mark, &raw.when, rule)?;
        Ok(Self {
            when,
            matcher,
            required,
            external,
        })
    }
}

impl ExternalGrader {
    pub fn judge(&self) -> Option<&GradingJudge> {
        match &self.kind {
            ExternalGraderKind::Judge(judge) => Some(judge),
            ExternalGraderKind::Command(_) => None,
        }
    }

    /// Whether its grade is the mark `correct`. Otherwise it is `agrees`.
    pub fn sets_correct(&self) -> bool {
        self.against != Some(Against::Reference)
    }
}

impl RawGrader {
    /// A key that did nothing would leave the grader laxer or stricter than its author believes.
    fn check_keys_have_a_use(&self, kind: Option<MatchKind>, source: &Source) -> Result<()> {
        let needs = |key: &str, need: &str| format!("a grader's `{key}` needs {need}");
        let matching = |key: &str, kinds: &[MatchKind]| {
            let names = joined(kinds, " or ", |kind| serde_json::json!(kind).to_string());
            let has_use = kind.map_or(key == "pattern", |kind| kinds.contains(&kind));
            (has_use, needs(key, &format!("`match` to be {names}")))
        };
        let (has_use, rule) = matching("pattern", &[Text, Number, Json]);
        source.only_if(has_use, &self.pattern, &rule)?;
        for (name, key) in [
            ("tolerance", &self.tolerance),
            ("relative_tolerance", &self.relative_tolerance),
        ] {
            let (has_use, rule) = matching(name, &[Number, Json, ToolCalls]);
            source.only_if(has_use, key, &rule)?;
        }
        for (name, key) in [
            ("ignore", &self.ignore),
            ("unordered", &self.unordered),
            ("prose", &self.prose),
        ] {
            let (has_use, rule) = matching(name, &[Json, ToolCalls]);
            source.only_if(has_use, key, &rule)?;
        }
        let (has_use, rule) = matching("ignore_text", &[ToolCalls, ToolNames]);
        source.only_if(has_use, &self.ignore_text, &rule)?;
        let (runs, rule) = (self.command.is_some(), |key| needs(key, "a `command`"));
        source.only_if(runs, &self.timeout, &rule("timeout"))?;
        source.only_if(runs, &self.concurrency, &rule("concurrency"))?;
        let (judges, rule) = (self.judge.is_some(), |key| needs(key, "a `judge`"));
        source.only_if(judges, &self.against, &rule("against"))?;
        source.only_if(judges, &self.question, &rule("question"))?;
        source.only_if(judges, &self.criteria, &rule("criteria"))
    }

    fn matcher(&self, kind: MatchKind, extract: Option<Regex>, source: &Source) -> Result<Matcher> {
        let list = |key: &Option<At<Vec<String>>>| key.as_deref().cloned().unwrap_or_default();
        Ok(Matcher {
            kind,
            extract,
            tolerance: source.amount(&self.tolerance, "tolerance")?.unwrap_or(0.0),
            relative_tolerance: source.share(&self.relative_tolerance, 0.0)?,
            ignore: list(&self.ignore),
            unordered: list(&self.unordered),
            prose: list(&self.prose),
            ignore_text: self.ignore_text.as_deref() == Some(&true),
        })
    }

    fn command(&self, words: &At<Vec<String>>, source: &Source) -> Result<ExternalGrader> {
        let program = source.program(words)?;
        // Scripts count, so that grades made before an edit to one are not taken for current.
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
        arms: &Arms,
        source: &Source,
    ) -> Result<ExternalGrader> {
        let arm = graph::known(name, arms, source)?;
        let Some(endpoint) = arm
            .server()
            .filter(|endpoint| endpoint.api != Api::Systemone)
        else {
            return Err(source.error(name, "a `judge` is an arm with a `url` and a chat `model`"));
        };
        let against = match self.against.as_deref() {
            Some(against) => *against,
            None if has_truth => Against::Truth,
            None => Against::Reference,
        };
        let rule = "judging against the truth needs the task to set `truth`";
        source.only_if(has_truth || against != Against::Truth, &self.against, rule)?;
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
                question: source.of_row(&self.question)?,
                criteria: self.criteria.as_deref().cloned(),
            }),
            against: Some(against),
            place: source.place(name),
            fingerprint: fingerprint.hex(),
        })
    }
}

fn compile(pattern: &At<String>, source: &Source) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default();
        let cause = cause.trim_start_matches("error: ");
        let rule = format!("`pattern` is not a regular expression: {cause}");
        source.error(pattern, rule)
    })
}

/// Whether a command's word names a script, and not an interpreter or a file that it writes.
fn is_script(path: &std::path::Path) -> bool {
    const ENDINGS: [&str; 10] = [
        "py", "sh", "js", "mjs", "cjs", "ts", "rb", "pl", "jq", "awk",
    ];
    let ending = path.extension().unwrap_or_default();
    let mut start = [0; 2];
    ENDINGS.iter().any(|known| ending == *known)
        || File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
            && start == *b"#!"
}
