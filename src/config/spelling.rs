//! Writing text into a config so that it stays text, for `init`, `plan` and `tune`.

use crate::util::text::joined;

/// A TOML string that variable expansion leaves as it is.
pub fn quoted(text: &str) -> String {
    toml_string(&text.replace("${", "$${"))
}

/// A TOML string on one line. A JSON string is a TOML one, once DEL is escaped too.
pub fn toml_string(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\u{7f}', "\\u007f")
}

pub fn quoted_list<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", joined(texts, ", ", |text| quoted(text)))
}

/// The name of a table, in quotes only where it needs them.
pub fn key(name: &str) -> String {
    let is_bare = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    match !name.is_empty() && name.chars().all(is_bare) {
        true => name.to_owned(),
        false => toml_string(name),
    }
}

/// Text as a string literal in an expression.
pub fn literal(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\\' | '\'' => format!("\\{letter}"),
        '\n' => "\\n".to_owned(),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    format!("'{}'", escaped.collect::<String>())
}

/// The expression for a field: `root.a.b`, or `root['a b']` where a key is no name.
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
