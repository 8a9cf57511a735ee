//! Values that are one thing spelt in two ways, and so never compare equal.

use indexmap::IndexSet;

use super::seen::{LONGEST_LABEL, Seen};
use super::settings::declared_decisions;
use super::{Use, uses};
use crate::config::{Config, Task};
use crate::records::INVALID;
use crate::util::error::{Error, Result};

/// The known value that `text` is another spelling of, unless it is itself known.
pub(super) fn respelt<'a>(text: &str, known: &IndexSet<&'a str>) -> Option<&'a str> {
    let plain = |text: &str| -> String {
        text.chars()
            .filter(|letter| letter.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    };
    let digits =
        |text: &str| -> String { text.chars().filter(|letter| letter.is_numeric()).collect() };
    if known.contains(text) || text.len() > LONGEST_LABEL || !text.contains(char::is_alphabetic) {
        return None;
    }
    let wanted = plain(text);
    known
        .iter()
        .copied()
        .filter(|other| other.len() <= LONGEST_LABEL)
        .find(|other| {
            let found = plain(other);
            // Short words and numbered labels are one letter apart by nature.
            let slack =
                usize::from(wanted.len().max(found.len()) >= 4 && digits(text) == digits(other));
            strsim::damerau_levenshtein(&wanted, &found) <= slack
        })
}

/// A misspelt label would make a whole class of production's answers invalid, and hide it from gates.
pub(super) fn check_labels(task: &Task, seen: &Seen) -> Result<()> {
    let labels = task.base.answer_rules.labels.iter().flatten();
    let unused: IndexSet<&str> = labels
        .filter(|it| !seen.logged_decisions.contains(*it))
        .map(String::as_str)
        .collect();
    match seen
        .unlisted
        .iter()
        .find_map(|said| Some((said, respelt(said, &unused)?)))
    {
        Some((said, label)) => Err(Error::input(format!(
            "{}: no logged answer has the label `{label}`, but some say `{said}`; fix `labels`, or list both",
            task.place
        ))),
        None => Ok(()),
    }
}

/// A truth that no decision can equal makes both sides wrong, and so hides any loss of accuracy.
pub(super) fn check_truths(task: &Task, seen: &Seen) -> Result<()> {
    let Some(expr) = task.truth.as_ref().filter(|_| task.graders.is_none()) else {
        return Ok(());
    };
    let declared = declared_decisions(&task.base.answer_rules);
    let truths: IndexSet<&str> = seen.truths.iter().map(String::as_str).collect();
    let mut decisions: IndexSet<&str> = match &declared {
        Some(declared) => declared.iter().map(String::as_str).collect(),
        None => seen
            .decisions
            .iter()
            .map(String::as_str)
            .filter(|it| *it != INVALID)
            .collect(),
    };
    const ADVICE: &str = "spell the truth as the decisions are, with a filter such as `| lower`, \
        or give the task a `grader`";
    // In free text, near spellings are the models' own mistakes.
    if declared.is_none() && (task.base.answer_rules.decision.is_none() || decisions.len() > 30) {
        decisions.clear();
    }
    for truth in &truths {
        if let Some(decision) =
            respelt(truth, &decisions).filter(|decision| !truths.contains(decision))
        {
            return Err(expr.error(format!(
                "the truth `{truth}` never equals the decision `{decision}`; {ADVICE}"
            )));
        }
    }
    match truths
        .first()
        .filter(|_| declared.is_some() && truths.is_disjoint(&decisions))
    {
        Some(truth) => Err(expr.error(format!(
            "no truth, such as `{truth}`, is a possible decision; {ADVICE}"
        ))),
        None => Ok(()),
    }
}

/// Without a schema, a literal that no answer's field has while a near spelling occurs.
pub(super) fn check_field_values(config: &Config, task: &Task, seen: &Seen) -> Result<()> {
    for usage in uses(config, task) {
        for comparison in usage.expr.comparisons() {
            let (rules, path) = usage.resolve(&comparison.path, config, task);
            let (Some(literal), Some((_, values))) =
                (comparison.literal.as_str(), seen.paths.get(path))
            else {
                continue;
            };
            if rules.schema.is_none()
                && comparison.equality
                && let Some(seen) = respelt(literal, &values.iter().map(String::as_str).collect())
            {
                return Err(usage.expr.error(format!(
                    "no answer has `{literal}` there; did you mean `{seen}`? If not, list both in \
                     a `schema`"
                )));
            }
        }
    }
    Ok(())
}

/// The same for a filter on a decision whose values the config does not list.
pub(super) fn check_filtered_decisions<'a>(
    config: &Config,
    task: &'a Task,
    usage: &Use<'a>,
    seen: &[String],
) -> Result<()> {
    for (operand, literal) in usage.expr.indirect_comparisons() {
        let (_, path) = usage.resolve(operand.path, config, task);
        let texts = (path == ["decision"])
            .then(|| operand.texts(seen))
            .flatten()
            .unwrap_or_default();
        if let Some(meant) = respelt(&literal, &texts.iter().map(String::as_str).collect()) {
            return Err(usage.expr.error(format!(
                "no decision gives `{literal}` there; did you mean `{meant}`? If not, list both in \
                 `labels`"
            )));
        }
    }
    Ok(())
}
