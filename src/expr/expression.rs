//! A compiled expression: its value, and what it reads.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::compare::Relation;
use super::json::{from_jinja, label_of};
use super::node::Node;
use super::scope::Lookup;
use super::{Cells, Scope, lower};
use crate::util::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct Expr {
    pub(super) node: Node,
    source: Arc<str>,
    /// The file and line that it came from.
    place: Arc<str>,
}

/// A name that an expression reads, with the keys that follow it: `["row", "usage", "tokens"]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Read {
    pub path: Vec<String>,
    /// The expression allows for its absence, with `is defined` or `default`.
    pub guarded: bool,
}

/// A name compared with a literal. `x in [a, b]` gives one for each member.
#[derive(Debug, Clone)]
pub struct Comparison {
    pub path: Vec<String>,
    pub literal: Value,
    /// By `==`, `!=` or `in`, rather than by order.
    pub equality: bool,
}

impl Expr {
    pub fn compile(source: &str, place: &str) -> Result<Self> {
        let node = lower::parse(source).map_err(|cause| {
            let advice = match source.contains("{{") {
                true => "; write an expression without `{{ }}`",
                false => crate::util::text::invisible_space(source),
            };
            Error::input(format!(
                "{place}: in `{}`: {cause}{advice}",
                crate::util::text::clip(source, 400)
            ))
        })?;
        Ok(Self {
            node,
            source: source.into(),
            place: place.into(),
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The source, apart from its spacing and its kind of quotes.
    pub fn spelling(&self) -> String {
        self.source()
            .replace(char::is_whitespace, "")
            .replace('"', "'")
    }

    /// An error about this expression, with its file and line.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: in `{}`: {cause}", self.place, self.source))
    }

    pub fn holds(&self, scope: &Scope<'_>) -> Result<bool> {
        if let Some(holds) = self.text_equality(scope) {
            return Ok(holds);
        }
        self.node.holds(scope).map_err(|cause| self.error(cause))
    }

    /// `row.task == 'triage'` runs on every row of a log, and needs no conversion of its sides.
    fn text_equality(&self, scope: &Scope<'_>) -> Option<bool> {
        let (path, text) = self.as_text_equality()?;
        Some(text == scope.find(path)?.as_str()?)
    }

    /// The name and the text of a condition such as `row.task == 'triage'`.
    pub fn as_text_equality(&self) -> Option<(&[String], &str)> {
        let Node::Compare(Relation::Equal, left, right) = &self.node else {
            return None;
        };
        let (Node::Name(path), Node::Literal(literal)) = (&**left, &**right) else {
            return None;
        };
        Some((path, literal.as_str()?))
    }

    /// The value, null where it is missing. A plain field comes exactly as the row has it.
    pub fn value<'a>(&self, scope: &Scope<'a>) -> Result<Cow<'a, Value>> {
        if let Node::Name(path) = &self.node {
            return Ok(scope.find(path).unwrap_or(Cow::Owned(Value::Null)));
        }
        let value = self
            .node
            .evaluate(scope)
            .map_err(|cause| self.error(cause))?;
        Ok(Cow::Owned(from_jinja(&value)))
    }

    /// The value as a label. Null and empty text have none.
    pub fn label(&self, scope: &Scope<'_>) -> Result<Option<String>> {
        let label = label_of(&*self.value(scope)?).filter(|label| !label.is_empty());
        // Spreadsheets write booleans as TRUE and FALSE.
        let from_cell = !scope.cells().is_typed() && self.path().is_some_and(|p| p[0] == "row");
        let flag = label
            .as_deref()
            .filter(|_| from_cell)
            .and_then(Cells::boolean);
        Ok(flag.map(|flag| flag.to_string()).or(label))
    }

    /// The value as a number, also from text. Null and empty text have none.
    pub fn number(&self, scope: &Scope<'_>) -> Result<Option<f64>> {
        let value = self.value(scope)?;
        let number = match &*value {
            Value::Null => return Ok(None),
            Value::String(text) if text.trim().is_empty() => return Ok(None),
            Value::String(text) => scope
                .cells()
                .number(text)
                .and_then(|number| number.as_f64()),
            other => other.as_f64(),
        };
        number.map(Some).ok_or_else(|| {
            let start: String = value.to_string().chars().take(40).collect();
            self.error(format!("{start} is not a number"))
        })
    }

    /// The name that is the whole expression, if it is no more than that.
    pub fn path(&self) -> Option<&[String]> {
        match &self.node {
            Node::Name(path) => Some(path),
            _ => None,
        }
    }

    pub fn reads(&self) -> Vec<Read> {
        let (mut plain, mut guards) = (Vec::new(), Vec::new());
        self.node.visit(&mut |node| match node {
            Node::Name(path) => plain.push(path),
            Node::Guarded(path) => guards.push(path),
            _ => {}
        });
        let read = |path: &&Vec<String>| Read {
            path: path.to_vec(),
            guarded: guards.iter().any(|guard| path.starts_with(guard)),
        };
        plain.iter().chain(&guards).map(read).collect()
    }

    /// Whether it reads one of these top-level names.
    pub fn mentions(&self, names: &[&str]) -> bool {
        let mut paths = self.node.names().into_iter();
        paths.any(|path| names.contains(&path[0].as_str()))
    }

    pub fn comparisons(&self) -> Vec<Comparison> {
        let mut found = Vec::new();
        self.node
            .visit(&mut |node| found.extend(comparisons_at(node)));
        found
    }

    /// The values to which `x == a`, `x in [a, b]` or `x == a or x == b` confines the name `x`.
    pub fn confines(&self, path: &[&str]) -> Option<Vec<Value>> {
        confined(&self.node, path)
    }

    /// Whether it holds, if that is settled whatever the `unknown` names turn out to be.
    pub fn settled(
        &self,
        scope: &Scope<'_>,
        unknown: &dyn Fn(&[String]) -> bool,
    ) -> Result<Option<bool>> {
        self.node
            .settled(scope, unknown)
            .map_err(|cause| self.error(cause))
    }
}

fn comparisons_at(node: &Node) -> Vec<Comparison> {
    let Some((Node::Name(path), literals, equality)) = node.literal_comparison() else {
        return Vec::new();
    };
    let comparison = |literal| Comparison {
        path: path.clone(),
        literal,
        equality,
    };
    literals.into_iter().map(comparison).collect()
}

fn confined(node: &Node, path: &[&str]) -> Option<Vec<Value>> {
    match node {
        Node::And(left, right) => confined(left, path).or_else(|| confined(right, path)),
        Node::Or(left, right) => Some([confined(left, path)?, confined(right, path)?].concat()),
        _ => {
            let found = comparisons_at(node);
            let confines = found
                .first()
                .is_some_and(|first| first.equality && first.path == path);
            confines.then(|| found.into_iter().map(|found| found.literal).collect())
        }
    }
}
