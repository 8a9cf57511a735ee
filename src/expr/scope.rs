//! What an expression's names stand for.

use std::borrow::Cow;

use minijinja::Value as Jinja;
use serde_json::Value;

use super::json::{to_jinja, walk};
use super::{Cells, Row};

/// The names beside `row`, such as those of a parsed answer.
pub trait Names {
    fn get(&self, name: &str) -> Found<'_>;
}

pub enum Found<'a> {
    Nothing,
    Json(&'a Value),
    Made(Value),
    Names(&'a dyn Names),
}

impl Found<'_> {
    pub fn of(value: Option<impl Into<Value>>) -> Self {
        value.map_or(Self::Nothing, |value| Self::Made(value.into()))
    }
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    row: Row<'a>,
    names: Option<&'a dyn Names>,
}

impl<'a> Scope<'a> {
    pub fn of_row(row: Row<'a>) -> Self {
        Self { row, names: None }
    }

    pub fn new(row: Row<'a>, names: &'a dyn Names) -> Self {
        Self {
            row,
            names: Some(names),
        }
    }

    pub(super) fn find(&self, path: &[String]) -> Option<Cow<'a, Value>> {
        match path.split_first()? {
            (root, rest) if root == "row" => walk(self.row.fields, rest),
            _ => find_in(self.names?, path),
        }
    }
}

fn find_in<'a>(names: &'a dyn Names, path: &[String]) -> Option<Cow<'a, Value>> {
    let (name, rest) = path.split_first()?;
    match names.get(name) {
        Found::Nothing => None,
        Found::Json(value) => walk(value, rest),
        Found::Made(value) if rest.is_empty() => Some(Cow::Owned(value)),
        Found::Made(value) => Some(Cow::Owned(walk(&value, rest)?.into_owned())),
        Found::Names(inner) => find_in(inner, rest),
    }
}

/// Where a syntax tree finds its names: in a [`Scope`], or among a template's variables.
pub(super) trait Lookup {
    fn lookup(&self, path: &[String]) -> Option<Jinja>;
    fn cells(&self) -> Cells;
}

impl Lookup for Scope<'_> {
    fn lookup(&self, path: &[String]) -> Option<Jinja> {
        self.find(path).map(|value| to_jinja(&value))
    }

    fn cells(&self) -> Cells {
        self.row.cells
    }
}
