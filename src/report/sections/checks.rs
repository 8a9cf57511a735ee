//! The verdict as a flat list of checks, for a CI system.

use super::{capacity, gates, parts, verdict};
use crate::records::report::{GateResult, Report, Verdict};

pub struct Check {
    pub group: String,
    pub name: String,
    pub result: GateResult,
    pub detail: String,
}

/// The worst of them is always as bad as the verdict.
pub fn checks(report: &Report) -> Vec<Check> {
    let mut checks = Vec::new();
    for part in parts(report) {
        let mut add = |name: &str, result, detail| {
            checks.push(Check {
                group: part.title(),
                name: name.to_owned(),
                result,
                detail,
            })
        };
        for gate in &part.candidate.gates {
            if let Some(result) = gate.result {
                add(&gate.name, result, gates::sentence(gate));
            }
        }
        if report.verdict != Verdict::None && !part.candidate.withheld.is_empty() {
            add(
                "nothing else rules out GO",
                GateResult::Inconclusive,
                part.candidate.withheld.join("; "),
            );
        }
    }
    for (arm, gates) in report.capacity.iter().flat_map(|forecast| &forecast.gates) {
        checks.extend(gates.iter().map(|gate| Check {
            group: format!("{arm} in the queue"),
            name: gate.name.clone(),
            result: gate.result,
            detail: capacity::gate_sentence(gate),
        }));
    }
    let worst = checks
        .iter()
        .map(|check| Verdict::from(check.result))
        .max()
        .unwrap_or_default();
    let result = match report.verdict {
        Verdict::NoGo if worst < Verdict::NoGo => GateResult::Fail,
        Verdict::Inconclusive if worst < Verdict::Inconclusive => GateResult::Inconclusive,
        _ => return checks,
    };
    checks.push(Check {
        group: "understudy".to_owned(),
        name: "verdict".to_owned(),
        result,
        detail: verdict::headline(report),
    });
    checks
}
