//! What `tune` found: quality against cost, the setting that it names, and the calibration.

use super::gates;
use super::ranking::quality_word;
use crate::records::report::{GateResult, Verdict};
use crate::records::tuning::{Chosen, Pipeline, Quality, Search, Setting, Standing, Tried, Tuning};
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{
    NO_FIGURE, cost_of_a_thousand, counted, percent, rate, seconds, value,
};
use crate::util::text::{clip, printable};

const MOST_ROWS: usize = 12;
const LONGEST_RULE: usize = 70;

/// Every setting of every search.
pub fn whole(tuning: &Tuning) -> Document {
    let mut document = Document::default();
    document.heading(1, "Quality against cost");
    for search in &tuning.searches {
        write_finding(&mut document, tuning, search);
        if let Some(chosen) = &search.chosen {
            document.paragraph(Line::led("The arm:", chosen.toml.replace('\n', " ")));
        }
        document.table(table(search, &search.settings.iter().collect::<Vec<_>>()));
        write_calibration(&mut document, search);
    }
    document
}

/// Only the settings that no cheaper one matches.
pub fn summary(tuning: &Tuning, search: &Search) -> Document {
    let mut document = Document::default();
    write_finding(&mut document, tuning, search);
    document.table(table(search, &frontier(search)));
    write_calibration(&mut document, search);
    document
}

pub fn arm_to_paste(search: &Search, has_other_tasks: bool) -> Option<String> {
    let Chosen { name, toml, .. } = search.chosen.as_ref()?;
    let scope = match has_other_tasks {
        true => format!(". It is tuned for `--task {}` alone", search.task),
        false => String::new(),
    };
    Some(printable(&format!(
        "Paste this arm, and add `{name}` to `candidates`{scope}:\n\n{toml}\n"
    )))
}

fn write_finding(document: &mut Document, tuning: &Tuning, search: &Search) {
    let outcome = match (&search.chosen, search.verdict) {
        (Some(_), _) => "a setting passes every gate",
        (None, Verdict::None) => "the task has no gates, so these are only figures",
        (None, _) => "no setting passes",
    };
    document.heading(
        2,
        format!("Tuning {} on {}: {outcome}", search.arm, search.task),
    );
    let mut lines: Vec<Line> = Vec::new();
    match &search.chosen {
        Some(chosen) => lines.extend(chosen_lines(search, &search.settings[chosen.setting])),
        None => lines.extend(obstacles(search)),
    }
    if search.verdict != Verdict::None && !search.settings.is_empty() {
        lines.push(Line::from(format!(
            "{} in {}, each from strict to lax. A gate must pass at {}, so that the choice holds \
             at {}.",
            counted(search.settings.len() as u64, "setting"),
            counted(search.sequences as u64, "sequence"),
            percent(search.corrected_level),
            percent(tuning.level)
        )));
    }
    if search.pipeline == Pipeline::WhatIf {
        lines.push(
            "This is a what-if: the second stage is the logged answer, and was not called.".into(),
        );
    }
    lines.extend(search.notes.iter().map(|note| note.as_str().into()));
    document.bullets(lines);
}

fn chosen_lines(search: &Search, chosen: &Tried) -> Vec<Line> {
    let saving = chosen
        .first_stage
        .map(|kept| format!("{} skips the second stage, and ", rate(&kept)));
    let figures = format!(
        "{}{} is {}.",
        saving.unwrap_or_default(),
        quality_word(search.quality),
        rate(&chosen.quality)
    );
    let gates = chosen.gates.iter().filter(|gate| gate.result.is_some());
    let gates = gates.map(|gate| Line::led(format!("\"{}\":", gate.name), gates::sentence(gate)));
    let lead = format!("The cheapest is {}:", words(&chosen.setting));
    [Line::led(lead, figures)]
        .into_iter()
        .chain(gates)
        .collect()
}

/// What stands in the way of the setting that came nearest.
fn obstacles(search: &Search) -> Vec<Line> {
    let ruled_out = |reason| Line::led("Every setting is ruled out:", format!("{reason}."));
    let mut lines: Vec<Line> = search.withheld.iter().map(ruled_out).collect();
    let count = |tried: &Tried, result| {
        tried
            .gates
            .iter()
            .filter(|gate| gate.result == Some(result))
            .count()
    };
    let distance = |tried: &&Tried| {
        (
            count(tried, GateResult::Fail),
            count(tried, GateResult::Inconclusive),
        )
    };
    let Some(nearest) = search.settings.iter().rev().min_by_key(distance) else {
        lines.push("The first stage gave no answer that could be accepted.".into());
        return lines;
    };
    let setting = words(&nearest.setting);
    for gate in &nearest.gates {
        let state = match gate.result {
            Some(GateResult::Fail) => "fails",
            Some(GateResult::Inconclusive) => "is open",
            _ => continue,
        };
        let lead = format!("\"{}\" {state} even with {setting}:", gate.name);
        lines.push(Line::led(lead, gates::sentence(gate)));
    }
    if nearest.result == Standing::NotReached {
        lines.push(Line::from(format!(
            "The gates pass with {setting}, but not with a stricter setting, so that may be luck; \
             judge it alone on a new sample."
        )));
    }
    lines
}

