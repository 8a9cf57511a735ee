//! Why GO is withheld, and why a gate is undecided. Each reason is worded here and nowhere else.

use std::fmt::{self, Display, Formatter};

use crate::analysis::capacity::Unreliable;
use crate::chat::gap;
use crate::config::spelling::{literal, quoted};
use crate::records::report::GateReport;
use crate::util::text::ends_of;

/// Expressions see a long decision whole, while a score has only its ends.
fn is_the_references(decision: &str) -> String {
    match ends_of(decision) {
        Some((head, tail)) => format!(
            "reference.valid and reference.decision is startingwith({}) and reference.decision is endingwith({})",
            literal(head),
            literal(tail)
        ),
        None => format!("reference.decision == {}", literal(decision)),
    }
}

/// Something that rules out GO whatever the gates say.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Withheld {
    #[error(
        "the control reproduced {reproduced} of {cases} random cases, and so at most {:.1}% of the \
         traffic, below `min_reproduced` ({least})", 100.0 * .at_most
    )]
    NotReproduced {
        reproduced: i64,
        cases: u64,
        at_most: f64,
        least: f64,
    },
    #[error(
        "the control's prompt token count matches the log in {matched} of {checked} cases, below \
         `min_prompt_match` ({least}), so the rebuilt prompts are not production's"
    )]
    OtherPrompts {
        matched: u64,
        checked: u64,
        least: f64,
    },
    #[error("the run stopped early for a gate that failed")]
    StoppedEarly,
    #[error("{:.1}% of the traffic is left out, above `max_left_out` ({most}); {cause}", 100.0 * .share)]
    LeftOut { share: f64, most: f64, cause: Loss },
    #[error(
        "{:.0}% of the traffic under \"{gate}\" cannot be replayed; the manifest says why. Fix the log, or \
         exclude those rows on purpose with `[log] where`", 100.0 * .share
    )]
    LostUnderGate { gate: String, share: f64 },
    #[error("the cases are from the tune half; confirm the result once, with --split holdout")]
    TuneHalf,
    #[error(
        "the logged requests have `temperature` {0}, and the replay ran at 0; write in the task the one \
         that the candidate will run at: `temperature = {0}` or `temperature = 0`"
    )]
    OtherTemperature(f64),
    #[error(
        "\"{gate}\" passes only on older traffic: it measures {:.1}% before {day} and {:.1}% since; judge \
         the newer traffic, with --since {at}", 100.0 * .before, 100.0 * .after, day = .at.strftime("%Y-%m-%d")
    )]
    Drift {
        gate: String,
        at: jiff::Timestamp,
        before: f64,
        after: f64,
    },
    #[error(
        "the candidate is set up exactly as `{0}` is, so production was compared with itself; check the \
         arm's settings, and any variable in them"
    )]
    Twin(String),
    #[error(
        "asked for `{requested}`, the server answered as `{answered}`, which is the log's model, so \
         production was compared with itself; check the arm's `url`, or if the new model does go by \
         that name, make it the arm's `model`"
    )]
    ProductionAnswered { requested: String, answered: String },
    #[error(
        "the sample's newest row is {days:.0} days old, past `max_sample_age` ({most}); draw it again from a newer log"
    )]
    OldSample { days: f64, most: f64 },
    #[error(
        "the sample has no times, so its age is unknown; set `[log] time` and draw again, or take out `max_sample_age`"
    )]
    UndatedSample,
    #[error("the candidate gave no valid answer")]
    NoValidCandidate,
    #[error("the reference gave no valid answer, so there is nothing to compare with")]
    NoValidReference,
    #[error(
        "`{own}` and `{production}` name different models, but their servers identify the same \
         one; check their URLs"
    )]
    SameModel { own: String, production: String },
    #[error("the what-if passed every answer on, so production was compared with itself")]
    IdleWhatIf,
    #[error(
        "the task has no gate with a limit; add one, or write `gates = []` in the task if it is only for figures"
    )]
    NoGate,
    #[error("the gates would pass a candidate whose every value is wrong, since {0}")]
    CannotFail(Blindness),
    #[error(
        "the judge `{judge}` passed {passed} of {asked} answers that were nonsense; use a stronger \
         judge, or say in `criteria` what it must look for"
    )]
    LenientJudge {
        judge: String,
        passed: u64,
        asked: u64,
    },
    #[error(
        "the judge flatters the candidate: it is kinder than the label on {above} cases, and harsher on {below}; use another judge, say in `criteria` what it misses, or take it out and go by labels"
    )]
    FlatteringJudge { above: u64, below: u64 },
    #[error("the grader has not been tested on damaged answers; run `understudy replay`")]
    GraderUntested,
    #[error(
        "the candidate keeps the decision {label} in only {kept} of {cases} cases, and no gate covers \
         it; add a gate with the limit that you accept, and with `among = {among}`",
        label = literal(.decision),
        among = quoted(&is_the_references(.decision))
    )]
    LostDecision {
        decision: String,
        kept: i64,
        cases: u64,
    },
    #[error(
        "the candidate keeps {what} in only {kept} of the {cases} cases that have it, and no gate covers \
         that; add a gate with the limit that you accept, and with an `among` that picks those cases",
        what = rare_value(.path.as_deref(), .value.as_deref())
    )]
    LostValue {
        path: Option<String>,
        value: Option<String>,
        kept: i64,
        cases: u64,
    },
    #[error(
        "the reference's own answer is invalid on {:.1}% of the traffic, where nothing can be \
         compared; check `logged`, the schema, `decision` and `rules`, or give the task a `truth`",
        100.0 * .0
    )]
    InvalidReference(f64),
}

