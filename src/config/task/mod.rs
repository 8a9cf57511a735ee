//! `[tasks.NAME]`: one kind of call that the application makes.

mod arm_settings;
mod raw;

use indexmap::IndexMap;

use super::content::kept_field;
use super::grader::Grader;
use super::source::{At, Source};
use super::vocabulary::{AMONG, ROW, STRATUM};
use super::{Config, Control, Gate, Prompt, arm};
use crate::expr::Expr;
use crate::util::error::Result;
pub use arm_settings::ArmSettings;
use raw::RawTake;
pub(super) use raw::RawTask;

const DEFAULT_TAKE: Take = Take::Cases(200);

#[derive(Debug, Clone)]
pub struct Task {
    pub name: String,
    pub place: String,
    pub filter: Option<Expr>,
    pub logged: Option<Expr>,
    /// Why the logged answer ended, which only a preset's rows tell apart from the answer.
    pub finish_reason: Option<Expr>,
    pub prompt_tokens: Option<Expr>,
    pub completion_tokens: Option<Expr>,
    pub latency: Option<Expr>,
    pub truth: Option<Expr>,
    pub grader: Option<Grader>,
    /// Even an empty list says that the user has chosen which fields may go.
    pub keep: Option<Vec<Expr>>,
    /// For the strata that set none of their own.
    pub take: Take,
    pub strata: Vec<Stratum>,
    pub slices: IndexMap<String, Expr>,
    pub gates: Vec<Gate>,
    pub control: Option<Control>,
    /// For the logged answers, and for every arm without an entry of its own.
    pub base: ArmSettings,
    overrides: IndexMap<String, ArmSettings>,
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
    pub(super) fn check(
        name: &str,
        mut raw: At<RawTask>,
        config: &Config,
        source: &Source<'_>,
    ) -> Result<Self> {
        let mut finish_reason = None;
        if config.log.as_ref().is_some_and(|log| log.preset.is_some()) {
            raw.default_to_standard_row();
            let is_standard = raw
                .logged
                .as_ref()
                .is_some_and(|l| l.value == "row.response");
            finish_reason = is_standard.then(|| raw.with("row.finish_reason".to_owned()));
        }
        let base = ArmSettings::of_task(&raw, raw.prompt.as_ref(), source)?;
        let mut overrides = IndexMap::new();
        for (name, entry) in &raw.arms {
            let name = arm::known(&entry.with(name.clone()), &config.arms, source)?;
            if config.arms[&name].is_pipeline() {
                let rule = format!(
                    "`{name}` is a pipeline, and the arms inside it use their own entries; move \
                     these settings to theirs"
                );
                return Err(source.error(entry, rule));
            }
            overrides.insert(name, base.overridden(entry, raw.prompt.as_ref(), source)?);
        }
        let compare = &config.compare;
        let inherited = compare
            .control
            .as_ref()
            .unwrap_or(&compare.control_defaults);
        let control = raw
            .control
            .as_ref()
            .map(|own| Control::check(own, inherited, &config.arms, source));
        let control = control.transpose()?.or_else(|| compare.control.clone());
        let take = raw.take.map_or(DEFAULT_TAKE, Take::from);
        let grader = (raw.grader.as_ref())
            .map(|grader| Grader::check(grader, raw.truth.is_some(), &config.arms, source));
        let keep = (raw.keep.as_ref())
            .map(|fields| fields.iter().map(|it| kept_field(it, source)).collect());
        let task = Self {
            name: name.to_owned(),
            place: source.place(&raw),
            filter: source.optional_condition(&raw.filter, ROW)?,
            logged: source.optional_expr(&raw.logged, ROW)?,
            finish_reason: source.optional_expr(&finish_reason, ROW)?,
            prompt_tokens: source.optional_expr(&raw.prompt_tokens, ROW)?,
            completion_tokens: source.optional_expr(&raw.completion_tokens, ROW)?,
            latency: source.optional_expr(&raw.latency, ROW)?,
            truth: source.optional_expr(&raw.truth, ROW)?,
            grader: grader.transpose()?,
            keep: keep.transpose()?,
            take,
            strata: strata(&raw, take, source)?,
            slices: slices(&raw, source)?,
            gates: gates(&raw, source)?,
            control: control.filter(|control| control.random > 0 || control.disagreements),
            base,
            overrides,
        };
        task.check_needs(config)
            .map_err(|need| source.error(&raw, format!("the task `{name}` {need}")))?;
        task.check_names_are_set()?;
        Ok(task)
    }

