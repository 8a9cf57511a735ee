//! Spells the numbers of a text in plain ASCII, from LaTeX and from typographic forms.

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_normalizer::ComposingNormalizerBorrowed;
use regex::Regex;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺";
/// The zeros of Arabic, Persian, Devanagari, Bengali and Thai, each followed by its other digits.
const ZEROS: [char; 5] = ['٠', '۰', '०', '০', '๐'];

/// Each pattern and its replacement, in the order in which they are applied.
static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rewrites = [
        (r"\{([,.])\}", "$1"),
        (r"\\!|\\left|\\right|\\[()\[\]]", ""),
        (r"\\[,;: ]|\\q?quad|\t", " "),
        (r"\\([$%])", "$1"),
        (r"\\(?:times|cdot)", "x"),
        (r"\\approx", "="),
        (r"\^\{?\\circ\}?", "°"),
        (
            r"\\[dt]?frac *(?:\{ *(-?)([0-9.,]+) *\}|([0-9])) *(?:\{ *([0-9.,]+) *\}|([0-9]))",
            "${1}\u{1}$2$3/$4$5",
        ),
        (r"([0-9]) *\u{1}", "$1 "),
        (r"\u{1}", ""),
        (r"\\(?:boxed|text[a-z]*|math[a-z]+|mbox|num)\{", "{"),
        // What is left of a fraction has more than numbers in it.
        (r"\} *\{", ")/("),
        (r"\^\{([-+]?[0-9]+)\}", "^$1"),
        (r"([\^_]|\\[a-z]+)\{", "$1("),
        (r"[{}]", ""),
        // A unit's exponent is no number of its own.
        (r"\b((?:[kcdmµμn]?m|ft|in|yd|mi|units?))\^?[23]\b", "$1"),
        (r"([0-9] ?)([kcdm]?m|ft|in)\^?[23]\b", "$1 $2"),
        (r"\b(s|h|kg|mol|[kcm]?m|K|L)\^-?[123]\b", "$1"),
        (r"([0-9]) ?\*\* ?([0-9])", "$1^$2"),
    ];
    let compile = |(pattern, with)| {
        (
            Regex::new(pattern).expect("the patterns are fixed, and tested"),
            with,
        )
    };
    rewrites.into_iter().map(compile).collect()
});

pub fn spelling(text: &str) -> String {
    let (mut marked, mut was_raised) = (String::new(), false);
    for letter in text.chars() {
        let is_raised = SUPERSCRIPTS.contains(letter);
        // The normal form would run `10²` and `1½` together, as 102 and 11/2.
        match letter {
            _ if is_raised && !was_raised => marked.push('^'),
            '¼'..='¾' | '⅐'..='⅞' if marked.ends_with(char::is_numeric) => marked.push(' '),
            '₀'..='₉' => marked.push('_'),
            _ => {}
        }
        // In Chinese the wide comma parts clauses, and never groups digits.
        marked.push(if letter == '，' { ';' } else { letter });
        was_raised = is_raised;
    }
    let normal = ComposingNormalizerBorrowed::new_nfkc().normalize(&marked);
    let mut plain: String = normal.chars().map(ascii).collect();
    for (pattern, with) in REWRITES.iter() {
        if let Cow::Owned(rewritten) = pattern.replace_all(&plain, *with) {
            plain = rewritten;
        }
    }
    plain
}

fn ascii(letter: char) -> char {
    let digit =
        |zero: &char| char::from_digit(u32::from(letter).checked_sub(u32::from(*zero))?, 10);
    match letter {
        '−' | '–' | '‐' | '‒' => '-',
        '×' | '·' | '⋅' => 'x',
        '⁄' | '∕' | '÷' => '/',
        '’' | '′' => '\'',
        '٫' => '.',
        '٬' => ',',
        _ => ZEROS.iter().find_map(digit).unwrap_or(letter),
    }
}