impl Withheld {
    /// Whether it says that the replay is at fault, which rules out NO-GO as well.
    pub fn is_unfaithful(&self) -> bool {
        matches!(self, Self::NotReproduced { .. } | Self::OtherPrompts { .. })
    }

    /// The same reason, with each text that comes from production passed through `hide`.
    pub fn hiding(mut self, hide: &dyn Fn(&str) -> String) -> Self {
        let texts = match &mut self {
            Self::LostDecision { decision, .. } => vec![decision],
            Self::LostValue { path, value, .. } => path.iter_mut().chain(value).collect(),
            Self::ProductionAnswered { answered, .. } => vec![answered],
            _ => Vec::new(),
        };
        texts.into_iter().for_each(|text| *text = hide(text));
        self
    }
}

fn rare_value(path: Option<&str>, value: Option<&str>) -> String {
    match (path, value.map(literal)) {
        (Some(path), Some(value)) => format!("the value {value} of `{path}`"),
        (Some(path), None) => format!("the value of `{path}`"),
        (None, label) => format!("the label {}", label.unwrap_or_default()),
    }
}

/// How most of the lost traffic was lost, and what to do.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Loss {
    /// With the condition that keeps only the tasks' rows.
    #[error(
        "most of it is in no task; add a task for those rows, or exclude them on purpose, under [log]: \
         where = {}", quoted(.0)
    )]
    InNoTask(String),
    #[error("most of it is in rows that cannot be read; fix the lines that the manifest names")]
    Unreadable,
    /// With the condition that keeps only the rows that have one.
    #[error(
        "most of it has no time, and so may lie in the window; fix `[log] time`, or exclude those rows \
         on purpose, under [log]: where = {}", quoted(.0)
    )]
    NoTime(String),
    #[error(
        "most of it shares an id with an unlike row; set `[log] id` to a request's own id, and name a \
         customer or a thread in `cluster`; if they are copies of one call, keep one with `[log] where`"
    )]
    UnlikeCopies,
    #[error(
        "most of it cannot be replayed ({0}); {remedy}; or exclude those rows on \
         purpose with `[log] where`, or accept the loss, under [log]: max_left_out = {1}", remedy = gap::remedy(.0)
    )]
    Damaged(String, f64),
}

/// Why gates cannot tell a wrong answer from the reference's.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum Blindness {
    #[error("`decision` is the same for a wrong answer; fix it, or give the task a `grader`")]
    Decision,
    #[error(
        "hardly any of the reference's answers equals the `truth`; spell it as the answers are, or \
         give the task a `grader`"
    )]
    Truth,
    #[error(
        "the answers hold next to no tool calls, and their text is ignored; check `logged`, or take out `ignore_text`"
    )]
    FewCalls,
    #[error("the grader or the limits let it through; make them stricter")]
    Grader,
}

