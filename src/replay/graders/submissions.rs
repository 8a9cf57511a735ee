//! Which answers a command or a judge has to see.

use std::collections::HashMap;

use crate::config::{Config, Task};
use crate::records::{Answer, Case, Graded, Reply};
use crate::scoring::{Submission, TaskAnswers, parse_for_case};
use crate::util::error::Result;

/// A submission, and the line that its grade is stored on.
pub struct Entry<'a> {
    pub line: usize,
    pub of: Graded,
    pub case: &'a Case,
    pub submission: Submission,
}

pub fn of<'a>(
    config: &'a Config,
    task: &'a Task,
    cases: &'a [Case],
    answers: &[Answer],
) -> Result<Vec<Entry<'a>>> {
    let all = TaskAnswers::read(config, task, cases, answers)?;
    let ids = all.cases.iter().map(|case| case.id.as_str());
    let index_of: HashMap<&str, usize> = ids.zip(0..).collect();
    let mut entries = Vec::new();
    for (line, answer) in answers.iter().enumerate() {
        let index = index_of.get(answer.id.as_str());
        let Some(&index) = index.filter(|_| answer.task == task.name) else {
            continue;
        };
        let case = all.cases[index];
        let standard = match answer.attempt.is_rerun() {
            true => all.standard(all.baseline, index).for_control(),
            false => all.standard(all.reference_of(&answer.arm), index),
        };
        let read = |arm: &str, reply: &Reply| parse_for_case(task, arm, reply.clone(), case);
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
        if let Some(Ok(logged)) = all
            .logged()
            .get(index)
            .filter(|_| !answer.attempt.is_rerun())
        {
            subjects.push((Graded::Logged, logged.clone()));
        }
        for (of, subject) in subjects {
            let submission = standard.submission(subject);
            entries.extend(submission.map(|submission| Entry {
                line,
                of,
                case,
                submission,
            }));
        }
    }
    Ok(entries)
}
