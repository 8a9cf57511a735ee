//! The lines that explain why a candidate has no GO.

use crate::records::report::GateResult;
use crate::report::chart::GateRow;
use crate::report::document::Line;

/// Words the gates that failed if the candidate `has_failed`, and otherwise those that are open.
pub fn of_gates(rows: impl IntoIterator<Item = GateRow>, has_failed: bool) -> Vec<Line> {
    let (shown, word) = match has_failed {
        true => (GateResult::Fail, "failed"),
        false => (GateResult::Inconclusive, "is open"),
    };
    let line = |row: GateRow| {
        let lead = format!("\"{}\" {word} ({}):", row.name, row.whose);
        Line::led(lead, row.sentence())
    };
    let rows = rows.into_iter().filter(|row| row.result == Some(shown));
    rows.map(line).collect()
}

/// One reason for which `whose` gets no GO, whatever its gates say.
pub fn ruled_out(whose: &str, reason: &str) -> Line {
    Line::led(format!("GO is ruled out ({whose}):"), format!("{reason}."))
}
