//! A call that two instrumentations traced, one span inside the other, is one call.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use super::call::{Span, StandardRow};
use crate::chat::gap::FAILED;
use crate::chat::{Message, read_logged};

/// Sixteen bytes a call, which show whether any call of a log lies inside another.
#[derive(Default)]
pub struct SpanIds {
    own: Vec<u64>,
    parents: Vec<u64>,
}

impl SpanIds {
    pub fn add(&mut self, span: &Span) {
        let hash =
            |id: &String| BuildHasherDefault::<DefaultHasher>::new().hash_one((&span.trace, id));
        self.own.push(hash(&span.id));
        self.parents.extend(span.parent.as_ref().map(hash));
    }

    pub fn any_is_nested(all: Vec<Self>) -> bool {
        let (own, parents): (Vec<_>, Vec<_>) =
            all.into_iter().map(|it| (it.own, it.parents)).unzip();
        let mut own = own.concat();
        own.sort_unstable();
        parents
            .iter()
            .flatten()
            .any(|parent| own.binary_search(parent).is_ok())
    }
}

/// Of one trace's calls. The inner span is nearer to the wire, so its content stands, under the outer one's id.
pub fn without_doubles(mut rows: Vec<(usize, StandardRow)>) -> Vec<(usize, StandardRow)> {
    let find = |rows: &[(usize, StandardRow)]| {
        rows.iter().enumerate().find_map(|(inner, (_, row))| {
            let span = row.span.as_ref()?;
            let parent = span.parent.as_ref().filter(|it| **it != span.id)?;
            let is_its_double = |it: &StandardRow| {
                it.span.as_ref().is_some_and(|it| it.id == *parent) && are_one_call(it, row)
            };
            Some((rows.iter().position(|it| is_its_double(&it.1))?, inner))
        })
    };
    while let Some((outer, inner)) = find(&rows) {
        let (_, mut row) = rows.remove(inner);
        let kept = &mut rows[outer - usize::from(inner < outer)].1;
        let (inner_id, outer_id) = (
            row.span.take().map(|it| it.id),
            kept.span.as_ref().map(|it| it.id.clone()),
        );
        if row.left_out.is_none() {
            for key in ["id", "session"] {
                if !kept.fields[key].is_null() {
                    row.fields[key] = kept.fields[key].take();
                }
            }
            row.span = kept.span.take();
            *kept = row;
        }
        let spans = rows.iter_mut().filter_map(|it| it.1.span.as_mut());
        spans
            .filter(|it| it.parent == inner_id)
            .for_each(|it| it.parent.clone_from(&outer_id));
    }
    rows
}

/// One of the two instrumentations may have kept no content.
fn are_one_call(outer: &StandardRow, inner: &StandardRow) -> bool {
    let content = |row: &StandardRow| {
        let last = row.fields["request"]["messages"].as_array()?.last()?;
        let answer = read_logged(&row.fields["response"], &Value::Null).ok()?;
        let calls = answer
            .tool_calls
            .iter()
            .map(|it| (it.name.clone(), it.parsed_arguments()));
        Some((
            Message::read(last.clone())?.shown(),
            Vec::from_iter(calls),
            answer.text,
        ))
    };
    match (content(outer), content(inner)) {
        (Some(one), Some(other)) => one == other,
        _ => outer.left_out != Some(FAILED) || inner.left_out == Some(FAILED),
    }
}
