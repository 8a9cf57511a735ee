//! The edits to a config that make GO easier to get, which a reviewer of the same change must see.

use super::{Config, Conversation, Gate, Task};
use crate::expr::Expr;
use crate::records::report::Limit;

/// A task's name comes first, where an edit has one.
#[derive(Debug, thiserror::Error)]
pub(super) enum Edit {
    #[error("removes the task {0}")]
    RemovedTask(String),
    #[error("no longer judges the arm {0}")]
    RemovedCandidate(String),
    #[error("loosens `{0}`")]
    Setting(&'static str),
    #[error("removes the gate \"{1}\" of {0}")]
    RemovedGate(String, String),
    #[error("loosens the gate \"{1}\" of {0}")]
    LooserGate(String, String),
    #[error("changes what the gate \"{1}\" of {0} measures")]
    OtherGate(String, String),
    #[error("changes the `grader` or the `truth` of {0}")]
    Grading(String),
    #[error("changes which answers of {0} are valid, or how their decision is read")]
    Rules(String),
    #[error("adds the `expected` entry \"{1}\" to {0}")]
    Expected(String, String),
    #[error("removes or changes pinned cases of {0} ({1})")]
    Pinned(String, usize),
    #[error(
        "takes a template or the builder out of the prompt of {0}, so that later changes to it are not seen"
    )]
    Unhooked(String),
    #[error("edits the config, which cannot be compared with the base's")]
    Unknown,
    #[error("replaces the sample")]
    Sample,
}

pub(super) fn edits(old: &Config, new: &Config) -> Vec<Edit> {
    let age = |it: &Config| it.compare.max_sample_age.unwrap_or(f64::INFINITY);
    let settings = [
        ("level", new.compare.level < old.compare.level),
        ("max_sample_age", age(new) > age(old)),
        ("max_left_out", new.max_left_out() > old.max_left_out()),
    ];
    let mut edits = Vec::from_iter(
        settings
            .into_iter()
            .filter(|it| it.1)
            .map(|it| Edit::Setting(it.0)),
    );
    let is_gone = |arm: &&String| {
        !new.compare.candidates.contains(arm) && !new.skipped_candidates.contains(arm)
    };
    edits.extend(
        old.compare
            .candidates
            .iter()
            .filter(is_gone)
            .cloned()
            .map(Edit::RemovedCandidate),
    );
    for before in old.tasks.values() {
        match new.all_tasks().find(|it| it.name == before.name) {
            Some(after) => edits.extend(of_task(before, after, &new.compare.candidates)),
            None => edits.push(Edit::RemovedTask(before.name.clone())),
        }
    }
    edits
}

fn of_task(old: &Task, new: &Task, candidates: &[String]) -> Vec<Edit> {
    let task = || new.name.clone();
    let mut edits = Vec::new();
    for (_, before) in old.deciding_gates() {
        let alike = new
            .deciding_gates()
            .filter(|it| measures_the_same(before, it.1));
        let edit = match alike.map(|it| is_as_strict(before, it.1)).max() {
            Some(true) => continue,
            Some(false) => Edit::LooserGate,
            None if new.deciding_gates().any(|it| it.1.name == before.name) => Edit::OtherGate,
            None => Edit::RemovedGate,
        };
        edits.push(edit(task(), before.name.clone()));
    }
    let rules = |task: &Task, arm: &str| task.settings_for(arm).answer_rules.fingerprint();
    edits.extend(
        candidates
            .iter()
            .any(|arm| rules(old, arm) != rules(new, arm))
            .then(|| Edit::Rules(task())),
    );
    edits.extend(
        (old.grading_fingerprint() != new.grading_fingerprint()).then(|| Edit::Grading(task())),
    );
    let sources = |task: &Task, arm: &str| {
        task.settings_for(arm)
            .prompt
            .as_ref()
            .map_or(0, |it| match it.conversation {
                Conversation::Builder { .. } => usize::MAX,
                _ => it.templates().count(),
            })
    };
    edits.extend(
        candidates
            .iter()
            .any(|arm| sources(new, arm) < sources(old, arm))
            .then(|| Edit::Unhooked(task())),
    );
    let added = new
        .expected
        .iter()
        .filter(|own| !old.expected.iter().any(|it| it.is_same_as(own)));
    edits.extend(added.map(|it| Edit::Expected(task(), it.name.clone())));
    // Where git does not hold the file, only the loss of its key shows.
    let lost = old.new_pinned(new).max(usize::from(
        old.pinned_file.is_some() && new.pinned_file.is_none(),
    ));
    edits.extend((lost > 0).then(|| Edit::Pinned(task(), lost)));
    edits
}

fn measures_the_same(old: &Gate, new: &Gate) -> bool {
    let [old, new] = [old, new].map(|it| {
        (
            it.measure,
            it.mean,
            it.condition.spelling(),
            it.among.as_ref().map(Expr::spelling),
        )
    });
    old == new
}

fn is_as_strict(old: &Gate, new: &Gate) -> bool {
    let keeps_its_limit = match old.limit.zip(new.limit) {
        Some((Limit::AtMost(old), Limit::AtMost(new))) => new <= old,
        Some((Limit::AtLeast(old), Limit::AtLeast(new))) => new >= old,
        _ => false,
    };
    keeps_its_limit && new.min_cases >= old.min_cases && (old.retest || !new.retest)
}
