//! Gives a template's conditions the same meaning as the config's, by calling out to our evaluator.

use std::collections::BTreeSet;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::value::Object;
use minijinja::{State, Value};

use super::cell::plain;
use crate::expr::json::{embedded_json, to_jinja, walk};
use crate::expr::scope::Lookup;
use crate::expr::{Cells, Expr};

/// `EVALUATE(index, as a truth value, name, value, name, value, ...)`.
pub(super) const EVALUATE: &str = "__evaluate";
/// Fails on a missing value, of which minijinja would take a slice to be an empty list.
pub(super) const PRESENT: &str = "__present";
pub(super) const CELLS: &str = "__cells";

/// So that a template can carry its row's kind of cells to its conditions.
impl Object for Cells {}

/// What a template's tags hold.
#[derive(Debug, Default)]
pub(super) struct Tags {
    pub conditions: Vec<Expr>,
    /// Each path under `row` that is more than tested, with its line in the template, from 1.
    /// minijinja's own list misses sliced values.
    pub fields: Vec<(usize, Vec<String>)>,
    /// The row's fields that it looks into or walks through, where JSON text is read as JSON. An empty
    /// name stands for all.
    pub opened: BTreeSet<String>,
}

/// The template with each condition replaced by a call, on the same lines.
pub(super) fn take_over(source: &str, file: &str, first_line: usize) -> (String, Tags) {
    // A syntax error is left for the compiler to report.
    let tokens = tokenize(source, false, Default::default()).map_while(Result::ok);
    let (tokens, spans): (Vec<Token>, Vec<Span>) = tokens.unzip();
    let (mut rewritten, mut copied, mut start) = (String::new(), 0, 0);
    let mut tags = Tags::default();
    for tag in tokens.split(|token| matches!(token, Token::BlockEnd | Token::VariableEnd)) {
        let spans = &spans[start..];
        start += tag.len() + 1;
        // What we cannot compile, such as a call to a macro, stays with minijinja.
        let condition = condition_in(tag).and_then(|(first, truth)| {
            let range =
                spans[first].start_offset as usize..spans[tag.len() - 1].end_offset as usize;
            let line = first_line + source.get(..range.start)?.matches('\n').count();
            let text = source.get(range.clone())?;
            let expr = Expr::compile(text, &format!("{file}:{line}")).ok()?;
            Some((expr, first, truth, range))
        });
        for (at, path, end) in row_paths(tag) {
            if path.len() != 2 || is_opened(tag, at, end) {
                tags.opened.insert(path.get(1).cloned().unwrap_or_default());
            }
            let [from, to] =
                [spans[at].start_offset, spans[end - 1].end_offset].map(|it| it as usize);
            if condition.is_none() && from >= copied && is_a_slice(&tag[end..]) {
                rewritten += &format!("{}{PRESENT}({})", &source[copied..from], &source[from..to]);
                copied = to;
            }
            if !matches!(&condition, Some((expr, first, truth, _)) if at >= *first && expr.only_tests(&path, *truth))
            {
                tags.fields
                    .push((spans[at].start_line.into(), path[1..].to_vec()));
            }
        }
        let Some((expr, _, truth, range)) = condition else {
            continue;
        };
        let names = BTreeSet::from_iter(expr.reads().into_iter().map(|read| read.path[0].clone()));
        let variables = String::from_iter(names.iter().map(|name| format!(", '{name}', [{name}]")));
        let newlines = "\n".repeat(expr.source().matches('\n').count());
        let index = tags.conditions.len();
        rewritten += &source[copied..range.start];
        rewritten += &format!("{EVALUATE}({index}, {truth}{variables}){newlines}");
        copied = range.end;
        tags.conditions.push(expr);
    }
    (rewritten + &source[copied..], tags)
}

fn is_a_slice(after: &[Token]) -> bool {
    let mut inside = after
        .iter()
        .take_while(|it| !matches!(it, Token::BracketClose));
    matches!(after.first(), Some(Token::BracketOpen)) && inside.any(|it| matches!(it, Token::Colon))
}

