//! Standard output and standard error. A closed pipe is no failure: the exit code is the verdict.

use std::fmt::Display;
use std::io::Write;

/// A command's result.
pub fn say(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Progress.
pub fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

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
