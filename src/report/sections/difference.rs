//! Two runs side by side.

use super::gates;
use crate::records::difference::{Comparison, Difference, Trend};
use crate::records::report::{GateReport, GateResult};
use crate::report::document::Document;
use crate::report::numbers::{NO_FIGURE, change, counted, label, p_value, rate, signed, whole};
use crate::report::results::{result_word, verdict_word};
use crate::report::table::Table;
use crate::stats::Bounded;

const MOST_CASES: usize = 10;

pub fn document(difference: &Difference) -> Document {
    let mut document = Document::default();
    let [before, after] = [difference.before, difference.after].map(verdict_word);
    document.heading(1, format!("{before} → {after}"));
    for comparison in &difference.comparisons {
        write(&mut document, comparison);
    }
    difference
        .unpaired
        .iter()
        .for_each(|it| write_trend(&mut document, it));
    if !difference.not_compared.is_empty() {
        let names = difference.not_compared.join(", ");
        document.led("Only in one run:", names);
    }
    document
}

fn arms(before: &str, after: &str) -> String {
    if before == after {
        after.to_owned()
    } else {
        format!("{before} → {after}")
    }
}

fn points(it: Bounded) -> String {
    format!(
        "{} points ({} to {})",
        signed(it.value),
        signed(it.low),
        signed(it.high)
    )
}

fn write_trend(document: &mut Document, trend: &Trend) {
    /// A smaller part of the change is not worth a word.
    const LEAST_MIX: f64 = 0.005;
    let lead = format!(
        "{} on {}, on different cases:",
        arms(&trend.arm_before, &trend.arm_after),
        trend.task
    );
    let change = trend
        .change
        .map(|it| format!(", a change of {}", points(it)))
        .unwrap_or_default();
    document.led(
        lead,
        format!(
            "agreement goes from {} to {}{change}.",
            rate(&trend.before),
            rate(&trend.after)
        ),
    );
    if let Some((mix, answers)) = trend.from_mix.zip(trend.from_answers) {
        let lead = match (
            mix.abs() >= LEAST_MIX,
            answers.low > 0.0 || answers.high < 0.0,
        ) {
            (true, true) => "Both the traffic's mix and the answers moved.",
            (true, false) => "The traffic's mix moved, and the answers are not shown to have.",
            (false, true) => "The answers moved, and no mix of strata or of a slice explains it.",
            (false, false) => "Neither the traffic's mix nor the answers are shown to have moved.",
        };
        document.led(
            lead,
            format!(
                "The mix of {} accounts for {} points, and the answers within each part for {}.",
                trend.mix_of.as_deref().unwrap_or_default(),
                signed(mix),
                points(answers)
            ),
        );
    }
    let side = |gate: &Option<GateReport>| {
        gate.as_ref().map_or("absent".to_owned(), |it| {
            format!(
                "{}: {}",
                it.result.map_or("reported", result_word),
                gates::row(it).measured
            )
        })
    };
    let table = Table::over(&trend.gates)
        .words("gate", |it| &it.name)
        .words("before", |it| side(&it.before))
        .words("after", |it| side(&it.after));
    document.table(table.figures("change, unpaired", |it| {
        it.change.map_or(NO_FIGURE.to_owned(), points)
    }));
}

fn write(document: &mut Document, comparison: &Comparison) {
    let arm = arms(&comparison.arm_before, &comparison.arm_after);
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
