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
    document.chart("Each gate against its limit", Plot::Gates(rows));
    let stops =
        views(report).any(|view| view.candidate.sequential.is_some() || view.candidate.is_partial);
    document.paragraph(format!(
        "Rates are weighted to the traffic. A gated figure's brackets hold the one-sided {0} bounds that decided it{1}, and other brackets a {0} confidence interval. A count is of the drawn cases.",
        percent(report.level),
        if stops { ", wherever a run stops" } else { "" }
    ));
}

pub fn write_table(document: &mut Document, report: &Report) {
    document.table(GateRow::table(&rows(report)));
}

fn rows(report: &Report) -> Vec<GateRow> {
    let mut rows: Vec<GateRow> = views(report).flat_map(rows_of).collect();
    rows.extend(report.capacity.iter().flat_map(capacity::gate_rows));
    rows
}

pub fn rows_of(view: View<'_>) -> impl Iterator<Item = GateRow> {
    view.candidate.gates.iter().map(move |gate| GateRow {
        whose: view.title(),
        cases: gate
            .against
            .contains(&true)
            .then(|| view.cases().with("gate", &gate.name)),
        ..row(gate)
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
        // The open cases may be the very ones that fire it, as before a retest.
        Measure::Count
            if gate.high > gate.low && (gate.reason.is_some() || gate.high > 2.0 * gate.low) =>
        {
            format!(
                "{} to {} of {} cases",
                whole(gate.low),
                whole(gate.high),
                whole(gate.cases as f64 + gate.high - gate.low)
            )
        }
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
