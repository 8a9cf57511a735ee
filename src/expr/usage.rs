//! How an expression uses its names, beyond comparing them.

use serde_json::Value;

use super::compare::Relation;
use super::json::from_jinja;
use super::node::Node;
use super::scope::Lookup;
use super::{Cells, Comparison, Expr};

pub enum Tested<'a> {
    Name(&'a [String]),
    Constant(Value),
}

pub struct Indirect<'a> {
    pub path: &'a [String],
    pub literal: String,
    operand: &'a Node,
}

impl Indirect<'_> {
    /// What the literal is compared with when the name has each of these values. None unless that is always text.
    pub fn operands(&self, values: &[String]) -> Option<Vec<String>> {
        let operand = |value: &String| {
            Some(
                self.operand
                    .evaluate(&Only(value))
                    .ok()?
                    .as_str()?
                    .to_owned(),
            )
        };
        values.iter().map(operand).collect()
    }
}

/// Gives every name one value.
struct Only<'a>(&'a str);

impl Lookup for Only<'_> {
    fn lookup(&self, _: &[String]) -> Option<minijinja::Value> {
        Some(self.0.into())
    }

    fn cells(&self) -> Cells {
        Cells::Typed
    }
}

impl Expr {
    /// The names and constants that are taken as true or false by themselves. In a value, as in
    /// `truth or 'unknown'`, the operands of `or` are not.
    pub fn tested(&self, is_condition: bool) -> Vec<Tested<'_>> {
        let mut tested = Vec::from_iter(is_condition.then_some(&self.node));
        self.node.visit(&mut |node| match node {
            Node::Not(inner) => tested.push(inner),
            Node::If(parts) => tested.push(&parts[0]),
            _ => {}
        });
        let mut found = Vec::new();
        while let Some(node) = tested.pop() {
            match node {
                Node::And(left, right) | Node::Or(left, right) => {
                    tested.extend([&**right, &**left])
                }
                Node::Name(path) => found.push(Tested::Name(path)),
                Node::Literal(value) => found.push(Tested::Constant(from_jinja(value))),
                _ => {}
            }
        }
        found
    }

    /// Each comparison of text with something made from one name, as in `decision | lower == 'a'`.
    pub fn indirect_comparisons(&self) -> Vec<Indirect<'_>> {
        let mut found = Vec::new();
        self.node.visit(&mut |node| {
            let (operand, literals) = match node {
                Node::Compare(Relation::Equal | Relation::In, operand, other)
                    if matches!(**operand, Node::Operation(..)) =>
                {
                    (operand, texts_in(node, other))
                }
                Node::Compare(Relation::Equal, other, operand)
                    if matches!(**operand, Node::Operation(..)) =>
                {
                    (operand, texts_in(node, other))
                }
                _ => return,
            };
            let Some(path) = only_name(operand) else {
                return;
            };
            found.extend(literals.into_iter().map(|literal| Indirect {
                path,
                literal,
                operand,
            }));
        });
        found
    }

    /// Each `'x' in answer.list`, as a comparison of `'x'` with the list's first item.
    pub fn memberships(&self) -> Vec<Comparison> {
        let mut found = Vec::new();
        self.node.visit(&mut |node| {
            if let Node::Compare(Relation::In, item, list) = node
                && let (Node::Literal(item), Node::Name(path)) = (&**item, &**list)
                && path.iter().any(|step| step == "answer")
            {
                let path = [&path[..], &["0".to_owned()]].concat();
                found.push(Comparison {
                    path,
                    literal: from_jinja(item),
                    equality: true,
                });
            }
        });
        found
    }
}

/// The texts that one side of a comparison allows the other to equal.
fn texts_in(comparison: &Node, side: &Node) -> Vec<String> {
    let Node::Literal(literal) = side else {
        return Vec::new();
    };
    match (comparison, from_jinja(literal)) {
        (Node::Compare(Relation::Equal, ..), Value::String(text)) => vec![text],
        (Node::Compare(Relation::In, ..), Value::Array(members)) => members
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
        _ => Vec::new(),
    }
}

fn only_name(node: &Node) -> Option<&[String]> {
    let mut paths = Vec::new();
    node.visit(&mut |node| {
        if let Node::Name(path) | Node::Guarded(path) = node {
            paths.push(path.as_slice());
        }
    });
    paths.dedup();
    match paths[..] {
        [path] => Some(path),
        _ => None,
    }
}
