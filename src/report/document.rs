//! A report's words and tables, free of markup. All text in it is plain, and renderers escape it.

use std::collections::BTreeMap;

use super::chart::{Chart, Plot};
use crate::records::report::Verdict;

#[derive(Debug, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
    /// Gives a page its colour.
    pub verdict: Verdict,
}

#[derive(Debug)]
pub enum Block {
    /// A level from 1, and a title.
    Heading(usize, String),
    Paragraph(Line),
    Bullets(Vec<Line>),
    Table(Table),
    Case(Example),
    /// Left out on a terminal, so its figures belong in the text or a table too.
    Chart(Chart),
}

#[derive(Debug)]
pub struct Line {
    /// Opening words that stand out.
    pub lead: Option<String>,
    pub text: String,
}

#[derive(Debug)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns hold words. The rest hold figures, and align right.
    pub text_columns: usize,
    /// The cells that a page shades and links, by row and column.
    pub heat: BTreeMap<(usize, usize), CellShade>,
}

#[derive(Debug)]
pub struct CellShade {
    /// From 0 to 1.
    pub share: f64,
    pub agrees: bool,
    pub cases: CaseFilter,
}

/// Some cases of one candidate on one task, each named by its place in the report.
#[derive(Debug, Clone, Copy, Default)]
pub struct CaseFilter {
    pub task: usize,
    pub arm: usize,
    /// The confusion's row and column.
    pub cell: Option<[usize; 2]>,
    /// Those that count against this gate.
    pub gate: Option<usize>,
}

/// One case's production text.
#[derive(Debug)]
pub struct Example {
    pub title: Line,
    pub input: String,
    /// Who answered, and what.
    pub answers: [(String, String); 2],
}

impl Line {
    pub fn led(lead: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            lead: Some(lead.into()),
            text: text.into(),
        }
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self { lead: None, text }
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Table {
    pub fn new(text_columns: usize, header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            header: header.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
            text_columns,
            heat: BTreeMap::new(),
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl Document {
    pub fn heading(&mut self, level: usize, title: impl Into<String>) {
        self.blocks.push(Block::Heading(level, title.into()));
    }

    pub fn paragraph(&mut self, line: impl Into<Line>) {
        self.blocks.push(Block::Paragraph(line.into()));
    }

    /// Adds nothing if there are no lines.
    pub fn bullets(&mut self, lines: impl IntoIterator<Item = impl Into<Line>>) {
        let lines: Vec<Line> = lines.into_iter().map(Into::into).collect();
        if !lines.is_empty() {
            self.blocks.push(Block::Bullets(lines));
        }
    }

    /// Adds nothing if there are no rows.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table));
        }
    }

    pub fn chart(&mut self, title: impl Into<String>, plot: Plot) {
        let title = title.into();
        self.blocks.push(Block::Chart(Chart { title, plot }));
    }

    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Chart(chart) => Some(chart),
            _ => None,
        })
    }

    pub fn case(&mut self, example: Example) {
        self.blocks.push(Block::Case(example));
    }
}
