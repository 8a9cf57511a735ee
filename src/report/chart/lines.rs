//! Figures over a sequence, such as the hours of a day.

use super::axis::{Axis, Unit};
use super::marks::{Drawing, across, dot, stroke, text};
use crate::report::markup::{Element, tag};
use crate::report::numbers::label;

const LEFT: f64 = 0.12;
const RIGHT: f64 = 0.95;
const PLOT_HEIGHT: f64 = 180.0;
const KEY_ROW: f64 = 18.0;
/// The letters of step labels that fit across a phone.
const LABEL_ROOM: usize = 40;
/// Past this many steps, dots would hide the line.
const MOST_DOTS: usize = 48;
/// The style sheet has this many colours for series.
const COLOURS: usize = 6;

#[derive(Debug)]
pub struct Lines {
    /// The labels along the bottom, evenly spaced. As many are shown as fit.
    pub steps: Vec<String>,
    pub unit: Unit,
    pub series: Vec<Series>,
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    /// There is one value for each step, and none leaves a gap in the line.
    pub values: Vec<Option<f64>>,
}

impl Lines {
    pub(super) fn draw(&self) -> Drawing {
        let values = self.series.iter().flat_map(|series| &series.values);
        let axis = Axis::over(values.flatten().copied().chain([0.0]), self.unit);
        let bottom = KEY_ROW * self.series.len() as f64 + 12.0 + PLOT_HEIGHT;
        let height_at = |place: f64| bottom - PLOT_HEIGHT * place;
        let mut marks = Vec::new();
        for (place, words) in axis.ticks() {
            let y = height_at(place);
            marks.push(stroke("grid", (LEFT, y), (RIGHT, y)));
            marks.push(text(across(LEFT - 0.012), y + 4.0, "tick end", &words));
        }
        marks.extend(self.step_labels(bottom + 18.0));
        for (index, series) in self.series.iter().enumerate() {
            let point = |(step, value): (usize, &Option<f64>)| {
                let value = value.filter(|value| value.is_finite())?;
                Some((self.x(step), height_at(axis.place(value))))
            };
            let points: Vec<_> = series.values.iter().enumerate().map(point).collect();
            let group = tag("g").class(format_args!("colour-{}", index % COLOURS));
            marks.push(
                group
                    .children(key(index, &series.name))
                    .children(curve(&points)),
            );
        }
        Drawing {
            marks,
            height: bottom + 26.0,
        }
    }

    fn x(&self, step: usize) -> f64 {
        match self.steps.len() {
            0 | 1 => (LEFT + RIGHT) / 2.0,
            steps => LEFT + (RIGHT - LEFT) * step as f64 / (steps - 1) as f64,
        }
    }

    fn step_labels(&self, y: f64) -> impl Iterator<Item = Element> {
        let longest = self.steps.iter().map(|step| step.chars().count()).max();
        let fitting = (LABEL_ROOM / (longest.unwrap_or(0) + 1)).max(1);
        let every = self.steps.len().div_ceil(fitting).max(1);
        let shown = self.steps.iter().enumerate().step_by(every);
        shown.map(move |(step, words)| text(across(self.x(step)), y, "tick middle", words))
    }
}

fn key(index: usize, name: &str) -> [Element; 2] {
    let y = KEY_ROW * index as f64 + 8.0;
    [
        dot("point", (LEFT, y), 4.0),
        text(across(LEFT), y + 4.0, "name", &label(name)).with("dx", 10),
    ]
}

fn curve(points: &[Option<(f64, f64)>]) -> Vec<Element> {
    let runs = points.split(Option::is_none);
    let mut marks = Vec::new();
    for run in runs.map(|run| run.iter().flatten().copied().collect::<Vec<_>>()) {
        marks.extend(run.windows(2).map(|pair| stroke("curve", pair[0], pair[1])));
        if run.len() == 1 || points.len() <= MOST_DOTS {
            marks.extend(run.iter().map(|point| dot("point", *point, 2.5)));
        }
    }
    marks
}
