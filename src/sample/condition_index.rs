//! Finds the tasks or strata that may take a row, where many of them go by one field.

use std::collections::HashMap;

use serde_json::Value;

use crate::expr::{Expr, walk};

/// Fewer conditions are quicker to try than to look up.
const FEWEST_CONDITIONS: usize = 8;

/// Conditions are given by their places, in order.
pub struct ConditionIndex<'a> {
    path: Option<&'a [String]>,
    /// For each text that some condition asks of the field.
    by_text: HashMap<&'a str, Vec<usize>>,
    all: Vec<usize>,
}

impl<'a> ConditionIndex<'a> {
    pub fn new(conditions: impl Iterator<Item = Option<&'a Expr>>) -> Self {
        let tests = Vec::from_iter(
            conditions.map(|it| it?.as_text_equality().filter(|it| it.0[0] == "row")),
        );
        let path = tests
            .iter()
            .flatten()
            .next()
            .map(|it| it.0)
            .filter(|_| tests.len() >= FEWEST_CONDITIONS);
        let (mut by_text, mut others) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (place, test) in tests.iter().enumerate() {
            match test {
                Some((own, text)) if Some(*own) == path => by_text
                    .entry(*text)
                    .or_insert_with(|| others.clone())
                    .push(place),
                _ => by_text
                    .values_mut()
                    .chain([&mut others])
                    .for_each(|it| it.push(place)),
            }
        }
        Self {
            path,
            by_text,
            all: Vec::from_iter(0..tests.len()),
        }
    }

    pub fn candidates(&self, row: &Value) -> &[usize] {
        let find = || self.by_text.get(walk(row, &self.path?[1..])?.as_str()?);
        find().unwrap_or(&self.all)
    }
}
