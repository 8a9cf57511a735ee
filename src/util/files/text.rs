//! Text as editors and loggers save it.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem::Finder;
use serde::de::DeserializeOwned;

use crate::util::error::{Error, Result};

const LARGEST_FILE: u64 = 256 << 20;

/// Reads a config, template or schema: UTF-8, or whatever its byte order mark says, with CRLF as LF.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::input(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(Error::input(format!(
            "{} is larger than the limit of {} MB for such a file",
            path.display(),
            LARGEST_FILE >> 20
        )));
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let body = &bytes[mark..];
    match encoding.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) if !text.contains('\0') => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => {
            let readable = &body[..Encoding::utf8_valid_up_to(body)];
            let line = 1 + readable
                .iter()
                .take_while(|b| **b != 0)
                .filter(|b| **b == b'\n')
                .count();
            Err(Error::input(format!(
                "{}:{line}: this is not {} text, and a guess at its encoding could change a \
                 prompt; save the file as UTF-8",
                path.display(),
                encoding.name()
            )))
        }
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| Error::input(error.to_string()).at(path.display()))
}

/// Replaces each escape for half a surrogate pair in JSON text by U+FFFD's.
///
/// Text cut inside an emoji holds one. The result is borrowed exactly when there was none.
pub fn repair_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\u"));
    let unit_at = |at: usize| {
        // Text in other scripts may be all escapes, and few of them start as a surrogate does.
        let digits = json
            .get(at..at + 6)?
            .strip_prefix("\\u")
            .filter(|it| it.starts_with(['d', 'D']))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut repaired = Cow::Borrowed(json);
    let mut pair_end = 0;
    for at in ESCAPE.find_iter(json.as_bytes()) {
        // In `\\u`, the backslash is text.
        let is_escape = || {
            json[..at]
                .bytes()
                .rev()
                .take_while(|it| *it == b'\\')
                .count()
                % 2
                == 0
        };
        match unit_at(at).filter(|_| at >= pair_end) {
            Some(unit @ 0xD800..=0xDFFF) if is_escape() => match (unit, unit_at(at + 6)) {
                (..0xDC00, Some(0xDC00..=0xDFFF)) => pair_end = at + 12,
                _ => repaired.to_mut().replace_range(at..at + 6, "\\ufffd"),
            },
            _ => {}
        }
    }
    repaired
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(repair_surrogates(r#""hi \ud83d""#), r#""hi \ufffd""#);
        assert_eq!(
            repair_surrogates(r#""\ude00\ud83d\ude00""#),
            r#""\ufffd\ud83d\ude00""#
        );
        assert_eq!(
            repair_surrogates(r"\\ud83d\ude00\\\uD83D"),
            r"\\ud83d\ufffd\\\ufffd"
        );
        assert!(matches!(
            repair_surrogates(r#""\\ud83d é\"#),
            Cow::Borrowed(_)
        ));
    }
}
