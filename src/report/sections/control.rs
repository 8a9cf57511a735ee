//! What the rerun on the production model showed.

use indexmap::IndexSet;

use crate::records::report::{ControlReport, Noise, Report, TaskReport};
use crate::report::document::{Document, Line, Table};
use crate::report::numbers::{change, counted, hits, label, percent, rate};

const MOST_IDS: usize = 10;

pub fn summaries(report: &Report) -> Vec<Line> {
    let controls = report
        .tasks
        .iter()
        .filter_map(|(name, task)| Some((name, task.control.as_ref()?)));
    controls
        .map(|(name, control)| Line::led(format!("Control on {name}:"), summary(control)))
        .collect()
}

pub fn write(document: &mut Document, task: &TaskReport) {
    let Some(control) = &task.control else { return };
    let mut text = summary(control);
    if control.random.cases > 0 {
        text += &format!(
            " In its random part it reproduced {}, or {} weighted.",
            hits(&control.random),
            rate(&control.random)
        );
    }
    document.paragraph(Line::led("Control:", text));
    write_floor(document, task);
    let candidates = task.candidates.iter();
    document.bullets(candidates.filter_map(|(arm, it)| noise_among(arm, it.noise.as_ref()?)));
}

fn noise_among(arm: &str, noise: &Noise) -> Option<String> {
    let mut text = format!(
        "Of the {} of {arm}, {} held up: the control gave the reference's decision again.",
        counted(noise.disagreements, "disagreement"),
        noise.confirmed
    );
    let noisy = noise.noise.len();
    if noisy > 0 {
        let mut ids: Vec<String> = noise
            .noise
            .iter()
            .take(MOST_IDS)
            .map(|id| label(id))
            .collect();
        ids.extend((noisy > MOST_IDS).then(|| "…".to_owned()));
        text += &format!(
            " Noise, since the control differed too: {noisy} ({}).",
            ids.join(", ")
        );
    }
    let unchecked = noise
        .disagreements
        .saturating_sub(noise.confirmed + noisy as u64);
    if unchecked > 0 {
        text += &format!(" Not rerun: {unchecked}.");
    }
    (noise.disagreements > 0).then_some(text)
}

fn write_floor(document: &mut Document, task: &TaskReport) {
    let header = [
        "on the random part",
        "disagreement",
        "noise floor",
        "excess",
    ];
    let mut table = Table::new(1, header);
    let mut within_noise = IndexSet::new();
    for (arm, candidate) in &task.candidates {
        let Some(noise) = &candidate.noise_floor else {
            continue;
        };
        let figures = [
            rate(&noise.disagreement),
            rate(&noise.floor),
            change(&noise.excess),
        ];
        table.row([arm.clone()].into_iter().chain(figures));
        within_noise.extend(noise.limits_within_noise.iter().map(|gate| {
            format!(
                "Production itself might not pass \"{gate}\": its own disagreement may be as high \
                 as {}. A larger `random` in the control narrows that.",
                percent(noise.floor.high)
            )
        }));
    }
    document.table(table);
    document.bullets(within_noise);
}

fn summary(control: &ControlReport) -> String {
    let failed = match control.failed {
        0 => String::new(),
        failed => format!(" ({failed} got no answer)"),
    };
    let tokens = match control.prompt_tokens {
        check if check.checked == 0 => {
            "prompt token counts were not compared, for want of `prompt_tokens`".to_owned()
        }
        check => format!(
            "prompt token counts match the log in {} of {}",
            check.matched, check.checked
        ),
    };
    format!(
        "{} reproduced {} of {}{failed}; {tokens}.",
        control.arm,
        control.reproduced,
        counted(control.rerun, "rerun")
    )
}
