//! How an expression uses its names, beyond comparing them.

use super::compare::Relation;
use super::json::from_jinja;
use super::node::Node;
use super::{Comparison, Expr};

impl Expr {
    /// The names that are taken as true or false by themselves, if the whole is a condition.
    pub fn tested_names(&self) -> Vec<&[String]> {
        let mut tested = vec![&self.node];
        self.node.visit(&mut |node| match node {
            Node::Not(inner) => tested.push(inner),
            Node::And(left, right) | Node::Or(left, right) => tested.extend([&**left, &**right]),
            Node::If(parts) => tested.push(&parts[0]),
            _ => {}
        });
        let names = tested.into_iter().filter_map(|node| match node {
            Node::Name(path) => Some(path.as_slice()),
            _ => None,
        });
        names.collect()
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
