//! Charts as SVG. Widths are percentages, so that a chart fits a phone and its text keeps its size.

mod axis;
mod flow;
mod gates;
mod lines;
mod marks;

use super::markup::{Element, tag};
pub use axis::Unit;
pub use flow::{Flow, Move};
pub use gates::{GateRow, Interval};
pub use lines::{Lines, Series};
use marks::{Drawing, text};

pub const STYLE: &str = include_str!("chart.css");
const FILE_WIDTH: f64 = 760.0;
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

impl Chart {
    fn draw(&self, has_cases: bool) -> Drawing {
        match &self.plot {
            Plot::Lines(lines) => lines.draw(),
            Plot::Gates(rows) => gates::draw(rows),
            Plot::Flow(flow) => flow.draw(has_cases),
        }
    }

    /// The chart for a page that has [`STYLE`]. It links to cases only if the page `has_cases`.
    pub fn html(&self, has_cases: bool) -> Element {
        if let Plot::Gates(rows) = &self.plot {
            let rows = rows.iter().map(|row| row.html(has_cases));
            return tag("ul").class("gates").children(rows);
        }
        let drawing = self.draw(has_cases);
        let svg = tag("svg")
            .class("chart")
            .sized("100%", drawing.height)
            .children(drawing.marks);
        tag("figure").children([tag("figcaption").text(&self.title), svg])
    }

    /// An SVG file, with its own title, background and style.
    pub fn file(&self) -> String {
        let drawing = self.draw(false);
        let height = drawing.height + TITLE_HEIGHT + 2.0 * FILE_MARGIN;
        let title = text(FILE_MARGIN, FILE_MARGIN + 14.0, "title", &self.title);
        let plot = tag("svg")
            .at(FILE_MARGIN, FILE_MARGIN + TITLE_HEIGHT)
            .sized(FILE_WIDTH - 2.0 * FILE_MARGIN, drawing.height)
            .children(drawing.marks);
        let background = tag("rect")
            .class("paper")
            .sized("100%", "100%")
            .with("rx", 8);
        let svg = tag("svg")
            .with("xmlns", "http://www.w3.org/2000/svg")
            .class("chart")
            .sized(FILE_WIDTH, height)
            .with("viewBox", format_args!("0 0 {FILE_WIDTH} {height}"))
            .child(tag("title").text(&self.title))
            .children([tag("style").source(STYLE), background, title, plot]);
        format!("{svg}\n")
    }
}