/// The settings that are better than every cheaper one, thinned out to fit, and the chosen one.
fn frontier(search: &Search) -> Vec<&Tried> {
    let mut places = Vec::new();
    let mut best = None;
    for (place, tried) in search.settings.iter().enumerate() {
        if places.is_empty() || tried.quality.value > best {
            best = tried.quality.value;
            places.push(place);
        }
    }
    let chosen = search.chosen.as_ref().map(|chosen| chosen.setting);
    let after_chosen = places
        .iter()
        .copied()
        .find(|place| chosen.is_some_and(|chosen| *place > chosen));
    let rows = places.len().min(MOST_ROWS);
    let spread = (0..rows).map(|row| places[row * (places.len() - 1) / (rows - 1).max(1)]);
    let shown: std::collections::BTreeSet<usize> =
        spread.chain(chosen).chain(after_chosen).collect();
    shown
        .into_iter()
        .map(|place| &search.settings[place])
        .collect()
}

fn table(search: &Search, shown: &[&Tried]) -> Table {
    let is_race = search.pipeline == Pipeline::Race;
    let has_cost = shown.iter().any(|tried| tried.usage.cost.is_some());
    let has_latency = shown.iter().any(|tried| tried.usage.latency.is_some());
    let columns = [
        Some("gates"),
        Some("setting"),
        Some(quality_word(search.quality)),
        Some(if is_race { "calls" } else { "skipped" }),
        is_race.then_some("tokens"),
        has_latency.then_some("mean time"),
        has_cost.then_some("cost of 1,000"),
    ];
    let mut table = Table::new(2, columns.into_iter().flatten());
    let mean =
        |figure: Option<f64>| figure.map_or(NO_FIGURE.to_owned(), |figure| format!("{figure:.1}"));
    let chosen = search
        .chosen
        .as_ref()
        .map(|chosen| &search.settings[chosen.setting].setting);
    for tried in shown {
        let result = match tried.result {
            _ if chosen == Some(&tried.setting) => "CHOSEN",
            Standing::Pass => "pass",
            Standing::Fail => "fail",
            Standing::Inconclusive => "open",
            Standing::NotReached => "not reached",
            Standing::Ungated => "",
        };
        let cells = [
            Some(result.to_owned()),
            Some(words(&tried.setting)),
            Some(rate(&tried.quality)),
            Some(
                tried
                    .first_stage
                    .map_or_else(|| mean(tried.usage.calls), |kept| value(&kept)),
            ),
            is_race.then(|| mean(tried.usage.completion_tokens)),
            has_latency.then(|| seconds(tried.usage.latency)),
            has_cost.then(|| cost_of_a_thousand(tried.usage.cost)),
        ];
        table.row(cells.into_iter().flatten());
    }
    table
}

fn words(setting: &Setting) -> String {
    match setting {
        Setting::Cascade { accept: Some(rule) } => clip(rule, LONGEST_RULE),
        Setting::Cascade { accept: None } => "any valid answer".to_owned(),
        Setting::Race {
            paths,
            stop: Some(stop),
        } => format!("paths = {paths}, stop = {stop}"),
        Setting::Race { paths, stop: None } => format!("paths = {paths}, stop = false"),
    }
}

fn write_calibration(document: &mut Document, search: &Search) {
    let score = match search.pipeline {
        Pipeline::Race => "judge's score",
        Pipeline::Cascade | Pipeline::WhatIf => "confidence",
    };
    let right = match search.quality {
        Quality::Accuracy => "right",
        Quality::Agreement => "agreed",
    };
    let header = [
        format!("{score} at least"),
        "traffic with such an answer".to_owned(),
        format!("the first {right}"),
        format!("all such answers: {right}"),
    ];
    let mut table = Table::new(1, header);
    for row in &search.calibration {
        table.row([
            row.threshold.to_string(),
            value(&row.cleared),
            rate(&row.right),
            format!("{} of {}", row.answers_right, row.answers),
        ]);
    }
    document.table(table);
}
