//! Two runs side by side.

use crate::records::difference::{Comparison, Difference};
use crate::records::report::GateResult;
use crate::report::document::Document;
use crate::report::numbers::{change, counted, label, p_value, rate, whole};
use crate::report::results::{result_word, verdict_word};
use crate::report::table::Table;

const MOST_CASES: usize = 10;

pub fn document(difference: &Difference) -> Document {
    let mut document = Document::default();
    let [before, after] = [difference.before, difference.after].map(verdict_word);
    document.heading(1, format!("{before} → {after}"));
    for comparison in &difference.comparisons {
        write(&mut document, comparison);
    }
    if !difference.not_compared.is_empty() {
        let names = difference.not_compared.join(", ");
        document.led("Not compared, for want of a counterpart:", names);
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
    let measure = match comparison.by_truth {
        true => "Accuracy",
        false => "Agreement with the reference",
    };
    let text = format!(
        "{measure} goes from {} to {}, a change of {}; weighted p = {}, exact McNemar p = {}.",
        rate(&comparison.before),
        rate(&comparison.after),
        change(&comparison.change),
        p_value(test.weighted_p),
        p_value(test.p)
    );
    document.led(lead, text);
    document.bullets(cautions(comparison));
    let result = |result: Option<GateResult>| result.map_or("absent", result_word);
    document.bullets(comparison.gates.iter().map(|gate| {
        let (before, after) = (result(gate.before), result(gate.after));
        format!("\"{}\": {before} → {after}", gate.name)
    }));
    let moved = [("broke", &comparison.broke), ("fixed", &comparison.fixed)];
    let moved = moved.map(|(kind, cases)| std::iter::repeat_n(kind, MOST_CASES).zip(cases));
    let table = Table::over(moved.into_iter().flatten())
        .words("", |(kind, _)| kind)
        .words("case", |(_, case)| label(&case.id))
        .words("before", |(_, case)| label(&case.before))
        .words("after", |(_, case)| label(&case.after))
        .figures("requests", |(_, case)| whole(case.weight));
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
