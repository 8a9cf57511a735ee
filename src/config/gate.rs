//! `[[tasks.NAME.gates]]`: the conditions for GO.

use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{At, Source, optional};
use super::vocabulary::{self, AMONG, CANDIDATE_NAMES, MARKS};
use crate::expr::{Expr, Found, Names, Row, Scope};
use crate::records::report::{Limit, Measure};
use crate::util::error::Result;

const DEFAULT_MIN_CASES: u64 = 30;
const BACKWARDS: &str = "the worse a candidate is, the more easily it meets this limit; a good \
    thing takes `at_least` (`-0.02` for a change of at most 2 points down), and a bad one \
    `at_most`. Where production is the one that is wrong, write `decision != reference.decision`";

/// A condition for GO: one measure, and `at_most` or `at_least`. Without a limit it is only reported.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawGate {
    pub name: String,
    /// A condition on the cases to look at. It cannot see the candidate's answer.
    among: Option<At<String>>,
    /// Measures the number of drawn cases where this holds.
    count: Option<At<String>>,
    /// Measures the weighted share of traffic where this holds.
    rate: Option<At<String>>,
    /// Measures that share for the candidate minus that for the reference.
    change: Option<At<String>>,
    /// Measures the weighted mean of a value that is -1, 0 or 1.
    mean: Option<At<Mean>>,
    at_most: Option<At<f64>>,
    at_least: Option<At<f64>>,
    /// The fewest cases on which a `count` gate may pass.
    min_cases: Option<At<u64>>,
    /// Asks both sides again about a case that fires a `count` gate, and counts it only if that holds up.
    retest: Option<At<bool>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mean {
    /// 1 if the candidate differs from the reference, less 1 if a rerun of the reference does.
    Excess,
    /// 1 if the candidate's answer is better than the reference's, and -1 if it is worse.
    Gain,
}

#[derive(Debug, Clone)]
pub struct Gate {
    pub name: String,
    pub among: Option<Expr>,
    pub measure: Measure,
    pub mean: Option<Mean>,
    /// A mean has the condition that it rests on.
    pub condition: Expr,
    pub limit: Option<Limit>,
    pub min_cases: u64,
    pub retest: bool,
}

impl Gate {
    /// What it measures, as the config has it.
    pub fn measured(&self) -> &str {
        match self.mean {
            Some(Mean::Excess) => "excess",
            Some(Mean::Gain) => "gain",
            None => self.condition.source(),
        }
    }

    /// Whether it only asks how an answer differs from the reference's, which is what `expected` accepts.
    pub fn is_about_change(&self) -> bool {
        let mut expressions = self.among.iter().chain([&self.condition]);
        self.mean != Some(Mean::Gain)
            && (self.condition.mentions(&["agrees"])
                || expressions.any(|it| it.mentions(&["reference", "logged"])))
            && !self.condition.mentions(&[
                "correct",
                "truth",
                "confidence",
                "latency",
                "prompt_tokens",
                "completion_tokens",
                "stage",
            ])
    }

    /// Whether any wrong answer is meant to count against it, and not just one such as a false alarm.
    pub fn is_general(&self) -> bool {
        let is_a_value = |name: &&str| !MARKS.contains(name) && *name != "valid";
        let values = Vec::from_iter(CANDIDATE_NAMES.iter().copied().filter(is_a_value));
        self.compares() && (equates_decisions(&self.condition) || !self.condition.mentions(&values))
    }

    /// Whether it measures how answers compare with the reference's or with the truth.
    pub fn compares(&self) -> bool {
        let wants_change = self
            .limit
            .is_some_and(|limit| is_backwards(&self.condition, limit));
        self.condition.mentions(MARKS) || equates_decisions(&self.condition) && !wants_change
    }

