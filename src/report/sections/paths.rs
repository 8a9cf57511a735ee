//! Which fields and arguments differ, and which answers are invalid or could not be compared.

use super::view::View;
use crate::records::report::{PathReport, VerdictKind};
use crate::report::document::{Document, Line};
use crate::report::numbers::{count, counted, first_few, hits, label, percent, rate};
use crate::report::table::Table;

const MOST_NAMED: usize = 3;
const FEW_PATHS: usize = 20;

fn differing(view: View<'_>, fewest: u64) -> impl Iterator<Item = (&String, &PathReport)> + Clone {
    let paths = view.candidate.paths.iter();
    paths.filter(move |(_, path)| path.agreement.hits as u64 + fewest <= path.agreement.cases)
}

/// The lines that stand beside the verdict.
pub fn lines(view: View<'_>, whose: &str) -> Vec<Line> {
    // Among many paths, some always differ once.
    let fewest = if view.candidate.paths.len() > FEW_PATHS {
        3
    } else {
        1
    };
    let each = differing(view, fewest).map(|(name, path)| {
        let share = percent(1.0 - path.agreement.value.unwrap_or(0.0));
        let is_in_all = path.agreement.cases >= view.candidate.agreement.cases;
        let answers = if is_in_all {
            "answers"
        } else {
            "the answers that have it"
        };
        format!("`{}` differs in {share} of {answers}", label(name))
    });
    let named = first_few(each, MOST_NAMED, "and others");
    let differ = (!named.is_empty())
        .then(|| Line::led(format!("What differs most ({whose}):"), named + "."));
    let unknown = view
        .candidate
        .ungraded
        .iter()
        .filter(|_| view.candidate.verdict != VerdictKind::Go)
        .take(MOST_NAMED)
        .map(|(cause, answers)| {
            Line::led(
                format!("Unknown for {} ({whose}):", counted(*answers, "answer")),
                format!("{cause}."),
            )
        });
    let reasons = view.candidate.invalid_reasons.iter();
    let reasons = reasons.map(|(why, answers)| format!("{} ({})", label(why), count(*answers)));
    let reasons = first_few(reasons, MOST_NAMED, "and others");
    let invalid = (!reasons.is_empty() && view.candidate.verdict != VerdictKind::Go).then(|| {
        Line::led(
            format!("Invalid answers ({whose}):"),
            format!("{}. The causes: {reasons}.", hits(&view.candidate.invalid)),
        )
    });
    differ.into_iter().chain(invalid).chain(unknown).collect()
}

pub fn write(document: &mut Document, view: View<'_>) {
    let paths = &view.candidate.paths;
    if paths.is_empty() {
        return;
    }
    let has_truth = paths.values().any(|path| path.fixed.is_some());
    let table = Table::over(paths)
        .words("path", |(name, _)| label(name))
        .figures("agreement", |(_, path)| rate(&path.agreement))
        .figures("cases", |(_, path)| hits(&path.agreement))
        .figures_if(has_truth, "fixed / broke", &|(_, path)| {
            format!(
                "{} / {}",
                count(path.fixed.unwrap_or(0)),
                count(path.broke.unwrap_or(0))
            )
        });
    document.heading(4, "By path");
    document.capped_table(table.into());
}
