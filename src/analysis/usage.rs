//! What an arm's answers took: time, tokens, calls and money.

use super::Comparison;
use crate::records::report::{MeanUsage, UsageSummary};
use crate::records::{Case, Step, Usage};
use crate::scoring::Outcome;

impl Comparison<'_> {
    /// The candidate's summary, with its speed-up over the reference.
    pub fn usage(&self) -> UsageSummary {
        let [reference, mut own] = [self.reference, self.candidate]
            .map(|answers| summarize_usage(&self.scores.cases, answers));
        let medians = reference.p50.zip(own.p50.filter(|own| *own > 0.0));
        own.speed_up = medians.map(|(reference, own)| reference / own);
        own
    }

    pub fn mean_usage(&self) -> MeanUsage {
        let mean = |figure: fn(&Usage) -> Option<f64>| {
            let (mut total, mut weight) = (0.0, 0.0);
            for (case, outcome) in self.scores.cases.iter().zip(self.candidate) {
                if let Ok(answer) = outcome {
                    total += case.weight * figure(&answer.usage)?;
                    weight += case.weight;
                }
            }
            (weight > 0.0).then(|| total / weight)
        };
        MeanUsage {
            latency: mean(|usage| usage.latency),
            completion_tokens: mean(|usage| Some(usage.completion_tokens? as f64)),
            calls: mean(|usage| Some(usage.calls as f64)),
            cost: mean(|usage| usage.cost),
        }
    }
}

pub fn summarize_usage(cases: &[&Case], answers: &[Outcome]) -> UsageSummary {
    let mut summary = UsageSummary::default();
    let mut latencies = Vec::new();
    for (case, answer) in cases.iter().zip(answers) {
        let Ok(answer) = answer else { continue };
        let usage = &answer.usage;
        latencies.extend(usage.latency.map(|seconds| (seconds, case.weight)));
        summary.prompt_tokens = summary
            .prompt_tokens
            .saturating_add(usage.prompt_tokens.unwrap_or(0));
        summary.completion_tokens = summary
            .completion_tokens
            .saturating_add(usage.completion_tokens.unwrap_or(0));
        summary.cached_tokens = summary
            .cached_tokens
            .saturating_add(usage.cached_tokens.unwrap_or(0));
        summary.calls += usage.calls;
        summary.cached += usage.cached;
        if let Some(cost) = usage.cost {
            *summary.cost.get_or_insert(0.0) += cost;
        }
    }
    // Without its second hops, a cascade would look as quick and as cheap as its first stage.
    let steps = || answers.iter().flatten().flat_map(|it| &it.route.steps);
    summary.cost = (summary.cost).filter(|_| !steps().any(Step::has_unknown_cost));
    let priced = cases
        .iter()
        .zip(answers)
        .filter_map(|(case, it)| Some((case.weight, it.as_ref().ok()?.usage.cost?)));
    let (weight, cost) = priced.fold((0.0, 0.0), |all, it| (all.0 + it.0, all.1 + it.0 * it.1));
    summary.mean_cost = summary.cost.filter(|_| weight > 0.0).map(|_| cost / weight);
    if steps().any(|step| step.usage.latency.is_none()) {
        latencies.clear();
    }
    latencies.sort_by(|a, b| a.0.total_cmp(&b.0));
    summary.p50 = weighted_quantile(&latencies, 0.5);
    summary.p95 = weighted_quantile(&latencies, 0.95);
    summary.prefill_speed = speed(answers, |usage| {
        usage.prefill_tokens.zip(usage.prefill_seconds)
    });
    // The first token comes out of the prefill.
    summary.decode_speed = speed(answers, |usage| {
        Some((
            usage.completion_tokens?.checked_sub(1)?,
            usage.decode_seconds?,
        ))
    });
    summary
}

/// Total tokens over total seconds, for the answers that state both.
fn speed(answers: &[Outcome], work: impl Fn(&Usage) -> Option<(u64, f64)>) -> Option<f64> {
    let (mut tokens, mut seconds) = (0.0, 0.0);
    for (count, time) in answers
        .iter()
        .flatten()
        .filter_map(|answer| work(&answer.usage))
    {
        tokens += count as f64;
        seconds += time;
    }
    (tokens > 0.0 && seconds > 0.0).then(|| tokens / seconds)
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
