//! Answers that were made elsewhere: in a field of the row, or in a file of their own.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::chat::Unusable;
use crate::chat::json::{first, items};
use crate::endpoint::Failure;
use crate::expr::{Expr, Scope};
use crate::records::{Case, Reply};
use crate::scoring::at_case;
use crate::util::error::Result;
use crate::util::files::{Spooled, parse_json, read_json_lines};

pub fn in_row(expr: &Expr, case: &Case) -> Result<Reply, Failure> {
    let row = case.load_row()?;
    let value = expr.value(&Scope::of_row(row.row()));
    let value = value.map_err(|error| at_case(error, case))?;
    read(&value, &Value::Null, || {
        format!("the row has no answer in `{}`", expr.source())
    })
}

/// `missing` words the cause where there is no answer at all.
fn read(
    value: &Value,
    stop_reason: &Value,
    missing: impl FnOnce() -> String,
) -> Result<Reply, Failure> {
    Reply::from_logged(value, stop_reason).map_err(|unusable| match unusable {
        Unusable::Missing => Failure::case(missing()),
        other => Failure::case(other.to_string()),
    })
}

/// JSON lines of `id`, `text` and optionally `task`.
pub struct AnswersFile {
    name: String,
    /// By task and id. A line without a task serves every task.
    texts: HashMap<(Option<String>, String), Spooled>,
}

impl AnswersFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut texts = HashMap::new();
        read_json_lines(path, |line| {
            let fields: Value = parse_json(line).map_err(|error| format!("not JSON: {error}"))?;
            let id = match &fields["id"] {
                Value::String(id) => id,
                // A data frame writes a whole number as `7.0` once its column has had a gap.
                Value::Number(id) => id.as_str().strip_suffix(".0").unwrap_or(id.as_str()),
                _ => return Err("each line needs the `id` of its case".to_owned()),
            };
            let task = fields["task"].as_str().map(str::to_owned);
            let text = answer_in(&fields)
                .ok_or("each line needs the answer as `text`, or its `tool_calls`")?;
            let text = &Spooled::new(text.to_string());
            match texts.insert((task, id.to_owned()), text.clone()) {
                Some(earlier) if earlier != *text => Err(format!(
                    "an earlier line has another answer for the id {id:?}; keep one, or give each \
                     its `task`"
                )),
                _ => Ok(()),
            }
        })?;
        Ok(Self {
            name: path.file_name().unwrap_or_default().display().to_string(),
            texts,
        })
    }

    pub fn answer(&self, case: &Case) -> Result<Reply, Failure> {
        let find = |task| self.texts.get(&(task, case.id.clone()));
        let found = find(Some(case.task.clone())).or_else(|| find(None));
        let line: Value = found
            .map(Spooled::text)
            .transpose()?
            .and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default();
        let mut reply = match &line[0] {
            // Here, unlike in a table, empty text is an answer.
            text if text == "" => Reply::default(),
            text => read(text, &line[1], || {
                format!("{} has no answer with this id", self.name)
            })?,
        };
        if line[2].is_object() {
            let whole = json!({"choices": [{"message": {"content": "-"}}], "usage": line[2]});
            reply.usage =
                Reply::from_logged(&whole, &Value::Null).map_or(reply.usage, |it| it.usage);
            reply.usage.latency = line[2]["latency"].as_f64();
        }
        Ok(reply)
    }
}

/// A line's answer, its stop reason and its usage.
fn answer_in(line: &Value) -> Option<Value> {
    let answer = match items(&line["tool_calls"]) {
        [] => line.get("text")?.clone(),
        calls => json!({"role": "assistant", "content": line["text"], "tool_calls": calls}),
    };
    Some(json!([
        answer,
        first(line, &["finish_reason", "stop_reason"]),
        line["usage"]
    ]))
}
