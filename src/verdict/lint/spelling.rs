//! Values that are one thing spelt in two ways, and so never compare equal.

use indexmap::IndexSet;

use super::settings::declared_decisions;
use super::{Use, uses};
use crate::config::{AnswerRules, Config, Task};
use crate::expr::walk;
use crate::scoring::{Contract, Habits, ParsedAnswer, TaskAnswers, accepted_by, parse_answer};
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
    if known.contains(text) || text.len() > 100 || !text.contains(char::is_alphabetic) {
        return None;
    }
    let wanted = plain(text);
    known
        .iter()
        .copied()
        .filter(|other| other.len() <= 100)
        .find(|other| {
            let found = plain(other);
            // Short words and numbered labels are one letter apart by nature.
            let slack =
                usize::from(wanted.len().max(found.len()) >= 4 && digits(text) == digits(other));
            strsim::damerau_levenshtein(&wanted, &found) <= slack
        })
}

/// A misspelt label would make a whole class of production's answers invalid, and hide it from gates.
pub(super) fn check_labels(all: &TaskAnswers<'_>) -> Result<()> {
    let task = all.task;
    let Some(labels) = &task.base.answer_rules.labels else {
        return Ok(());
    };
    let logged = logged_decisions(all);
    let unused: IndexSet<&str> = labels
        .iter()
        .map(String::as_str)
        .filter(|label| !logged.contains(label))
        .collect();
    let any_label = AnswerRules {
        labels: None,
        ..task.base.answer_rules.clone()
    };
    for (case, answer) in all.cases.iter().zip(all.logged()) {
        let Some(answer) = answer.as_ref().ok().filter(|answer| !answer.is_valid()) else {
            continue;
        };
        let said = parse_answer(
            answer.reply.clone(),
            &any_label,
            &Contract::default().with_habits(Habits::PRODUCTION),
            case.row(),
        )?;
        if let Some(label) = respelt(&said.decision, &unused).filter(|_| said.is_valid()) {
            return Err(Error::input(format!(
                "{}: no logged answer has the label `{label}`, but some say `{}`; mend `labels`, \
                 or list both",
                task.place, said.decision
            )));
        }
    }
    Ok(())
}

/// A truth that no decision can equal makes both sides wrong, and so hides any loss of accuracy.
pub(super) fn check_truths(all: &TaskAnswers<'_>) -> Result<()> {
    let task = all.task;
    let Some(expr) = task.truth.as_ref().filter(|_| task.graders.is_none()) else {
        return Ok(());
    };
    let declared = declared_decisions(&task.base.answer_rules);
    let accepted = Vec::from_iter(all.truths.iter().flatten().flat_map(|it| accepted_by(it)));
    let truths: IndexSet<&str> = accepted
        .iter()
        .chain(all.truths.iter().flatten())
        .map(String::as_str)
        .collect();
    let mut decisions: IndexSet<&str> = match &declared {
        Some(declared) => declared.iter().map(String::as_str).collect(),
        None => all
            .all_answers()
            .filter(|answer| answer.is_valid())
            .map(|answer| answer.decision.as_str())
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
pub(super) fn check_field_values(config: &Config, all: &TaskAnswers<'_>) -> Result<()> {
    for usage in uses(config, all.task) {
        for comparison in usage.expr.comparisons() {
            let (rules, path) = usage.resolve(&comparison.path, config, all.task);
            let (Some(literal), [root, steps @ ..]) = (comparison.literal.as_str(), path) else {
                continue;
            };
            if root != "answer" || rules.schema.is_some() || !comparison.equality {
                continue;
            }
            let values: Vec<_> = all
                .all_answers()
                .filter_map(|answer| walk(answer.answer.as_ref()?, steps))
                .collect();
            if let Some(seen) = respelt(
                literal,
                &values.iter().filter_map(|value| value.as_str()).collect(),
            ) {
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

fn logged_decisions<'a>(all: &'a TaskAnswers<'_>) -> IndexSet<&'a str> {
    all.logged()
        .iter()
        .flatten()
        .map(|answer: &ParsedAnswer| answer.decision.as_str())
        .collect()
}
