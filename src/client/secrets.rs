//! Keeps credentials out of whatever a server sends back.

use secrecy::{ExposeSecret, SecretString};

const HIDDEN: &str = "[key]";

/// Placeholder keys such as `EMPTY` or `ollama` are ordinary words, which an answer must keep.
const SHORTEST_IN_ANSWER: usize = 8;
const SHORTEST_IN_MESSAGE: usize = 3;

#[derive(Default)]
pub struct Secrets(Vec<SecretString>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        // A server may echo the token without its scheme, as in `Bearer TOKEN`.
        let token = value.trim().rsplit(' ').next().unwrap_or_default();
        self.0.push(token.into());
    }

    pub fn hide_in_message(&self, text: &mut String) {
        self.hide(text, SHORTEST_IN_MESSAGE);
    }

    pub fn hide_in_answer(&self, text: &mut String) {
        self.hide(text, SHORTEST_IN_ANSWER);
    }

    fn hide(&self, text: &mut String, shortest: usize) {
        for secret in &self.0 {
            let secret = secret.expose_secret();
            if secret.len() >= shortest && text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
            }
        }
    }
}
