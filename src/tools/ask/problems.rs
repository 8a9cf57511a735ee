//! What `ask` is asked: a file of problems.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Map, Value};

use crate::chat::json::as_text;
use crate::chat::{Message, Request};
use crate::util::error::{Error, Result};
use crate::util::files::{read_text, repair_surrogates};

/// The keys under which a line may give its text, in order of preference.
const TEXT_KEYS: [&str; 3] = ["problem", "prompt", "question"];

pub struct Problem {
    pub id: String,
    /// It need not name a model.
    pub request: Request,
    /// What expressions see as `row`, beside `row.request`.
    pub fields: Map<String, Value>,
}

/// JSON Lines, or in a `.txt` file a problem a line. The default id is the line's number.
pub fn read_problems(path: &Path) -> Result<Vec<Problem>> {
    let is_plain = path.extension().is_some_and(|end| end == "txt");
    let (mut problems, mut ids) = (Vec::new(), HashSet::new());
    for (line, number) in read_text(path)?.lines().zip(1..) {
        if line.trim().is_empty() {
            continue;
        }
        let located = |cause| Error::input(format!("{}:{number}: {cause}", path.display()));
        let value = match is_plain {
            true => Ok(line.into()),
            false => serde_json::from_str(&repair_surrogates(line)),
        };
        let value = value.map_err(|error| {
            located(format!(
                "not JSON ({error}); write an object a line, or plain lines in a `.txt` file"
            ))
        })?;
        let problem = Problem::of(value, number).map_err(located)?;
        if !ids.insert(problem.id.clone()) {
            return Err(located(format!("the id {:?} is used twice", problem.id)));
        }
        problems.push(problem);
    }
    if problems.is_empty() {
        return Err(Error::input(format!("{} is empty", path.display())));
    }
    Ok(problems)
}

impl Problem {
    pub fn of_text(text: &str) -> Self {
        Self {
            id: "1".to_owned(),
            request: Request::of_user(text),
            fields: Map::new(),
        }
    }

    fn of(line: Value, number: u64) -> Result<Self, String> {
        let fields = match line {
            Value::String(text) => Map::from_iter([(TEXT_KEYS[0].to_owned(), text.into())]),
            Value::Object(fields) => fields,
            _ => Map::new(),
        };
        let text = TEXT_KEYS.iter().find_map(|key| fields.get(*key)?.as_str());
        let request = match fields.get("messages") {
            Some(messages) => Message::read_all(messages.clone()).map(Request::new),
            None => text.map(Request::of_user),
        };
        let request = request.ok_or(
            "each line needs its text as `problem`, or `messages` that each have a `role`",
        )?;
        let id = match fields.get("id").or(fields.get("task_id")) {
            None | Some(Value::Null) => number.to_string(),
            Some(id) => as_text(id),
        };
        Ok(Self {
            id,
            request,
            fields,
        })
    }
}
