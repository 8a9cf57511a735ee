//! The parts of an expression that are made from one name, tried on each value that it can have.

use serde_json::Value;

use super::node::Node;
use super::scope::Lookup;
use super::{Cells, Expr};

/// Such as `decision | lower`.
#[derive(Clone, Copy)]
pub struct Derived<'a> {
    pub path: &'a [String],
    node: &'a Node,
}

impl Expr {
    /// Each with a text that it is compared with, as in `decision | lower == 'a'`.
    pub fn indirect_comparisons(&self) -> Vec<(Derived<'_>, String)> {
        let mut found = Vec::new();
        self.node.visit(&mut |node| {
            if let Some((operand, literals, true)) = node.literal_comparison()
                && let Some(derived) = Derived::of(operand)
            {
                let texts = literals.iter().filter_map(Value::as_str);
                found.extend(texts.map(|text| (derived, text.to_owned())));
            }
        });
        found
    }

    /// Those that a condition takes as true or false, such as `decision.startswith('a')`.
    pub fn indirect_tests(&self) -> Vec<Derived<'_>> {
        let tested = self.tested_nodes(true).into_iter();
        tested.filter_map(Derived::of).collect()
    }
}

impl<'a> Derived<'a> {
    fn of(node: &'a Node) -> Option<Self> {
        let mut paths = node.names();
        paths.dedup();
        match (node, &paths[..]) {
            (Node::Operation(..) | Node::Compare(..), [path]) => Some(Self { path, node }),
            _ => None,
        }
    }

    /// None unless it is text for each of the values.
    pub fn texts(&self, values: &[String]) -> Option<Vec<String>> {
        self.over(values, |scope| {
            Some(self.node.evaluate(scope).ok()?.as_str()?.to_owned())
        })
    }

    /// Its truth, if that is the same for each of the values.
    pub fn constant_truth(&self, values: &[String]) -> Option<bool> {
        let truths = self.over(values, |scope| self.node.holds(scope).ok())?;
        truths
            .first()
            .copied()
            .filter(|first| !truths.contains(&!first))
    }

    /// A field of an answer may also be missing, where the expression allows for that.
    fn over<T>(
        &self,
        values: &[String],
        result: impl Fn(&Only<'_>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let results = values.iter().map(|value| result(&Only(Some(value))));
        let mut results: Vec<T> = results.collect::<Option<_>>()?;
        let is_field = self.path.iter().any(|step| step == "answer");
        results.extend(result(&Only(None)).filter(|_| is_field));
        Some(results)
    }
}

/// Gives every name one value.
struct Only<'a>(Option<&'a str>);

impl Lookup for Only<'_> {
    fn lookup(&self, _: &[String]) -> Option<minijinja::Value> {
        self.0.map(Into::into)
    }

    fn cells(&self) -> Cells {
        Cells::Typed
    }
}
