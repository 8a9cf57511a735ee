//! `[tasks.NAME]`: one kind of call that the application makes.

mod answer_rules;
mod arm_settings;
mod exceptions;
mod queues;
mod raw;

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::arm::{Arms, graph};
use super::compare::{Compare, Control};
use super::gate::{Gate, Mean, RawGate};
use super::grader::{ExternalGrader, Grader, GradingJudge};
use super::matcher::Matcher;
use super::prompt::Prompt;
use super::source::{At, Source, optional};
use super::vocabulary::{AMONG, ROW, STRATUM};
use crate::expr::Expr;
use crate::ingest::Preset;
use crate::records::LOGGED;
use crate::records::report::Measure;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
pub use answer_rules::AnswerRules;
pub use arm_settings::ArmSettings;
pub use exceptions::{Expected, Pinned};
pub use queues::{QueueRule, queue_name};
use raw::RawTake;
pub(super) use raw::RawTask;

const DEFAULT_TAKE: Take = Take::Cases(200);

#[derive(Debug, Clone)]
pub struct Task {
    pub name: String,
    pub place: String,
    pub filter: Option<Expr>,
    pub logged: Option<Expr>,
    pub probability: Option<Expr>,
    /// Why the logged answer ended, which only a preset's rows tell apart from the answer.
    pub finish_reason: Option<Expr>,
    pub prompt_tokens: Option<Expr>,
    pub completion_tokens: Option<Expr>,
    pub latency: Option<Expr>,
    pub truth: Option<Expr>,
    /// Even an empty list says that two texts which differ are not thereby unlike.
    pub graders: Option<Vec<Grader>>,
    /// Even an empty list says that the user has chosen which fields may go.
    pub keep: Option<Vec<Expr>>,
    /// How many cases to draw from each stratum that sets no number of its own.
    pub take: Take,
    pub strata: Vec<Stratum>,
    pub queues: Vec<QueueRule>,
    pub slices: IndexMap<String, Expr>,
    pub gates: Vec<Gate>,
    /// Whether `gates = []` says that no verdict is wanted on it.
    pub is_for_figures: bool,
    pub expected: Vec<Expected>,
    /// The entries that the base has already.
    pub(super) spent: Vec<Expected>,
    pub pinned: Vec<Pinned>,
    pub(super) pinned_file: Option<PathBuf>,
    /// Under `--base`: each candidate's own arm at that revision, if it has one.
    pub base_arms: IndexMap<String, BaseArm>,
    pub control: Option<Control>,
    /// The settings for the logged answers, and for every arm without an entry of its own.
    pub base: ArmSettings,
    pub(super) overrides: IndexMap<String, ArmSettings>,
}

#[derive(Debug, Clone)]
pub struct BaseArm {
    pub name: String,
    /// Whether it is the same arm, and its answers are read by the same rules.
    pub is_alike: bool,
    pub has_other_decision: bool,
    /// Whether the base has every pinned case already.
    pub has_the_pinned: bool,
}