    pub fn settings_for(&self, arm: &str) -> &ArmSettings {
        self.overrides.get(arm).unwrap_or(&self.base)
    }

    pub(super) fn setups_mut(&mut self) -> impl Iterator<Item = &mut ArmSettings> {
        std::iter::once(&mut self.base).chain(self.overrides.values_mut())
    }

    /// Whether rows in no named stratum get one per logged decision.
    pub fn stratifies_by_decision(&self) -> bool {
        let reading = &self.base.answer_rules;
        self.logged.is_some() && (reading.decision.is_some() || reading.labels.is_some())
    }

    /// The conditions of its gates, `among` included.
    pub fn gate_expressions(&self) -> impl Iterator<Item = &Expr> {
        self.gates
            .iter()
            .flat_map(|gate| gate.among.iter().chain([&gate.condition]))
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let facts = [
            &self.logged,
            &self.prompt_tokens,
            &self.completion_tokens,
            &self.latency,
            &self.truth,
        ];
        let setups = std::iter::once(&self.base)
            .chain(self.overrides.values())
            .flat_map(|setup| {
                setup
                    .prompt
                    .iter()
                    .flat_map(Prompt::expressions)
                    .chain(setup.answer_rules.expressions())
            });
        facts
            .into_iter()
            .flatten()
            .chain(self.keep.iter().flatten())
            .chain(setups)
            .chain(self.judge().and_then(|judge| judge.question.as_ref()))
            .chain(self.slices.values())
            .chain(self.gate_expressions())
    }

    fn check_needs(&self, config: &Config) -> Result<(), String> {
        if self.logged.is_none() && config.compare.reference.is_none() {
            return Err(
                "needs `logged`, an expression for production's answer such as \
                        \"row.response\", or else an arm as `[compare] reference`"
                    .to_owned(),
            );
        }
        let mut arms = config.arms_for(self).into_iter();
        if let Some(arm) = arms.find(|arm| self.logged.is_none() && config.is_what_if(arm)) {
            return Err(format!(
                "needs `logged`, since the arm `{}` falls back on it",
                arm.name
            ));
        }
        let unprompted = |name: &&String| self.settings_for(name).prompt.is_none();
        match config
            .endpoints_for(self)
            .iter()
            .map(|(arm, _)| &arm.name)
            .find(unprompted)
        {
            Some(arm) => Err(format!(
                "needs a `prompt`, since the arm `{arm}` calls an endpoint"
            )),
            None => Ok(()),
        }
    }

    /// A name that nothing sets is always none, and a condition on it would never fire.
    fn check_names_are_set(&self) -> Result<()> {
        for expr in self
            .gate_expressions()
            .chain(self.slices.values())
            .chain(self.strata.iter().map(|stratum| &stratum.when))
        {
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
                return Err(expr.error(format!(
                    "`{}` needs the task to set `{unset}`",
                    steps.join(".")
                )));
            }
        }
        Ok(())
    }
}

fn strata(raw: &RawTask, default_take: Take, source: &Source<'_>) -> Result<Vec<Stratum>> {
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

fn slices(raw: &RawTask, source: &Source<'_>) -> Result<IndexMap<String, Expr>> {
    let check = |(name, text): (&String, _)| Ok((name.clone(), source.expr(text, AMONG)?));
    raw.slices.iter().map(check).collect()
}

fn gates(raw: &RawTask, source: &Source<'_>) -> Result<Vec<Gate>> {
    check_unique(&raw.gates, |gate| &gate.name, source)?;
    raw.gates
        .iter()
        .map(|gate| Gate::check(gate, source))
        .collect()
}

fn check_unique<T>(
    items: &[At<T>],
    name: impl Fn(&T) -> &String,
    source: &Source<'_>,
) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match items.iter().find(|item| !seen.insert(name(item))) {
        Some(item) => Err(source.error(
            item,
            format!("the name `{}` is used twice; rename one", name(item)),
        )),
        None => Ok(()),
    }
}