    pub(super) fn check(raw: &At<RawGate>, source: &Source) -> Result<Self> {
        let rests_on = |mean: Mean| {
            if mean == Mean::Gain {
                "agrees"
            } else {
                "not agrees"
            }
        };
        let of_mean = raw
            .mean
            .as_ref()
            .map(|it| it.with(rests_on(it.value).to_owned()));
        let (measure, condition) = match (&raw.count, &raw.rate, &raw.change, &of_mean) {
            (Some(condition), None, None, None) => (Measure::Count, condition),
            (None, Some(condition), None, None) => (Measure::Rate, condition),
            (None, None, Some(condition), None) => (Measure::Change, condition),
            (None, None, None, Some(condition)) => (Measure::Mean, condition),
            _ => {
                let rule = "a gate needs exactly one of `count`, `rate`, `change` and `mean`";
                return Err(source.error(raw, rule));
            }
        };
        let rule = "a gate has `at_most` or `at_least`; for both, write two gates";
        source.only_if(raw.at_most.is_none(), &raw.at_least, rule)?;
        let most = raw.at_most.as_ref().map(|it| it.with(Limit::AtMost(**it)));
        let least = raw.at_least.as_ref();
        let limit = most.or(least.map(|it| it.with(Limit::AtLeast(**it))));
        let condition = source.condition(condition, &vocabulary::gate())?;
        if let Some(limit) = &limit {
            if let Some(fault) = fault_in(measure, limit.value) {
                return Err(source.error(limit, fault));
            }
            // Asking for other decisions is the one way to say that production is wrong.
            let is_meant =
                equates_decisions(&condition) && matches!(limit.value, Limit::AtLeast(_));
            source.require(
                is_meant || !is_backwards(&condition, limit.value),
                limit,
                BACKWARDS,
            )?;
            if !condition.mentions(CANDIDATE_NAMES) {
                return Err(condition.error(
                    "this never looks at the candidate's answer, so it cannot judge it; use a name \
                     such as `decision`, `agrees` or `valid`, or drop the limit to only report it",
                ));
            }
        }
        let rule = "`min_cases` is for `count` gates; a rate's bound already allows for its cases";
        source.only_if(measure == Measure::Count, &raw.min_cases, rule)?;
        let retest = raw.retest.as_deref() == Some(&true);
        let allows_none =
            measure == Measure::Count && limit.as_deref() == Some(&Limit::AtMost(0.0));
        let rule = "`retest` is for a `count` gate with `at_most = 0`; another limit allows for noise by itself";
        source.only_if(allows_none || !retest, &raw.retest, rule)?;
        Ok(Self {
            name: raw.name.clone(),
            mean: raw.mean.as_deref().copied(),
            retest,
            among: optional(&raw.among, |it| source.condition(it, AMONG))?,
            measure,
            condition,
            limit: limit.map(|limit| limit.value),
            min_cases: *raw.min_cases.as_deref().unwrap_or(&DEFAULT_MIN_CASES),
        })
    }
}

/// Why a limit could never be cleared, or never be missed.
fn fault_in(measure: Measure, limit: Limit) -> Option<&'static str> {
    use Limit::{AtLeast, AtMost};
    use Measure::{Change, Count, Rate};
    let (AtMost(value) | AtLeast(value)) = limit;
    Some(
        match (
            if measure == Measure::Mean {
                Change
            } else {
                measure
            },
            limit,
        ) {
            _ if !value.is_finite() => "a limit is a finite number",
            (Count, _) if value < 0.0 || value.fract() != 0.0 => {
                "a `count` limit is a whole number of cases; for a share of traffic use `rate`"
            }
            (Count, AtLeast(0.0))
            | (Rate, AtLeast(0.0) | AtMost(1.0))
            | (Change, AtLeast(-1.0) | AtMost(1.0)) => {
                "every candidate meets this limit, so the gate could never fail; a share is a \
             fraction, as 0.01 for 1%"
            }
            (Rate, _) if !(0.0..=1.0).contains(&value) => {
                "a `rate` limit lies between 0 and 1, as 0.05 for 5%"
            }
            (Change, _) if value.abs() > 1.0 => {
                "a `change` or a `mean` limit lies between -1 and 1, as 0.02 for 2 points"
            }
            (Rate | Change, AtMost(0.0)) => {
                "no sample can show that there is none at all; allow a margin, as in `at_most = 0.01`, \
             or use a `count` gate"
            }
            (Rate | Change, AtLeast(1.0)) | (Change, AtMost(-1.0)) => {
                "no sample can show that it always holds; allow a margin, as in `at_least = 0.99`, or \
             `count` the exceptions"
            }
            _ => return None,
        },
    )
}

/// Whether a condition that only compares answers counts a flawless one against the gate, and some
/// bad one for it.
fn is_backwards(condition: &Expr, limit: Limit) -> bool {
    let is_mark = |path: &[String]| {
        vocabulary::is_one_of(path, &["agrees", "correct", "valid"])
            || equates_decisions(condition) && vocabulary::is_one_of(path, &["decision", "truth"])
    };
    let counts_against = |marks: Marks| {
        let holds = condition.holds(&Scope::new(Row::EMPTY, &marks));
        holds.is_ok_and(|holds| holds == matches!(limit, Limit::AtMost(_)))
    };
    condition.reads().iter().all(|read| is_mark(&read.path))
        && counts_against(Marks::Flawless)
        && !(counts_against(Marks::Wrong) && counts_against(Marks::Invalid))
}

/// Whether a condition holds the decision against another, and against no given label.
fn equates_decisions(condition: &Expr) -> bool {
    let reads = condition.reads();
    let has = |path: &[&str]| reads.iter().any(|read| read.path == path);
    let has_other =
        has(&["reference", "decision"]) || has(&["logged", "decision"]) || has(&["truth"]);
    has(&["decision"]) && has_other && condition.comparisons().is_empty()
}

/// A made-up answer beside a flawless reference, on which to try a gate's condition.
#[derive(Clone, Copy, PartialEq)]
enum Marks {
    Flawless,
    Wrong,
    Invalid,
}

impl Names for Marks {
    fn get(&self, name: &str) -> Found<'_> {
        match name {
            "logged" | "reference" => Found::Names(&Self::Flawless),
            "valid" => Found::Made((*self != Self::Invalid).into()),
            "truth" => Self::Flawless.get("decision"),
            "decision" => Found::Made((*self as u8).to_string().into()),
            _ => Found::Made((*self == Self::Flawless).into()),
        }
    }
}
