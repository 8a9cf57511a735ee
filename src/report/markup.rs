//! HTML and SVG as a tree. Names are literals and all else is escaped, so text cannot become markup.

use std::fmt::{self, Display, Write};
use std::io;

use serde::Serialize;

use crate::util::text::printable;

#[derive(Debug, Clone)]
pub struct Element {
    name: &'static str,
    attributes: String,
    content: String,
}

pub fn tag(name: &'static str) -> Element {
    Element {
        name,
        attributes: String::new(),
        content: String::new(),
    }
}

impl Element {
    pub fn with(self, name: &'static str, value: impl Display) -> Self {
        self.attribute(name, &value.to_string())
    }

    fn attribute(mut self, name: &str, value: &str) -> Self {
        self.attributes += &format!(" {name}=\"{}\"", escape(value));
        self
    }

    pub fn at(self, x: impl Display, y: impl Display) -> Self {
        self.with("x", x).with("y", y)
    }

    pub fn sized(self, width: impl Display, height: impl Display) -> Self {
        self.with("width", width).with("height", height)
    }

    pub fn class(self, value: impl Display) -> Self {
        self.with("class", value)
    }

    pub fn text(mut self, text: impl AsRef<str>) -> Self {
        self.content.push_str(&escape(text.as_ref()));
        self
    }

    pub fn child(self, child: Element) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Element>) -> Self {
        for child in children {
            let _ = write!(self.content, "{child}");
        }
        self
    }

    /// A sentence of ours that may quote right-to-left text. Each such run is set apart, so that it
    /// does not pull the figures and arrows next to it into its own order.
    pub fn prose(mut self, mut text: &str) -> Self {
        while let Some(start) = text.find(is_right_to_left) {
            let (before, rest) = text.split_at(start);
            let in_run =
                |letter| is_right_to_left(letter) || matches!(letter, ' ' | '_' | '-' | '\u{200c}');
            let run = rest.split(|letter| !in_run(letter)).next().unwrap_or(rest);
            let run = run.trim_end_matches(|letter| !is_right_to_left(letter));
            self = self.text(before).child(tag("bdi").text(run));
            text = &rest[run.len()..];
        }
        self.text(text)
    }

    /// Adds our own markup, style sheet or script, which is not escaped.
    pub fn source(mut self, source: &'static str) -> Self {
        self.content.push_str(source);
        self
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "<{0}{1}>{2}</{0}>",
            self.name, self.attributes, self.content
        )
    }
}

/// Writes data for a script element. No `<` is left that could end it.
pub fn write_script_json(out: &mut dyn io::Write, data: &impl Serialize) -> io::Result<()> {
    struct WithoutTags;
    impl serde_json::ser::Formatter for WithoutTags {
        fn write_string_fragment<W: io::Write + ?Sized>(
            &mut self,
            out: &mut W,
            text: &str,
        ) -> io::Result<()> {
            out.write_all(text.replace('<', "\\u003c").as_bytes())
        }
    }
    Ok(data.serialize(&mut serde_json::Serializer::with_formatter(
        out,
        WithoutTags,
    ))?)
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in printable(text).chars() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            // XML has no way to hold these two.
            '\u{fffe}' | '\u{ffff}' => escaped.extend(letter.escape_unicode()),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// Whether a letter is in the Unicode blocks of Hebrew, Arabic and their neighbours.
fn is_right_to_left(letter: char) -> bool {
    matches!(letter, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}
