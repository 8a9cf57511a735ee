//! Nothing may work in silence on a row that has lost a field which it reads.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::config::{Config, Task};
use crate::expr::walk;
use crate::records::Case;
use crate::util::error::{Error, Result};
use crate::util::secrets::may_be_content;

/// The most fields that an error lists.
const MOST_NAMED: usize = 10;

pub(super) fn check(config: &Config, task: &Task, cases: &[&Case]) -> Result<()> {
    let mut gone: BTreeSet<&str> = BTreeSet::new();
    for case in cases {
        if !case.removed.iter().all(|field| gone.contains(&**field)) {
            // Text that only had a key taken out of it is still there.
            let row = case.load_row()?.fields;
            gone.extend(
                case.removed
                    .iter()
                    .map(String::as_str)
                    .filter(|field| !has_field(&row, field)),
            );
        }
    }
    check_expressions(config, task, &gone)?;
    check_templates_and_programs(config, task, &gone)
}

fn check_expressions(config: &Config, task: &Task, gone: &BTreeSet<&str>) -> Result<()> {
    let content = config.content_expressions(task);
    for expr in config.expressions_for(task) {
        let is_content = content.iter().any(|it| it.source() == expr.source());
        for read in expr.reads().iter().filter(|read| read.path[0] == "row") {
            let path = read.path[1..].join(".");
            if let Some(field) = gone.iter().find(|field| is_within(&path, field)) {
                return Err(expr.error(format!(
                    "`row.{field}` looks like a credential or a transport option, so the drawn \
                     rows do not have it; use another field, or list it in the task's `keep`, \
                     and draw the sample again"
                )));
            }
            let within = Vec::from_iter(gone.iter().filter(|field| is_within(field, &path)));
            if !(within.is_empty() || is_content || expr.only_tests(&read.path, true))
                && task.keep.is_none()
            {
                return Err(expr.error(choice(&within, "this expression")));
            }
        }
    }
    Ok(())
}

fn check_templates_and_programs(config: &Config, task: &Task, gone: &BTreeSet<&str>) -> Result<()> {
    let shown = &config.needed_fields[&task.name].shown;
    let is_shown = |field: &str| {
        let mut paths = shown.iter().map(|path| path.join("."));
        paths.any(|path| is_within(field, &path) && (!path.is_empty() || may_be_content(field)))
    };
    let program = config.row_reading_program(task);
    let is_read = |field: &str| is_shown(field) || program.is_some() && may_be_content(field);
    let missed = Vec::from_iter(gone.iter().filter(|field| is_read(field)));
    if missed.is_empty() || task.keep.is_some() {
        return Ok(());
    }
    let reader = program.filter(|_| !missed.iter().any(|field| is_shown(field)));
    let reader = format!(
        "the {} of the task `{}`",
        reader.unwrap_or("template"),
        task.name
    );
    Err(Error::input(choice(&missed, &reader)).at(&task.place))
}

/// A stored path joins its steps with dots, and a name such as `url.full` holds some of its own.
fn has_field(value: &Value, path: &str) -> bool {
    let get = |name: &str| walk(value, &[name.to_owned()]);
    let is_under = |dot| get(&path[..dot]).is_some_and(|inner| has_field(&inner, &path[dot + 1..]));
    get(path).is_some_and(|field| !field.is_null())
        || path.match_indices('.').any(|(dot, _)| is_under(dot))
}

fn is_within(inner: &str, outer: &str) -> bool {
    let rest = inner.strip_prefix(outer);
    outer.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn choice(fields: &[&&str], reader: &str) -> String {
    let named = fields.iter().take(MOST_NAMED);
    let mut list = Vec::from_iter(named.map(|field| format!("`row.{field}`"))).join(", ");
    if fields.len() > MOST_NAMED {
        list += &format!(" and {} more", fields.len() - MOST_NAMED);
    }
    format!(
        "{reader} would not see {list}, since drawn rows lose what looks like a credential; list \
         the fields that it needs in the task's `keep`, as in `keep = [\"row.FIELD\"]`, or write \
         `keep = []` if it needs none of them"
    )
}
