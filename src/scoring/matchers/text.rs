//! Text without the differences that do not change what it says.

use std::sync::LazyLock;

use icu_normalizer::ComposingNormalizerBorrowed;
use regex::Regex;
use unicase::UniCase;

/// Punctuation and emphasis that only frame a word. Signs such as `-`, `+`, `#` and `%` are not.
static FRAMING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Ps}\p{Pe}\p{Quotation_Mark}\p{Terminal_Punctuation}¡¿…`*_]")
        .expect("the pattern is fixed, and tested")
});

pub fn normalize(text: &str) -> String {
    let composer = ComposingNormalizerBorrowed::new_nfc();
    let folded = UniCase::new(composer.normalize(text)).to_folded_case();
    let folded = composer.normalize(&folded).replace('’', "'");
    let words: Vec<&str> = folded.split_whitespace().map(unframed).collect();
    words.join(" ")
}

/// A word that is all punctuation is kept: it may be an operator, or the whole answer.
fn unframed(word: &str) -> &str {
    let frames = |letter: char| {
        !letter.is_alphanumeric() && FRAMING.is_match(letter.encode_utf8(&mut [0; 4]))
    };
    let mut inner = word.trim_end_matches(frames);
    while let Some(rest) = inner.strip_prefix(frames) {
        // `.5` is not `5`.
        if inner.starts_with('.') && rest.starts_with(|letter: char| letter.is_ascii_digit()) {
            break;
        }
        inner = rest;
    }
    if inner.is_empty() { word } else { inner }
}

#[cfg(test)]
mod tests {
    use super::normalize;

    #[test]
    fn case_spacing_and_framing_do_not_count() {
        let alike = [
            ("Paris.", "paris"),
            ("  **New\n York**!", "new york"),
            ("“It’s late”", "it's late"),
            ("Cafe\u{301}", "CAFÉ"),
            ("(B)", "b"),
            ("東京。", "東京"),
            ("《红楼梦》", "红楼梦"),
            ("Gartenstraße", "GARTENSTRASSE"),
            ("ΟΔΟΣ", "οδοσ"),
        ];
        for (one, other) in alike {
            assert_eq!(normalize(one), normalize(other));
        }
    }

    #[test]
    fn what_carries_meaning_does() {
        let unlike = [
            ("-5", "5"),
            (".5", "5"),
            ("3.14", "314"),
            ("C++", "C"),
            ("C#", "C"),
            ("5%", "5"),
            ("10²", "102"),
            ("2 * 3", "2 3"),
            ("?", "!"),
            ("vitamin a", "vitamin"),
        ];
        for (one, other) in unlike {
            assert_ne!(normalize(one), normalize(other));
        }
    }
}
