//! Which answers a command or a judge has to see.

use std::collections::HashMap;

use crate::records::{Answer, Attempt, Case, Graded, Reply};
use crate::scoring::{Submission, TaskAnswers, at_case};
use crate::util::error::Result;

/// A submission, and the lines that its grade is stored on.
pub struct Entry<'a> {
    pub lines: Vec<usize>,
    pub of: Graded,
    pub case: &'a Case,
    pub submission: Submission<'a>,
}

/// `all` was read from `answers`.
pub fn of_answers<'a>(all: &'a TaskAnswers<'_>, answers: &[Answer]) -> Result<Vec<Entry<'a>>> {
    let ids = all.cases.iter().map(|case| case.id.as_str());
    let index_of: HashMap<&str, usize> = ids.zip(0..).collect();
    let mut entries = Vec::new();
    for (line, answer) in answers.iter().enumerate() {
        let index = index_of.get(answer.id.as_str());
        let Some(&index) = index.filter(|_| answer.task == all.task.name) else {
            continue;
        };
        let case = all.cases[index];
        let standard = all.standard(all.reference_of(&answer.arm), index);
        let standard = if answer.attempt == Attempt::RERUN {
            standard.for_control()
        } else {
            standard
        };
        let read = |arm: &str, reply: &Reply| all.reader.parse(arm, reply.clone(), case);
        let mut subjects = Vec::new();
        if let Ok(reply) = &answer.result {
            subjects.push((Graded::Answer, read(&answer.arm, reply)?));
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
            entries.extend(submissions.into_iter().map(|submission| Entry {
                lines: vec![line],
                of,
                case,
                submission,
            }));
        }
    }
    Ok(entries)
}

/// Those of the check. Each arm's first line holds their grades, so any one arm's answers are enough.
pub fn of_check<'a>(all: &'a TaskAnswers<'_>, answers: &[Answer]) -> Result<Vec<Entry<'a>>> {
    let mut firsts = HashMap::new();
    for (line, answer) in answers.iter().enumerate() {
        if answer.task == all.task.name && !answer.attempt.is_rerun() {
            firsts.entry(&answer.arm).or_insert(line);
        }
    }
    let entry = |(case, submission)| Entry {
        lines: firsts.values().copied().collect(),
        of: Graded::Damaged,
        case: all.cases[case],
        submission,
    };
    Ok(all.check_submissions()?.into_iter().map(entry).collect())
}