#[derive(Debug, Clone)]
pub struct Stratum {
    pub name: String,
    pub when: Expr,
    pub take: Take,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Take {
    Cases(usize),
    /// A part of this total, by its share of the traffic.
    ShareOf(usize),
    All,
}

impl From<RawTake> for Take {
    fn from(raw: RawTake) -> Self {
        match raw {
            RawTake::Cases(cases) => Self::Cases(cases.get()),
            RawTake::All(_) => Self::All,
        }
    }
}

impl Task {
    /// With `presets` the rows are standard ones, from which the task's defaults come.
    pub(super) fn check(
        name: &str,
        mut raw: At<RawTask>,
        presets: &[Preset],
        arms: &Arms,
        compare: &Compare,
        source: &Source,
    ) -> Result<Self> {
        let mut finish_reason = None;
        if !presets.is_empty() {
            raw.default_to_standard_row();
            let is_standard = raw.logged.iter().any(|it| it.value == "row.response");
            finish_reason = is_standard.then(|| raw.with("row.finish_reason".to_owned()));
        }
        let base = ArmSettings::of_task(&raw, source)?;
        let mut overrides = IndexMap::new();
        for (name, entry) in &raw.arms {
            if graph::known(&entry.with(name.clone()), arms, source)?.is_pipeline() {
                let rule = format!(
                    "`{name}` is a pipeline, and the arms inside it use their own entries; move \
                     these settings to theirs"
                );
                return Err(source.error(entry, rule));
            }
            overrides.insert(name.clone(), base.clone().overridden(entry, &raw, source)?);
        }
        let inherited = compare.control.as_ref();
        let defaults = inherited.unwrap_or(&compare.control_defaults);
        let control = optional(&raw.control, |it| {
            Control::check(it, defaults, arms, source)
        })?;
        let control = control.or(inherited.cloned());
        let rule = "a task has `cases` in all or `take` from each stratum, not both; a single stratum may have its own `take`";
        source.only_if(raw.take.is_none(), &raw.cases, rule)?;
        let in_all = raw.cases.as_deref().map(|it| Take::ShareOf(it.get()));
        let take = raw.take.map(Take::from).or(in_all).unwrap_or(DEFAULT_TAKE);
        let gates = gates(raw.gates.as_deref().unwrap_or_default(), source)?;
        let grader = |grader: &_| Grader::check_all(grader, raw.truth.is_some(), arms, source);
        let keep = |fields: &Vec<_>| fields.iter().map(|it| kept_field(it, source)).collect();
        check_unique(&raw.expected, |it| &it.name, source)?;
        let pinned_file = raw.pinned.as_ref().map(|file| source.resolve(file));
        // A file that is kept out of git is in no revision.
        let pinned = pinned_file
            .as_ref()
            .filter(|it| source.checkout.is_none() || it.exists());
        let task = Self {
            name: name.to_owned(),
            expected: raw
                .expected
                .iter()
                .map(|it| Expected::check(it, source))
                .collect::<Result<_>>()?,
            pinned: pinned.map_or(Ok(Vec::new()), |it| Pinned::read_all(it, name, presets))?,
            spent: Vec::new(),
            pinned_file,
            base_arms: IndexMap::new(),
            place: source.place(&raw),
            filter: optional(&raw.filter, |it| source.condition(it, ROW))?,
            logged: source.of_row(&raw.logged)?,
            probability: optional(&raw.probability, |it| source.expr(it, STRATUM))?,
            finish_reason: source.of_row(&finish_reason)?,
            prompt_tokens: source.of_row(&raw.prompt_tokens)?,
            completion_tokens: source.of_row(&raw.completion_tokens)?,
            latency: source.of_row(&raw.latency)?,
            truth: source.of_row(&raw.truth)?,
            graders: optional(&raw.grader, grader)?,
            keep: optional(&raw.keep, keep)?,
            take,
            strata: strata(&raw, take, source)?,
            slices: source.exprs(&raw.slices, AMONG)?,
            queues: QueueRule::all(&gates, compare),
            gates,
            is_for_figures: raw.gates.as_ref().is_some_and(Vec::is_empty),
            control: control.filter(|control| control.random > 0 || control.disagreements),
            base,
            overrides,
        };
        let rule = "`retest` does not go with a judge, whose own noise it cannot tell from the model's; use `mean`";
        source
            .require(
                !task.retests() || task.judges().next().is_none(),
                &raw,
                rule,
            )
            .map(|()| task)
    }

    pub fn retests(&self) -> bool {
        self.gates.iter().any(|gate| gate.retest)
    }

    pub fn measures(&self, mean: Mean) -> bool {
        self.gates.iter().any(|gate| gate.mean == Some(mean))
    }

    /// Whether a truth or a grader can tell a better answer from a worse one, without a person's labels.
    pub fn can_rank_answers(&self) -> bool {
        self.truth.is_some() || self.is_graded_without_truth() || self.judges().next().is_some()
    }

    /// The arm that can give a reference's answer again: itself, or for the log the control.
    pub fn rerun_arm<'a>(&'a self, reference: &'a str) -> Option<&'a str> {
        match reference {
            LOGGED => self.control.as_ref().map(|it| it.arm.as_str()),
            arm => Some(arm),
        }
    }

    /// The `expected` entries that are not spent, each with its place among all.
    pub fn accepting(&self) -> impl Iterator<Item = (usize, &Expected)> {
        self.expected
            .iter()
            .enumerate()
            .filter(|it| !self.spent.iter().any(|old| old.is_same_as(it.1)))
    }

