//! Text as a cell of a CSV file that we write.

use super::clip;
use crate::console::printable;

/// Below a spreadsheet's limit for a cell. `answers.jsonl` has the whole text.
const LONGEST_CELL: usize = 30_000;

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
pub fn text_cell(text: &str) -> String {
    let text = printable(&clip(text, LONGEST_CELL));
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}") } else { text }
}
