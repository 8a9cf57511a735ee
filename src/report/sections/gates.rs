//! Each gate against its limit.

use super::capacity;
use super::view::{View, views};
use crate::records::report::{GateReport, Limit, Measure};
use crate::report::Report;
use crate::report::chart::{GateRow, Interval, Plot, Unit};
use crate::report::document::Document;
use crate::report::numbers::{change, count, hits, percent, rate, signed, whole};

pub fn write(document: &mut Document, report: &Report) {
    let rows = rows(report);
    if rows.is_empty() {
        return;
    }
    document.heading(2, "Gates");
    document.chart("Each gate against its limit", Plot::Gates(rows));
    let method = match views(report)
        .any(|view| view.candidate.sequential.is_some() || view.candidate.is_partial)
    {
        true => ", which hold wherever a run stops",
        false => "",
    };
    document.paragraph(format!("A rate or a change is of the traffic, and decided by the one-sided {} bounds in brackets{method}. A count is a fact about the drawn cases alone.", percent(report.level)));
}

pub fn write_table(document: &mut Document, report: &Report) {
    document.table(GateRow::table(&rows(report)));
    let mut gates = views(report).flat_map(|view| &view.candidate.gates);
    if gates.any(|gate| gate.measure != Measure::Count) {
        document
            .paragraph("A gate's brackets hold one-sided bounds, and so differ from those above.");
    }
}

fn rows(report: &Report) -> Vec<GateRow> {
    let mut rows: Vec<GateRow> = views(report).flat_map(rows_of).collect();
    rows.extend(report.capacity.iter().flat_map(capacity::gate_rows));
    rows
}

pub fn rows_of(view: View<'_>) -> impl Iterator<Item = GateRow> {
    let gates = view.candidate.gates.iter().enumerate();
    gates.map(move |(index, gate)| {
        let mut cases = view.cases();
        cases.gate = Some(index);
        GateRow {
            whose: view.title(),
            cases: gate.against.contains(&true).then_some(cases),
            ..row(gate)
        }
    })
}

/// A gate in words, without its candidate and its cases.
pub fn row(gate: &GateReport) -> GateRow {
    GateRow {
        result: gate.result,
        name: gate.name.clone(),
        whose: String::new(),
        measured: measured(gate),
        limit: limit(gate),
        reason: gate.reason.clone(),
        interval: interval(gate),
        cases: None,
    }
}

fn interval(gate: &GateReport) -> Option<Interval> {
    Some(Interval {
        value: gate.value.filter(|_| gate.cases > 0)?,
        low: gate.low,
        high: gate.high,
        limit: gate.limit,
        unit: match gate.measure {
            Measure::Count => Unit::Count,
            Measure::Rate => Unit::Share,
            Measure::Change | Measure::Mean => Unit::Points,
        },
    })
}

fn measured(gate: &GateReport) -> String {
    match gate.measure {
        _ if gate.cases == 0 => "no answered case".to_owned(),
        // With most of its cases unanswered, as after an early stop, a rate says nothing.
        Measure::Count if gate.cases != gate.rate.cases || gate.rate.missing >= gate.cases => {
            format!("{} of {} cases", whole(gate.low), count(gate.cases))
        }
        Measure::Count if gate.rate.hits == 0 => {
            let most = percent(gate.rate.high);
            format!("{} cases; the rate may be up to {most}", hits(&gate.rate))
        }
        Measure::Count => format!("{} cases, a rate of {}", hits(&gate.rate), rate(&gate.rate)),
        Measure::Rate => rate(&gate.rate),
        Measure::Change | Measure::Mean => change(&gate.rate),
    }
}

fn limit(gate: &GateReport) -> String {
    let (side, value) = match gate.limit {
        Some(Limit::AtMost(value)) => ("at most", value),
        Some(Limit::AtLeast(value)) => ("at least", value),
        None => return String::new(),
    };
    match gate.measure {
        Measure::Count => format!("{side} {}", whole(value)),
        Measure::Rate => format!("{side} {}", percent(value)),
        Measure::Change | Measure::Mean => format!("{side} {} points", signed(value)),
    }
}
