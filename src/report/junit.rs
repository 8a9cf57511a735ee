//! `junit.xml`: a test per gate.
//!
//! An open gate is an error and not a skipped test, which CI would show as harmless.

use indexmap::IndexMap;
use quick_junit::NonSuccessKind::{Error, Failure};
use quick_junit::{TestCase, TestCaseStatus, TestSuite};

use super::chart::GateRow;
use super::sections::view::views;
use super::sections::{capacity, gates, verdict};
use crate::records::report::{GateResult, VerdictKind};
use crate::report::Report;
use crate::util::text::printable;

/// The tests so far, by the candidate and task that they belong to.
#[derive(Default)]
struct Suites {
    by_name: IndexMap<String, TestSuite>,
    results: Vec<GateResult>,
}

/// The worst test is always as bad as the verdict, so that CI shows no green run without GO.
pub fn write(out: &mut dyn std::io::Write, report: &Report) -> std::io::Result<()> {
    let mut suites = Suites::default();
    for view in views(report) {
        gates::rows_of(view).for_each(|gate| suites.add_gate(&gate));
        if report.verdict != VerdictKind::None && !view.candidate.withheld.is_empty() {
            let (name, reasons) = (
                "nothing else rules out GO",
                view.candidate.withheld.join("; "),
            );
            suites.add(&view.title(), name, GateResult::Inconclusive, &reasons);
        }
    }
    for gate in report.capacity.iter().flat_map(capacity::gate_rows) {
        suites.add_gate(&gate);
    }
    for task in report.base.iter().flat_map(|it| &it.unchanged) {
        suites.add(
            task,
            "nothing changed",
            GateResult::Pass,
            "the task is as it is at the base",
        );
    }
    for task in &report.skipped_tasks {
        let mut status = TestCaseStatus::skipped();
        status.set_message("--task left it out");
        suites.push(task, TestCase::new("every gate", status));
    }
    let result = match report.verdict.kind() {
        VerdictKind::NoGo => Some(GateResult::Fail),
        VerdictKind::Inconclusive => Some(GateResult::Inconclusive),
        VerdictKind::Go | VerdictKind::None => None,
    };
    if let Some(result) = result.filter(|result| !suites.results.contains(result)) {
        suites.add("understudy", "verdict", result, &verdict::headline(report));
    }
    let mut junit = quick_junit::Report::new("understudy");
    junit.add_test_suites(suites.by_name.into_values());
    junit.serialize(out).map_err(std::io::Error::other)
}

impl Suites {
    fn add_gate(&mut self, gate: &GateRow) {
        if let Some(result) = gate.result {
            self.add(&gate.whose, &gate.name, result, &gate.sentence());
        }
    }

    fn add(&mut self, suite: &str, name: &str, result: GateResult, detail: &str) {
        let (mut status, kind) = match result {
            GateResult::Pass => (TestCaseStatus::success(), "GO"),
            GateResult::Fail => (TestCaseStatus::non_success(Failure), "NO-GO"),
            GateResult::Inconclusive => (TestCaseStatus::non_success(Error), "INCONCLUSIVE"),
        };
        status.set_message(legal(detail)).set_type(kind);
        let mut case = TestCase::new(legal(name), status);
        case.set_system_out(legal(detail));
        self.push(suite, case);
        self.results.push(result);
    }

    fn push(&mut self, suite: &str, mut case: TestCase) {
        case.set_classname(legal(suite));
        let tests = self.by_name.entry(suite.to_owned());
        let tests = tests.or_insert_with(|| TestSuite::new(legal(suite)));
        tests.add_test_case(case);
    }
}

/// XML has no way to write these two, nor most control characters.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
