//! `junit.xml`: a test per gate.
//!
//! An open gate is an error and not a skipped test, which CI would show as harmless.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::sections::{Check, checks};
use crate::records::report::{GateResult, Report};
use crate::util::text::printable;

pub fn write(out: &mut dyn std::io::Write, report: &Report) -> std::io::Result<()> {
    let mut suites: indexmap::IndexMap<String, TestSuite> = Default::default();
    for Check {
        group,
        name,
        result,
        detail,
    } in checks(report)
    {
        let mut status = match result {
            GateResult::Pass => TestCaseStatus::success(),
            GateResult::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            GateResult::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status
            .set_message(legal(&detail))
            .set_type(if result == GateResult::Fail {
                "NO-GO"
            } else {
                "INCONCLUSIVE"
            });
        let mut case = TestCase::new(legal(&name), status);
        case.set_classname(legal(&group))
            .set_system_out(legal(&detail));
        suites
            .entry(group)
            .or_insert_with_key(|group| TestSuite::new(legal(group)))
            .add_test_case(case);
    }
    let mut junit = quick_junit::Report::new("understudy");
    junit.add_test_suites(suites.into_values());
    junit.serialize(out).map_err(std::io::Error::other)
}

/// XML has no way to write these two, nor most control characters.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
