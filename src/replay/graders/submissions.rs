//! Which answers a command or a judge has to see.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::{Answer, Attempt, Case, Graded, Reply, ToolCall};
use crate::scoring::{Submission, TaskAnswers, at_case};
use crate::util::error::{Error, Result};
use crate::util::files::Spooled;

/// A submission, and the lines that its grade is stored on.
pub struct Entry<'a> {
    pub lines: Vec<usize>,
    pub of: Graded,
    pub case: &'a Case,
    /// Its place among the task's external graders.
    pub grader: usize,
    pub made_from: String,
    /// None where it has a grade already.
    material: Option<Spooled>,
}

/// What a grader is shown of an answer.
#[derive(Serialize, Deserialize)]
pub struct Material {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub whole: String,
    pub is_a_list: bool,
    /// The truth or the reference's answer, for a judge.
    pub expected: String,
}

/// Says by its fingerprint whether a submission is still to be graded.
type IsOpen<'f> = &'f dyn Fn(&str) -> bool;

impl<'a> Entry<'a> {
    fn new(
        (lines, of, case): (Vec<usize>, Graded, &'a Case),
        submission: Submission,
        is_open: IsOpen<'_>,
    ) -> Self {
        let Submission {
            grader,
            answer,
            expected,
            made_from,
        } = submission;
        let material = is_open(&made_from).then(|| Material {
            whole: answer.whole(),
            is_a_list: answer.answer.as_ref().is_some_and(Value::is_array),
            text: answer.text,
            tool_calls: answer.reply.tool_calls,
            expected: expected.unwrap_or_default(),
        });
        let material =
            material.map(|it| Spooled::new(serde_json::to_string(&it).unwrap_or_default()));
        Self {
            lines,
            of,
            case,
            grader,
            made_from,
            material,
        }
    }

    pub fn material(&self) -> Result<Material> {
        let json = self
            .material
            .as_ref()
            .map(Spooled::text)
            .transpose()?
            .unwrap_or_default();
        serde_json::from_str(&json)
            .map_err(|error| Error::abandoned(format!("cannot read an answer back: {error}")))
    }
}

/// `all` was read from `answers`.
pub fn of_answers<'a>(
    all: &TaskAnswers<'a, '_>,
    answers: &[Answer],
    is_open: IsOpen<'_>,
) -> Result<Vec<Entry<'a>>> {
    let index_of: HashMap<&str, usize> = all
        .cases
        .iter()
        .map(|case| case.id.as_str())
        .zip(0..)
        .collect();
    let mut entries = Vec::new();
    for (line, answer) in answers
        .iter()
        .enumerate()
        .filter(|it| it.1.task == all.task.name)
    {
        let Some(&index) = index_of.get(answer.id.as_str()) else {
            continue;
        };
        let (case, own) = (all.cases[index], all.references_of(index)?);
        let standard = own.standard(all.reference_of(&answer.arm));
        let standard = if answer.attempt == Attempt::RERUN {
            standard.for_control()
        } else {
            standard
        };
        let read = |arm: &str, reply: &Reply| own.reader.parse(arm, reply.clone());
        let mut subjects = Vec::new();
        if let Ok(reply) = &answer.result {
            let reply = reply.load()?;
            subjects.push((Graded::Answer, read(&answer.arm, &reply)?));
            // `tune` may pick any of a pipeline's inner answers, and it runs no grader.
            if reply.trace.is_some() && !answer.attempt.is_rerun() {
                for (arm, inner) in reply.leaves(&answer.arm) {
                    subjects.push((Graded::Step, read(arm, inner)?));
                }
            }
        }
        if let Some(logged) = standard.logged.filter(|_| !answer.attempt.is_rerun()) {
            subjects.push((Graded::Logged, logged.clone()));
        }
        for (of, subject) in subjects {
            let submissions = standard
                .submissions(&subject)
                .map_err(|it| at_case(it, case))?;
            entries.extend(
                submissions
                    .into_iter()
                    .map(|it| Entry::new((vec![line], of, case), it, is_open)),
            );
        }
    }
    Ok(entries)
}

/// Those of the check. Each arm's first line holds their grades, so any one arm's answers are enough.
pub fn of_check<'a>(
    all: &TaskAnswers<'a, '_>,
    answers: &[Answer],
    is_open: IsOpen<'_>,
) -> Result<Vec<Entry<'a>>> {
    let mut firsts = HashMap::new();
    for (line, answer) in answers.iter().enumerate() {
        if answer.task == all.task.name && !answer.attempt.is_rerun() {
            firsts.entry(&answer.arm).or_insert(line);
        }
    }
    let entry = |(case, it): (usize, _)| {
        Entry::new(
            (
                firsts.values().copied().collect(),
                Graded::Damaged,
                all.cases[case],
            ),
            it,
            is_open,
        )
    };
    Ok(all.check_submissions()?.into_iter().map(entry).collect())
}
