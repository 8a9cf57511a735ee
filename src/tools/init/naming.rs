//! Short forms of a log's text, for comments and names.

/// The start of some text, fit for a comment or a terminal.
pub fn excerpt(text: &str) -> String {
    const LETTERS: usize = 60;
    let plain = |letter: char| if letter.is_control() { ' ' } else { letter };
    let start: String = text.chars().take(LETTERS).map(plain).collect();
    let is_cut = text.chars().nth(LETTERS).is_some();
    start + if is_cut { "..." } else { "" }
}

/// A bare TOML key made of the first words, or `fallback`.
pub fn slug(text: &str, fallback: &str) -> String {
    const WORDS: usize = 5;
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(WORDS).collect();
    match words.join("-").to_ascii_lowercase() {
        slug if slug.is_empty() => fallback.to_owned(),
        slug => slug.chars().take(40).collect(),
    }
}
