//! Text as a cell of a CSV file that we write.

use super::{clip, printable};

/// Below a spreadsheet's limit for a cell. `answers.jsonl` has the whole text.
const LONGEST_CELL: usize = 30_000;

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
pub fn text_cell(text: &str) -> String {
    let text = printable(&clip(text, LONGEST_CELL));
    if is_formula(&text) {
        format!("'{text}")
    } else {
        text
    }
}

/// The text without the apostrophe that [`text_cell`] added.
pub fn cell_text(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| is_formula(text))
        .unwrap_or(cell)
}

fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}
