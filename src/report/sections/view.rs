//! The report as its sections walk it: task by task, and candidate by candidate.

use crate::records::LOGGED;
use crate::report::table::CaseFilter;
use crate::report::{CandidateReport, Report, TaskReport};

/// One candidate on one task, with the report that it is part of.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub report: &'a Report,
    pub task_name: &'a str,
    pub task: &'a TaskReport,
    pub arm: &'a str,
    pub candidate: &'a CandidateReport,
}

pub fn views_of<'a>(report: &'a Report, task_name: &'a str) -> impl Iterator<Item = View<'a>> {
    let task = &report.tasks[task_name];
    task.candidates.iter().map(move |(arm, candidate)| View {
        report,
        task_name,
        task,
        arm,
        candidate,
    })
}

pub fn views(report: &Report) -> impl Iterator<Item = View<'_>> {
    report.tasks.keys().flat_map(|name| views_of(report, name))
}

impl<'a> View<'a> {
    pub fn title(&self) -> String {
        format!("{} on {}", self.arm, self.task_name)
    }

    pub fn reference(&self) -> &'a str {
        self.candidate
            .reference
            .as_deref()
            .map_or(reference_name(self.report), arm_name)
    }

    /// Selects all of this candidate's cases on this task.
    pub fn cases(&self) -> CaseFilter {
        CaseFilter::new(self.task_name, self.arm)
    }

    /// What sets it apart from the report's other views.
    pub fn whose(&self) -> String {
        if self.report.candidates.len() > 1 {
            self.title()
        } else {
            self.task_name.to_owned()
        }
    }
}

/// What a sentence calls the reference, with which the candidates are compared.
pub fn reference_name(report: &Report) -> &str {
    arm_name(&report.reference)
}

pub fn arm_name(arm: &str) -> &str {
    if arm == LOGGED { "production" } else { arm }
}

pub fn tasks_where(report: &Report, holds: impl Fn(&TaskReport) -> bool) -> Vec<String> {
    let tasks = report.tasks.iter().filter(|(_, task)| holds(task));
    tasks.map(|(name, _)| name.clone()).collect()
}
