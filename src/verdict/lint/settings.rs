//! Mistakes that the config and its schemas show by themselves.

use serde_json::Value;

use super::{Use, schema, uses};
use crate::config::{AnswerRules, ArmKind, Config, Conversation, Prompt, Task};
use crate::expr::{Comparison, Expr, Template, label_of};
use crate::records::{INVALID, Stage};
use crate::util::error::{Error, Result};
use crate::util::text::suggest;

pub fn against_config(config: &Config) -> Result<()> {
    for task in config.tasks.values() {
        for usage in uses(config, task) {
            for read in usage.expr.reads() {
                let (rules, path) = usage.resolve(&read.path, config, task);
                check_field(rules, path).map_err(|cause| usage.expr.error(cause))?;
            }
            for comparison in [usage.expr.comparisons(), usage.expr.memberships()].concat() {
                let (rules, path) = usage.resolve(&comparison.path, config, task);
                check_comparison(rules, path, &comparison)
                    .map_err(|cause| usage.expr.error(cause))?;
            }
            check_indirect(config, task, &usage).map_err(|cause| usage.expr.error(cause))?;
        }
        check_prompts(config, task)
            .map_err(|cause| Error::input(format!("{}: {cause}", task.place)))?;
        check_labels(task).map_err(|cause| Error::input(format!("{}: {cause}", task.place)))?;
    }
    for arm in config.arms.values() {
        if let ArmKind::Cascade(cascade) = &arm.kind
            && let Some(accept) = &cascade.accept
        {
            check_accept(config, &cascade.first, accept)?;
        }
    }
    Ok(())
}

/// A filter on a value with few possibilities gives few results, and a literal must be one of them.
fn check_indirect<'a>(config: &Config, task: &'a Task, usage: &Use<'a>) -> Result<(), String> {
    let values_of = |path| {
        let (rules, path) = usage.resolve(path, config, task);
        known_values(rules, path).filter(|_| is_text(rules, path))
    };
    for (operand, literal) in usage.expr.indirect_comparisons() {
        if let Some(texts) = values_of(operand.path).and_then(|values| operand.texts(&values)) {
            one_of(&literal, &texts, "the values that it is compared with")?;
        }
    }
    let is_a_gates = task
        .gate_expressions()
        .any(|expr| std::ptr::eq(expr, usage.expr));
    for test in usage.expr.indirect_tests().iter().filter(|_| is_a_gates) {
        if let Some(truth) = values_of(test.path).and_then(|values| test.constant_truth(&values)) {
            let name = test.path.join(".");
            return Err(format!(
                "its test of `{name}` is {truth} for every value that `{name}` can have"
            ));
        }
    }
    Ok(())
}

fn is_text(rules: &AnswerRules, path: &[String]) -> bool {
    let (Some(schema), [root, steps @ ..]) = (&rules.schema, path) else {
        return true;
    };
    let values = schema::find(&schema.json, steps)
        .ok()
        .and_then(|field| field.values());
    root != "answer"
        || values
            .iter()
            .flatten()
            .all(|value| value.is_string() || value.is_null())
}

/// Every value that a part of an answer can have, if the config lists them.
fn known_values(rules: &AnswerRules, path: &[String]) -> Option<Vec<String>> {
    let (root, steps) = path.split_first()?;
    match root.as_str() {
        "decision" => Some([declared_decisions(rules)?, vec![INVALID.to_owned()]].concat()),
        "stage" => Some(Stage::NAMES.map(str::to_owned).to_vec()),
        "answer" => {
            let field = schema::find(&rules.schema.as_ref()?.json, steps).ok()?;
            Some(field.values()?.iter().filter_map(label_of).collect())
        }
        _ => None,
    }
}

/// With one request for every case, two endpoints would agree or differ on all of them alike.
fn check_prompts(config: &Config, task: &Task) -> Result<(), String> {
    for (arm, _) in config.endpoints_for(task) {
        let Some(Prompt {
            system,
            conversation: Conversation::User(user),
            ..
        }) = &task.settings_for(&arm.name).prompt
        else {
            continue;
        };
        let is_constant = !system.iter().chain([user]).any(Template::reads_row);
        if is_constant && (config.compare.reference.is_some() || user.source().contains("row.")) {
            return Err(format!(
                "the prompt of `{}` never reads the row, so every case would be the same request; \
                 a field is written with two braces, as in `{{{{ row.post }}}}`",
                arm.name
            ));
        }
    }
    Ok(())
}

