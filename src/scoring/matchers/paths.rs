//! The paths of a JSON value's leaves, such as `total`, `items[].price` and `cancel_booking.id`.

use indexmap::IndexMap;
use serde_json::Value;

use crate::scoring::unknown::{Mark, Unknown, all};

/// Where a value stands. All the items of a list share one place.
#[derive(Debug, Clone)]
pub struct Place {
    pub path: String,
    /// Where its own key starts in the path. An item and a root have no key.
    key: Option<usize>,
}

impl Place {
    pub const ROOT: Self = Self::of_tool(String::new());

    /// The root of a call's arguments.
    pub const fn of_tool(name: String) -> Self {
        Self {
            path: name,
            key: None,
        }
    }

    pub fn field(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            path: [&self.path, dot, key].concat(),
            key: Some(self.path.len() + dot.len()),
        }
    }

    pub fn item(&self) -> Self {
        Self {
            path: [&self.path, "[]"].concat(),
            key: None,
        }
    }

    /// An entry is a key at any depth, or a path. One that starts with a dot is only a path.
    pub fn is_in(&self, entries: &[String]) -> bool {
        let key = self.key.map(|start| &self.path[start..]);
        entries.iter().any(|entry| {
            key == Some(entry) || entry.strip_prefix('.').unwrap_or(entry) == self.path
        })
    }
}

/// Whether the values at each path are alike. That is unknown where prose differs.
#[derive(Debug, Clone, Default)]
pub struct Paths(pub IndexMap<String, Option<bool>>);

impl Paths {
    /// A path is alike only if all its values are.
    pub fn record(&mut self, path: &str, is_alike: Option<bool>) {
        let path = if path.is_empty() { "." } else { path };
        match self.0.get_mut(path) {
            Some(known) if *known == Some(true) || is_alike == Some(false) => *known = is_alike,
            Some(_) => {}
            None => drop(self.0.insert(path.to_owned(), is_alike)),
        }
    }

    pub fn merge(&mut self, other: Self) {
        match self.0.is_empty() {
            true => *self = other,
            false => other
                .0
                .iter()
                .for_each(|(path, is_alike)| self.record(path, *is_alike)),
        }
    }

    pub fn mark(&self) -> Mark {
        all(self
            .0
            .values()
            .map(|is_alike| is_alike.ok_or(Unknown::Prose)))
    }
}

/// Visits each scalar, empty list and empty object, apart from those at or under a skipped place.
pub fn for_each_leaf(
    place: &Place,
    value: &Value,
    skips: &dyn Fn(&Place) -> bool,
    visit: &mut dyn FnMut(&Place, &Value),
) {
    let mut descend = |inner: &Place, value| {
        if !skips(inner) {
            for_each_leaf(inner, value, skips, visit);
        }
    };
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields
                .iter()
                .for_each(|(key, field)| descend(&place.field(key), field));
        }
        Value::Array(items) if !items.is_empty() => {
            let place = place.item();
            items.iter().for_each(|item| descend(&place, item));
        }
        leaf => visit(place, leaf),
    }
}

pub fn for_each_leaf_mut(
    place: &Place,
    value: &mut Value,
    visit: &mut dyn FnMut(&Place, &mut Value),
) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                for_each_leaf_mut(&place.field(key), field, visit);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            let place = place.item();
            items
                .iter_mut()
                .for_each(|item| for_each_leaf_mut(&place, item, visit));
        }
        leaf => visit(place, leaf),
    }
}
