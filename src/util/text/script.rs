//! The writing system of a text.

const SCRIPTS: [&str; 10] = [
    "Latin",
    "Greek",
    "Cyrillic",
    "Hebrew",
    "Arabic",
    "Devanagari",
    "Thai",
    "Hangul",
    "CJK",
    "other",
];

fn place_of(letter: char) -> usize {
    match letter {
        ..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => 0,
        '\u{370}'..='\u{3ff}' => 1,
        '\u{400}'..='\u{52f}' => 2,
        '\u{590}'..='\u{5ff}' => 3,
        '\u{600}'..='\u{77f}' => 4,
        '\u{900}'..='\u{97f}' => 5,
        '\u{e00}'..='\u{e7f}' => 6,
        '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7af}' => 7,
        '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' => 8,
        _ => 9,
    }
}

/// The script of most of its letters.
pub fn script_of(text: &str) -> &'static str {
    let mut letters = [0_usize; SCRIPTS.len()];
    text.chars()
        .filter(|it| it.is_alphabetic())
        .for_each(|it| letters[place_of(it)] += 1);
    SCRIPTS
        .into_iter()
        .zip(letters)
        .max_by_key(|it| it.1)
        .map_or("other", |it| it.0)
}

/// Whether its script puts no space between words.
pub fn is_unspaced(letter: char) -> bool {
    ["Thai", "CJK"].contains(&SCRIPTS[place_of(letter)])
}
