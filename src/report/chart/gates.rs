//! Each gate as an interval against its limit.

use super::axis::{Axis, Unit};
use super::{Drawing, Link, across, dot, shortened, stroke, text};
use crate::records::report::{GateResult, Limit, Verdict};
use crate::report::document::{CaseFilter, Table};
use crate::report::markup::{Element, tag};
use crate::report::results::{result_word, tone};

const BAR_HEIGHT: f64 = 50.0;
const FILE_ROW: f64 = 66.0;
/// In a file, the share of the width that the words take.
const WORDS: f64 = 0.6;
/// Room at the axis's ends, where a limit of zero still shows which side passes.
const MARGIN: f64 = 0.08;

#[derive(Debug)]
pub struct GateRow {
    /// None for a gate without a limit.
    pub result: Option<GateResult>,
    pub name: String,
    pub whose: String,
    pub measured: String,
    pub limit: String,
    pub interval: Option<Interval>,
    /// Those that count against it, if there are any.
    pub cases: Option<CaseFilter>,
}

#[derive(Debug, Clone, Copy)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub limit: Option<Limit>,
    pub unit: Unit,
}

impl GateRow {
    pub fn table(rows: &[Self]) -> Table {
        let mut table = Table::new(5, ["result", "gate", "candidate", "measured", "limit"]);
        for row in rows {
            let cells = [row.word(), &row.name, &row.whose, &row.measured, &row.limit];
            table.row(cells.map(str::to_owned));
        }
        table
    }

    fn word(&self) -> &'static str {
        self.result.map_or("reported", result_word)
    }

    fn tone(&self) -> &'static str {
        tone(self.result.map(Verdict::from).unwrap_or_default())
    }

    fn context(&self) -> String {
        match self.limit.as_str() {
            "" => self.whose.clone(),
            limit => format!("{} · {limit}", self.whose),
        }
    }

    fn bar(&self) -> Element {
        let marks = self.interval.iter().flat_map(Interval::marks);
        let bar = tag("svg").with("height", BAR_HEIGHT);
        bar.child(tag("g").class(self.tone()).children(marks))
    }

    /// For a page, where the words can wrap.
    pub(super) fn html(&self, link: Link<'_>) -> Element {
        let link = self
            .cases
            .as_ref()
            .and_then(link)
            .map(|link| link.text("Open its cases"));
        let words = tag("div")
            .child(tag("strong").text(&self.name))
            .child(tag("div").text(&self.measured))
            .child(
                tag("div")
                    .class("faint")
                    .text(self.context())
                    .children(link),
            );
        let result = tag("span").class(format_args!("result {}", self.tone()));
        let bar = self.bar().class("chart").with("aria-hidden", true);
        let parts = [result.text(self.word()), words, bar.with("width", "100%")];
        tag("li").children(parts)
    }
}

pub(super) fn draw(rows: &[GateRow]) -> Drawing {
    let mut marks = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let top = FILE_ROW * index as f64;
        let result = tag("tspan").class(format_args!("point {}", row.tone()));
        let name = tag("tspan").with("dx", 8).text(shortened(&row.name, 42));
        marks.extend([
            stroke("grid", (0.0, top), (1.0, top)),
            text(0, top + 21.0, "strong", "").children([result.text(row.word()), name]),
            text(0, top + 38.0, "name", &shortened(&row.measured, 62)),
            text(0, top + 54.0, "tick", &shortened(&row.context(), 72)),
            row.bar()
                .with("x", across(WORDS))
                .with("y", top + 8.0)
                .with("width", across(1.0 - WORDS)),
        ]);
    }
    Drawing {
        marks,
        height: FILE_ROW * rows.len() as f64,
    }
}

impl Interval {
    fn marks(&self) -> Vec<Element> {
        let limit = self
            .limit
            .map(|(Limit::AtMost(at) | Limit::AtLeast(at))| at);
        let zero = matches!(self.unit, Unit::Count | Unit::Points).then_some(0.0);
        let values = [self.value, self.low, self.high].into_iter();
        let axis = Axis::over(values.chain(limit).chain(zero), self.unit);
        let spread = |place: f64| MARGIN + (1.0 - 2.0 * MARGIN) * place;
        let x = |value: f64| spread(axis.place(value));
        let (top, middle, bottom) = (12.0, 22.0, 32.0);
        let band = |class: &str, from: f64, to: f64| {
            tag("rect")
                .class(class)
                .with("x", across(from))
                .with("y", top)
                .with("width", across(to - from))
                .with("height", bottom - top)
        };
        let mut marks = vec![band("track", 0.0, 1.0)];
        marks.extend(self.limit.map(|limit| match limit {
            Limit::AtMost(most) => band("allowed", 0.0, x(most)),
            Limit::AtLeast(least) => band("allowed", x(least), 1.0),
        }));
        for (place, words) in axis.ticks() {
            let x = spread(place);
            marks.push(stroke("notch", (x, bottom), (x, bottom + 3.0)));
            marks.push(text(across(x), bottom + 15.0, "tick middle", &words));
        }
        if let Some(limit) = limit.map(x) {
            marks.push(stroke("limit", (limit, top - 1.0), (limit, bottom)));
            marks.push(text(across(limit), top - 4.0, "tick middle", "limit"));
        }
        // An upper bound may be infinite, and then runs off the axis.
        let high = if self.high.is_finite() {
            x(self.high)
        } else {
            1.0
        };
        marks.push(stroke("interval", (x(self.low), middle), (high, middle)));
        marks.push(dot("point value", (x(self.value), middle), 5.5));
        marks
    }
}
