//! What the verdict covers, and what it leaves out.

use super::view::{tasks_where, views};
use super::{origin, pipelines};
use crate::records::report::VerdictKind;
use crate::report::numbers::{count, counted, first_few, label, percent, value};
use crate::report::{CandidateReport, Report, TaskReport};

pub fn sentences(report: &Report) -> String {
    let cases = counted(report.tasks.values().map(TaskReport::asked).sum(), "case");
    let is_ungated = |task: &TaskReport| report.verdict != VerdictKind::None && !is_gated(task);
    let left_out = |task: &TaskReport| (task.left_out > 0.0).then(|| percent(task.left_out));
    let invalid = |task: &TaskReport| {
        (task.reference_invalid.hits > 0).then(|| value(&task.reference_invalid))
    };
    let tasks = first_few(report.tasks.keys().cloned(), 12, "and others");
    let mut sentences = Vec::from_iter(
        (!tasks.is_empty())
            .then(|| format!("This covers {cases} of {tasks}, {}.", origin::words(report))),
    );
    let mut list = |title: &str, items: &[String]| {
        if !items.is_empty() {
            sentences.push(format!("{title}: {}.", items.join(", ")));
        }
    };
    let ungated = tasks_where(report, is_ungated);
    list("Not judged", &ungated);
    list("Not compared", &unchecked(report));
    list("Tasks skipped", &report.skipped_tasks);
    list("Candidates skipped", &report.skipped_candidates);
    let (left_out, invalid) = (shares(report, left_out), shares(report, invalid));
    let excluded = format!(
        "{} of {}",
        count(report.filtered_out),
        counted(report.rows, "row")
    );
    list(
        "Excluded on purpose",
        (report.filtered_out > 0).then_some(excluded).as_slice(),
    );
    let unused = report
        .origin
        .joins
        .iter()
        .filter(|it| it.1.rows > it.1.matched);
    list(
        "Joined rows that match no row of the log",
        &Vec::from_iter(unused.map(|(name, it)| {
            format!(
                "at least {} of {} in {name}",
                count(it.rows - it.matched),
                count(it.rows)
            )
        })),
    );
    list("Traffic left out", &left_out);
    list(
        "Cases set aside, since the candidate wrote their logged answers",
        &counts(report, |it| it.own_cases),
    );
    list("The reference's own answer is invalid on", &invalid);
    list("Answers missing", &counts(report, |it| it.failed));
    list(
        "Answers not graded",
        &counts(report, |it| it.ungraded.values().sum()),
    );
    sentences.extend(pipelines::what_ifs(report));
    sentences.join(" ")
}

fn shares(report: &Report, share: impl Fn(&TaskReport) -> Option<String>) -> Vec<String> {
    let tasks = report.tasks.iter();
    tasks
        .filter_map(|(name, task)| Some(format!("{} of {name}", share(task)?)))
        .collect()
}

pub fn is_gated(task: &TaskReport) -> bool {
    let mut gates = task.candidates.values().flat_map(|it| &it.gates);
    gates.any(|gate| gate.result.is_some())
}

fn counts(report: &Report, count: fn(&CandidateReport) -> u64) -> Vec<String> {
    let some = views(report).filter(|view| count(view.candidate) > 0);
    some.map(|view| format!("{} from {}", count(view.candidate), view.title()))
        .collect()
}

/// Each task's parts that no gate looks at, with their shares where not every answer has them.
fn unchecked(report: &Report) -> Vec<String> {
    const MOST_NAMED: usize = 6;
    let of_task = |(name, task): (&String, &TaskReport)| {
        let parts = task.unchecked.iter().map(|it| match it.share < 0.9995 {
            true => format!("{} ({} of answers)", label(&it.what), percent(it.share)),
            false => label(&it.what),
        });
        let rest = format!(
            "and {} more",
            task.unchecked.len().saturating_sub(MOST_NAMED)
        );
        let whose = if report.tasks.len() > 1 {
            format!("on {name}, ")
        } else {
            String::new()
        };
        (!task.unchecked.is_empty()).then(|| whose + &first_few(parts, MOST_NAMED, &rest))
    };
    let all = Vec::from_iter(report.tasks.iter().filter_map(of_task)).join("; ");
    Vec::from_iter((!all.is_empty()).then_some(all))
}
