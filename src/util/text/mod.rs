//! Users' text on its way out: kept as text, and cut to size.

mod cell;
mod differences;
mod hints;
mod script;

use std::borrow::Cow;

use super::files::Fingerprint;

pub use cell::{cell_text, text_cell};
pub use differences::clip_pair;
pub use hints::{invisible_space, nearest, suggest};
pub use script::{is_unspaced, script_of};

/// Spells out the characters that would steer a terminal or reorder the text around them.
pub fn printable(text: &str) -> String {
    let steers = |letter: char| {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        reorders || letter.is_control() && !matches!(letter, '\n' | '\t')
    };
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        match steers(letter) {
            true => shown.extend(letter.escape_unicode()),
            false => shown.push(letter),
        }
    }
    shown
}

/// The same on one line, for a name or a table's cell.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// At most about `longest` characters. The middle goes, since a prompt's point is often at its end.
pub fn clip(text: &str, longest: usize) -> String {
    if text.chars().nth(longest).is_none() {
        return text.to_owned();
    }
    let mut starts = text.char_indices().map(|(at, _)| at);
    let head = starts.nth(longest / 2).unwrap_or(0);
    let tail = starts.rev().take(longest / 2).last().unwrap_or(text.len());
    format!("{} […] {}", &text[..head], &text[tail..])
}

/// Where an abridged text has lost its middle.
const GAP: &str = " […";
const GAP_END: &str = "…] ";

/// A long text as its two ends and a digest, so that only equal texts stay equal.
pub fn abridged(text: &str) -> Cow<'_, str> {
    const LONGEST: usize = 240;
    const END: usize = 40;
    if text.len() <= LONGEST {
        return Cow::Borrowed(text);
    }
    let (head, tail) = (
        &text[..text.floor_char_boundary(END)],
        &text[text.ceil_char_boundary(text.len() - END)..],
    );
    Cow::Owned(format!(
        "{head}{GAP}{}{GAP_END}{tail}",
        &Fingerprint::new().with(text).hex()[..16]
    ))
}

/// The two ends that an abridged text has kept.
pub fn ends_of(abridged: &str) -> Option<(&str, &str)> {
    let (head, rest) = abridged.split_once(GAP)?;
    Some((head, rest.split_once(GAP_END)?.1))
}

pub fn may_be_abridged(text: &str) -> bool {
    text.contains(GAP)
}

/// `name`, or else the first of `name-2`, `name-3` and so on that is free.
pub fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut candidate, mut number) = (name.to_owned(), 1);
    while is_taken(&candidate) {
        number += 1;
        candidate = format!("{name}-{number}");
    }
    candidate
}

/// Each item in words, with `separator` between them.
pub fn joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    words: impl FnMut(T) -> String,
) -> String {
    Vec::from_iter(items.into_iter().map(words)).join(separator)
}

/// JSON with the chosen letters as `\uXXXX`. They must be ones that occur only inside its strings.
pub fn json_escaping(json: &str, is_chosen: fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(json.len());
    for piece in json.split_inclusive(is_chosen) {
        let last = piece.chars().next_back().filter(|it| is_chosen(*it));
        escaped += &piece[..piece.len() - last.map_or(0, char::len_utf8)];
        for unit in last
            .iter()
            .flat_map(|it| it.encode_utf16(&mut [0; 2]).to_vec())
        {
            escaped += &format!("\\u{unit:04x}");
        }
    }
    escaped
}

/// JSON on one line for a program, where neither its locale nor its idea of a line break matters.
pub fn ascii_line(json: &str) -> String {
    json_escaping(json, |letter| !letter.is_ascii()) + "\n"
}

#[cfg(test)]
mod tests {
    use super::clip;

    #[test]
    fn a_long_text_loses_its_middle() {
        assert_eq!(clip("añoé", 4), "añoé");
        assert_eq!(clip("añoéü", 4), "añ […] éü");
    }
}
