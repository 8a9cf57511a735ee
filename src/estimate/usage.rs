//! What an arm's answers took: time, tokens, calls and money.

use crate::assess::Outcome;
use crate::records::Case;
use crate::records::report::UsageSummary;

pub(super) fn summarize(cases: &[&Case], answers: &[Outcome]) -> UsageSummary {
    let mut summary = UsageSummary::default();
    let mut latencies = Vec::new();
    for (case, answer) in cases.iter().zip(answers) {
        let Ok(answer) = answer else { continue };
        let usage = &answer.reply.usage;
        latencies.extend(usage.latency.map(|seconds| (seconds, case.weight)));
        summary.prompt_tokens = summary
            .prompt_tokens
            .saturating_add(usage.prompt_tokens.unwrap_or(0));
        summary.completion_tokens = summary
            .completion_tokens
            .saturating_add(usage.completion_tokens.unwrap_or(0));
        summary.calls += usage.calls;
        summary.cached += usage.cached;
        if let Some(cost) = usage.cost {
            *summary.cost.get_or_insert(0.0) += cost;
        }
    }
    latencies.sort_by(|a, b| a.0.total_cmp(&b.0));
    summary.p50 = weighted_quantile(&latencies, 0.5);
    summary.p95 = weighted_quantile(&latencies, 0.95);
    summary
}

/// The least value at or below which `share` of the weight lies. The values must be sorted.
fn weighted_quantile(sorted: &[(f64, f64)], share: f64) -> Option<f64> {
    let total: f64 = sorted.iter().map(|(_, weight)| weight).sum();
    let mut below = 0.0;
    let reached = sorted.iter().find(|(_, weight)| {
        below += weight;
        below >= share * total * (1.0 - 1e-12)
    });
    reached.map(|(value, _)| *value)
}
