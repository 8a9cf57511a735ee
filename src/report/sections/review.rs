//! Who is right where the two differ, as far as a review has shown.

use super::view::View;
use crate::records::Ruling;
use crate::records::report::{Review, StratumReview};
use crate::report::document::Document;
use crate::report::numbers::{change, counted, hits, label, percent, rate};
use crate::report::table::Table;
use crate::util::text::joined;

pub fn ruling_words(ruling: Ruling, reference: &str, arm: &str) -> String {
    match ruling {
        Ruling::Reference => format!("only {reference} is right"),
        Ruling::Candidate => format!("only {arm} is right"),
        Ruling::Both => "both are right".to_owned(),
        Ruling::Neither => "neither is right".to_owned(),
    }
}

pub fn write(document: &mut Document, view: View<'_>) {
    let Some(review) = &view.candidate.review else {
        return;
    };
    document.heading(4, "Who is right where they differ");
    document.paragraph(coverage(review));
    if review.labelled == 0 {
        return;
    }
    if let Some(lines) = by_stratum(view, review) {
        return document.bullets(lines);
    }
    let mut table = Table::new(1, ["label", "share of the differing traffic", "cases"]);
    for (ruling, share) in [
        (Ruling::Reference, &review.reference),
        (Ruling::Candidate, &review.candidate),
        (Ruling::Both, &review.both),
        (Ruling::Neither, &review.neither),
    ] {
        let words = ruling_words(ruling, view.reference(), view.arm);
        table.row([words, rate(share), hits(share)]);
    }
    document.table(table);
    document.paragraph(format!(
        "The share of {} less that of {} is {}. Labels count in a gate on `gain`.",
        view.arm,
        view.reference(),
        change(&review.lead)
    ));
}

/// What the review found, in one sentence for the top of the report.
pub fn finding(view: View<'_>) -> Option<String> {
    let review = view
        .candidate
        .review
        .as_ref()
        .filter(|review| review.labelled > 0)?;
    if let Some(lines) = by_stratum(view, review) {
        return Some(lines.join(" ") + " The other strata have no label.");
    }
    let who = match review.lead {
        lead if lead.low > 0.0 => format!("{} is right more often", view.arm),
        lead if lead.high < 0.0 => format!("{} is right more often", view.reference()),
        _ => "the labels cannot tell who is right more often".to_owned(),
    };
    let reviewed = counted(review.labelled, "reviewed case");
    Some(format!("Where they differ, {who} ({reviewed})."))
}

/// Where a few strata alone have labels, those say nothing of the whole traffic.
fn by_stratum(view: View<'_>, review: &Review) -> Option<Vec<String>> {
    const MOST_STRATA: usize = 3;
    let line = |(name, stratum): (&String, &StratumReview)| {
        let rulings = Ruling::ALL
            .into_iter()
            .zip(stratum.rulings)
            .filter(|it| it.1 > 0);
        let who = joined(rulings, ", ", |(ruling, cases)| {
            format!(
                "{} in {cases}",
                ruling_words(ruling, view.reference(), view.arm)
            )
        });
        format!(
            "In the stratum \"{}\", {} of {} are labelled: {who}.",
            label(name),
            stratum.rulings.iter().sum::<u64>(),
            counted(stratum.disagreements, "disagreement")
        )
    };
    (review.unreviewed > 0.0 && review.strata.len() <= MOST_STRATA)
        .then(|| review.strata.iter().map(line).collect())
}

fn coverage(review: &Review) -> String {
    let disagreements = counted(review.disagreements, "disagreement");
    let mut text = format!("Labelled: {} of {disagreements}", review.labelled);
    if !review.labellers.is_empty() {
        let each = |(name, labels)| format!("{name} ({labels})");
        text += &format!(", by {}", joined(&review.labellers, ", ", each));
    }
    text += ".";
    if review.labelled > 0 && review.unreviewed > 0.0 {
        text += &format!(
            " Strata without a label hold {} of the differing traffic, and nothing is known of who is right there.",
            percent(review.unreviewed)
        );
    }
    if review.outdated > 0 {
        text += &format!(
            " Not counted, since the answers have changed: {}.",
            counted(review.outdated, "earlier label")
        );
    }
    text
}
