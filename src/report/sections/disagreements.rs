//! The costliest disagreements, with their inputs and both answers.

use super::view::View;
use crate::records::report::{Disagreement, Said};
use crate::report::document::{Block, Document, Example, Line};
use crate::report::numbers::{counted, label};

pub fn write(document: &mut Document, view: View<'_>) {
    if view.candidate.disagreements.is_empty() {
        return;
    }
    document.heading(4, "Costliest disagreements");
    for case in &view.candidate.disagreements {
        let lead = format!(
            "Case {}: {} → {}.",
            label(&case.id),
            decision(&case.reference),
            decision(&case.candidate)
        );
        let said = |who: &str, said: &Said| (who.to_owned(), said.text.trim().to_owned());
        let example = Example {
            title: Line::led(lead, facts(case)),
            input: case.input.clone(),
            answers: [
                said(view.reference(), &case.reference),
                said(view.arm, &case.candidate),
            ],
        };
        document.blocks.push(Block::Case(example));
    }
}

fn decision(said: &Said) -> String {
    match &said.invalid {
        Some(reason) => format!("invalid ({reason})"),
        None => label(&said.decision),
    }
}

fn facts(case: &Disagreement) -> String {
    let requests = counted(case.weight.round() as u64, "request");
    let mut text = format!("It stands for {requests} in {}.", label(&case.stratum));
    for gate in &case.gates {
        text += &format!(" It counts against \"{gate}\".");
    }
    if let Some(truth) = &case.truth {
        text += &format!(" The truth is {}.", label(truth));
    }
    text + match case.reproduced {
        Some(true) => " The control reproduced the reference.",
        Some(false) => " The control did not reproduce the reference, so this may be noise.",
        None => "",
    }
}
