//! Production's own reply, from a log row.

use crate::config::Task;
use crate::expr::{Expr, Row, Scope};
use crate::records::{Reply, StopReason, Usage};
use crate::util::error::Result;

/// Production's answer with its logged usage, or none where the row has no answer.
pub fn logged_reply(task: &Task, row: Row<'_>) -> Result<Option<Reply>> {
    let scope = Scope::of_row(row);
    let Some(reply) = logged_answer(task, row)? else {
        return Ok(None);
    };
    let number = |expr: &Option<Expr>| expr.as_ref().map_or(Ok(None), |expr| expr.number(&scope));
    let usage = Usage {
        latency: number(&task.latency)?,
        prompt_tokens: number(&task.prompt_tokens)?.map(|tokens| tokens as u64),
        completion_tokens: number(&task.completion_tokens)?.map(|tokens| tokens as u64),
        ..Usage::default()
    };
    Ok(Some(Reply { usage, ..reply }))
}

/// The same without the usage.
pub fn logged_answer(task: &Task, row: Row<'_>) -> Result<Option<Reply>> {
    let scope = Scope::of_row(row);
    let Some(logged) = &task.logged else {
        return Ok(None);
    };
    let mut reply = Reply::from_value(&*logged.value(&scope)?);
    if let (Some(reply), Some(reason)) = (&mut reply, &task.finish_reason) {
        reply.ending = StopReason::of_logged(&*reason.value(&scope)?).unwrap_or(reply.ending);
    }
    Ok(reply)
}
