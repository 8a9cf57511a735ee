//! Several candidates in one table, and which of them to pick.

use crate::records::report::Quality;
use crate::records::report::{Place, Ranking, TaskRanking, VerdictKind};
use crate::report::document::{Document, Line};
use crate::report::numbers::{change, cost_of_a_thousand, p_value, percent, rate, seconds, value};
use crate::report::results::verdict_word;
use crate::report::table::Table;
use crate::report::{Report, TaskReport};

pub fn write(document: &mut Document, report: &Report) {
    let Some(ranking) = &report.ranking else {
        return;
    };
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
        let reason = if has(VerdictKind::Go) {
            format!(
                "No GO holds {strict}. Draw more cases, or judge one candidate alone on a new \
                 sample."
            )
        } else if has(VerdictKind::None) {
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
    let figures = |place: &Place| &task.candidates[&place.arm];
    Table::over((1..).zip(&order.places))
        .words("rank", |(rank, _)| rank)
        .words(name, |(_, place)| &place.arm)
        .words("verdict", |(_, place)| {
            verdict_word(figures(place).verdict.kind())
        })
        .figures_if(has_accuracy, "accuracy", &|(_, place)| {
            let accuracy = figures(place).accuracy.as_ref();
            rate(&accuracy.map(|it| it.candidate).unwrap_or_default())
        })
        .figures("agreement", |(_, place)| rate(&figures(place).agreement))
        .figures("invalid", |(_, place)| value(&figures(place).invalid))
        .figures("median", |(_, place)| seconds(figures(place).usage.p50))
        .figures_if(has_cost, "cost of 1,000", &|(_, place)| {
            cost_of_a_thousand(place.usage.cost)
        })
        .into()
}

/// Each candidate against the next in its task's order.
fn neighbours(ranking: &Ranking) -> Table {
    let pairs = ranking.tasks.iter().flat_map(|task| {
        let places = task.1.places.iter();
        places.filter_map(move |place| Some((task, &place.arm, place.lead.as_ref()?)))
    });
    Table::over(pairs)
        .words("task", |((name, _), ..)| name)
        .words("pair", |(_, arm, lead)| format!("{arm} over {}", lead.over))
        .words("measure", |((_, order), ..)| quality_word(order.quality))
        .figures("difference", |(.., lead)| change(&lead.change))
        .figures("only the first", |(.., lead)| lead.gained)
        .figures("only the second", |(.., lead)| lead.lost)
        .figures("p", |(.., lead)| p_value(lead.adjusted_p))
        .into()
}

pub fn quality_word(quality: Quality) -> &'static str {
    match quality {
        Quality::Agreement => "agreement",
        Quality::Accuracy => "accuracy",
    }
}
