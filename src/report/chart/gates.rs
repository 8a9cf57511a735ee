//! Each gate as an interval against its limit.

use super::axis::{Axis, Unit};
use super::marks::{Drawing, across, dot, shortened, stroke, text};
use crate::records::report::{GateResult, Limit};
use crate::report::markup::{Element, tag};
use crate::report::results::{result_tone, result_word};
use crate::report::table::{CaseFilter, Table};

const BAR_HEIGHT: f64 = 50.0;
const FILE_ROW: f64 = 66.0;
/// In a file, the share of the width that the words take.
const WORDS: f64 = 0.6;
/// Room at the axis's ends, where a limit of zero still shows which side passes.
const MARGIN: f64 = 0.08;

#[derive(Debug)]
pub struct GateRow {
    /// A gate without a limit has no result.
    pub result: Option<GateResult>,
    pub name: String,
    pub whose: String,
    pub measured: String,
    pub limit: String,
    /// Why the gate is open, or what else explains its result.
    pub reason: Option<String>,
    pub interval: Option<Interval>,
    /// The cases that count against the gate, if there are any.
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
        Table::over(rows)
            .words("result", Self::word)
            .words("gate", |row| &row.name)
            .words("candidate", |row| &row.whose)
            .words("measured", |row| &row.measured)
            .words("limit", |row| &row.limit)
            .into()
    }

    pub fn sentence(&self) -> String {
        let Self {
            measured, limit, ..
        } = self;
        match &self.reason {
            Some(reason) => format!("{measured}, against a limit of {limit}; {reason}."),
            None => format!("{measured}, against a limit of {limit}."),
        }
    }

    fn word(&self) -> &'static str {
        self.result.map_or("reported", result_word)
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
        bar.child(tag("g").class(result_tone(self.result)).children(marks))
    }

    /// On a page a gate is a list item and not SVG text, so that its words can wrap.
    pub(super) fn html(&self, has_cases: bool) -> Element {
        let link = self.cases.as_ref().and_then(|cases| cases.link(has_cases));
        let link = link.map(|link| link.text("Open its cases"));
        let context = tag("div").class("faint").text(self.context());
        let words = tag("div")
            .child(tag("strong").text(&self.name))
            .child(tag("div").text(&self.measured))
            .child(context.children(link));
        let result = tag("span").class(format_args!("result {}", result_tone(self.result)));
        let bar = self.bar().class("chart").with("aria-hidden", true);
        let parts = [result.text(self.word()), words, bar.with("width", "100%")];
        tag("li").children(parts)
    }
}

pub(super) fn draw(rows: &[GateRow]) -> Drawing {
    let mut marks = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let top = FILE_ROW * index as f64;
        let result = tag("tspan").class(format_args!("point {}", result_tone(row.result)));
        let name = tag("tspan").with("dx", 8).text(shortened(&row.name, 42));
        marks.extend([
            stroke("grid", (0.0, top), (1.0, top)),
            text(0, top + 21.0, "strong", "").children([result.text(row.word()), name]),
            text(0, top + 38.0, "name", &shortened(&row.measured, 62)),
            text(0, top + 54.0, "tick", &shortened(&row.context(), 72)),
            row.bar()
                .at(across(WORDS), top + 8.0)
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
            let band = tag("rect").class(class).at(across(from), top);
            band.sized(across(to - from), bottom - top)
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
