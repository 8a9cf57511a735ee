//! One arm's answer where it is valid and accepted, and otherwise another's.

use futures_util::future::BoxFuture;

use super::Question;
use crate::chat::Unusable;
use crate::config::{AnswerRules, Cascade, Config, Task};
use crate::endpoint::Failure;
use crate::expr::{Expr, Scope};
use crate::records::{Case, Hop, LOGGED, Note, Reply, Usage};
use crate::scoring::{Contract, Habits, at_case, logged_reply, parse_answer};
use crate::util::error::{Error, Result};

/// A stage's reply. The stage is asked only when this is awaited.
type Pending<'a> = BoxFuture<'a, Result<Reply, Failure>>;

/// `then` is none in a what-if. With `live`, a fault in the first stage sends the case on to it.
pub async fn answer(
    cascade: &Cascade,
    live: bool,
    question: Question<'_>,
    first: Pending<'_>,
    then: Option<Pending<'_>>,
) -> Result<Reply, Failure> {
    let Question { config, case, .. } = question;
    let task = config.tasks.get(&case.task);
    let mut first = match hop(&cascade.first, first).await {
        Ok(first) => first,
        Err(failure) if live => Hop {
            arm: cascade.first.clone(),
            reply: Reply {
                notes: vec![Note::PassedOver(failure.into_error().to_string())],
                usage: Usage::nothing(),
                ..Reply::default()
            },
        },
        // In a replay, passing this on would credit the first stage with the second's answer.
        Err(failure) => return Err(failure),
    };
    match accepts(question, cascade.accept.as_ref(), &first) {
        Ok(true) => return Ok(Reply::of_cascade(first, None)),
        Ok(false) => {}
        Err(error) if live => first.reply.notes.push(Note::PassedOver(error.to_string())),
        Err(error) => return Err(error.into()),
    }
    let missing = || Failure::case(Unusable::Missing.to_string());
    let then = match (then, task) {
        (Some(then), _) => hop(&cascade.then, then).await?,
        (None, Some(task)) => logged_hop(config, task, case)?.ok_or_else(missing)?,
        (None, None) => return Err(Error::input("a what-if needs a log").into()),
    };
    Ok(Reply::of_cascade(first, Some(then)))
}

async fn hop(arm: &str, reply: Pending<'_>) -> Result<Hop, Failure> {
    let reply = reply.await.map_err(|it| it.at(&format!("`{arm}`")))?;
    let arm = arm.to_owned();
    Ok(Hop { arm, reply })
}

/// Whether a first stage's reply, read by its author's settings, is valid and meets `accept`.
fn accepts(question: Question<'_>, accept: Option<&Expr>, hop: &Hop) -> Result<bool> {
    let (case, author) = (question.case, hop.reply.author(&hop.arm));
    let (task, plain) = (
        question.config.tasks.get(&case.task),
        AnswerRules::default(),
    );
    let rules = task.map_or(&plain, |task| &task.settings_for(author).answer_rules);
    let row = case.load_row()?;
    let of_row = |task| {
        Contract::of_row(
            task,
            task.settings_for(author),
            row.row(),
            Habits::default(),
        )
    };
    let contract = task.map(of_row).unwrap_or_default();
    let contract = match question.bodies.text(case, author)? {
        Some(body) => contract.with_request(&body).over_the_wire(),
        None => contract,
    };
    let check = || {
        let answer = parse_answer(hop.reply.clone(), rules, &contract, row.row())?;
        match accept {
            Some(accept) if answer.is_valid() => accept.holds(&Scope::new(row.row(), &answer)),
            _ => Ok(answer.is_valid()),
        }
    };
    check().map_err(|error| match task {
        Some(_) => at_case(error, case),
        None => error,
    })
}

/// A what-if's second hop: production's answer, at the price of the control's arm.
pub fn logged_hop(config: &Config, task: &Task, case: &Case) -> Result<Option<Hop>> {
    let logged =
        logged_reply(task, case.load_row()?.row()).map_err(|error| at_case(error, case))?;
    let Ok(mut reply) = logged else {
        return Ok(None);
    };
    reply.usage.cost = task.control.as_ref().and_then(|control| {
        let production = config.arms.get(&control.arm)?;
        let price = production.endpoint()?.price?;
        let (input, output) = (reply.usage.prompt_tokens?, reply.usage.completion_tokens?);
        Some(price.cost(
            input as f64,
            reply.usage.cached_tokens.unwrap_or(0) as f64,
            output as f64,
        ))
    });
    Ok(Some(Hop {
        arm: LOGGED.to_owned(),
        reply,
    }))
}
