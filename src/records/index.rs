//! Finding the records of a task or a case without a pass over all of them.

use std::collections::HashMap;

use super::{Answer, Case, Request};

pub trait OfCase {
    /// The case's task and id.
    fn case(&self) -> (&str, &str);
}

impl OfCase for Case {
    fn case(&self) -> (&str, &str) {
        (&self.task, &self.id)
    }
}

impl OfCase for Request {
    fn case(&self) -> (&str, &str) {
        (&self.task, &self.id)
    }
}

impl OfCase for Answer {
    fn case(&self) -> (&str, &str) {
        (&self.task, &self.id)
    }
}

/// Each task's records, in their order.
pub struct ByTask<'a, T>(HashMap<&'a str, Vec<&'a T>>);

impl<'a, T: OfCase> ByTask<'a, T> {
    pub fn new(records: impl IntoIterator<Item = &'a T>) -> Self {
        let mut tasks: HashMap<_, Vec<_>> = HashMap::new();
        records
            .into_iter()
            .for_each(|it| tasks.entry(it.case().0).or_default().push(it));
        Self(tasks)
    }

    pub fn of(&self, task: &str) -> &[&'a T] {
        self.0.get(task).map_or(&[], Vec::as_slice)
    }
}

/// Each case's records, in their order.
pub struct ByCase<'a, T>(Vec<&'a T>);

impl<'a, T: OfCase> ByCase<'a, T> {
    pub fn new(records: impl IntoIterator<Item = &'a T>) -> Self {
        let mut records = Vec::from_iter(records);
        records.sort_by(|one, other| one.case().cmp(&other.case()));
        Self(records)
    }

    pub fn of(&self, case: &Case) -> &[&'a T] {
        let rest = &self.0[self.0.partition_point(|it| it.case() < case.case())..];
        &rest[..rest
            .iter()
            .take_while(|it| it.case() == case.case())
            .count()]
    }
}
