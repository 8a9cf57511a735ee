//! What `tune` found: quality against cost, the setting that it names, and the calibration.

use super::gates;
use super::ranking::quality_word;
use crate::records::report::Quality;
use crate::records::report::{GateResult, VerdictKind};
use crate::records::tuning::{Chosen, Pipeline, Setting, SettingResult, Tried};
use crate::report::document::{Document, Line};
use crate::report::numbers::{
    NO_FIGURE, cost_of_a_thousand, counted, percent, rate, seconds, value,
};
use crate::report::table::Table;
use crate::report::{Search, Tuning};
use crate::util::text::clip;

const MOST_SETTINGS: usize = 12;
const LONGEST_RULE: usize = 70;

/// The document for the files, with every setting of every search.
pub fn whole(tuning: &Tuning, has_other_tasks: bool) -> Document {
    let mut document = Document::default();
    document.heading(1, "Quality against cost");
    for search in &tuning.searches {
        write_finding(&mut document, tuning, search);
        write_arm(&mut document, search, has_other_tasks);
        document.table(table(search, &search.settings.iter().collect::<Vec<_>>()));
        write_calibration(&mut document, search);
    }
    document
}

/// The document for the terminal, with only the settings that no cheaper one matches.
pub fn summary(tuning: &Tuning, search: &Search, has_other_tasks: bool) -> Document {
    let mut document = Document::default();
    write_finding(&mut document, tuning, search);
    document.table(table(search, &frontier(search)));
    write_calibration(&mut document, search);
    write_arm(&mut document, search, has_other_tasks);
    document
}

fn write_arm(document: &mut Document, search: &Search, has_other_tasks: bool) {
    let Some(Chosen { name, toml, .. }) = &search.chosen else {
        return;
    };
    let scope = match has_other_tasks {
        true => format!(". It is tuned for `--task {}` alone", search.task),
        false => String::new(),
    };
    document.paragraph(format!(
        "Paste this arm, and add `{name}` to `candidates`{scope}:"
    ));
    document.code(toml);
}

fn write_finding(document: &mut Document, tuning: &Tuning, search: &Search) {
    let outcome = match (&search.chosen, search.verdict.kind()) {
        (Some(_), _) => "a setting passes every gate",
        (None, VerdictKind::None) => "the task has no gates, so these are only figures",
        (None, _) => "no setting passes",
    };
    let title = format!("Tuning {} on {}: {outcome}", search.arm, search.task);
    document.heading(2, title);
    let mut lines = match &search.chosen {
        Some(chosen) => chosen_lines(search, &search.settings[chosen.setting]),
        None => obstacles(search),
    };
    if search.verdict != VerdictKind::None && !search.settings.is_empty() {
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
    let gates =
        gates.map(|gate| Line::led(format!("\"{}\":", gate.name), gates::row(gate).sentence()));
    let lead = format!("The cheapest is {}:", describe(&chosen.setting));
    [Line::led(lead, figures)]
        .into_iter()
        .chain(gates)
        .collect()
}

/// What stands in the way of the setting that came nearest.
fn obstacles(search: &Search) -> Vec<Line> {
    let ruled_out = |reason| Line::led("Every setting is ruled out:", format!("{reason}."));
    let mut lines: Vec<Line> = search.withheld.iter().map(ruled_out).collect();
    let distance = |tried: &&Tried| {
        let results = || tried.gates.iter().filter_map(|gate| gate.result);
        [GateResult::Fail, GateResult::Inconclusive]
            .map(|bad| results().filter(|result| *result == bad).count())
    };
    let Some(nearest) = search.settings.iter().rev().min_by_key(distance) else {
        lines.push("The first stage gave no answer that could be accepted.".into());
        return lines;
    };
    let setting = describe(&nearest.setting);
    for gate in &nearest.gates {
        let state = match gate.result {
            Some(GateResult::Fail) => "fails",
            Some(GateResult::Inconclusive) => "is open",
            _ => continue,
        };
        let lead = format!("\"{}\" {state} even with {setting}:", gate.name);
        lines.push(Line::led(lead, gates::row(gate).sentence()));
    }
    if nearest.result == SettingResult::NotReached {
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
    let rows = places.len().min(MOST_SETTINGS);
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
    let mean = |it: Option<f64>| it.map_or(NO_FIGURE.to_owned(), |mean| format!("{mean:.1}"));
    let chosen = search.chosen.as_ref();
    let chosen = chosen.map(|chosen| &search.settings[chosen.setting].setting);
    Table::over(shown.iter().copied())
        .words("gates", |tried| match tried.result {
            _ if chosen == Some(&tried.setting) => "CHOSEN",
            SettingResult::Pass => "pass",
            SettingResult::Fail => "fail",
            SettingResult::Inconclusive => "open",
            SettingResult::NotReached => "not reached",
            SettingResult::Ungated => "",
        })
        .words("setting", |tried| describe(&tried.setting))
        .figures(quality_word(search.quality), |tried| rate(&tried.quality))
        .figures(if is_race { "calls" } else { "skipped" }, |tried| {
            let skipped = tried.first_stage.as_ref().map(value);
            skipped.unwrap_or_else(|| mean(tried.usage.calls))
        })
        .figures_if(is_race, "tokens", &|it| mean(it.usage.completion_tokens))
        .figures_if(has_latency, "mean time", &|it| seconds(it.usage.latency))
        .figures_if(has_cost, "cost of 1,000", &|tried| {
            cost_of_a_thousand(tried.usage.cost)
        })
        .into()
}

fn describe(setting: &Setting) -> String {
    match setting {
        Setting::Cascade { accept: Some(rule) } => clip(rule, LONGEST_RULE),
        Setting::Cascade { accept: None } => "any valid answer".to_owned(),
        Setting::Race { paths, stop } => {
            let stop = stop.map_or("false".to_owned(), |stop| stop.to_string());
            format!("paths = {paths}, stop = {stop}")
        }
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
    let table = Table::over(&search.calibration)
        .words(&format!("{score} at least"), |row| row.threshold)
        .figures("traffic with such an answer", |row| value(&row.cleared))
        .figures(&format!("the first {right}"), |row| rate(&row.right))
        .figures(&format!("all such answers: {right}"), |row| {
            format!("{} of {}", row.answers_right, row.answers)
        });
    document.table(table);
}
