//! Where decisions flow from the reference to the candidate, as ribbons.

use indexmap::IndexMap;

use super::marks::{Drawing, across, pixels, shortened, text};
use crate::report::markup::{Element, tag};
use crate::report::numbers::whole;
use crate::report::table::{CaseFilter, CellShade};

const LEFT: f64 = 0.27;
const RIGHT: f64 = 0.73;
const TOP: f64 = 26.0;
/// The height of all the traffic.
const THICKNESS: f64 = 150.0;
/// No ribbon is thinner, so that a rare move, which may be the costliest, can be seen.
const THINNEST: f64 = 1.5;
/// A node's name and figure need this much.
const LEAST_SLOT: f64 = 30.0;
const GAP: f64 = 8.0;

#[derive(Debug)]
pub struct Flow {
    /// Who decided on the left, and who on the right.
    pub sides: [String; 2],
    pub labels: Vec<String>,
    pub moves: Vec<Move>,
}

/// The traffic that goes from one decision to another: a cell of the confusion matrix.
#[derive(Debug)]
pub struct Move {
    /// The indexes into `labels` of the reference's decision and of the candidate's.
    pub ends: [usize; 2],
    pub drawn: u64,
    pub requests: f64,
    pub agrees: bool,
    pub cases: CaseFilter,
}

impl Move {
    /// The shade of its cell in a table, where one of `darkest` requests is fully shaded.
    pub fn shade(&self, darkest: f64) -> CellShade {
        CellShade {
            share: self.requests / darkest,
            agrees: self.agrees,
            cases: self.cases.clone(),
        }
    }
}

/// A decision on one side.
#[derive(Default)]
struct Node {
    requests: f64,
    top: f64,
    height: f64,
}

/// One side's nodes by label, the top of each move's ribbon there, and the side's height.
struct Side {
    nodes: IndexMap<usize, Node>,
    tops: Vec<f64>,
    height: f64,
}

impl Flow {
    pub(super) fn draw(&self, has_cases: bool) -> Drawing {
        let total: f64 = self.moves.iter().map(|each| each.requests).sum();
        let width = |each: &Move| (THICKNESS * each.requests / total).max(THINNEST);
        let widths: Vec<f64> = self.moves.iter().map(width).collect();
        let sides = [0, 1].map(|side| self.lay_out(side, &widths));
        let height = sides[0].height.max(sides[1].height);
        // Changes are drawn over agreements, and thin ribbons over thick ones.
        let mut order: Vec<usize> = (0..self.moves.len()).collect();
        order.sort_by(|a, b| widths[*b].total_cmp(&widths[*a]));
        order.sort_by_key(|index| !self.moves[*index].agrees);
        let ribbons = order.into_iter().map(|index| {
            let each = &self.moves[index];
            let tops = sides.each_ref().map(|side| side.tops[index]);
            let ribbon = self.ribbon(each, tops, widths[index]);
            each.cases.link(has_cases).unwrap_or(tag("g")).child(ribbon)
        });
        let stretched = tag("svg")
            .with("x", across(LEFT))
            .sized(across(RIGHT - LEFT), format_args!("{height:.0}"))
            .with("viewBox", format_args!("0 0 100 {height:.0}"))
            .with("preserveAspectRatio", "none");
        let mut marks = vec![stretched.children(ribbons)];
        for (index, side) in sides.iter().enumerate() {
            marks.extend(self.side_marks(index, side));
        }
        Drawing {
            marks,
            height: height.round(),
        }
    }

    fn lay_out(&self, side: usize, widths: &[f64]) -> Side {
        let mut order: Vec<usize> = (0..self.moves.len()).collect();
        order.sort_by_key(|index| [side, 1 - side].map(|end| self.moves[*index].ends[end]));
        let mut nodes: IndexMap<usize, Node> = IndexMap::new();
        let mut tops = vec![0.0; order.len()];
        for index in order {
            let node = nodes.entry(self.moves[index].ends[side]).or_default();
            tops[index] = node.height;
            node.height += widths[index];
            node.requests += self.moves[index].requests;
        }
        let mut height = TOP;
        for node in nodes.values_mut() {
            let slot = node.height.max(LEAST_SLOT);
            node.top = height + (slot - node.height) / 2.0;
            height += slot + GAP;
        }
        for (top, each) in tops.iter_mut().zip(&self.moves) {
            *top += nodes[&each.ends[side]].top;
        }
        Side {
            nodes,
            tops,
            height,
        }
    }

    fn ribbon(&self, each: &Move, [left, right]: [f64; 2], width: f64) -> Element {
        let (left_end, right_end) = (left + width, right + width);
        let outline = format!(
            "M0 {left:.1}C50 {left:.1} 50 {right:.1} 100 {right:.1}V{right_end:.1}\
             C50 {right_end:.1} 50 {left_end:.1} 0 {left_end:.1}Z"
        );
        let [from, to] = each.ends.map(|end| &self.labels[end]);
        let kind = if each.agrees { "kept" } else { "moved" };
        tag("path")
            .class(kind)
            .with("d", outline)
            .child(tag("title").text(format!("{from} → {to}: {} requests", whole(each.requests))))
    }

    fn side_marks(&self, index: usize, side: &Side) -> Vec<Element> {
        let (x, anchor, outwards) = [(LEFT, "end", -1), (RIGHT, "start", 1)][index];
        let words = |y: f64, class: &str, words: &str| {
            text(across(x), y, &format!("{class} {anchor}"), words).with("dx", 10 * outwards)
        };
        let who = shortened(&self.sides[index], 14);
        let mut marks = vec![words(12.0, "tick strong", &who)];
        for (label, node) in &side.nodes {
            let middle = node.top + node.height / 2.0;
            let bar = tag("rect")
                .class("point plain")
                .at(across(x), pixels(node.top))
                .sized(6, pixels(node.height))
                .with("transform", "translate(-3)");
            marks.extend([
                bar,
                words(middle - 2.0, "wide", &shortened(&self.labels[*label], 26)),
                words(middle - 2.0, "narrow", &shortened(&self.labels[*label], 13)),
                words(middle + 12.0, "tick", &whole(node.requests)),
            ]);
        }
        marks
    }
}
