//! What the verdict covers, and what it leaves out.

use super::{parts, pipelines};
use crate::records::report::{CandidateReport, Report, TaskReport, Verdict};
use crate::report::numbers::{counted, percent, value};

pub fn sentences(report: &Report) -> String {
    let cases = counted(report.tasks.values().map(TaskReport::asked).sum(), "case");
    let is_ungated = |task: &TaskReport| report.verdict != Verdict::None && !is_gated(task);
    let left_out = |task: &TaskReport| (task.left_out > 0.0).then(|| percent(task.left_out));
    let invalid = |task: &TaskReport| {
        (task.reference_invalid.hits > 0).then(|| value(&task.reference_invalid))
    };
    let lists = [
        (
            "Without a gate, and so not judged",
            tasks_where(report, is_ungated),
        ),
        ("Tasks skipped", report.skipped_tasks.clone()),
        ("Candidates skipped", report.skipped_candidates.clone()),
        (
            "Traffic left out, since it could not be replayed",
            shares(report, left_out),
        ),
        (
            "The reference's own answer is invalid on",
            shares(report, invalid),
        ),
        (
            "The reference has one decision throughout, so check `decision`, on",
            tasks_where(report, has_one_decision),
        ),
        ("Answers missing", missing_answers(report)),
    ];
    let tasks = tasks_where(report, |_| true).join(", ");
    let mut sentences = vec![format!("This covers {cases} of {tasks}.")];
    for (title, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        sentences.push(format!("{title}: {}.", items.join(", ")));
    }
    sentences.extend(pipelines::what_ifs(report));
    sentences.join(" ")
}

pub fn tasks_where(report: &Report, holds: impl Fn(&TaskReport) -> bool) -> Vec<String> {
    let tasks = report.tasks.iter().filter(|(_, task)| holds(task));
    tasks.map(|(name, _)| name.clone()).collect()
}

fn shares(report: &Report, share: impl Fn(&TaskReport) -> Option<String>) -> Vec<String> {
    let tasks = report.tasks.iter();
    tasks
        .filter_map(|(name, task)| Some(format!("{} of {name}", share(task)?)))
        .collect()
}

fn is_gated(task: &TaskReport) -> bool {
    let mut gates = task.candidates.values().flat_map(|it| &it.gates);
    gates.any(|gate| gate.result.is_some())
}

fn has_one_decision(task: &TaskReport) -> bool {
    let sees_one = |it: &CandidateReport| {
        it.failed == 0 && !it.stopped_early() && it.confusion.counts.len() == 1
    };
    task.cases > 1 && !task.candidates.is_empty() && task.candidates.values().all(sees_one)
}

fn missing_answers(report: &Report) -> Vec<String> {
    let lacking = parts(report).filter(|part| part.candidate.failed > 0);
    lacking
        .map(|part| format!("{} from {}", part.candidate.failed, part.title()))
        .collect()
}
