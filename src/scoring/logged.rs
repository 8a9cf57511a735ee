//! Production's own reply, from a log row.

use crate::chat::Unusable;
use crate::config::Task;
use crate::expr::{Expr, Row, Scope};
use crate::records::{Reply, Usage};
use crate::util::error::Result;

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
