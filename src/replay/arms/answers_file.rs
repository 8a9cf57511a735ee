//! Answers that were made elsewhere, as JSON lines of `id`, `text` and optionally `task`.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::chat::Unusable;
use crate::records::{Case, Reply};
use crate::util::error::Result;
use crate::util::files::read_json_lines;

pub struct AnswersFile {
    name: String,
    /// By task and id. A line without a task serves every task.
    texts: HashMap<(Option<String>, String), Value>,
}

impl AnswersFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut texts = HashMap::new();
        read_json_lines(path, |line| {
            let mut fields: Value =
                serde_json::from_str(line).map_err(|error| format!("not JSON: {error}"))?;
            let id = match &fields["id"] {
                Value::String(id) => id.clone(),
                // A data frame writes a whole number as `7.0` once its column has had a gap.
                Value::Number(id) => id
                    .as_str()
                    .strip_suffix(".0")
                    .unwrap_or(id.as_str())
                    .to_owned(),
                _ => return Err("each line needs the `id` of its case".to_owned()),
            };
            let task = fields["task"].as_str().map(str::to_owned);
            let text = fields
                .get_mut("text")
                .ok_or("each line needs the answer as `text`")?
                .take();
            match texts.insert((task, id.clone()), text.clone()) {
                Some(earlier) if earlier != text => Err(format!(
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

    pub fn answer(&self, case: &Case) -> Result<Reply, String> {
        let find = |task| self.texts.get(&(task, case.id.clone()));
        match find(Some(case.task.clone())).or_else(|| find(None)) {
            None | Some(Value::Null) => Err(format!("{} has no answer with this id", self.name)),
            // Here, unlike in a table, empty text is an answer.
            Some(text) if text == "" => Ok(Reply::default()),
            Some(text) => {
                Reply::from_logged(text, &Value::Null).map_err(|unusable| match unusable {
                    Unusable::Missing => {
                        format!("{} has a completion without an answer", self.name)
                    }
                    other => other.to_string(),
                })
            }
        }
    }
}
