//! Filters that minijinja lacks, or has in another form than Jinja2, whose output a prompt must equal.

use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest};
use minijinja::{Environment, Error, Value};
use regex::Regex;
use serde_json::Value as Json;

use super::json::from_jinja;
use crate::util::text::json_escaping;

pub(super) fn add_to(environment: &mut Environment<'_>) {
    environment.add_filter("tojson", tojson);
    environment.add_filter("script", |text: &str| crate::util::text::script_of(text));
    environment.add_filter("truncate", truncate);
    environment.add_filter("wordwrap", wordwrap);
    environment.add_filter("striptags", minijinja_contrib::filters::striptags);
}

/// Jinja2 takes each argument by its place or by its name.
fn arguments<const N: usize>(
    placed: &[Value],
    named: &Kwargs,
    names: [&str; N],
) -> Result<[Option<Value>; N], Error> {
    let found = std::array::from_fn(|at| {
        placed
            .get(at)
            .cloned()
            .or_else(|| named.get(names[at]).ok())
            .filter(|it: &Value| !it.is_none())
    });
    named.assert_all_used().map(|()| found)
}

fn size(value: Option<Value>, default: usize) -> Result<usize, Error> {
    value.map_or(Ok(default), usize::try_from)
}

/// As Python's `json.dumps` with sorted keys, and safe inside HTML.
fn tojson(value: &Value, placed: Rest<Value>, named: Kwargs) -> Result<String, Error> {
    let [indent] = arguments(&placed, &named, ["indent"])?;
    let indent = indent
        .map(usize::try_from)
        .transpose()?
        .map(|width| " ".repeat(width.min(64)));
    let json = dumped(&from_jinja(value), indent.as_deref(), "\n");
    Ok(json_escaping(&json, |it| it > '~' || "<>&'".contains(it)))
}

fn dumped(json: &Json, indent: Option<&str>, line: &str) -> String {
    let inner = format!("{line}{}", indent.unwrap_or_default());
    let (items, [open, close]) = match json {
        Json::Array(items) => (
            Vec::from_iter(items.iter().map(|it| dumped(it, indent, &inner))),
            ['[', ']'],
        ),
        Json::Object(fields) => {
            let mut sorted = Vec::from_iter(fields);
            sorted.sort_by_key(|(key, _)| *key);
            let member = |(key, it): (&String, &Json)| {
                format!(
                    "{}: {}",
                    Json::from(key.as_str()),
                    dumped(it, indent, &inner)
                )
            };
            (sorted.into_iter().map(member).collect(), ['{', '}'])
        }
        scalar => return scalar.to_string(),
    };
    match indent.filter(|_| !items.is_empty()) {
        Some(_) => format!(
            "{open}{inner}{}{line}{close}",
            items.join(&format!(",{inner}"))
        ),
        None => format!("{open}{}{close}", items.join(", ")),
    }
}

fn truncate(text: &str, placed: Rest<Value>, named: Kwargs) -> Result<String, Error> {
    let [length, cuts_words, end, leeway] =
        arguments(&placed, &named, ["length", "killwords", "end", "leeway"])?;
    let (length, end) = (
        size(length, 255)?,
        end.map_or("...".to_owned(), |it| it.to_string()),
    );
    if text.chars().count() <= length.saturating_add(size(leeway, 5)?) {
        return Ok(text.to_owned());
    }
    let start = String::from_iter(
        text.chars()
            .take(length.saturating_sub(end.chars().count())),
    );
    let whole_words = start
        .rsplit_once(' ')
        .filter(|_| !cuts_words.is_some_and(|it| it.is_true()));
    Ok(whole_words.map_or(&*start, |it| it.0).to_owned() + &end)
}

/// As Python's `textwrap`, on each line by itself.
fn wordwrap(text: &str, placed: Rest<Value>, named: Kwargs) -> Result<String, Error> {
    static CHUNKS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[ \t]+|[^ \t]+").expect("the form is valid"));
    let [width, breaks_words, joint, breaks_hyphens] = arguments(
        &placed,
        &named,
        [
            "width",
            "break_long_words",
            "wrapstring",
            "break_on_hyphens",
        ],
    )?;
    let (width, [breaks_words, breaks_hyphens]) = (
        size(width, 79)?.max(1),
        [breaks_words, breaks_hyphens].map(|it| it.is_none_or(|it| it.is_true())),
    );
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let words = CHUNKS
            .find_iter(paragraph)
            .map(|it| Vec::from_iter(it.as_str().chars()));
        let mut chunks = Vec::from_iter(words.flat_map(|word| pieces(word, breaks_hyphens)));
        chunks.reverse();
        let first = lines.len();
        while !chunks.is_empty() {
            chunks.pop_if(|chunk| lines.len() > first && chunk[0].is_whitespace());
            let mut line = Vec::new();
            while let Some(chunk) = chunks.pop_if(|chunk| line.len() + chunk.len() <= width) {
                line.extend(chunk);
            }
            match chunks.last_mut().filter(|chunk| chunk.len() > width) {
                Some(long) if breaks_words => {
                    let room = width - line.len();
                    let hyphen = long[..room]
                        .iter()
                        .rposition(|it| *it == '-')
                        .filter(|at| breaks_hyphens && *at > 0);
                    line.extend(long.drain(..hyphen.map_or(room, |at| at + 1)));
                }
                Some(_) if line.is_empty() => line.extend(chunks.pop().unwrap_or_default()),
                _ => {}
            }
            lines.extend(
                Some(String::from_iter(line).trim_end().to_owned()).filter(|it| !it.is_empty()),
            );
        }
        lines.extend((lines.len() == first).then(String::new));
    }
    Ok(lines.join(&joint.map_or("\n".to_owned(), |it| it.to_string())))
}

/// A word may break after a hyphen that has two letters on each side.
fn pieces(mut word: Vec<char>, breaks_hyphens: bool) -> Vec<Vec<char>> {
    let mut pieces = Vec::new();
    for at in (2..word.len().saturating_sub(2))
        .rev()
        .filter(|_| breaks_hyphens)
    {
        let is_letter = |at: usize| word.get(at).is_some_and(|it| it.is_alphabetic());
        if word.get(at) == Some(&'-') && [at - 2, at - 1, at + 1, at + 2].into_iter().all(is_letter)
        {
            pieces.push(word.split_off(at + 1));
        }
    }
    pieces.push(word);
    pieces.reverse();
    pieces
}