/// One rule serves every task, so each of its parts need make sense in only one of them.
fn check_accept(config: &Config, first: &str, accept: &Expr) -> Result<()> {
    let of_task = |task| config.answer_rules_of(task, first);
    let rule_sets: Vec<&AnswerRules> = config.tasks.values().flat_map(of_task).collect();
    let fits_one = |check: &dyn Fn(&AnswerRules) -> Result<(), String>| {
        let results = rule_sets.iter().map(|rules| check(rules));
        let best = results.reduce(|best, next| best.or_else(|cause| next.map_err(|_| cause)));
        best.unwrap_or(Ok(())).map_err(|cause| accept.error(cause))
    };
    for read in accept.reads() {
        fits_one(&|rules| check_field(rules, &read.path))?;
    }
    for comparison in accept.comparisons() {
        fits_one(&|rules| check_comparison(rules, &comparison.path, &comparison))?;
    }
    Ok(())
}

/// The decisions that `labels` or the schema allow, if either lists them.
pub(super) fn declared_decisions(rules: &AnswerRules) -> Option<Vec<String>> {
    rules.labels.clone().or_else(|| schema_decisions(rules))
}

fn schema_decisions(rules: &AnswerRules) -> Option<Vec<String>> {
    let (root, path) = rules.decision.as_ref()?.path()?.split_first()?;
    let field = schema::find(
        &rules.schema.as_ref().filter(|_| root == "answer")?.json,
        path,
    )
    .ok()?;
    Some(field.values()?.iter().filter_map(label_of).collect())
}

fn check_labels(task: &Task) -> Result<(), String> {
    let rules = &task.base.answer_rules;
    let (Some(labels), Some(possible)) = (&rules.labels, schema_decisions(rules)) else {
        return Ok(());
    };
    labels
        .iter()
        .try_for_each(|label| one_of(label, &possible, "the schema's values for the decision"))
}

fn check_field(rules: &AnswerRules, path: &[String]) -> Result<(), String> {
    if let [root, name, ..] = path
        && root == "fields"
    {
        return one_of(
            name,
            &Vec::from_iter(rules.fields.keys().cloned()),
            "the task's `fields`",
        );
    }
    let (Some(schema), [root, steps @ ..]) = (&rules.schema, path) else {
        return Ok(());
    };
    match schema::find(&schema.json, steps) {
        Err((step, names)) if root == "answer" => Err(format!(
            "the schema {} has no field `{step}`; {}",
            schema.file,
            suggest(step, names)
        )),
        _ => Ok(()),
    }
}

fn check_comparison(
    rules: &AnswerRules,
    path: &[String],
    comparison: &Comparison,
) -> Result<(), String> {
    let literal = &comparison.literal;
    let Some((root, steps)) = path.split_first() else {
        return Ok(());
    };
    let types = match root.as_str() {
        "decision" if literal.is_null() => {
            return Err(
                "a decision is never none; an answer without one is `not valid`".to_owned(),
            );
        }
        "decision" | "stage" => Some(vec!["string"]),
        "stratum" | "truth" | "text" | "tool" if steps.is_empty() => Some(vec!["string"]),
        "valid" | "agrees" | "correct" => Some(vec!["boolean"]),
        "confidence" | "latency" | "prompt_tokens" | "completion_tokens" => Some(vec!["number"]),
        "answer" => {
            let schema = rules.schema.as_ref();
            schema.and_then(|schema| schema::find(&schema.json, steps).ok()?.types())
        }
        _ => None,
    };
    let name = comparison.path.join(".");
    let Some(label) = label_of(literal) else {
        return Ok(());
    };
    if let Some(types) = types.filter(|types| !types.contains(&type_of(literal))) {
        let fix = if types.contains(&"string") {
            format!("write '{label}'")
        } else {
            "mind the quotes".to_owned()
        };
        return Err(format!(
            "`{name}` is a {}, and is compared with the {} {literal}; {fix}",
            types.join(" or "),
            type_of(literal)
        ));
    }
    match known_values(rules, path).filter(|_| comparison.equality) {
        Some(values) => one_of(&label, &values, &format!("the values of `{name}`")),
        None => Ok(()),
    }
}

pub(super) fn one_of(literal: &str, known: &[String], what: &str) -> Result<(), String> {
    if known.iter().any(|value| value == literal) {
        return Ok(());
    }
    Err(format!(
        "`{literal}` is not among {what}; {}",
        suggest(literal, known.iter().map(String::as_str))
    ))
}

fn type_of(literal: &Value) -> &'static str {
    match literal {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
