//! Whether a candidate is better, worse or only different, and how far its judge can be trusted.

use super::view::{View, views};
use crate::records::report::{GateReport, GateResult, JudgeReport, Measure};
use crate::report::Report;
use crate::report::document::Document;
use crate::report::numbers::{change, count, counted, percent};
use crate::report::table::Table;

pub fn is_gain(gate: &GateReport) -> bool {
    gate.measure == Measure::Mean && gate.condition == "gain"
}

pub fn write(document: &mut Document, view: View<'_>) {
    let (gain, judge) = (view.candidate.gain, view.candidate.judge);
    if judge.is_none() && !view.candidate.gates.iter().any(is_gain) {
        return;
    }
    document.heading(4, "Better, worse or the same");
    let (better, worse, same, unknown) = (
        counted(gain.better, "case"),
        count(gain.worse),
        count(gain.same),
        count(gain.unknown),
    );
    document.paragraph(format!(
        "Beside {}, {} is better in {better}, worse in {worse} and as good in {same}; {unknown} are not known. The gain is {}.",
        view.reference(), view.arm, change(&gain.estimate())
    ));
    judge
        .into_iter()
        .for_each(|judge| write_judge(document, judge));
}

fn write_judge(document: &mut Document, judge: JudgeReport) {
    let (pairs, by_order) = (
        counted(judge.judged, "pair"),
        percent(judge.by_order as f64 / judge.judged as f64),
    );
    let mut text = format!(
        "The judge compared {pairs}. On {by_order} of them it changed its mind with the order, which counts as a tie."
    );
    let ([above, below], labelled) = (
        judge.above_and_below(),
        judge.labelled.iter().flatten().sum(),
    );
    text += &match labelled {
        0 => " No label checks it yet; `understudy review` offers those pairs.".to_owned(),
        _ => format!(
            " Of {}, it is kinder to the candidate than the label on {above}, and harsher on {below}.",
            counted(labelled, "labelled pair")
        ),
    };
    if judge.is_harsh {
        text += " That is too hard on the candidate, so only labels count.";
    }
    if judge.out_of_order > 0 {
        text += &format!(
            " These do not overrule it until the cases before them are labelled: {}.",
            counted(judge.out_of_order, "label")
        );
    }
    document.paragraph(text);
    if labelled > 0 {
        let mut table = Table::new(
            1,
            [
                "the judge says",
                "labelled worse",
                "labelled as good",
                "labelled better",
            ],
        );
        for (said, labels) in ["worse", "as good", "better"]
            .into_iter()
            .zip(judge.labelled)
        {
            table.row([said.to_owned()].into_iter().chain(labels.map(count)));
        }
        document.table(table);
    }
}

/// The task of a NO-GO that shows only that the answers differ.
pub fn only_differs(report: &Report) -> Option<&str> {
    let mut failed = views(report)
        .flat_map(|view| view.candidate.gates.iter().map(move |gate| (view, gate)))
        .filter(|it| it.1.result == Some(GateResult::Fail))
        .peekable();
    let task = failed.peek()?.0.task_name;
    let is_of_agreement = |(view, gate): (View<'_>, &GateReport)| {
        // Cases that were picked by a fact, such as a confirmation, may well show that it is worse.
        let is_picked = gate
            .among
            .as_ref()
            .is_some_and(|it| it.contains("stratum") || it.contains("row"));
        ["agrees", "not agrees"].contains(&gate.condition.trim())
            && view.candidate.judge.is_none()
            && !is_picked
    };
    failed.all(is_of_agreement).then_some(task)
}
