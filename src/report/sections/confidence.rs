//! Whether the candidate's own confidence could catch its errors.

use super::view::View;
use crate::records::report::{ConfidenceAudit, GateRescue};
use crate::report::document::Document;
use crate::report::numbers::{bounded, counted, percent, rate, value};
use crate::report::table::Table;

pub fn write(document: &mut Document, view: View<'_>) {
    let Some(audit) = &view.candidate.confidence else {
        return;
    };
    document.heading(4, "Confidence");
    document.paragraph(summary(audit));
    document.bullets(audit.gates.iter().map(rescue));

    let has_bands = audit.calibration_error.is_some();
    let table = Table::over(&audit.thresholds)
        .words("keep from", |row| plain(row.threshold))
        .figures("traffic kept", |row| value(&row.kept))
        .figures("errors let through", |row| rate(&row.kept_and_wrong))
        .figures("wrong among kept", |row| rate(&row.wrong_among_kept))
        .figures_if(has_bands, "stated / right in this band", &|row| {
            let stated = percent(row.band_confidence);
            format!("{stated} / {}", value(&row.band_right))
        });
    document.table(table);
}

fn summary(audit: &ConfidenceAudit) -> String {
    let errors = match audit.against_truth {
        true => "wrong answers",
        false => "disagreements",
    };
    let separation = match audit.auroc {
        None => format!("This sample cannot show whether the model is less confident on {errors}."),
        Some(auroc) => {
            let finding = match (audit.separates, auroc.high < 0.5) {
                (true, _) => format!("Confidence is lower on {errors}"),
                (_, true) => format!("Confidence is higher on {errors}, the wrong way round"),
                _ => format!("The model is about as confident on {errors} as on its other answers"),
            };
            format!("{finding}: AUROC {}, where 0.5 is chance.", bounded(auroc))
        }
    };
    match audit.calibration_error {
        Some(error) => format!("{separation} Its calibration error is {}.", percent(error)),
        None => separation,
    }
}

fn rescue(rescue: &GateRescue) -> String {
    let stated = match rescue.confidence {
        [least, most] if least == most => plain(least),
        [least, most] => format!("{} to {}", plain(least), plain(most)),
    };
    let faults = format!("{} against it", counted(rescue.faults, "answer"));
    let gate = &rescue.gate;
    let Some((threshold, kept)) = rescue.threshold.zip(rescue.kept) else {
        return format!("No usable threshold meets \"{gate}\": the {faults} stated {stated}.");
    };
    let (threshold, kept) = (plain(threshold), value(&kept));
    match rescue.usable {
        true => format!(
            "Keeping only answers from {threshold} up would meet \"{gate}\" and keep {kept} of the \
             traffic. The {faults} stated {stated}."
        ),
        false => format!(
            "No usable threshold meets \"{gate}\": the {faults} stated {stated}, and a threshold \
             of {threshold} keeps only {kept} of the traffic."
        ),
    }
}

/// Shows up to four decimals, without trailing zeros.
fn plain(number: f64) -> String {
    ((number * 1e4).round() / 1e4).to_string()
}
