//! What was asked in a case, without anything that tells whose answer is which.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::Message;
use crate::config::{ArmKind, Config, Task};
use crate::scoring::CaseTexts;
use crate::util::text::clip;

const LONGEST_TURN: usize = 30_000;

#[derive(Serialize, Deserialize)]
pub(super) struct Turn {
    pub role: String,
    pub text: String,
}

/// The request's messages, else the logged ones, else what is left of the row.
pub(super) fn question(config: &Config, task: &Task, texts: &CaseTexts<'_>) -> Vec<Turn> {
    let messages = texts.messages(None);
    let turn = |role: &str, text: String| Turn {
        role: role.to_owned(),
        text: clip(&text, LONGEST_TURN),
    };
    let message = |message: &Message| {
        let text = message
            .shown()
            .unwrap_or_else(|| format!("{:#}", message.json()));
        turn(message.role_name(), text)
    };
    match messages.is_empty() {
        false => messages.iter().map(message).collect(),
        true => vec![turn(
            "log row",
            format!(
                "{:#}",
                without_answers(config, task, texts.row.fields.clone())
            ),
        )],
    }
}

/// The row less the fields that the config reads an answer or the truth from.
fn without_answers(config: &Config, task: &Task, mut row: Value) -> Value {
    let recorded = config.arms.values().filter_map(|arm| match &arm.kind {
        ArmKind::Recorded(answer) => Some(answer),
        _ => None,
    });
    let telling = [&task.logged, &task.truth, &task.completion_tokens]
        .into_iter()
        .flatten();
    for read in telling.chain(recorded).flat_map(|expr| expr.reads()) {
        remove(&mut row, &read.path[1..]);
    }
    row
}

/// Where a path cannot be followed further, as into a list or JSON in a string, all of that goes.
fn remove(value: &mut Value, path: &[String]) {
    let (Some(fields), [name, rest @ ..]) = (value.as_object_mut(), path) else {
        return;
    };
    match fields.get_mut(name) {
        Some(inner) if rest.first().is_some_and(|next| inner.get(next).is_some()) => {
            remove(inner, rest)
        }
        _ => drop(fields.shift_remove(name)),
    }
}
