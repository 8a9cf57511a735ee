//! A report's words and tables, free of markup. All text in it is plain, and renderers escape it.

use super::chart::{Chart, Plot};
use super::table::{CaseFilter, Table};
use crate::records::report::VerdictKind;

/// A longer table is cut, since `report.json` has every row.
pub const MOST_ROWS: usize = 25;

#[derive(Debug, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub enum Block {
    /// The top heading of a report, which gives a page its colour: the verdict and a headline.
    Verdict(VerdictKind, String),
    /// A heading's level, from 1, and its title.
    Heading(usize, String),
    /// What follows, up to the next of these, is detail that a page folds away under this title.
    Fold(String),
    Paragraph(Line),
    Bullets(Vec<Line>),
    Table(Table),
    Case(Example),
    /// Lines to paste, which stay exactly as they are.
    Code(String),
    /// A terminal leaves a chart out, so its figures belong in the text or a table too.
    Chart(Chart),
}

#[derive(Debug)]
pub struct Line {
    /// Opening words that stand out.
    pub lead: Option<String>,
    pub text: String,
    /// The cases that it is about, for a page that can open them.
    pub cases: Option<CaseFilter>,
}

/// One case's production text.
#[derive(Debug)]
pub struct Example {
    pub title: Line,
    pub input: String,
    /// The name and the answer of the reference, and then of the candidate.
    pub answers: [(String, String); 2],
}

impl Line {
    pub fn led(lead: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            lead: Some(lead.into()),
            text: text.into(),
            cases: None,
        }
    }

    pub fn about(self, cases: CaseFilter) -> Self {
        Self {
            cases: Some(cases),
            ..self
        }
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self {
            lead: None,
            text,
            cases: None,
        }
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Document {
    pub fn heading(&mut self, level: usize, title: impl Into<String>) {
        self.blocks.push(Block::Heading(level, title.into()));
    }

    /// Adds a heading and what `fill` adds, unless that is nothing.
    pub fn section(&mut self, title: Block, fill: impl FnOnce(&mut Self)) {
        self.blocks.push(title);
        let length = self.blocks.len();
        fill(self);
        if self.blocks.len() == length {
            self.blocks.pop();
        }
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Code(text.into()));
    }

    /// Adds a paragraph whose opening words stand out.
    pub fn led(&mut self, lead: impl Into<String>, text: impl Into<String>) {
        self.paragraph(Line::led(lead, text));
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

    /// Adds nothing if there are no rows, and says whether there were any.
    pub fn table(&mut self, table: impl Into<Table>) -> bool {
        let table = table.into();
        let has_rows = !table.rows.is_empty();
        self.blocks.extend(has_rows.then_some(Block::Table(table)));
        has_rows
    }

    /// Adds the first [`MOST_ROWS`] rows of a table, and says how many more there are.
    pub fn capped_table(&mut self, mut table: Table) {
        let more = table.rows.len().saturating_sub(MOST_ROWS);
        table.rows.truncate(MOST_ROWS);
        self.table(table);
        if more > 0 {
            self.paragraph(format!("And {more} more in report.json."));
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
}

/// A sentence's pieces, each with whether it stood in backticks.
pub fn code_spans(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    text.splitn(if is_paired { usize::MAX } else { 1 }, '`')
        .zip([false, true].into_iter().cycle())
}
