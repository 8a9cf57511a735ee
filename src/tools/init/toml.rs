//! The proposed config, a line at a time.

use std::fmt::Display;

use crate::config::spelling::quoted;

#[derive(Default)]
pub struct Toml(pub String);

impl Toml {
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.0.push_str(line.as_ref());
        self.0.push('\n');
    }

    pub fn comment(&mut self, text: impl AsRef<str>) {
        text.as_ref()
            .lines()
            .for_each(|line| self.line(format!("# {line}")));
    }

    pub fn set(&mut self, key: &str, text: &str) {
        self.line(format!("{key} = {}", quoted(text)));
    }

    pub fn guess(&mut self, key: &str, text: &str, why: &str) {
        self.guess_value(key, quoted(text), why);
    }

    /// Writes a guess whose value is TOML already, such as a number or a table.
    pub fn guess_value(&mut self, key: &str, value: impl Display, why: &str) {
        self.line(format!("{key} = {value}  # guess: {why}"));
    }
}
