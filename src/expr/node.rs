//! An expression's syntax tree, and its evaluation.

use std::sync::Arc;

use minijinja::{Expression, Value};

use serde_json::Value as Json;

use super::Cells;
use super::compare::{Relation, compare, structured, typed};
use super::environment::cause;
use super::json::from_jinja;
use super::scope::Lookup;

#[derive(Debug, Clone)]
pub(super) enum Node {
    Literal(Value),
    /// A name and the keys that follow it. It is none where it is missing.
    Name(Vec<String>),
    /// The operand of `is defined` or `default`: undefined where it is missing, null or an empty cell.
    Guarded(Vec<String>),
    Not(Box<Node>),
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    Compare(Relation, Box<Node>, Box<Node>),
    /// A condition, then the two branches.
    If(Box<[Node; 3]>),
    /// Reads a table cell as the number, boolean or JSON that it holds.
    Typed(Box<Node>),
    /// Reads a table cell as the JSON that it holds.
    Structured(Box<Node>),
    /// One operation that minijinja carries out on the list `v` of these operands.
    Operation(Arc<Expression<'static, 'static>>, Vec<Node>),
}

impl Node {
    pub fn evaluate(&self, scope: &dyn Lookup) -> Result<Value, String> {
        let cells = scope.cells();
        Ok(match self {
            Self::Literal(value) => value.clone(),
            Self::Name(path) => scope.lookup(path).unwrap_or_else(|| Value::from(())),
            Self::Guarded(path) => scope
                .lookup(path)
                .filter(|value| !typed(value.clone(), cells).is_none())
                .unwrap_or(Value::UNDEFINED),
            Self::Not(inner) => Value::from(!inner.holds(scope)?),
            Self::And(left, right) | Self::Or(left, right) => {
                let first = left.evaluate(scope)?;
                let settled = left.truth(first.clone(), cells)? == matches!(self, Self::Or(..));
                if settled {
                    first
                } else {
                    right.evaluate(scope)?
                }
            }
            Self::Compare(relation, left, right) => {
                let (left, right) = (left.evaluate(scope)?, right.evaluate(scope)?);
                Value::from(compare(*relation, &left, &right, cells)?)
            }
            Self::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                if condition.holds(scope)? {
                    then
                } else {
                    otherwise
                }
                .evaluate(scope)?
            }
            Self::Typed(inner) => typed(inner.evaluate(scope)?, cells),
            Self::Structured(inner) => structured(inner.evaluate(scope)?, cells),
            Self::Operation(operation, operands) => {
                let values: Vec<Value> = operands
                    .iter()
                    .map(|node| node.evaluate(scope))
                    .collect::<Result<_, _>>()?;
                let context = Value::from_pairs([("v", Value::from(values))]);
                operation.eval(context).map_err(|error| cause(&error))?
            }
        })
    }

    pub fn holds(&self, scope: &dyn Lookup) -> Result<bool, String> {
        self.truth(self.evaluate(scope)?, scope.cells())
    }

    /// A model without a schema may write a boolean as text, which Jinja would take as true.
    fn truth(&self, value: Value, cells: Cells) -> Result<bool, String> {
        let value = typed(value, cells);
        match self {
            Self::Name(path)
                if value.as_str().and_then(Cells::boolean) == Some(false)
                    && path[0] != "row"
                    && path.iter().any(|step| step == "answer") =>
            {
                let name = path.join(".");
                Err(format!(
                    "`{name}` is the text \"false\", not a boolean; give the task a `schema`, or \
                     compare `{name} | lower` with 'true'"
                ))
            }
            _ => Ok(value.is_true()),
        }
    }

    /// Three-valued logic: none where the truth depends on an unknown name.
    pub fn settled(
        &self,
        scope: &dyn Lookup,
        unknown: &dyn Fn(&[String]) -> bool,
    ) -> Result<Option<bool>, String> {
        match self {
            Self::Not(inner) => Ok(inner.settled(scope, unknown)?.map(|holds| !holds)),
            Self::And(left, right) | Self::Or(left, right) => {
                let deciding = matches!(self, Self::Or(..));
                match left.settled(scope, unknown)? {
                    Some(first) if first == deciding => Ok(Some(first)),
                    Some(_) => right.settled(scope, unknown),
                    // The unknown side may be what guards the other against failing.
                    None => Ok(right
                        .settled(scope, unknown)
                        .ok()
                        .flatten()
                        .filter(|second| *second == deciding)),
                }
            }
            _ if self.names().into_iter().any(unknown) => Ok(None),
            _ => self.holds(scope).map(Some),
        }
    }

    /// Every name that it reads.
    pub fn names(&self) -> Vec<&[String]> {
        let mut names = Vec::new();
        self.visit(&mut |node| {
            if let Self::Name(path) | Self::Guarded(path) = node {
                names.push(path.as_slice());
            }
        });
        names
    }

    /// The operand that this compares with literals, those literals, and whether by equality.
    /// `x in [a, b]` has one for each member.
    pub fn literal_comparison(&self) -> Option<(&Node, Vec<Json>, bool)> {
        let Self::Compare(relation, left, right) = self else {
            return None;
        };
        match (relation, &**left, &**right) {
            (Relation::In, operand, Self::Literal(list)) => {
                Some((operand, from_jinja(list).as_array()?.clone(), true))
            }
            (Relation::In, ..) => None,
            (_, operand, Self::Literal(value)) | (_, Self::Literal(value), operand) => Some((
                operand,
                vec![from_jinja(value)],
                *relation == Relation::Equal,
            )),
            _ => None,
        }
    }

    /// Calls `visitor` on this node and every node under it.
    pub fn visit<'a>(&'a self, visitor: &mut dyn FnMut(&'a Node)) {
        visitor(self);
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Guarded(_) => {}
            Self::Not(inner) | Self::Typed(inner) | Self::Structured(inner) => inner.visit(visitor),
            Self::And(left, right) | Self::Or(left, right) | Self::Compare(_, left, right) => {
                left.visit(visitor);
                right.visit(visitor);
            }
            Self::If(parts) => parts.iter().for_each(|part| part.visit(visitor)),
            Self::Operation(_, operands) => operands.iter().for_each(|part| part.visit(visitor)),
        }
    }
}
