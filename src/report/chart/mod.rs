//! Charts as SVG. Widths are percentages, so that a chart fits a phone and its text keeps its size.

mod axis;
mod flow;
mod gates;
mod lines;

use super::document::{CaseFilter, Table};
use super::markup::{Element, tag};
pub use axis::Unit;
pub use flow::{Flow, Move};
pub use gates::{GateRow, Interval};
pub use lines::{Lines, Series};

pub const STYLE: &str = include_str!("chart.css");
const FILE_WIDTH: u32 = 760;
const FILE_MARGIN: f64 = 16.0;
const TITLE_HEIGHT: f64 = 32.0;

#[derive(Debug)]
pub struct Chart {
    pub title: String,
    pub plot: Plot,
}

#[derive(Debug)]
pub enum Plot {
    Lines(Lines),
    Gates(Vec<GateRow>),
    Flow(Flow),
}

/// Gives an empty link to some cases, where a page has them.
type Link<'a> = &'a dyn Fn(&CaseFilter) -> Option<Element>;

/// A plot's marks, and the height that they take.
struct Drawing {
    marks: Vec<Element>,
    height: f64,
}

impl Chart {
    fn draw(&self, link: Link<'_>) -> Drawing {
        match &self.plot {
            Plot::Lines(lines) => lines.draw(),
            Plot::Gates(rows) => gates::draw(rows),
            Plot::Flow(flow) => flow.draw(link),
        }
    }

    /// Its words, where a picture of them is not enough.
    pub fn table(&self) -> Option<Table> {
        match &self.plot {
            Plot::Gates(rows) => Some(GateRow::table(rows)),
            _ => None,
        }
    }

    /// For a page that has [`STYLE`].
    pub fn html(&self, link: Link<'_>) -> Element {
        if let Plot::Gates(rows) = &self.plot {
            let rows = rows.iter().map(|row| row.html(link));
            return tag("ul").class("gates").children(rows);
        }
        let drawing = self.draw(link);
        let svg = tag("svg")
            .class("chart")
            .with("width", "100%")
            .with("height", drawing.height)
            .children(drawing.marks);
        tag("figure").children([tag("figcaption").text(&self.title), svg])
    }

    /// An SVG file, with its own title, background and style.
    pub fn file(&self) -> String {
        let drawing = self.draw(&|_| None);
        let height = drawing.height + TITLE_HEIGHT + 2.0 * FILE_MARGIN;
        let title = text(FILE_MARGIN, FILE_MARGIN + 14.0, "title", &self.title);
        let plot = tag("svg")
            .with("x", FILE_MARGIN)
            .with("y", FILE_MARGIN + TITLE_HEIGHT)
            .with("width", f64::from(FILE_WIDTH) - 2.0 * FILE_MARGIN)
            .with("height", drawing.height)
            .children(drawing.marks);
        let background = tag("rect")
            .class("paper")
            .with("width", "100%")
            .with("height", "100%")
            .with("rx", 8);
        let svg = tag("svg")
            .with("xmlns", "http://www.w3.org/2000/svg")
            .class("chart")
            .with("width", FILE_WIDTH)
            .with("height", height)
            .with("viewBox", format_args!("0 0 {FILE_WIDTH} {height}"))
            .child(tag("title").text(&self.title))
            .children([tag("style").source(STYLE), background, title, plot]);
        format!("{svg}\n")
    }
}

/// A share of the width, as a coordinate.
fn across(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

fn text(x: impl std::fmt::Display, y: f64, class: &str, words: &str) -> Element {
    tag("text")
        .class(class)
        .with("x", x)
        .with("y", format_args!("{y:.1}"))
        .text(words)
}

/// A line between two points, each a share of the width and a height in pixels.
fn stroke(class: &str, from: (f64, f64), to: (f64, f64)) -> Element {
    tag("line")
        .class(class)
        .with("x1", across(from.0))
        .with("y1", format_args!("{:.1}", from.1))
        .with("x2", across(to.0))
        .with("y2", format_args!("{:.1}", to.1))
}

fn dot(class: &str, (x, y): (f64, f64), radius: f64) -> Element {
    tag("circle")
        .class(class)
        .with("cx", across(x))
        .with("cy", format_args!("{y:.1}"))
        .with("r", radius)
}

/// SVG text does not wrap. A CJK letter or an emoji takes the room of two.
fn shortened(words: &str, room: usize) -> String {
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
