//! Mistakes that show only against the drawn rows and their answers.

use indexmap::IndexSet;

use super::seen::{FACTS, Presence, Seen};
use super::settings::{declared_decisions, one_of};
use super::{removed, spelling, strata, uses};
use crate::config::Config;
use crate::expr::Expr;
use crate::records::{Case, INVALID, Manifest, TaskCounts};
use crate::scoring::TaskAnswers;
use crate::util::error::{Error, Result};

/// Before any request: `all` need hold no more than the logged answers.
pub fn against_sample(
    config: &Config,
    manifest: &Manifest,
    cases: &[Case],
    all: &TaskAnswers<'_, '_>,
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
    strata::check(
        all,
        manifest
            .tasks
            .get(&task.name)
            .is_some_and(|it| it.made_from == TaskCounts::FROZEN),
    )?;
    let seen = Seen::of(config, all)?;
    let rules = &task.base.answer_rules;
    if let Some(decision) = rules.decision.as_ref().filter(|_| rules.schema.is_none()) {
        for read in decision.reads().iter().filter(|read| !read.guarded) {
            check_answer_field(&read.path, &seen).map_err(|cause| decision.error(cause))?;
        }
    }
    if let Some((why, text)) = seen
        .first_invalid
        .as_ref()
        .filter(|_| !seen.has_a_valid_answer)
    {
        return Err(Error::input(format!(
            "{}: every logged answer of the task `{}` is invalid ({why}), such as {text:?}; check \
             `logged`, `schema`, `decision`, `labels` and `rules`",
            task.place, task.name
        )));
    }
    spelling::check_labels(task, &seen)?;
    spelling::check_truths(task, &seen)?;
    check_literals(config, all, &seen, false)
}

/// Once the arms have answered.
pub fn against_answers(config: &Config, all: &TaskAnswers<'_, '_>) -> Result<()> {
    let seen = Seen::of(config, all)?;
    for usage in uses(config, all.task) {
        for read in usage.expr.reads().iter().filter(|read| !read.guarded) {
            let (rules, path) = usage.resolve(&read.path, config, all.task);
            if rules.schema.is_none() {
                check_answer_field(path, &seen).map_err(|cause| usage.expr.error(cause))?;
            }
        }
    }
    spelling::check_field_values(config, all.task, &seen)?;
    check_literals(config, all, &seen, true)
}

fn check_row_fields(expr: &Expr, manifest: &Manifest, cases: &[Case]) -> Result<()> {
    for read in expr
        .reads()
        .iter()
        .filter(|read| !read.guarded && read.path[0] == "row")
    {
        if !manifest.fields_seen.contains(&read.path.join(".")) {
            let mut presence = Presence::default();
            for case in cases {
                presence.see(&read.path, &case.load_row()?.fields);
                if presence.is_whole(&read.path) {
                    break;
                }
            }
            presence
                .check(&read.path, "no drawn row")
                .map_err(|cause| expr.error(cause))?;
        }
    }
    Ok(())
}

fn check_answer_field(path: &[String], seen: &Seen) -> Result<(), String> {
    match (seen.paths.get(path), path.first().map(String::as_str)) {
        // Where nothing parsed, the answers are invalid, and the report says so.
        (Some((presence, _)), _) if presence.is_tried => presence.check(path, "no answer"),
        (_, Some(name))
            if FACTS.contains(&name) && seen.has_a_valid_answer && !seen.facts.contains(name) =>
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

/// Literals compared with strata, truths, tools and undeclared decisions must have been seen.
fn check_literals(
    config: &Config,
    all: &TaskAnswers<'_, '_>,
    seen: &Seen,
    all_answered: bool,
) -> Result<()> {
    let task = all.task;
    let declared = declared_decisions(&task.base.answer_rules).unwrap_or_default();
    let decisions = unique(
        declared
            .iter()
            .chain(&seen.decisions)
            .chain(&seen.truths)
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
    let tools = Vec::from_iter(seen.tools.iter().cloned());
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
