//! Tables, and the heat maps among them.

use super::Page;
use crate::report::document::{CellShade, Table};
use crate::report::markup::{Element, tag};

impl Page {
    pub(super) fn table(self, table: &Table) -> Element {
        let class = |column| {
            if column < table.text_columns {
                "words"
            } else {
                "figure"
            }
        };
        let head = |(column, title): (usize, &String)| {
            tag("th").class(class(column)).child(tag("bdi").text(title))
        };
        let cell = |row: usize, (column, text): (usize, &String)| {
            let content = match column < table.text_columns {
                true => tag("span").prose(text),
                false => figure(text),
            };
            match table.heat.get(&(row, column)) {
                Some(heat) => self.heated(heat, content),
                None => tag("td").class(class(column)).child(content),
            }
        };
        let row = |(row, cells): (usize, &Vec<String>)| {
            tag("tr").children(cells.iter().enumerate().map(|each| cell(row, each)))
        };
        let header = tag("tr").children(table.header.iter().enumerate().map(head));
        let body = tag("tbody").children(table.rows.iter().enumerate().map(row));
        let kind = if table.heat.is_empty() {
            "figures"
        } else {
            "heat-map"
        };
        let table = tag("table")
            .class(kind)
            .children([tag("thead").child(header), body]);
        tag("div").class("scroll").child(table)
    }

    fn heated(self, heat: &CellShade, content: Element) -> Element {
        let link = self
            .link(&heat.cases)
            .map(|link| link.with("title", "Open these cases"));
        tag("td")
            .class(if heat.agrees {
                "heat kept"
            } else {
                "heat moved"
            })
            // The root lifts small shares into sight.
            .with("style", format_args!("--heat:{:.2}", heat.share.sqrt()))
            .child(link.unwrap_or(tag("div")).child(content))
    }
}

/// What follows a figure in brackets is set smaller, beneath it.
fn figure(text: &str) -> Element {
    match text.find(" (").filter(|_| text.ends_with(')')) {
        Some(at) => tag("span")
            .text(&text[..at])
            .child(tag("small").text(&text[at..])),
        None => tag("span").text(text),
    }
}
