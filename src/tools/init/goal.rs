//! The question that a first config asks of each task.

use super::tasks::ProposedTask;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Goal {
    /// The candidate gives production's answers
    Same,
    /// Its answers may differ, and are no worse
    NoWorse,
}

impl Goal {
    /// Two good answers in prose rarely agree, so it has another default.
    pub fn of(chosen: Option<Self>, task: &ProposedTask<'_>) -> Self {
        chosen.unwrap_or(if task.is_prose() {
            Self::NoWorse
        } else {
            Self::Same
        })
    }
}
