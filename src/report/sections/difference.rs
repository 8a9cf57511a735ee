//! Two runs side by side.

use crate::records::difference::{Comparison, Difference, Moved};
use crate::records::report::GateResult;
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{change, counted, label, p_value, rate, whole};
use crate::report::results::{result_word, verdict_word};

const MOST_CASES: usize = 10;

pub fn document(difference: &Difference) -> Document {
    let mut document = Document::default();
    document.heading(
        1,
        format!(
            "{} → {}",
            verdict_word(difference.before),
            verdict_word(difference.after)
        ),
    );
    for comparison in &difference.comparisons {
        write(&mut document, comparison);
    }
    if !difference.not_compared.is_empty() {
        let names = difference.not_compared.join(", ");
        document.paragraph(Line::led("Not compared, for want of a counterpart:", names));
    }
    document
}

fn write(document: &mut Document, comparison: &Comparison) {
    let arm = match comparison.arm_before == comparison.arm_after {
        true => comparison.arm_after.clone(),
        false => format!("{} → {}", comparison.arm_before, comparison.arm_after),
    };
    let test = comparison.mcnemar;
    let lead = format!(
        "{arm} on {}: {} fixed, {} broke.",
        comparison.task, test.fixed, test.broke
    );
    let text = format!(
        "{} goes from {} to {}, a change of {}; weighted p = {}, exact McNemar p = {}.",
        if comparison.by_truth {
            "Accuracy"
        } else {
            "Agreement with the reference"
        },
        rate(&comparison.before),
        rate(&comparison.after),
        change(&comparison.change),
        p_value(test.weighted_p),
        p_value(test.p)
    );
    document.paragraph(Line::led(lead, text));
    document.bullets(cautions(comparison));
    let result = |result: Option<GateResult>| result.map_or("absent", result_word);
    let gates = comparison.gates.iter();
    document.bullets(gates.map(|gate| {
        format!(
            "\"{}\": {} → {}",
            gate.name,
            result(gate.before),
            result(gate.after)
        )
    }));
    let mut table = Table::new(4, ["", "case", "before", "after", "requests"]);
    for (kind, cases) in [("broke", &comparison.broke), ("fixed", &comparison.fixed)] {
        for Moved {
            id,
            weight,
            before,
            after,
        } in cases.iter().take(MOST_CASES)
        {
            table.row([
                kind.to_owned(),
                label(id),
                label(before),
                label(after),
                whole(*weight),
            ]);
        }
    }
    document.table(table);
    if comparison.broke.len().max(comparison.fixed.len()) > MOST_CASES {
        document.paragraph("These are the heaviest; --json lists them all.");
    }
}

fn cautions(comparison: &Comparison) -> impl Iterator<Item = String> {
    let counts = [
        ("Left out, since only one run has them", comparison.unpaired),
        (
            "Left out, since one run or both lack the answer",
            comparison.change.missing,
        ),
        (
            "The runs differ in their reference or their `decision`, which may be all that \
             changed. The reference's own decision differs in",
            comparison.other_reference,
        ),
    ];
    let counts = counts.into_iter().filter(|(_, cases)| *cases > 0);
    let stopped = "A run stopped early, so these rates need not stand for the traffic.";
    counts
        .map(|(what, cases)| format!("{what}: {}.", counted(cases, "case")))
        .chain(comparison.stopped_early.then(|| stopped.to_owned()))
}
