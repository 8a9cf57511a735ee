//! Which decisions become which: the flow and the heat map.

use std::collections::HashMap;

use super::view::View;
use crate::analysis::OTHER;
use crate::records::INVALID;
use crate::records::report::Confusion;
use crate::report::chart::{Flow, Move, Plot};
use crate::report::document::Document;
use crate::report::numbers::{count, label, whole};
use crate::report::table::Table;

/// Past this many labels a matrix is unreadable, and its largest cells are listed.
const WIDEST_MATRIX: usize = 10;
const MOST_RIBBONS: usize = 10;

pub fn write_flow(document: &mut Document, view: View<'_>) {
    let confusion = &view.candidate.confusion;
    let mut cells = cells(view);
    let mut title = "Where decisions go, in requests";
    if confusion.labels.len() > WIDEST_MATRIX {
        cells = changes(cells);
        cells.truncate(MOST_RIBBONS);
        title = "The largest changes of decision, in requests";
    }
    if cells.is_empty() {
        return;
    }
    let flow = Flow {
        sides: [view.reference().to_owned(), view.arm.to_owned()],
        labels: confusion.labels.iter().map(|name| label(name)).collect(),
        moves: cells,
    };
    document.chart(format!("{title}: {}", view.title()), Plot::Flow(flow));
}

pub fn write_matrix(document: &mut Document, view: View<'_>) {
    let (confusion, cells) = (&view.candidate.confusion, cells(view));
    let reference = view.reference();
    if confusion.labels.len() > WIDEST_MATRIX {
        if cells.iter().all(|it| it.ends[0] == it.ends[1]) {
            return;
        }
        document.paragraph("The changes of decision, largest first.");
        let decision = |cell: &Move, side: usize| label(&confusion.labels[cell.ends[side]]);
        let changes = changes(cells);
        let mut table: Table = Table::over(&changes)
            .words(reference, |cell| decision(cell, 0))
            .words(view.arm, |cell| decision(cell, 1))
            .figures("cases", |cell| count(cell.drawn))
            .figures("requests", |cell| whole(cell.requests))
            .into();
        for (row, cell) in changes.iter().enumerate() {
            let shade = cell.shade(changes[0].requests);
            table.shades.insert((row, 3), shade);
        }
        return document.capped_table(table);
    }
    document.paragraph(format!(
        "Rows are the decisions of {reference}, columns those of {}. A cell gives the drawn cases, \
         then the requests that they stand for.",
        view.arm
    ));
    document.table(matrix(confusion, reference, &cells));
}

/// The cells that hold any case, row by row.
fn cells(view: View<'_>) -> Vec<Move> {
    let confusion = &view.candidate.confusion;
    let cell = |ends: [usize; 2]| {
        let [row, column] = ends.map(|end| &confusion.labels[end]);
        Some(Move {
            ends,
            drawn: *confusion.counts.get(row)?.get(column)?,
            requests: *confusion.weighted.get(row)?.get(column)?,
            // Two rare decisions need not be the same, and an invalid answer agrees with nothing.
            agrees: row == column && row != OTHER && row != INVALID,
            cases: view.cases().with("from", row).with("to", column),
        })
    };
    let places: HashMap<&String, usize> = confusion.labels.iter().zip(0..).collect();
    let all = confusion
        .counts
        .iter()
        .flat_map(|(row, own)| own.keys().map(move |column| (row, column)));
    all.filter_map(|(row, column)| cell([*places.get(row)?, *places.get(column)?]))
        .collect()
}

/// The cells off the diagonal, largest first.
fn changes(mut cells: Vec<Move>) -> Vec<Move> {
    cells.retain(|cell| cell.ends[0] != cell.ends[1]);
    cells.sort_by(|a, b| b.requests.total_cmp(&a.requests));
    cells
}

/// Each cell is shaded by its share of its row.
fn matrix(confusion: &Confusion, reference: &str, cells: &[Move]) -> Table {
    let labels = confusion.labels.iter().map(|name| label(name));
    let mut table = Table::new(1, [reference.to_owned()].into_iter().chain(labels));
    for row in cells.chunk_by(|a, b| a.ends[0] == b.ends[0]) {
        let total: f64 = row.iter().map(|cell| cell.requests).sum();
        let mut texts = vec!["0".to_owned(); table.header.len()];
        texts[0] = label(&confusion.labels[row[0].ends[0]]);
        for cell in row {
            let column = cell.ends[1] + 1;
            texts[column] = format!("{} ({})", count(cell.drawn), whole(cell.requests));
            table
                .shades
                .insert((table.rows.len(), column), cell.shade(total));
        }
        table.row(texts);
    }
    table
}