/// Why a gate neither passed nor failed.
#[derive(Debug, thiserror::Error)]
pub(super) enum Undecided {
    #[error("the run stopped early")]
    StoppedEarly,
    #[error("its next case has not been asked; `understudy run` goes on")]
    NotAsked,
    #[error("its next case waits for a label; run `understudy review`")]
    Waiting,
    #[error(
        "the limit lies between its bounds, which allow for the cases without a label ({0}); run `understudy review`"
    )]
    Unlabelled(usize),
    #[error(
        "the limit still lies between its bounds at `max_cases`; raising that keeps the answers and the guarantee"
    )]
    OutOfBudget,
    #[error("the limit still lies between its bounds at the end of its queue; more log is needed")]
    OutOfLog,
    #[error(
        "the limit still lies between its bounds, and the sample holds no more of its queue; draw a larger one"
    )]
    OutOfSample,
    #[error("it is missed, but the replay is not faithful")]
    Unfaithful,
    #[error(
        "it is missed only through cases ({0}) on which the control differs from production too; allow for that noise in its limit"
    )]
    Noise(usize),
    #[error(
        "it is missed, but nothing can be rerun to measure the noise; use --base, or add a `control`"
    )]
    NoRerun,
    #[error("some cases that fire it were not asked again")]
    NotRetested,
    #[error("no drawn case falls under it")]
    NoCase,
    #[error("the limit lies between its bounds")]
    WithinBounds,
    #[error(
        "the limit lies between its bounds, which allow for the missing answers and unknown marks ({0})"
    )]
    WithinBoundsOfMissing(u64),
    #[error("it would pass even if all {0} of its cases fired it; draw more, or lower the limit")]
    CannotFail(u64),
    #[error(
        "only {answered} of the {needed} cases that it needs could have fired it; draw more, or \
         lower `min_cases`"
    )]
    TooFewCases { answered: u64, needed: u64 },
    #[error("it depends on the missing answers and unknown marks ({0})")]
    DependsOnMissing(u64),
    #[error("too few requests are served to bound it")]
    Unbounded,
    #[error("the limit lies within the range")]
    WithinRange,
}

/// What is amiss with a pinned case. Its name follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
pub(super) enum PinnedFault {
    #[error("missed")]
    Missed,
    #[error("missed at the base too, so fix the prompt or the case")]
    BaseMissesToo,
    #[error("without enough answers")]
    NoAnswer,
}

/// A gate that a perfect candidate would not pass.
pub(super) struct OutOfReach(pub GateReport);

impl Display for OutOfReach {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let name = &self.0.name;
        match &self.0.reason {
            Some(reason) => write!(
                out,
                "even for perfect answers \"{name}\" stays open, as {reason}; `understudy plan` says how many cases it needs"
            ),
            None => write!(
                out,
                "even perfect answers fail \"{name}\"; if that is where the reference's own answer is invalid, add `among = \"reference.valid\"`"
            ),
        }
    }
}

impl Display for Unreliable {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::NotSimulated(cause) => cause,
            Self::NoArrivals => "the arrivals cannot be read",
            Self::NothingServed => "no request got a slot",
            Self::PoorFit => "the simulation is a poor fit to the log",
            Self::Untimed => "more of the traffic than `max_left_out` has no time",
            Self::SkippedTasks => "the server is shared with tasks that were skipped",
            Self::NotReplayed => {
                "its answers' lengths, faults and reviews are unknown until it is replayed"
            }
            Self::TaskUnanswered => "it answered no case of a task",
            Self::Uncovered => "more of the traffic than `max_left_out` is in no replayed task",
            Self::OutOfMemory => "it does not fit in `gpu_memory` with these slots",
            Self::UntimedAnswers => {
                "some cases have no timed answer, and without a `deadline` they could take any time"
            }
            Self::TooFewCases => "too few cases were replayed to know its slowest 5%",
            Self::BeyondDeadline => "no request outlasts this deadline, so the gate could not fail",
            Self::ShortLog => "the log covers under 12 hours; bound `cost_per_thousand` instead",
        })
    }
}
