//! Text from a log, written into a config so that it stays text.

/// A TOML string that variable expansion leaves as it is.
pub fn quoted(text: &str) -> String {
    let text = text.replace("${", "$${");
    // A JSON string is a TOML one on a single line, once DEL is escaped too.
    serde_json::Value::from(text)
        .to_string()
        .replace('\u{7f}', "\\u007f")
}

pub fn quoted_list<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    let items: Vec<String> = texts.into_iter().map(|text| quoted(text)).collect();
    format!("[{}]", items.join(", "))
}

/// A string in an expression.
pub fn literal(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\\' | '\'' => format!("\\{letter}"),
        '\n' => "\\n".to_owned(),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    format!("'{}'", escaped.collect::<String>())
}

/// `root.a.b`, or `root['a b']` where a key is no name.
pub fn field(root: &str, path: &[String]) -> String {
    let step = |key: &String| {
        let is_name = key.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
            && key
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if is_name {
            format!(".{key}")
        } else {
            format!("[{}]", literal(key))
        }
    };
    root.to_owned() + &path.iter().map(step).collect::<String>()
}

/// The start of some text, fit for a comment or a terminal.
pub fn glimpse(text: &str) -> String {
    const LETTERS: usize = 60;
    let plain = |letter: char| if letter.is_control() { ' ' } else { letter };
    let start: String = text.chars().take(LETTERS).map(plain).collect();
    let more = if text.chars().nth(LETTERS).is_some() {
        "..."
    } else {
        ""
    };
    start + more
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::Config;
    use crate::expr::{Cells, Row, Scope};

    #[test]
    fn any_text_survives_both_layers_of_quoting() {
        let text = "it's \"${HOME}\" $${x} \\n {{ 7*7 }} #\n\t\u{1b}\u{7f} é😭".to_owned();
        let condition = format!(
            "{} == {}",
            field("row", std::slice::from_ref(&text)),
            literal(&text)
        );
        let toml = format!("[log]\nwhere = {}", quoted(&condition));
        let config = Config::parse(&toml, "understudy.toml".as_ref()).unwrap();
        let row = Row {
            fields: &json!({&text: text}),
            cells: Cells::Typed,
        };
        let filter = config.log.unwrap().filter.unwrap();
        assert!(filter.holds(&Scope::of_row(row)).unwrap());
    }
}