    /// How many of its pinned cases another revision lacks. A file that git does not hold is the same in all.
    pub(super) fn new_pinned(&self, other: &Self) -> usize {
        let is_unread = |task: &Self| task.pinned_file.as_ref().is_some_and(|it| !it.exists());
        let is_new =
            |own: &&Pinned| !is_unread(other) && !other.pinned.iter().any(|it| it.is_same_as(own));
        self.pinned.iter().filter(is_new).count()
    }

    /// The fingerprint of how its answers are marked.
    pub(super) fn grading_fingerprint(&self) -> String {
        let each = |it: &Grader| {
            (
                it.fingerprint(),
                it.matcher.as_ref().map(|it| it.ignore_text),
                it.external.as_ref().map(|it| it.fingerprint.clone()),
            )
        };
        let graders = self
            .graders
            .as_ref()
            .map(|all| Vec::from_iter(all.iter().map(each)));
        Fingerprint::new()
            .with_json(&(graders, self.truth.as_ref().map(Expr::spelling)))
            .hex()
    }

    pub fn is_base_arm(&self, arm: &str) -> bool {
        self.base_arms.values().any(|it| it.name == arm)
    }

    pub fn graders(&self) -> impl Iterator<Item = &Grader> {
        self.graders.iter().flatten()
    }

    pub fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        self.graders().flat_map(|grader| &grader.matcher)
    }

    pub fn external_graders(&self) -> impl Iterator<Item = &ExternalGrader> {
        self.graders().flat_map(|grader| &grader.external)
    }

    pub fn judges(&self) -> impl Iterator<Item = &GradingJudge> {
        self.external_graders().filter_map(ExternalGrader::judge)
    }

    /// Whether graders say what agrees. Otherwise equal decisions do.
    pub fn grades_agreement(&self) -> bool {
        let graders = self.graders.as_ref();
        graders.is_some_and(|all| all.is_empty() || all.iter().any(Grader::sets_agrees))
    }

    /// Whether a grader tells right from wrong with no `truth`.
    pub fn is_graded_without_truth(&self) -> bool {
        let has_pattern = self.graders().any(|grader| grader.required.is_some());
        let needs_nothing = self.external_graders().any(|it| it.against.is_none());
        self.truth.is_none() && (has_pattern || needs_nothing)
    }

    /// The gates that have a limit, each with its place among all of them.
    pub fn deciding_gates(&self) -> impl Iterator<Item = (usize, &Gate)> {
        let gates = self.gates.iter().enumerate();
        gates.filter(|(_, gate)| gate.limit.is_some())
    }

    /// The expression for the logged request or messages, if the task replays those.
    pub fn logged_prompt(&self) -> Option<&Expr> {
        self.base.prompt.as_ref()?.logged()
    }

    pub fn settings_for(&self, arm: &str) -> &ArmSettings {
        self.overrides.get(arm).unwrap_or(&self.base)
    }

    pub(super) fn settings_mut(&mut self) -> impl Iterator<Item = &mut ArmSettings> {
        std::iter::once(&mut self.base).chain(self.overrides.values_mut())
    }

    /// Whether rows in no named stratum get one per logged decision.
    pub fn stratifies_by_decision(&self) -> bool {
        let rules = &self.base.answer_rules;
        self.logged.is_some() && (rules.decision.is_some() || rules.labels.is_some())
    }

    pub fn has_external_graders(&self) -> bool {
        self.external_graders().next().is_some()
    }

    /// The expressions that give a row its stratum and its weight.
    pub fn draw_expressions(&self) -> impl Iterator<Item = &Expr> {
        self.strata
            .iter()
            .map(|stratum| &stratum.when)
            .chain(&self.probability)
    }

    /// Whether a gate with a limit reads the latency of the reference, or else of a candidate.
    pub fn gates_latency(&self, of_reference: bool) -> bool {
        self.deciding_gates().any(|(_, gate)| {
            let mut reads = gate
                .among
                .iter()
                .chain([&gate.condition])
                .flat_map(Expr::reads);
            reads.any(|read| match of_reference {
                true if gate.measure != Measure::Change => read.path == ["reference", "latency"],
                _ => read.path == ["latency"],
            })
        })
    }

