//! Tables of plain text, and the cases that a cell may link to.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::markup::{Element, tag};
use crate::util::text::joined;

#[derive(Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns hold words. The rest hold figures, and align right.
    pub text_columns: usize,
    /// The cells that a page shades and links, by row and column.
    pub shades: BTreeMap<(usize, usize), CellShade>,
}

#[derive(Debug)]
pub struct CellShade {
    /// How dark the cell is, from 0 to 1.
    pub share: f64,
    pub agrees: bool,
    pub cases: CaseFilter,
}

/// Some cases of one candidate on one task. They go by names, so that a link outlasts a change of order.
#[derive(Debug, Clone)]
pub struct CaseFilter(Vec<(&'static str, String)>);

/// A table with a row for each item, built column by column so that a title stands beside its cells.
pub struct Columns<T> {
    items: Vec<T>,
    table: Table,
}

impl Table {
    /// A table to fill row by row, for columns that depend on the data.
    pub fn new(text_columns: usize, header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            header: header.into_iter().map(Into::into).collect(),
            text_columns,
            ..Self::default()
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn over<T: Copy>(items: impl IntoIterator<Item = T>) -> Columns<T> {
        let (items, mut table) = (Vec::from_iter(items), Self::default());
        table.rows.resize(items.len(), Vec::new());
        Columns { items, table }
    }
}

impl<T: Copy> Columns<T> {
    /// Adds a column of words. These come before any column of figures.
    pub fn words<S: ToString>(mut self, title: &str, cell: impl Fn(T) -> S) -> Self {
        self.table.text_columns += 1;
        self.figures(title, cell)
    }

    pub fn figures<S: ToString>(self, title: &str, cell: impl Fn(T) -> S) -> Self {
        self.figures_if(true, title, &|item| cell(item).to_string())
    }

    pub fn figures_if(mut self, is_shown: bool, title: &str, cell: &dyn Fn(T) -> String) -> Self {
        if is_shown {
            self.table.header.push(title.to_owned());
            for (row, item) in self.table.rows.iter_mut().zip(&self.items) {
                row.push(cell(*item));
            }
        }
        self
    }
}

impl<T> From<Columns<T>> for Table {
    fn from(columns: Columns<T>) -> Self {
        columns.table
    }
}

impl CaseFilter {
    pub fn new(task: &str, arm: &str) -> Self {
        Self(Vec::new()).with("task", task).with("arm", arm)
    }

    /// `field` is one of the case browser's filters.
    pub fn with(mut self, field: &'static str, value: &str) -> Self {
        self.0.push((field, value.to_owned()));
        self
    }

    /// An empty link that opens these cases, on a page that has the case browser.
    pub fn link(&self, has_cases: bool) -> Option<Element> {
        let show = if self.0.iter().any(|it| it.0 == "show") {
            ""
        } else {
            "&show=all"
        };
        let fields = joined(&self.0, "&", |(field, value)| {
            format!("{field}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
        });
        has_cases.then(|| tag("a").with("href", format_args!("#cases/{fields}{show}")))
    }
}
