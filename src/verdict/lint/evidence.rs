//! Mistakes that show only against the drawn rows and their answers.

use indexmap::IndexSet;
use serde_json::Value;

use super::settings::{declared_decisions, one_of};
use super::{frozen, removed, spelling, uses};
use crate::config::Config;
use crate::expr::{Expr, Found, Names, walk};
use crate::records::{Case, INVALID, Manifest};
use crate::scoring::{Invalid, ParsedAnswer, TaskAnswers};
use crate::util::error::{Error, Result};
use crate::util::text::suggest;

/// Before any request: `all` need hold no more than the logged answers.
pub fn against_sample(
    config: &Config,
    manifest: &Manifest,
    cases: &[Case],
    all: &TaskAnswers<'_>,
) -> Result<()> {
    let task = all.task;
    removed::check(config, task, &all.cases)?;

    for expr in config.expressions_for(task) {
        check_row_fields(expr, manifest, cases)?;
    }
    // Merged changes may have left the log's answers behind, and the base's take their place.
    if config.base.is_some() {
        return Ok(());
    }
    frozen::check(manifest, all)?;
    let logged: Vec<&ParsedAnswer> = all.logged().iter().flatten().collect();
    let rules = &task.base.answer_rules;
    if let Some(decision) = rules.decision.as_ref().filter(|_| rules.schema.is_none()) {
        for read in decision.reads().iter().filter(|read| !read.guarded) {
            check_answer_field(&read.path, &logged).map_err(|cause| decision.error(cause))?;
        }
    }
    if let Some(first) = logged
        .first()
        .filter(|_| !logged.iter().any(|answer| answer.is_valid()))
    {
        return Err(Error::input(format!(
            "{}: every logged answer of the task `{}` is invalid ({}), such as {:?}; check \
             `logged`, `schema`, `decision`, `labels` and `rules`",
            task.place,
            task.name,
            first.invalid.as_ref().map_or("", Invalid::as_str),
            crate::util::text::clip(&first.shown(), 120)
        )));
    }
    spelling::check_labels(all)?;
    spelling::check_truths(all)?;
    check_literals(config, all, false)
}

/// Once the arms have answered.
pub fn against_answers(config: &Config, all: &TaskAnswers<'_>) -> Result<()> {
    let answers: Vec<&ParsedAnswer> = all.all_answers().collect();
    for usage in uses(config, all.task) {
        for read in usage.expr.reads().iter().filter(|read| !read.guarded) {
            let (rules, path) = usage.resolve(&read.path, config, all.task);
            if rules.schema.is_none() {
                check_answer_field(path, &answers).map_err(|cause| usage.expr.error(cause))?;
            }
        }
    }
    spelling::check_field_values(config, all)?;
    check_literals(config, all, true)
}

fn check_row_fields(expr: &Expr, manifest: &Manifest, cases: &[Case]) -> Result<()> {
    for read in expr
        .reads()
        .iter()
        .filter(|read| !read.guarded && read.path[0] == "row")
    {
        if !manifest.fields_seen.contains(&read.path.join(".")) {
            check_present(
                &read.path,
                cases.iter().map(|case| &case.row),
                "no drawn row",
            )
            .map_err(|cause| expr.error(cause))?;
        }
    }
    Ok(())
}

fn check_answer_field(path: &[String], answers: &[&ParsedAnswer]) -> Result<(), String> {
    let parsed = answers.iter().filter_map(|answer| answer.answer.as_ref());
    match path.first().map(String::as_str) {
        // Where nothing parsed, the answers are invalid, and the report says so.
        Some("answer") if parsed.clone().next().is_some() => {
            check_present(path, parsed, "no answer")
        }
        Some(name @ ("confidence" | "latency" | "prompt_tokens" | "completion_tokens"))
            if answers.iter().any(|answer| answer.is_valid())
                && answers
                    .iter()
                    .all(|answer| matches!(answer.get(name), Found::Nothing)) =>
        {
            let or = if name == "latency" {
                ", or ask an endpoint without --offline"
            } else {
                ""
            };
            Err(format!(
                "no answer has a `{name}`; set the task's `{name}`{or}"
            ))
        }
        _ => Ok(()),
    }
}

/// Whether any of `values` has the keys that follow the path's first name.
fn check_present<'a>(
    path: &[String],
    values: impl Iterator<Item = &'a Value> + Clone,
    none: &str,
) -> Result<(), String> {
    let steps = &path[1..];
    let has = |steps: &[String]| values.clone().any(|value| walk(value, steps).is_some());
    let Some(lacking) = (0..steps.len()).find(|last| !has(&steps[..=*last])) else {
        return Ok(());
    };
    let mut names = IndexSet::new();
    for parent in values
        .clone()
        .filter_map(|value| walk(value, &steps[..lacking]))
    {
        names.extend(
            parent
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys().cloned()),
        );
    }
    Err(format!(
        "{none} has `{}` ({}); if it may be absent, guard it with `is defined` or `default`",
        path[..=lacking + 1].join("."),
        suggest(&steps[lacking], names.iter().map(String::as_str))
    ))
}

/// Literals compared with strata, truths, tools and undeclared decisions must have been seen.
fn check_literals(config: &Config, all: &TaskAnswers<'_>, all_answered: bool) -> Result<()> {
    let task = all.task;
    let declared = declared_decisions(&task.base.answer_rules).unwrap_or_default();
    let seen = all
        .all_answers()
        .map(|answer| &answer.decision)
        .chain(all.truths.iter().flatten());
    let decisions = unique(
        declared
            .iter()
            .chain(seen)
            .map(String::as_str)
            .chain([INVALID]),
    );
    let named = task.strata.iter().map(|stratum| &stratum.name);
    let by_decision = declared.iter().filter(|_| task.stratifies_by_decision());
    let strata = unique(
        named
            .chain(all.cases.iter().map(|case| &case.stratum))
            .chain(by_decision)
            .map(String::as_str),
    );
    let tools = unique(
        all.all_answers()
            .flat_map(|answer| &answer.reply.tool_calls)
            .map(|call| call.name.as_str()),
    );

    for usage in uses(config, task) {
        for comparison in usage
            .expr
            .comparisons()
            .iter()
            .filter(|comparison| comparison.equality)
        {
            let Some(literal) = comparison.literal.as_str() else {
                continue;
            };
            let (rules, path) = usage.resolve(&comparison.path, config, task);
            // A candidate may yet give a decision that the log lacks, but hardly a misspelling of one.
            let is_near = |known: &[String]| {
                spelling::respelt(literal, &known.iter().map(String::as_str).collect()).is_some()
            };
            let checked = match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["stratum"] => one_of(literal, &strata, "the strata"),
                ["decision"] if declared_decisions(rules).is_some() => Ok(()),
                ["decision" | "truth"] if all_answered || is_near(&decisions) => one_of(
                    literal,
                    &decisions,
                    "the decisions seen (declare any other in `labels`)",
                ),
                ["tool"] if all_answered && is_near(&tools) => {
                    one_of(literal, &tools, "the tools called")
                }
                _ => Ok(()),
            };
            checked.map_err(|cause| usage.expr.error(cause))?;
        }
        spelling::check_filtered_decisions(config, task, &usage, &decisions)?;
    }
    Ok(())
}

fn unique<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    texts
        .collect::<IndexSet<_>>()
        .into_iter()
        .map(str::to_owned)
        .collect()
}
