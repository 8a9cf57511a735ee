//! One arm's answer where it is valid and accepted, and otherwise another's.

use super::{Answerer, Question};
use crate::config::{AnswerRules, Config, Task};
use crate::endpoint::Failure;
use crate::expr::{Expr, Scope};
use crate::records::{Case, Hop, LOGGED, Reply, Usage};
use crate::scoring::{at_case, logged_reply, parse_answer};
use crate::util::error::{Error, Result};

pub struct Cascade {
    pub first: Stage,
    pub accept: Option<Expr>,
    /// None in a what-if.
    pub then: Option<Stage>,
    pub live: bool,
}

pub struct Stage {
    pub name: String,
    pub answerer: Answerer,
}

impl Stage {
    async fn ask(&self, question: Question<'_>) -> Result<Hop, Failure> {
        let reply = self.answerer.answer(question).await;
        Ok(Hop {
            arm: self.name.clone(),
            reply: reply.map_err(|failure| super::blame(&self.name, failure))?,
        })
    }
}

impl Cascade {
    pub async fn answer(&self, question: Question<'_>) -> Result<Reply, Failure> {
        let Question { config, case, .. } = question;
        let task = config.tasks.get(&case.task);
        let unseen = Question {
            preview: None,
            ..question
        };
        let mut first = match self.first.ask(unseen).await {
            Ok(first) => first,
            Err(failure) if self.live => Hop {
                arm: self.first.name.clone(),
                reply: Reply {
                    notes: vec![super::passed_over(failure)],
                    usage: Usage::nothing(),
                    ..Reply::default()
                },
            },
            // In a replay, passing this on would credit the first stage with the second's answer.
            Err(failure) => return Err(failure),
        };
        match accepts(task, self.accept.as_ref(), &first, case) {
            Ok(true) => return Ok(Reply::of_cascade(first, None)),
            Ok(false) => {}
            Err(error) if self.live => first
                .reply
                .notes
                .push(super::passed_over(Failure::Stop(error))),
            Err(error) => return Err(Failure::Stop(error)),
        }
        let then = match (&self.then, task) {
            (Some(then), _) => then.ask(question).await?,
            (None, Some(task)) => logged_hop(config, task, case)
                .map_err(Failure::Stop)?
                .ok_or_else(|| Failure::Case("the row has no logged answer".to_owned()))?,
            (None, None) => return Err(Failure::Stop(Error::input("a what-if needs a log"))),
        };
        Ok(Reply::of_cascade(first, Some(then)))
    }
}

/// Whether a first stage's reply, read by its author's settings, is valid and meets `accept`.
fn accepts(task: Option<&Task>, accept: Option<&Expr>, hop: &Hop, case: &Case) -> Result<bool> {
    let plain = AnswerRules::default();
    let author = hop.reply.author(&hop.arm);
    let reading = task.map_or(&plain, |task| &task.settings_for(author).answer_rules);
    let check = || {
        let answer = parse_answer(hop.reply.clone(), reading, case.row())?;
        match accept {
            Some(accept) if answer.is_valid() => accept.holds(&Scope::new(case.row(), &answer)),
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
    let logged = logged_reply(task, case.row()).map_err(|error| at_case(error, case))?;
    let Ok(mut reply) = logged else {
        return Ok(None);
    };
    reply.usage.cost = task.control.as_ref().and_then(|control| {
        let production = config.arms.get(&control.arm)?;
        let price = production.endpoint()?.price?;
        let (input, output) = (reply.usage.prompt_tokens?, reply.usage.completion_tokens?);
        Some(price.cost(input as f64, output as f64))
    });
    Ok(Some(Hop {
        arm: LOGGED.to_owned(),
        reply,
    }))
}
