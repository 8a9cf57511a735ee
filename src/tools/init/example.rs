//! One call as the new config reads it, by which a wrong guess is seen at once.

use super::naming::excerpt;
use super::survey::Survey;
use crate::chat::{ToolCall, messages_in};
use crate::config::Config;
use crate::expr::Scope;
use crate::prompts;
use crate::records::Case;
use crate::scoring::logged_answer;

const MOST_MESSAGES: usize = 4;

pub fn shown(config: &Config, survey: &Survey) -> String {
    survey
        .first
        .as_ref()
        .and_then(|case| lines(config, case))
        .unwrap_or_default()
}

fn lines(config: &Config, case: &Case) -> Option<String> {
    let row = case.load_row().ok()?;
    let scope = Scope::of_row(row.row());
    let task = config.tasks.values().find(|task| {
        task.filter
            .iter()
            .all(|it| it.holds(&scope).unwrap_or(false))
    })?;
    let case = Case {
        task: task.name.clone(),
        ..case.clone()
    };
    let messages = messages_in(
        &prompts::build(config, std::slice::from_ref(&case))
            .ok()?
            .first()?
            .body
            .text()
            .ok()?,
    );
    let answer = logged_answer(task, row.row()).ok()?.ok()?;
    let mut text = "The first call, as it was read:\n".to_owned();
    for (place, message) in messages.iter().enumerate() {
        if place == 0 || place + MOST_MESSAGES > messages.len() {
            let said = message
                .shown()
                .unwrap_or_else(|| "(calls a tool)".to_owned());
            text += &format!("  {}: {}\n", message.role_name(), excerpt(&said));
        }
    }
    Some(
        text + &format!(
            "  production's answer: {}\n",
            excerpt(&ToolCall::after(&answer.text, &answer.tool_calls))
        ),
    )
}
