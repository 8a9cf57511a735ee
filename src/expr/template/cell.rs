//! A row as a template sees it: JSON held in a string prints as its text, and can be looked into.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, State, Value};
use serde_json::Value as Json;

use crate::expr::json::{embedded_json, to_jinja};

/// Only the row's own fields are looked into: that is where tables and loggers nest JSON.
/// A user's post may be valid JSON too, so a field stays text unless the template has `opened` it.
pub(super) fn row_value(row: &Json, opened: &BTreeSet<String>) -> Value {
    let Json::Object(fields) = row else {
        return to_jinja(row);
    };
    Value::from_pairs(fields.iter().map(|(name, field)| {
        let embedded = field
            .as_str()
            .filter(|_| opened.contains(name) || opened.contains(""))
            .and_then(|text| {
                let parsed = to_jinja(&embedded_json(text)?);
                Some(Value::from_object(JsonText {
                    text: Value::from(text),
                    parsed,
                }))
            });
        (name.as_str(), embedded.unwrap_or_else(|| to_jinja(field)))
    }))
}

/// The text behind a value from [`row_value`], for a condition to read by its own rules.
pub(super) fn plain(value: Value) -> Value {
    match value.downcast_object_ref::<JsonText>() {
        Some(embedded) => embedded.text.clone(),
        None => value,
    }
}

#[derive(Debug)]
struct JsonText {
    text: Value,
    parsed: Value,
}

impl Object for JsonText {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.parsed
            .as_object()
            .map_or(ObjectRepr::Plain, |object| object.repr())
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.parsed.as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.parsed
            .as_object()
            .map_or(Enumerator::NonEnumerable, |object| object.enumerate())
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        self.text
            .call_method(state, method, args)
            .or_else(|_| self.parsed.call_method(state, method, args))
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text.as_str().unwrap_or_default())
    }
}
