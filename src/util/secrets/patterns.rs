//! Finding credentials in running text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::is_credential_in_query;
use super::values::{could_be_a_key, is_a_key};

/// What stands in a credential's place.
pub(super) const HIDDEN: &str = "[key]";

/// A URL that was taken for a path has lost one of its slashes, and a request line has no host.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:://?(?:(?:[^/?\s:@]*:)?([^/?\s"]+)@)?[^?\s"']*|(?:^|\s)/[^?\s"':]*)(?:\?([^#\s"'`)]*))?"#,
    )
});

static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:api[_-]?key|token|secret|password|authorization|cookie)(?:["'\\]*\s*[:=]\s*|', *b?')["'\\]*(?:(?:bearer|basic|token) +)?|\b(?:bearer|basic) +)([\w.~+/%=-]+)"#,
    )
});

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]{20,}"));

/// ASCII classes compile quickly, and a match still ends between two letters.
fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the patterns above are valid")
}

/// Where the URLs in a text hold a password, a lone user name or a key in their query.
pub fn in_urls(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for url in URL.captures_iter(text.as_bytes()) {
        spans.extend(url.get(1).map(|password| password.range()));
        let Some(query) = url.get(2) else { continue };
        let mut start = query.start();
        for pair in text[query.range()].split('&') {
            if let Some((name, value)) = pair.split_once('=')
                && is_credential_in_query(name)
                && !value.is_empty()
            {
                spans.push(start + name.len() + 1..start + pair.len());
            }
            start += pair.len() + 1;
        }
    }
    spans
}

/// Where a text holds a key: in a URL, behind a label such as `api_key=`, or in a provider's form.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let labelled = LABELLED.captures_iter(text.as_bytes());
    let labelled = labelled.filter_map(|found| Some(found.get(1)?.range()));
    let words = WORD.find_iter(text.as_bytes()).map(|word| word.range());
    (in_urls(text).into_iter())
        .chain(labelled.filter(|span| could_be_a_key(&text[span.clone()])))
        .chain(words.filter(|span| is_a_key(&text[span.clone()])))
}

/// The text without the keys that its own wording gives away.
pub(super) fn hide_labelled(text: &str) -> String {
    let mut spans: Vec<_> = find(text).collect();
    spans.sort_by_key(|span| span.start);
    let (mut shown, mut from) = (String::with_capacity(text.len()), 0);
    for span in spans {
        if span.start >= from {
            shown = shown + &text[from..span.start] + HIDDEN;
        }
        from = from.max(span.end);
    }
    shown + &text[from..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::hide_labelled;

    #[test]
    fn keys_go_and_the_words_around_them_stay() {
        for (text, expected) in [
            (
                "at postgres://me:p@ss@db/x.",
                "at postgres://me:[key]@db/x.",
            ),
            (
                "https://abc@h/v1?v=1&key=é",
                "https://[key]@h/v1?v=1&key=[key]",
            ),
            ("{'api_key': 'abcd1234'}", "{'api_key': '[key]'}"),
            (
                "Authorization: Basic bWU6cGFzcw==",
                "Authorization: Basic [key]",
            ),
            ("bad key sk-abcdefghij0123456789.", "bad key [key]."),
        ] {
            assert_eq!(hide_labelled(text), expected);
        }
        for plain in [
            "basic information on https://host/a@b?max=3",
            "unexpected token: identifier",
            "`api_key_env` names OPENAI_API_KEY, which is not set",
        ] {
            assert_eq!(hide_labelled(plain), plain);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_labelled_key_goes_whatever_is_around_it(
            before in "(://|@|\\?|&|=|:|key|token|é| ){0,8}",
            label in "api_key=|\"x-api-key\": \"|Bearer |http://me:",
            after in "(://|@|\\?|&|=|:|key|token|é| ){0,8}",
        ) {
            let shown = hide_labelled(&format!("{before}. {label}MARK0123456789@host {after}"));
            prop_assert!(!shown.contains("MARK"), "{shown}");
        }
    }
}
