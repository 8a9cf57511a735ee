//! `${VAR}` and `${VAR:-default}` in the config's strings.
//!
//! They are expanded after parsing, so that a variable's value is never read as TOML structure.

use std::borrow::Cow;
use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::source::Source;
use crate::util::error::Result;

/// The expanded text of each string that holds a variable, by its offset in the config.
pub(super) type Expanded = BTreeMap<usize, String>;

pub(super) fn expand_all(table: &DeTable<'_>, source: &Source) -> Result<Expanded> {
    let mut expanded = Expanded::new();
    for (offset, text) in strings(table) {
        let whole = expand(text, |name| std::env::var(name).ok())
            .map_err(|cause| source.error_at(offset, &cause))?;
        // A revision's absolute path must not lead to the work tree's file.
        let moved = source
            .checkout
            .and_then(|it| it.counterpart(whole.as_ref()));
        if moved.is_some() || text.contains("${") {
            expanded.insert(offset, moved.map_or(whole, |it| it.display().to_string()));
        }
    }
    Ok(expanded)
}

/// Each string of a config, as far as the config can be parsed and its variables are set.
pub(super) fn all_strings(config: &str) -> Vec<String> {
    let (table, _errors) = DeTable::parse_recoverable(config);
    let expanded = |(_, text)| expand(text, |name| std::env::var(name).ok()).ok();
    strings(table.get_ref())
        .into_iter()
        .filter_map(expanded)
        .collect()
}

/// Every string in a table, at any depth, with its offset in the config.
fn strings<'a>(table: &'a DeTable<'_>) -> Vec<(usize, &'a str)> {
    let mut found = Vec::new();
    let mut pending: Vec<&Spanned<DeValue<'_>>> = table.values().collect();
    while let Some(value) = pending.pop() {
        match value.get_ref() {
            DeValue::String(text) => found.push((value.span().start, &**text)),
            DeValue::Array(items) => pending.extend(items),
            DeValue::Table(inner) => pending.extend(inner.values()),
            _ => {}
        }
    }
    found
}

/// Puts the expanded strings in. Returns the offsets of those that became numbers or booleans.
pub(super) fn substitute<'a>(
    table: &mut DeTable<'a>,
    expanded: &'a Expanded,
    as_text: &[usize],
) -> Vec<usize> {
    let mut retyped = Vec::new();
    let mut pending: Vec<&mut Spanned<DeValue<'a>>> = table.iter_mut().map(|(_, v)| v).collect();
    while let Some(value) = pending.pop() {
        let offset = value.span().start;
        match (value.get_mut(), expanded.get(&offset)) {
            (DeValue::Array(items), _) => pending.extend(items.iter_mut()),
            (DeValue::Table(inner), _) => pending.extend(inner.iter_mut().map(|(_, v)| v)),
            (slot, Some(text)) => {
                let is_scalar = |it: &DeValue<'_>| it.is_integer() || it.is_float() || it.is_bool();
                let parsed = DeValue::parse(text).ok().map(Spanned::into_inner);
                let scalar = parsed.filter(|it| is_scalar(it) && !as_text.contains(&offset));
                retyped.extend(scalar.is_some().then_some(offset));
                *slot = scalar.unwrap_or(DeValue::String(Cow::Borrowed(text)));
            }
            (_, None) => {}
        }
    }
    retyped
}

fn expand(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    const LITERAL: &str = "write `$${` for a literal `${`";
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            done = done + before + "${";
            rest = after;
            continue;
        }
        let (inside, after) = after
            .split_once('}')
            .ok_or(format!("`${{` is not closed; {LITERAL}"))?;
        let value = match inside.split_once(":-") {
            Some((name, default)) => lookup(name)
                .filter(|v| !v.is_empty())
                .unwrap_or(default.into()),
            None => lookup(inside).ok_or(format!(
                "the environment variable `{inside}` is not set; set it, give a default as in \
                 `${{{inside}:-value}}`, or {LITERAL}"
            ))?,
        };
        done = done + before + &value;
        rest = after;
    }
    Ok(done + rest)
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn a_value_is_not_expanded_again() {
        let lookup = |name: &str| (name == "A").then(|| "${B}".to_owned());
        assert_eq!(
            expand("${A}/${B:-x:1}/$${A}", lookup).unwrap(),
            "${B}/x:1/${A}"
        );
        assert!(
            expand("${B}", lookup)
                .unwrap_err()
                .contains("`B` is not set")
        );
    }
}
