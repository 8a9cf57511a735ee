//! A document as plain text for a terminal.

use comfy_table::{CellAlignment, ContentArrangement, presets};

use super::document::{Block, Document, Line};
use super::results::verdict_heading;
use super::table::Table;
use crate::util::text::{joined, one_line, printable};

const WIDTH: u16 = 120;

pub fn render(document: &Document) -> String {
    let blocks: Vec<String> = document.blocks.iter().filter_map(block).collect();
    blocks.join("\n\n") + "\n"
}

fn block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Chart(_) | Block::Case(_) => return None,
        Block::Verdict(verdict, headline) => one_line(&verdict_heading(*verdict, headline)),
        Block::Heading(_, title) | Block::Fold(title) => one_line(title),
        Block::Paragraph(text) => line(text),
        Block::Bullets(lines) => joined(lines, "\n", |text| format!("- {}", line(text))),
        Block::Code(text) => printable(text),
        Block::Table(content) => table(content),
    })
}

fn line(line: &Line) -> String {
    match &line.lead {
        Some(lead) => one_line(&format!("{lead} {}", line.text)),
        None => one_line(&line.text),
    }
}

fn table(content: &Table) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH);
    table.set_header(content.header.iter().map(|cell| one_line(cell)));
    for row in &content.rows {
        table.add_row(row.iter().map(|cell| one_line(cell)));
    }
    for column in table.column_iter_mut().skip(content.text_columns) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}
