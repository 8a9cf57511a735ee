//! UTF-8, or the Windows-1252 that Excel saves. No byte is ever replaced in silence.
//!
//! A detector such as chardetng needs more text than a row has: it reads `£20 fee` as `Ł20 fee`.

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// What the start of a file says about its encoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    /// It is UTF-8 by now, and any U+FFFD in it may stand for a broken character.
    Transcoded,
    /// Nothing shows that it is UTF-8, so each row speaks for itself.
    Unknown,
}

impl Charset {
    pub fn of(bytes: &[u8]) -> Self {
        let (mut multibyte, mut stray) = (0, 0);
        for chunk in bytes.utf8_chunks() {
            multibyte += chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count();
            stray += usize::from(!chunk.invalid().is_empty());
        }
        match bytes.starts_with(BOM) || multibyte >= stray.max(1) {
            true => Self::Utf8,
            false => Self::Unknown,
        }
    }

    /// The text is borrowed exactly when the bytes were UTF-8.
    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>, String> {
        if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
            return Ok(Cow::Borrowed(text));
        }
        if self == Self::Utf8 || Self::of(bytes) == Self::Utf8 {
            return Err("it holds bytes that are not UTF-8".to_owned());
        }
        if !looks_western(bytes) {
            return Err("it is neither UTF-8 nor Windows-1252; save the file as UTF-8, or set `[log] encoding`".to_owned());
        }
        let (text, _) = WINDOWS_1252.decode_without_bom_handling(bytes);
        Ok(Cow::Owned(text.into_owned()))
    }
}

/// Western text has an accent here and there; Cyrillic, Greek and CJK code pages have whole words
/// of high bytes, and five bytes mean nothing in Windows-1252.
fn looks_western(bytes: &[u8]) -> bool {
    const LONGEST_RUN: usize = 4;
    let unassigned = |byte: &u8| matches!(byte, 0x81 | 0x8d | 0x8f | 0x90 | 0x9d);
    let is_word = |run: &[u8]| run.len() > LONGEST_RUN && run.iter().any(|byte| *byte != run[0]);
    // Letters of Central Europe, such as ł, ą and ż, are signs such as ³, ¹ and ¿ in Windows-1252.
    let is_sign_in_a_word = |three: &[u8]| {
        matches!(
            three,
            [
                b'A'..=b'Z' | b'a'..=b'z' | 0xc0..,
                0xa3 | 0xa5 | 0xaf | 0xb3 | 0xb9 | 0xbe | 0xbf,
                b'a'..=b'z' | 0xc0..,
            ]
        )
    };
    !bytes.windows(3).any(is_sign_in_a_word)
        && !bytes.iter().any(unassigned)
        && !bytes.split(u8::is_ascii).any(is_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_code_pages_are_not_taken_for_western() {
        let excel = b"caf\xe9 \x93ol\xe9\x94 5\x80";
        assert_eq!(Charset::Unknown.decode(excel).unwrap(), "café “olé” 5€");
        assert!(Charset::Utf8.decode(excel).is_err());
        let (russian, ..) = encoding_rs::WINDOWS_1251.encode("привет");
        assert!(Charset::Unknown.decode(&russian).is_err());
        assert!(Charset::Unknown.decode(&"é é é".as_bytes()[..7]).is_err());
    }
}
