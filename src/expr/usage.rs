//! How an expression uses its names, beyond comparing them.

use serde_json::Value;

use super::compare::Relation;
use super::json::from_jinja;
use super::node::Node;
use super::{Comparison, Expr};

pub enum Tested<'a> {
    Name(&'a [String]),
    Constant(Value),
}

impl Expr {
    /// The names and constants that are taken as true or false by themselves.
    pub fn tested(&self, is_condition: bool) -> Vec<Tested<'_>> {
        let tested = self.tested_nodes(is_condition).into_iter();
        tested
            .filter_map(|node| match node {
                Node::Name(path) => Some(Tested::Name(path)),
                Node::Literal(value) => Some(Tested::Constant(from_jinja(value))),
                _ => None,
            })
            .collect()
    }

    /// Whether each mention of this name is taken as true or false, as in `{% if row.inputs %}`,
    /// so that nothing inside the field is read.
    pub fn only_tests(&self, name: &[String], is_condition: bool) -> bool {
        let tests = self.tested_nodes(is_condition).into_iter();
        let tests = tests.filter(|node| matches!(node, Node::Name(path) if path == name));
        let reads = self.reads().into_iter().filter(|read| read.path == name);
        matches!(tests.count(), count @ 1.. if count == reads.count())
    }

    /// In a value, as in `truth or 'unknown'`, the operands of `or` are not tested, unless the first
    /// is a constant: `'a' or 'b'` is only ever `'a'`.
    pub(super) fn tested_nodes(&self, is_condition: bool) -> Vec<&Node> {
        let mut pending = Vec::from_iter(is_condition.then_some(&self.node));
        self.node.visit(&mut |node| match node {
            Node::Not(inner) => pending.push(inner),
            Node::If(parts) => pending.push(&parts[0]),
            Node::And(left, _) | Node::Or(left, _) if matches!(**left, Node::Literal(_)) => {
                pending.push(left)
            }
            _ => {}
        });
        let mut tested = Vec::new();
        while let Some(node) = pending.pop() {
            match node {
                Node::And(left, right) | Node::Or(left, right) => {
                    pending.extend([&**right, &**left])
                }
                Node::Not(_) => {}
                other => tested.push(other),
            }
        }
        tested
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
