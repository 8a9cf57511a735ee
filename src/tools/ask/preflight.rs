//! Refuses an arm that would not answer a client as it answered in its evaluation.

use serde_json::json;

use crate::config::{Arm, ArmKind, Config, Task};
use crate::expr::{Expr, Row};
use crate::prompts;
use crate::util::error::{Error, Result};

pub fn check(config: &Config, arm: &Arm, task: Option<&Task>, fields: &[&str]) -> Result<()> {
    let refuse = |arm: &Arm, why: &str| {
        Err(Error::input(format!("the arm `{}` {why}", arm.name)).at(&arm.place))
    };
    if config.is_what_if(arm) {
        let why = "is a what-if, and a new request has no logged answer; set `then` to the arm \
                   that serves production's model";
        return refuse(arm, why);
    }
    for inner in config.answering_within(arm) {
        match (&inner.kind, task) {
            _ if inner.is_recorded() => {
                return refuse(inner, "holds recorded answers, and cannot give a new one");
            }
            (ArmKind::Cascade(cascade), _) => {
                let first = config.answering_within(&config.arms[&cascade.first]);
                for expr in cascade.accept.iter().chain(readers(&first, task)) {
                    check_row_fields(expr, fields)?;
                }
            }
            (ArmKind::Endpoint(_), Some(task))
                if prompts::has_own_conversation(task, &inner.name) =>
            {
                let why = "has a prompt of its own that is built from a log row, which a client's \
                           request lacks; only its system prompt can differ from the task's";
                return refuse(inner, why);
            }
            (ArmKind::Endpoint(_), Some(task)) => check_system(task, inner, fields)?,
            _ => {}
        }
    }
    Ok(())
}

/// The expressions that decide whether these arms' answers are valid, and what they say.
fn readers<'a>(arms: &[&'a Arm], task: Option<&'a Task>) -> Vec<&'a Expr> {
    let of_arm = |task: &'a Task, arm: &Arm| {
        let settings = &task.settings_for(&arm.name).answer_rules;
        let rules = settings.rules.iter().map(|rule| &rule.reject);
        rules.chain(&settings.decision).chain(&settings.confidence)
    };
    let of_task = |task| arms.iter().flat_map(move |arm| of_arm(task, arm));
    task.into_iter().flat_map(of_task).collect()
}

/// A field that the row lacks is none, which would change the rule without a word.
fn check_row_fields(expr: &Expr, fields: &[&str]) -> Result<()> {
    for read in expr.reads().iter().filter(|read| !read.guarded) {
        if let [root, field, ..] = &read.path[..]
            && root == "row"
            && field != "request"
            && !fields.contains(&field.as_str())
        {
            return Err(expr.error(format!(
                "`row.{field}` comes from the log, and a new request has only `row.request`"
            )));
        }
    }
    Ok(())
}

fn check_system(task: &Task, arm: &Arm, fields: &[&str]) -> Result<()> {
    let Some(system) = prompts::replaced_system(task, &arm.name) else {
        return Ok(());
    };
    for condition in system.conditions() {
        check_row_fields(condition, fields)?;
    }
    if !fields.is_empty() || system.source().contains("row.request") {
        return Ok(());
    }

    let rendered = system
        .render(Row {
            fields: &json!({}),
            ..Row::EMPTY
        })
        .map(drop);
    rendered.map_err(|error| error.during("a new request, which has only `row.request`"))
}