/// Whether the field between these places is used as a list or an object, and not as text.
fn is_opened(tag: &[Token], start: usize, end: usize) -> bool {
    use Token::{Assign, BracketOpen, Comma, Dot, Ident, ParenOpen, Pipe};
    const OF_LISTS: &str = "join map select selectattr reject rejectattr items keys values get dictsort first last list sort unique sum min max batch slice groupby attr";
    let is_walked = matches!(tag[start - 1], Ident("in" | "is") | Assign | Comma)
        || matches!(tag[..start], [.., Ident(_), ParenOpen]);
    let mut filters = tag[end..]
        .windows(2)
        .filter(|pair| matches!(pair[0], Pipe | Dot));
    is_walked
        || matches!(tag.get(end), Some(BracketOpen)) && !is_a_slice(&tag[end..])
        || filters
            .any(|pair| matches!(pair[1], Ident(name) if OF_LISTS.split(' ').any(|it| it == name)))
}

/// Each `row` in a tag: its place, its name with the constant keys that follow, and the place after those.
fn row_paths(tag: &[Token]) -> impl Iterator<Item = (usize, Vec<String>, usize)> {
    use Token::{BracketClose, BracketOpen, Dot, Ident, Int, ParenClose, ParenOpen, Str};
    let starts = (1..tag.len()).filter(|at| matches!(tag[*at], Ident("row")));
    starts.map(|at| {
        let (mut path, mut rest) = (vec!["row".to_owned()], &tag[at + 1..]);
        loop {
            let (step, length) = match rest {
                [Dot, Ident("get"), ParenOpen, Str(key), ParenClose, ..] => (key.to_string(), 5),
                [Dot, Ident("get"), ParenOpen, Str(key), ..] => (key.to_string(), 4),
                // The last step of `row.post.strip()` is a method.
                [Dot, Ident(_), ParenOpen, ..] => return (at, path, tag.len() - rest.len()),
                [Dot, Ident(key), ..] => (key.to_string(), 2),
                [Dot, Int(index), ..] => (index.to_string(), 2),
                [BracketOpen, Str(key), BracketClose, ..] => (key.to_string(), 3),
                [BracketOpen, Int(index), BracketClose, ..] => (index.to_string(), 3),
                _ => return (at, path, tag.len() - rest.len()),
            };
            path.push(step);
            rest = &rest[length..];
        }
    })
}

/// Where an expression that tests something starts in a tag, and whether only its truth is wanted.
fn condition_in(tag: &[Token]) -> Option<(usize, bool)> {
    use Token::{Assign, BlockStart, Eq, Gt, Gte, Ident, Lt, Lte, Ne, VariableStart};
    let after = |wanted: fn(&Token) -> bool| Some(tag.iter().position(wanted)? + 1);
    let body = after(|token| matches!(token, BlockStart | VariableStart))?;
    let (first, truth) = match tag[body - 1..] {
        [VariableStart, ..] => (body, false),
        [_, Ident("if" | "elif"), ..] => (body + 1, true),
        [_, Ident("for"), ..] => (after(|token| matches!(token, Ident("if")))?, true),
        [_, Ident("set"), ..] => (after(|token| matches!(token, Assign))?, false),
        _ => return None,
    };
    let tests = |token| truth || matches!(token, &(Ident("if") | Eq | Ne | Gt | Gte | Lt | Lte));
    tag[first..].iter().any(tests).then_some((first, truth))
}

/// The template's variables at a condition: names, each followed by its value in a list.
pub(super) struct Variables<'a> {
    pairs: &'a [Value],
    cells: Cells,
}

impl<'a> Variables<'a> {
    pub fn new(state: &State, pairs: &'a [Value]) -> Self {
        let cells = state
            .lookup(CELLS)
            .and_then(|it| it.downcast_object_ref().copied());
        let cells = cells.unwrap_or_default();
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
