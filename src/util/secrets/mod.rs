//! Credentials: which names and values are one, and how they are kept out of text.

mod fields;
mod names;
mod patterns;
mod values;

use std::sync::{LazyLock, PoisonError, RwLock};

use secrecy::{ExposeSecret, SecretString};

pub use fields::{
    Needed, for_each_in_request, may_be_content, remove_from_request, remove_from_row,
};
pub use names::{may_name_a_credential, names_a_credential, words};
pub use patterns::in_urls;
use patterns::{HIDDEN, hide_labelled};
use values::SHORTEST;

const SHORTEST_FROM_SERVER: usize = 3;
/// A message may cut a key short, so this much of its start is enough to hide what follows.
const TELLING_START: usize = 12;

/// The keys in the environment, which every child inherits, and those that the config has added.
static KNOWN: LazyLock<RwLock<Secrets>> = LazyLock::new(|| {
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        let value = value.to_string_lossy();
        let is_path = value.starts_with('/') && std::path::Path::new(&*value).exists();
        if names::ends_in_a_credential(&name.to_string_lossy()) && !is_path {
            secrets.add(&value);
        }
    }
    RwLock::new(secrets)
});

/// The text without any key that this process knows, or that its wording gives away.
pub fn hide(text: &str) -> String {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    hide_labelled(&known.hide_in_message(text))
}

/// Credentials, longest first, so that one which contains another is hidden whole.
#[derive(Debug, Clone, Default)]
pub struct Secrets(Vec<SecretString>);

impl Secrets {
    /// Adds a value, and the forms in which another program may repeat it.
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        let token = values::without_scheme(value);
        let quoted = serde_json::Value::from(token).to_string();
        for form in [token, &quoted[1..quoted.len() - 1]] {
            if !self.values().any(|known| known == form) {
                let place = self
                    .0
                    .partition_point(|known| known.expose_secret().len() > form.len());
                self.0.insert(place, form.into());
            }
        }
    }

    /// Adds the keys in a command line, as in `--api-key KEY` or `TOKEN=KEY`.
    pub fn add_arguments(&mut self, arguments: &[String]) {
        let separate = arguments.windows(2).filter(|pair| pair[0].starts_with('-'));
        let separate = separate.map(|pair| (pair[0].as_str(), pair[1].as_str()));
        let joined = arguments.iter().filter_map(|word| word.split_once('='));
        for (name, value) in separate.chain(joined) {
            if names::ends_in_a_credential(name) {
                self.add(value);
            }
        }
        for word in arguments {
            patterns::find(word).for_each(|span| self.add(&word[span]));
        }
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From now on, [`hide`] takes these out too.
    pub fn register(&self) {
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        self.values().for_each(|value| known.add(value));
    }

    /// Hides the keys that only an echo can have put in an answer. Returns false if another is
    /// left, which may be the model's own word: it can be neither stored nor replaced.
    pub fn clear_answer(&self, text: &mut String) -> bool {
        replace(text, self.values().filter(|it| values::is_random(it)));
        !self.telling().any(|secret| text.contains(secret))
    }

    /// For text that must not lose anything but a whole key.
    pub fn hide_whole(&self, text: &mut String) {
        replace(text, self.telling());
    }

    /// For the complaint of the server that these keys were sent to.
    pub fn hide_in_fault(&self, text: &mut String) {
        replace(
            text,
            self.values().filter(|it| it.len() >= SHORTEST_FROM_SERVER),
        );
        *text = hide(text);
    }

    pub fn hide_in_message(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self.values().filter(|secret| secret.len() >= SHORTEST) {
            let start = &secret[..secret.ceil_char_boundary(TELLING_START)];
            let mut from = 0;
            while let Some(at) = text[from..].find(start).map(|offset| from + offset) {
                let pairs = text[at..].chars().zip(secret.chars());
                let shared = pairs.take_while(|(a, b)| a == b);
                let length: usize = shared.map(|(letter, _)| letter.len_utf8()).sum();
                text.replace_range(at..at + length, HIDDEN);
                from = at + HIDDEN.len();
            }
        }
        text
    }

    fn telling(&self) -> impl Iterator<Item = &str> {
        self.values().filter(|it| !values::is_ordinary(it))
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(ExposeSecret::expose_secret)
    }
}

fn replace<'a>(text: &mut String, secrets: impl Iterator<Item = &'a str>) {
    for secret in secrets {
        if text.contains(secret) {
            *text = text.replace(secret, HIDDEN);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_hidden_whole_escaped_and_cut_short() {
        let mut secrets = Secrets::default();
        secrets.add("Bearer abc\"defgh-0123456789");
        secrets.add("EMPTY");
        assert_eq!(
            secrets.hide_in_message(
                r#"EMPTY: abc"defgh-0123456789, abc\"defgh-0123456789, abc"defgh-0123..."#
            ),
            "EMPTY: [key], [key], [key]..."
        );
    }

    #[test]
    fn a_command_line_gives_up_its_keys_and_no_other_argument() {
        let line = "serve --api-key first-secret --model model-name HF_TOKEN=second-secret \
                    postgres://me:third-secret@host/db --max-tokens 12345678";
        let mut secrets = Secrets::default();
        secrets.add_arguments(&Vec::from_iter(line.split(' ').map(str::to_owned)));
        assert_eq!(
            secrets.hide_in_message("first-secret model-name second-secret third-secret 12345678"),
            "[key] model-name [key] [key] 12345678"
        );
    }
}
