//! Production's own reply, and how it was asked for, from a log row.

use serde_json::Value;

use crate::chat::Unusable;
use crate::config::Task;
use crate::expr::{Expr, Row, Scope, walk};
use crate::ingest::loose_name;
use crate::records::{Case, Reply, Usage};
use crate::util::error::Result;

/// The names, in loose spelling, under which home-made logs keep a call's model.
pub const MODEL_NAMES: &str =
    "model modelname modelid modelversion llm llmmodel deployment deploymentname engine";

/// Production's answer with its logged usage, or why the row has none that can be used. The outer
/// error is a fault in the config.
pub fn logged_reply(task: &Task, row: Row<'_>) -> Result<Result<Reply, Unusable>> {
    let mut logged = logged_answer(task, row)?;
    let scope = Scope::of_row(row);
    let number = |expr: &Option<Expr>| expr.as_ref().map_or(Ok(None), |expr| expr.number(&scope));
    if let Ok(reply) = &mut logged {
        reply.usage = Usage {
            latency: number(&task.latency)?,
            prompt_tokens: number(&task.prompt_tokens)?.map(|tokens| tokens as u64),
            completion_tokens: number(&task.completion_tokens)?.map(|tokens| tokens as u64),
            ..Usage::default()
        };
    }
    Ok(logged)
}

/// The same without the usage.
pub fn logged_answer(task: &Task, row: Row<'_>) -> Result<Result<Reply, Unusable>> {
    let scope = Scope::of_row(row);
    let [answer, stop_reason] = [&task.logged, &task.finish_reason]
        .map(|expr| expr.as_ref().map(|expr| expr.value(&scope)).transpose());
    Ok(Reply::from_logged(
        &answer?.unwrap_or_default(),
        &stop_reason?.unwrap_or_default(),
    ))
}

/// A setting of production's call, such as its `model`: from the logged request, or from the row.
pub(super) fn logged_setting(prompt: Option<&Expr>, row: Row<'_>, name: &str) -> Option<Value> {
    let prompt = prompt.and_then(|it| it.value(&Scope::of_row(row)).ok());
    let beside = ["request", "params", "parameters"].map(|key| &row.fields[key]);
    let mut places = prompt
        .as_deref()
        .into_iter()
        .chain(beside)
        .chain([row.fields]);
    let path = [name.to_owned()];
    places.find_map(|place| {
        Some(walk(place, &path)?.into_owned()).filter(|it| !it.is_null() && it != "")
    })
}

pub fn logged_temperature(prompt: Option<&Expr>, row: Row<'_>) -> Option<f64> {
    match logged_setting(prompt, row, "temperature")? {
        Value::String(text) => row.cells.number(&text)?.as_f64(),
        number => number.as_f64(),
    }
}

/// The names that the log gives the model behind a row. The one that it answered under comes first.
pub fn logged_models(
    task: &Task,
    case: &Case,
    row: Row<'_>,
    logged: Option<&Reply>,
) -> Vec<String> {
    let answered = case
        .served_by
        .iter()
        .chain(logged.and_then(|it| it.served_by.as_ref()));
    let holders = [row.fields, &row.fields["metadata"], &row.fields["meta"]];
    let named = holders
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .filter(|it| it.1.is_string());
    let named = Vec::from_iter(named.map(|(key, value)| (loose_name(key), value)));
    let fields = MODEL_NAMES.split(' ').flat_map(|name| {
        named
            .iter()
            .filter(move |it| it.0 == name)
            .map(|it| Some(it.1.clone()))
    });
    let asked = fields.chain([logged_setting(task.logged_prompt(), row, "model")]);
    answered
        .cloned()
        .chain(asked.filter_map(|it| Some(it?.as_str()?.to_owned())))
        .filter(|it| !it.is_empty())
        .collect()
}
