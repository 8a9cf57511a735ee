//! What the rerun on the production model showed.

use indexmap::IndexSet;

use crate::records::report::{ControlReport, Noise};
use crate::report::document::{Document, Line};
use crate::report::numbers::{change, counted, first_few, hits, label, percent, rate};
use crate::report::table::Table;
use crate::report::{Report, TaskReport};

const MOST_IDS: usize = 10;

pub fn summaries(report: &Report) -> impl Iterator<Item = Line> {
    report.tasks.iter().filter_map(|(name, task)| {
        let text = summary(task.control.as_ref()?);
        Some(Line::led(format!("Control on {name}:"), text))
    })
}

pub fn write(document: &mut Document, task: &TaskReport) {
    let Some(control) = &task.control else { return };
    let mut text = summary(control);
    if control.random.cases > 0 {
        text += &format!(
            " Of the random reruns that is {}, or {} weighted.",
            hits(&control.random),
            rate(&control.random)
        );
    }
    document.led("Control:", text);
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
        let ids = first_few(noise.noise.iter().map(|id| label(id)), MOST_IDS, "…");
        text += &format!(" Noise, since the control differed too: {noisy} ({ids}).");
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
    let candidates = task.candidates.iter();
    let floors = candidates.filter_map(|(arm, it)| Some((arm, it.noise_floor.as_ref()?)));
    let table = Table::over(floors.clone())
        .words("on the random part", |(arm, _)| arm)
        .figures("disagreement", |(_, noise)| rate(&noise.disagreement))
        .figures("noise floor", |(_, noise)| rate(&noise.floor))
        .figures("excess", |(_, noise)| change(&noise.excess));
    document.table(table);
    let mut within_noise = IndexSet::new();
    for (_, noise) in floors {
        for gate in &noise.limits_within_noise {
            within_noise.insert(format!(
                "Production itself might not pass \"{gate}\": its own disagreement may be as high \
                 as {}. A larger `random` in the control narrows that.",
                percent(noise.floor.high)
            ));
        }
    }
    document.bullets(within_noise);
}

fn summary(control: &ControlReport) -> String {
    let failed = match control.failed {
        0 => String::new(),
        failed => format!(" ({failed} got no answer)"),
    };
    let tokens = match control.prompt_tokens {
        check if check.checked == 0 => {
            "prompt token counts were not compared, since the task has no `prompt_tokens`"
                .to_owned()
        }
        check => format!(
            "prompt token counts match the log in {} of {}",
            check.matched, check.checked
        ),
    };
    format!(
        "{} gave the same answer again in {} of {}{failed}; {tokens}.",
        control.arm,
        control.reproduced,
        counted(control.rerun, "rerun")
    )
}
