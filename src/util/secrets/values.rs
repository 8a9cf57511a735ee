//! Telling a credential by its own form.

/// Placeholder keys such as `EMPTY` or `ollama` are ordinary words, which most text must keep.
pub(super) const SHORTEST: usize = 8;
/// How the keys of well-known providers begin.
const PREFIXES: [&str; 8] = ["sk-", "sk_", "gsk_", "xai-", "hf_", "ghp_", "AIza", "AKIA"];
const SHORTEST_RANDOM: usize = 20;
/// A word without a digit must be this long to be taken for a key.
const SHORTEST_OF_LETTERS: usize = 16;
/// A year, or a version such as `v2`.
const LONGEST_NUMBER: usize = 4;

/// Whether this is a key under any name.
pub(super) fn is_a_key(value: &str) -> bool {
    let has_prefix = PREFIXES.iter().any(|prefix| value.starts_with(prefix));
    let is_in_key = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    has_prefix && value.bytes().all(is_in_key) && is_random(value)
}

/// Whether this is too long and too odd to be anything but a key.
pub(super) fn is_random(value: &str) -> bool {
    value.len() >= SHORTEST_RANDOM && !reads_as_words(value)
}

/// As the slug `sk-learn-v2-guide-2026` does.
fn reads_as_words(value: &str) -> bool {
    let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    let is_word = |part: &str| match has_digit(part) {
        true => part.len() <= LONGEST_NUMBER && !value.contains(char::is_uppercase),
        false => part.len() < SHORTEST_RANDOM,
    };
    value.split(['-', '_']).all(is_word)
}

/// Whether a model might write this key by chance, as it might the placeholder `not-needed`.
pub(super) fn is_ordinary(key: &str) -> bool {
    let is_in_word = |byte: u8| byte.is_ascii_lowercase() || b"-_ ".contains(&byte);
    key.len() < SHORTEST || key.len() < SHORTEST_OF_LETTERS && key.bytes().all(is_in_word)
}

/// Whether this is one opaque word, and so a key where a name suggests one.
pub(super) fn could_be_a_key(value: &str) -> bool {
    let shortest = match value.contains(|letter: char| letter.is_ascii_digit() || letter == '=') {
        true => SHORTEST,
        false => SHORTEST_OF_LETTERS,
    };
    let is_special_token = value.starts_with('<') && value.ends_with('>');
    !is_special_token
        && value.len() >= shortest
        && value.bytes().all(|byte| byte.is_ascii_graphic())
}

/// `TOKEN` of `Bearer TOKEN`.
pub(super) fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| {
        word.bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
    };
    match value.split_once(' ') {
        Some((scheme, token)) if is_scheme(scheme) && !token.contains(' ') => token,
        _ => value,
    }
}
