//! Which decisions become which: the flow and the heat map.

use super::figures::write_capped;
use super::{Part, reference_name};
use crate::analysis::OTHER;
use crate::records::INVALID;
use crate::records::report::{Confusion, Report};
use crate::report::chart::{Flow, Move, Plot};
use crate::report::document::{CaseFilter, CellShade, Document, Table};
use crate::report::numbers::{label, whole};

/// Past this many labels a matrix is unreadable, and its largest cells are listed.
const WIDEST_MATRIX: usize = 10;
const MOST_RIBBONS: usize = 10;

struct Cell {
    /// The row and the column, as places among the labels.
    ends: [usize; 2],
    cases: u64,
    requests: f64,
    agrees: bool,
    filter: CaseFilter,
}

pub fn write_flow(document: &mut Document, report: &Report, part: Part<'_>) {
    let confusion = &part.candidate.confusion;
    let mut cells = cells(report, part);
    let mut title = "Where decisions go, in requests";
    if confusion.labels.len() > WIDEST_MATRIX {
        cells = changes(cells);
        cells.truncate(MOST_RIBBONS);
        title = "The largest changes of decision, in requests";
    }
    if cells.is_empty() {
        return;
    }
    let ribbon = |cell: Cell| Move {
        ends: cell.ends,
        requests: cell.requests,
        agrees: cell.agrees,
        cases: cell.filter,
    };
    let flow = Flow {
        sides: [reference_name(report).to_owned(), part.arm.to_owned()],
        labels: confusion.labels.iter().map(|name| label(name)).collect(),
        moves: cells.into_iter().map(ribbon).collect(),
    };
    document.chart(format!("{title}: {}", part.title()), Plot::Flow(flow));
}

pub fn write_matrix(document: &mut Document, report: &Report, part: Part<'_>) {
    let (confusion, cells) = (&part.candidate.confusion, cells(report, part));
    let reference = reference_name(report);
    if confusion.labels.len() > WIDEST_MATRIX {
        document.paragraph("The changes of decision, largest first.");
        let header = [reference, part.arm, "cases", "requests"];
        return write_capped(
            document,
            list(confusion, Table::new(2, header), changes(cells)),
        );
    }
    document.paragraph(format!(
        "Rows are the decisions of {reference}, columns those of {}. A cell gives the drawn cases, \
         then the requests that they stand for.",
        part.arm
    ));
    document.table(matrix(confusion, reference, &cells));
}

/// Row by row.
fn cells(report: &Report, part: Part<'_>) -> Vec<Cell> {
    let confusion = &part.candidate.confusion;
    let cell = |ends: [usize; 2]| {
        let [row, column] = ends.map(|end| &confusion.labels[end]);
        Some(Cell {
            ends,
            cases: *confusion.counts.get(row)?.get(column)?,
            requests: *confusion.weighted.get(row)?.get(column)?,
            // Two rare decisions need not be the same, and an invalid answer agrees with nothing.
            agrees: row == column && row != OTHER && row != INVALID,
            filter: CaseFilter {
                cell: Some(ends),
                ..part.cases(report)
            },
        })
    };
    let places = 0..confusion.labels.len();
    let all = places
        .clone()
        .flat_map(|row| places.clone().map(move |column| [row, column]));
    all.filter_map(cell).collect()
}

/// Largest first.
fn changes(mut cells: Vec<Cell>) -> Vec<Cell> {
    cells.retain(|cell| cell.ends[0] != cell.ends[1]);
    cells.sort_by(|a, b| b.requests.total_cmp(&a.requests));
    cells
}

/// A cell's heat is its share of its row.
fn matrix(confusion: &Confusion, reference: &str, cells: &[Cell]) -> Table {
    let labels = confusion.labels.iter().map(|name| label(name));
    let mut table = Table::new(1, [reference.to_owned()].into_iter().chain(labels));
    for row in cells.chunk_by(|a, b| a.ends[0] == b.ends[0]) {
        let total: f64 = row.iter().map(|cell| cell.requests).sum();
        let mut texts = vec!["0".to_owned(); table.header.len()];
        texts[0] = label(&confusion.labels[row[0].ends[0]]);
        for cell in row {
            let column = cell.ends[1] + 1;
            texts[column] = format!("{} ({})", whole(cell.cases as f64), whole(cell.requests));
            table
                .heat
                .insert((table.rows.len(), column), cell.heat(total));
        }
        table.row(texts);
    }
    table
}

fn list(confusion: &Confusion, mut table: Table, changes: Vec<Cell>) -> Table {
    for (row, cell) in changes.iter().enumerate() {
        let decisions = cell.ends.map(|end| label(&confusion.labels[end]));
        table.row(
            decisions
                .into_iter()
                .chain([cell.cases as f64, cell.requests].map(whole)),
        );
        table.heat.insert((row, 3), cell.heat(changes[0].requests));
    }
    table
}

impl Cell {
    fn heat(&self, hottest: f64) -> CellShade {
        CellShade {
            share: self.requests / hottest,
            agrees: self.agrees,
            cases: self.filter,
        }
    }
}
