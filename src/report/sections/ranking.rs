//! Several candidates in one table, and which of them to pick.

use crate::records::report::{Lead, Ranking, Report, TaskRanking, TaskReport, Verdict};
use crate::records::tuning::Quality;
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{change, cost_of_a_thousand, p_value, percent, rate, seconds, value};
use crate::report::results::verdict_word;

pub fn write(document: &mut Document, report: &Report) {
    let Some(ranking) = &report.ranking else {
        return;
    };
    document.heading(2, "Ranking");
    write_order(document, report);
    document.table(neighbours(ranking));
    document.paragraph(
        "Each test is paired, on the same cases. The data chose which candidates are neighbours, \
         so p is adjusted over all pairs.",
    );
}

pub fn write_order(document: &mut Document, report: &Report) {
    let Some(ranking) = &report.ranking else {
        return;
    };
    document.paragraph(recommendation(report, ranking));
    for (name, order) in &ranking.tasks {
        document.table(table(name, &report.tasks[name], order));
    }
}

fn recommendation(report: &Report, ranking: &Ranking) -> Line {
    let level = percent(ranking.corrected_level);
    let tried = report.candidates.len() + report.skipped_candidates.len();
    let strict = format!("at {level}, the level that allows for picking one of {tried}");
    let Some(best) = &ranking.recommended else {
        let has = |verdict| report.candidates.values().any(|own| *own == verdict);
        let reason = if has(Verdict::Go) {
            format!(
                "No GO holds {strict}. Draw more cases, or judge one candidate alone on a new \
                 sample."
            )
        } else if has(Verdict::None) {
            "The config has no gates, so the order alone proves nothing.".to_owned()
        } else {
            "None passes every gate.".to_owned()
        };
        return Line::led("No candidate is recommended.", reason);
    };
    let others = match &ranking.eligible[1..] {
        [] => String::new(),
        [other] => format!(" So does {other}."),
        others => format!(" So do {}.", others.join(", ")),
    };
    Line::led(
        format!("Recommended: {best}."),
        format!("It passes every gate {strict}.{others}"),
    )
}

fn table(name: &str, task: &TaskReport, order: &TaskRanking) -> Table {
    let has_accuracy = order.quality == Quality::Accuracy;
    let has_cost = order.places.iter().any(|place| place.usage.cost.is_some());
    let columns = [
        Some("rank"),
        Some(name),
        Some("verdict"),
        has_accuracy.then_some("accuracy"),
        Some("agreement"),
        Some("invalid"),
        Some("median"),
        has_cost.then_some("cost of 1,000"),
    ];
    let mut table = Table::new(3, columns.into_iter().flatten());
    for (rank, place) in (1..).zip(&order.places) {
        let figures = &task.candidates[&place.arm];
        let accuracy = figures.accuracy.as_ref().map(|accuracy| accuracy.candidate);
        let cells = [
            Some(format!("{rank}")),
            Some(place.arm.clone()),
            Some(verdict_word(figures.verdict).to_owned()),
            has_accuracy.then(|| rate(&accuracy.unwrap_or_default())),
            Some(rate(&figures.agreement)),
            Some(value(&figures.invalid)),
            Some(seconds(figures.usage.p50)),
            has_cost.then(|| cost_of_a_thousand(place.usage.cost)),
        ];
        table.row(cells.into_iter().flatten());
    }
    table
}

fn neighbours(ranking: &Ranking) -> Table {
    let header = [
        "task",
        "pair",
        "measure",
        "difference",
        "only the first",
        "only the second",
        "p",
    ];
    let mut table = Table::new(3, header);
    for (name, order) in &ranking.tasks {
        for place in &order.places {
            let Some(Lead {
                over,
                change: lead,
                gained,
                lost,
                adjusted_p,
                ..
            }) = &place.lead
            else {
                continue;
            };
            table.row([
                name.clone(),
                format!("{} over {over}", place.arm),
                quality_word(order.quality).to_owned(),
                change(lead),
                gained.to_string(),
                lost.to_string(),
                p_value(*adjusted_p),
            ]);
        }
    }
    table
}

pub fn quality_word(quality: Quality) -> &'static str {
    match quality {
        Quality::Agreement => "agreement",
        Quality::Accuracy => "accuracy",
    }
}
