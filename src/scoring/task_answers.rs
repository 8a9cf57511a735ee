//! A task's stored answers, which are parsed one case at a time.

use indexmap::{IndexMap, IndexSet};

use super::reader::{Forms, ReplyReader};
use super::{Grades, Habits};
use crate::config::{Config, Task};
use crate::records::{Answer, ByCase, ByTask, Case, LOGGED, Request};
use crate::util::error::Result;

/// Its scores borrow the config and the cases, for `'a`, and outlast the texts.
pub struct TaskAnswers<'a, 't> {
    pub config: &'a Config,
    pub task: &'a Task,
    pub cases: Vec<&'a Case>,
    pub grades: Grades,
    /// The reference of the logged answers and of the control's reruns.
    pub baseline: &'a str,
    /// Production first, under [`LOGGED`] where the task has its answers.
    pub(super) references: IndexSet<&'a str>,
    /// Each candidate and its reference.
    pub(super) candidates: IndexMap<&'a str, &'a str>,
    pub(super) rerun_arms: IndexSet<&'a str>,
    /// Whether any of the baseline's answers is JSON.
    pub(super) expects_json: bool,
    habits: Habits,
    requests: ByCase<'t, Request>,
    answers: ByCase<'t, Answer>,
}

impl<'a, 't> TaskAnswers<'a, 't> {
    /// One for each task that is `wanted`.
    pub fn of_tasks(
        config: &'a Config,
        wanted: impl Fn(&Task) -> bool,
        (cases, requests, answers): (&'a [Case], &'t [Request], &'t [Answer]),
    ) -> impl Iterator<Item = Result<Self>> {
        let mut grouped = None;
        config
            .tasks
            .values()
            .filter(move |task| wanted(task))
            .map(move |task| {
                let (cases, requests, answers) = grouped.get_or_insert_with(|| {
                    (
                        ByTask::new(cases),
                        ByTask::new(requests),
                        ByTask::new(answers),
                    )
                });
                Self::new(
                    config,
                    task,
                    cases.of(&task.name),
                    requests.of(&task.name),
                    answers.of(&task.name),
                )
            })
    }

    pub fn of_all(
        config: &'a Config,
        run: (&'a [Case], &'t [Request], &'t [Answer]),
    ) -> impl Iterator<Item = Result<Self>> {
        Self::of_tasks(config, |_| true, run)
    }

    fn new(
        config: &'a Config,
        task: &'a Task,
        cases: &[&'a Case],
        requests: &[&'t Request],
        answers: &[&'t Answer],
    ) -> Result<Self> {
        let baseline = config.baseline(task);
        let production = task.logged.as_ref().map_or(baseline, |_| LOGGED);
        let candidates = IndexMap::from_iter(
            config
                .compare
                .candidates
                .iter()
                .map(|arm| (&**arm, config.reference_for(task, arm))),
        );
        let mut all = Self {
            config,
            task,
            cases: cases.to_vec(),
            grades: Grades::of(answers),
            baseline,
            references: [production, baseline]
                .into_iter()
                .chain(candidates.values().copied())
                .collect(),
            candidates,
            rerun_arms: config.rerun_arms(task),
            expects_json: false,
            habits: Habits::default(),
            requests: ByCase::new(requests.iter().copied()),
            answers: ByCase::new(answers.iter().copied()),
        };
        let (mut forms, mut has_json) = (Forms::default(), false);
        for case in cases {
            if let Ok(answer) = all.reader(case)?.first(production)? {
                forms.add(&answer, case.weight);
                has_json |= answer.answer.is_some();
            }
        }
        (all.habits, all.expects_json) = (forms.habits(), has_json && baseline == production);
        for case in cases.iter().filter(|_| baseline != production) {
            if all
                .reader(case)?
                .first(baseline)?
                .is_ok_and(|it| it.answer.is_some())
            {
                all.expects_json = true;
                break;
            }
        }
        Ok(all)
    }

    /// For a drawn case or a pinned one.
    pub fn reader<'c>(&'c self, case: &'c Case) -> Result<ReplyReader<'c>> {
        ReplyReader::new(
            (self.task, self.references[0], self.habits),
            case,
            self.requests.of(case),
            self.answers.of(case),
        )
    }

    /// The reference that an arm's answers are held against.
    pub fn reference_of(&self, arm: &str) -> &'a str {
        self.candidates
            .get(arm)
            .or(self.references.get(arm))
            .unwrap_or(&self.baseline)
    }
}
