//! The SVG shapes that every plot is drawn from.

use crate::report::markup::{Element, tag};

/// A plot's marks, and the height that they take.
pub struct Drawing {
    pub marks: Vec<Element>,
    pub height: f64,
}

/// A share of the width, as a coordinate.
pub fn across(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

pub fn text(x: impl std::fmt::Display, y: f64, class: &str, words: &str) -> Element {
    tag("text").class(class).at(x, pixels(y)).text(words)
}

/// A height, as a coordinate.
pub fn pixels(height: f64) -> String {
    format!("{height:.1}")
}

/// A line between two points, each a share of the width and a height in pixels.
pub fn stroke(class: &str, from: (f64, f64), to: (f64, f64)) -> Element {
    let line = tag("line").class(class);
    let started = line.with("x1", across(from.0)).with("y1", pixels(from.1));
    started.with("x2", across(to.0)).with("y2", pixels(to.1))
}

pub fn dot(class: &str, (x, y): (f64, f64), radius: f64) -> Element {
    tag("circle")
        .class(class)
        .with("cx", across(x))
        .with("cy", pixels(y))
        .with("r", radius)
}

/// SVG text does not wrap. A CJK letter or an emoji takes the room of two.
pub fn shortened(words: &str, room: usize) -> String {
    let mut used = 0;
    let fits = |letter: &char| {
        used += if *letter >= '\u{2e80}' { 2 } else { 1 };
        used <= room
    };
    let mut kept: String = words.chars().take_while(fits).collect();
    if kept.len() < words.len() {
        kept.pop();
        kept.push('…');
    }
    kept
}
