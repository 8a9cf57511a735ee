//! Where the faults gather, and what they have in common.

use super::view::{View, views};
use crate::config::spelling::key;
use crate::records::report::{Cause, Finding, FormFault};
use crate::report::document::Line;
use crate::report::model::Report;
use crate::report::numbers::{count, counted, hits, value};

const MOST_LINES: usize = 8;

/// Causes first, since each comes with its fix. Then each view's first finding, its second, and so on.
pub fn lines(report: &Report) -> Vec<Line> {
    let mut lines = Vec::from_iter(
        views(report).flat_map(|view| view.candidate.causes.iter().map(move |it| cause(view, it))),
    );
    for turn in 0..MOST_LINES {
        lines.extend(
            views(report)
                .filter_map(|view| Some(finding(view, view.candidate.findings.get(turn)?))),
        );
    }
    lines.truncate(MOST_LINES);
    lines
}

fn finding(view: View<'_>, it: &Finding) -> Line {
    let fault = if it.by_truth {
        "become wrong"
    } else {
        "differ"
    };
    let text = format!(
        "cases where {} {fault} {} of the time ({}), and the rest {}.",
        it.words,
        value(&it.rate),
        hits(&it.rate),
        value(&it.rest)
    );
    Line::led(format!("{}:", view.whose()), text).about(view.cases().with("finding", &it.when))
}

fn cause(view: View<'_>, it: &Cause) -> Line {
    let (what, fix) = match it.kind {
        FormFault::TokenLimit => (
            "are cut off at the token limit",
            "Raise `max_tokens` for this arm, if production can.",
        ),
        FormFault::Context => (
            "had a prompt too long for the model's context",
            "Give its server a larger context, as with `-c` in llama.cpp.",
        ),
        FormFault::CallsAsText => (
            "write a tool call as text",
            "Start its server with a tool parser: `--jinja` in llama.cpp, or `--enable-auto-tool-choice` and `--tool-call-parser` in vLLM.",
        ),
        FormFault::WrappedJson => (
            "wrap their JSON in a code fence or in words",
            "Give the task a `schema`, which makes the server write bare JSON.",
        ),
        FormFault::LetterCase => (
            "differ only in letter case",
            "If the application ignores case, end the task's `decision` with `| lower`.",
        ),
        FormFault::ExtraWords => (
            "have the right label, with more around it",
            "Give the task a `schema`, or a `decision` that reads the label as the application does.",
        ),
    };
    Line::led(
        format!("{}:", view.whose()),
        format!(
            "{} of the {} {what}. {fix}",
            count(it.cases),
            counted(it.faults, "differing answer")
        ),
    )
}

/// The lines that try a cause's fix, where it is a setting in the config.
pub fn setting(view: View<'_>, cause: &Cause) -> Option<String> {
    let task = key(view.task_name);
    match cause.kind {
        FormFault::TokenLimit => {
            let tokens =
                view.candidate.usage.completion_tokens / view.candidate.agreement.cases.max(1);
            Some(format!(
                "[tasks.{task}.arms.{}]\nmax_tokens = {}",
                key(view.arm),
                (4 * tokens).next_power_of_two().max(1024)
            ))
        }
        _ => None,
    }
}