    /// The conditions of its gates, `among` included.
    pub fn gate_expressions(&self) -> impl Iterator<Item = &Expr> {
        self.gates
            .iter()
            .flat_map(|gate| gate.among.iter().chain([&gate.condition]))
    }

    /// Where the log has production's answer, and what that answer took.
    pub(super) fn logged_facts(&self) -> [&Option<Expr>; 4] {
        let (prompt, completion) = (&self.prompt_tokens, &self.completion_tokens);
        [&self.logged, &self.latency, prompt, completion]
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let settings = self.overrides.values();
        let settings = std::iter::once(&self.base).chain(settings).flat_map(|it| {
            let prompt = it.prompt.iter().flat_map(Prompt::expressions);
            prompt.chain(it.answer_rules.expressions())
        });
        (self.logged_facts().into_iter().flatten())
            .chain(&self.truth)
            .chain(self.keep.iter().flatten())
            .chain(settings)
            .chain(self.judges().flat_map(|judge| &judge.question))
            .chain(self.graders().flat_map(|grader| &grader.when))
            .chain(self.slices.values())
            .chain(self.expected.iter().map(|it| &it.when))
            .chain(self.gate_expressions())
    }

    /// A name that nothing sets is always none, and a condition on it would never fire.
    pub(super) fn check_names_are_set(&self) -> Result<()> {
        self.draw_expressions()
            .try_for_each(|it| self.check_known_in_the_scan(it))?;
        let whens = self.graders().flat_map(|grader| &grader.when);
        let others = self
            .slices
            .values()
            .chain(self.draw_expressions())
            .chain(whens);
        for expr in self.gate_expressions().chain(others) {
            for read in expr.reads() {
                let steps: Vec<&str> = read.path.iter().map(String::as_str).collect();
                let unset = match steps[..] {
                    ["logged", ..] if self.logged.is_none() => "logged",
                    ["correct"] | [_, "correct"] if self.is_graded_without_truth() => continue,
                    ["truth" | "correct", ..] | ["logged" | "reference", "correct"]
                        if self.truth.is_none() =>
                    {
                        "truth"
                    }
                    _ => continue,
                };
                let path = steps.join(".");
                return Err(expr.error(format!("`{path}` needs the task to set `{unset}`")));
            }
        }
        Ok(())
    }

    fn check_known_in_the_scan(&self, when: &Expr) -> Result<()> {
        let is_graded_later = self.external_graders().any(ExternalGrader::sets_correct);
        for read in when.reads().iter().filter(|read| read.path[0] == "logged") {
            let name = &read.path[1];
            if name == "fields" || name == "correct" && is_graded_later {
                return Err(when.error(format!(
                    "`logged.{name}` is not known while the sample is drawn; use `logged.answer`, \
                     `logged.decision` or a field of the row"
                )));
            }
        }
        Ok(())
    }
}

fn strata(raw: &RawTask, default_take: Take, source: &Source) -> Result<Vec<Stratum>> {
    check_unique(&raw.strata, |stratum| &stratum.name, source)?;
    let check = |stratum: &At<raw::RawStratum>| {
        let when = source.condition(&stratum.when, STRATUM)?;
        Ok(Stratum {
            name: stratum.name.clone(),
            when,
            take: stratum.take.map_or(default_take, Take::from),
        })
    };
    raw.strata.iter().map(check).collect()
}

fn gates(raw: &[At<RawGate>], source: &Source) -> Result<Vec<Gate>> {
    check_unique(raw, |gate| &gate.name, source)?;
    raw.iter().map(|it| Gate::check(it, source)).collect()
}

fn check_unique<T>(items: &[At<T>], name: fn(&T) -> &String, source: &Source) -> Result<()> {
    let mut seen = HashSet::new();
    items.iter().try_for_each(|item| {
        let rule = format!("the name `{}` is used twice; rename one", name(item));
        source.require(seen.insert(name(item)), item, &rule)
    })
}

fn kept_field(text: &At<String>, source: &Source) -> Result<Expr> {
    let expr = source.expr(text, ROW)?;
    let is_field = matches!(&expr.reads()[..], [read] if read.path.len() > 1);
    let rule = "each entry of `keep` is a field, as in \"row.secret\"";
    source.require(is_field, text, rule).map(|()| expr)
}
