//! The costliest disagreements, with their inputs and both answers.

use super::{Part, reference_name};
use crate::records::report::{Disagreement, Report, Said};
use crate::report::document::{Document, Example, Line};
use crate::report::numbers::{counted, label};

pub fn write(document: &mut Document, report: &Report, part: Part<'_>) {
    if part.candidate.disagreements.is_empty() {
        return;
    }
    document.heading(4, "Costliest disagreements");
    for case in &part.candidate.disagreements {
        let lead = format!(
            "Case {}: {} → {}.",
            label(&case.id),
            decision(&case.reference),
            decision(&case.candidate)
        );
        let said = |who: &str, said: &Said| (who.to_owned(), said.text.trim().to_owned());
        document.case(Example {
            title: Line::led(lead, facts(case)),
            input: case.input.clone(),
            answers: [
                said(reference_name(report), &case.reference),
                said(part.arm, &case.candidate),
            ],
        });
    }
}

fn decision(said: &Said) -> String {
    said.invalid.as_ref().map_or_else(
        || label(&said.decision),
        |reason| format!("invalid ({reason})"),
    )
}

fn facts(case: &Disagreement) -> String {
    let mut facts = vec![format!(
        "It stands for {} in {}.",
        counted(case.weight.round() as u64, "request"),
        label(&case.stratum)
    )];
    facts.extend(
        case.gates
            .iter()
            .map(|gate| format!("It counts against \"{gate}\".")),
    );
    facts.extend(
        case.truth
            .iter()
            .map(|truth| format!("The truth is {}.", label(truth))),
    );
    facts.extend(case.reproduced.map(|reproduced| match reproduced {
        true => "The control reproduced the reference.".to_owned(),
        false => "The control did not reproduce the reference, so this may be noise.".to_owned(),
    }));
    facts.join(" ")
}
