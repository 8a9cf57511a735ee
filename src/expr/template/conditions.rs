//! Gives a template's conditions the same meaning as the config's, by calling out to our evaluator.

use std::collections::BTreeSet;
use std::ops::Range;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::{State, Value};

use super::cell::plain;
use crate::expr::json::{embedded_json, to_jinja, walk};
use crate::expr::scope::Lookup;
use crate::expr::{Cells, Expr};

/// `EVALUATE(index, as a truth value, name, value, name, value, ...)`.
pub(super) const EVALUATE: &str = "__evaluate";
pub(super) const CELLS: &str = "__cells";
const ALL_CELLS: [Cells; 3] = [Cells::Typed, Cells::Text, Cells::DecimalComma];

pub(super) fn cells_value(cells: Cells) -> Value {
    Value::from(ALL_CELLS.iter().position(|known| *known == cells))
}

/// The template with each condition replaced by a call, on the same lines, and those conditions.
pub(super) fn take_over(source: &str, file: &str, first_line: usize) -> (String, Vec<Expr>) {
    // A syntax error is left for the compiler to report.
    let tokens: Vec<_> = tokenize(source, false, Default::default())
        .map_while(Result::ok)
        .collect();
    let (mut rewritten, mut copied) = (String::new(), 0);
    let mut conditions = Vec::new();
    for tag in tokens.split(|(token, _)| matches!(token, Token::BlockEnd | Token::VariableEnd)) {
        let Some((range, truth)) = condition_in(tag) else {
            continue;
        };
        let Some((before, text)) = source.get(..range.start).zip(source.get(range.clone())) else {
            continue;
        };
        let place = format!("{file}:{}", first_line + before.matches('\n').count());
        // What we cannot compile, such as a call to a macro, stays with minijinja.
        let Ok(condition) = Expr::compile(text, &place) else {
            continue;
        };
        let names: BTreeSet<String> = condition
            .reads()
            .into_iter()
            .map(|r| r.path[0].clone())
            .collect();
        let variables: String = names
            .iter()
            .map(|name| format!(", '{name}', [{name}]"))
            .collect();
        let newlines = "\n".repeat(text.matches('\n').count());
        rewritten += &source[copied..range.start];
        rewritten += &format!(
            "{EVALUATE}({}, {truth}{variables}){newlines}",
            conditions.len()
        );
        copied = range.end;
        conditions.push(condition);
    }
    (rewritten + &source[copied..], conditions)
}

/// Where a tag holds an expression that tests something, and whether only its truth is wanted.
fn condition_in(tag: &[(Token<'_>, Span)]) -> Option<(Range<usize>, bool)> {
    let after = |wanted: fn(&Token<'_>) -> bool| {
        Some(&tag[tag.iter().position(|(token, _)| wanted(token))? + 1..])
    };
    let body = after(|token| matches!(token, Token::BlockStart | Token::VariableStart))?;
    let is_block = matches!(tag[tag.len() - body.len() - 1].0, Token::BlockStart);
    let (expression, truth) = match (is_block, &body.first()?.0) {
        (false, _) => (body, false),
        (true, Token::Ident("if" | "elif")) => (&body[1..], true),
        (true, Token::Ident("for")) => (after(|token| matches!(token, Token::Ident("if")))?, true),
        (true, Token::Ident("set")) => (after(|token| matches!(token, Token::Assign))?, false),
        _ => return None,
    };
    let tests = |(token, _): &(Token<'_>, Span)| {
        use Token::{Eq, Gt, Gte, Ident, Lt, Lte, Ne};
        matches!(token, Ident("if") | Eq | Ne | Gt | Gte | Lt | Lte)
    };
    let range =
        expression.first()?.1.start_offset as usize..expression.last()?.1.end_offset as usize;
    (truth || expression.iter().any(tests)).then_some((range, truth))
}

/// The template's variables at a condition: names, each followed by its value in a list.
pub(super) struct Variables<'a> {
    pairs: &'a [Value],
    cells: Cells,
}

impl<'a> Variables<'a> {
    pub fn new(state: &State, pairs: &'a [Value]) -> Self {
        let index = state.lookup(CELLS).and_then(|index| index.as_usize());
        let cells = index
            .and_then(|index| ALL_CELLS.get(index).copied())
            .unwrap_or_default();
        Self { pairs, cells }
    }
}

impl Lookup for Variables<'_> {
    fn lookup(&self, path: &[String]) -> Option<Value> {
        let (name, steps) = path.split_first()?;
        let pair = self
            .pairs
            .chunks_exact(2)
            .find(|pair| pair[0].as_str() == Some(name))?;
        let mut value = pair[1].get_item_by_index(0).ok()?;
        for (index, step) in steps.iter().enumerate() {
            if let Some(inner) = value.as_str().and_then(embedded_json) {
                return walk(&inner, &steps[index..]).map(|found| to_jinja(&found));
            }
            let by_key = value
                .get_attr(step)
                .ok()
                .filter(|found| !found.is_undefined());
            value = by_key.or_else(|| value.get_item(&step.parse::<i64>().ok()?.into()).ok())?;
        }
        (!value.is_undefined()).then(|| plain(value))
    }

    fn cells(&self) -> Cells {
        self.cells
    }
}
