//! Telling a credential by the name that it is kept under.

use super::values::{could_be_a_key, is_a_key, without_scheme};

/// The last words of names that mean nothing else.
const CERTAIN: [&str; 22] = [
    "apikey",
    "api key",
    "api keys",
    "virtual key",
    "connection string",
    "access key",
    "access key id",
    "master key",
    "private key",
    "secret key",
    "subscription key",
    "api secret",
    "client secret",
    "access token",
    "ad token",
    "api token",
    "auth token",
    "bearer token",
    "hf token",
    "refresh token",
    "security token",
    "session token",
];

/// These always hold a secret, which may be what a task is about.
const PASSWORDS: [&str; 2] = ["password", "passwd"];

/// These also name ordinary fields, as in `"authorization": "approved"`.
const LIKELY: [&str; 9] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "jwt",
    "secret",
    "token",
];

/// Whether a field of a log row or of a request holds a credential.
pub(super) fn is_credential(name: &str, value: &str) -> bool {
    let value = without_scheme(value.trim());
    let name = words(name);
    let is_opaque = || could_be_a_key(value) || (name.ends_with("cookie") && value.contains('='));
    let is_named = is_certain(&name) || ends_with_any(&name, &LIKELY) && is_opaque();
    is_named && !value.is_empty() || is_a_key(value)
}

/// Whether a field of this name holds a credential, given an opaque value.
pub fn names_a_credential(name: &str) -> bool {
    let name = words(name);
    is_certain(&name) || ends_with_any(&name, &LIKELY)
}

fn is_certain(words: &str) -> bool {
    ends_with_any(words, &CERTAIN) || ends_with_any(words, &PASSWORDS)
}

/// Whether this name is usually that of a client's own credential.
pub(super) fn is_a_clients(name: &str) -> bool {
    let name = words(name);
    ends_with_any(&name, &CERTAIN) || ends_with_any(&name, &["authorization", "cookie"])
}

/// For a header, where a name is enough.
pub(super) fn is_credential_among_headers(name: &str) -> bool {
    ends_in_a_credential(name) || ends_with_any(&words(name), &["pass", "sig", "signature"])
}

/// For the name of an environment variable or a flag, such as `OPENAI_API_KEY_2` or `PGPASSWORD`.
pub(super) fn ends_in_a_credential(name: &str) -> bool {
    let name = name.trim_end_matches(|letter: char| !letter.is_alphabetic());
    names_a_credential(name) || ends_with_any(&words(name), &["key", "pgpassword"])
}

/// For a parameter in a URL, whose words often run together, as in `authkey`.
pub(super) fn is_credential_in_query(name: &str) -> bool {
    let lower = name.to_lowercase();
    let has_ending = ["key", "token", "secret"]
        .iter()
        .any(|ending| lower.ends_with(ending));
    has_ending || lower == "code" || is_credential_among_headers(name)
}

/// The widest test, for an endpoint's own headers and query. It decides which of them are part of
/// a cache key, so a change here would lose stored answers.
pub fn may_name_a_credential(name: &str) -> bool {
    const SIGNS: [&str; 8] = [
        "key",
        "auth",
        "token",
        "secret",
        "cookie",
        "pass",
        "sig",
        "credential",
    ];
    let name = name.to_lowercase();
    name == "code" || SIGNS.iter().any(|sign| name.contains(sign))
}

/// A name as lower-case words with a space before each: `X-Api-Key` and `xApiKey` give ` x api key`.
pub fn words(name: &str) -> String {
    let mut words = String::with_capacity(name.len() + 4);
    let mut previous = ' ';
    let mut letters = name.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter.is_alphanumeric() {
            // The second test finds the last word of `APIKey`.
            let at_hump =
                previous.is_lowercase() || letters.peek().is_some_and(|it| it.is_lowercase());
            if !previous.is_alphanumeric() || letter.is_uppercase() && at_hump {
                words.push(' ');
            }
            words.push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    words
}

pub(super) fn ends_with_any(words: &str, endings: &[&str]) -> bool {
    let mut starts = endings
        .iter()
        .filter_map(|ending| words.strip_suffix(ending));
    starts.any(|start| start.ends_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_a_credential_by_its_name_and_its_value() {
        for (name, value, expected) in [
            ("api_key", "x", true),
            ("X-Goog-Api-Key", "x", true),
            ("openAIApiKey", "x", true),
            ("aws_secret_access_key", "x", true),
            ("Authorization", "Bearer 0123456789", true),
            ("cookie", "a=b; c=d", true),
            ("anything", "sk-proj-0123456789abcdefghij", true),
            ("anything", "hf_abcdefghijKLMNOPQRSTuvwxyzABCDEFGH", true),
            ("slug", "sk-learn-pipeline-v2-migration-guide-2026", false),
            ("bos_token", "<|begin_of_text|>", false),
            ("api_key", "", false),
            ("authorization", "approved", false),
            ("token", "Hello", false),
            ("secret", "the butler did it", false),
            ("user_api_key_alias", "team-0123456789", false),
            ("cache_key", "0123456789abcdef", false),
            ("max_tokens", "1234567890", false),
            ("bad_token", "no", false),
        ] {
            assert_eq!(is_credential(name, value), expected, "{name}");
        }
    }
}
