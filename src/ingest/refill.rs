//! Writes a row's fields over the last row's. Rows mostly have the same fields, so their keys are
//! neither copied nor hashed again, and their strings keep their buffers.

use serde_json::{Map, Value};

/// Fields that are not written again are gone when this is dropped.
pub struct Refill<'a> {
    fields: &'a mut Map<String, Value>,
    written: usize,
}

impl<'a> Refill<'a> {
    pub fn new(row: &'a mut Value) -> Self {
        match row {
            Value::Object(fields) => Self { fields, written: 0 },
            other => {
                *other = Value::Object(Map::new());
                Self::new(other)
            }
        }
    }

    /// `write` gets the field's last value, if it had one.
    pub fn write<R>(&mut self, name: &str, write: impl FnOnce(&mut Value) -> R) -> R {
        let result = match self.fields.iter_mut().nth(self.written) {
            Some((key, value)) if key == name => write(value),
            _ => {
                self.drop_unwritten();
                write(self.fields.entry(name).or_insert(Value::Null))
            }
        };
        self.written += 1;
        result
    }

    pub fn write_text(&mut self, name: &str, text: &str) {
        self.write(name, |value| match value {
            Value::String(buffer) => text.clone_into(buffer),
            other => *other = text.into(),
        });
    }

    fn drop_unwritten(&mut self) {
        if self.fields.len() > self.written {
            let mut places = 0..self.written;
            self.fields.retain(|_, _| places.next().is_some());
        }
    }
}

impl Drop for Refill<'_> {
    fn drop(&mut self) {
        self.drop_unwritten();
    }
}
