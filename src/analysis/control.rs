//! What the control says about the replay's faithfulness, and about each disagreement.

use super::Pairing;
use super::estimator::{Estimator, observed};
use super::gate::Judged;
use super::paired::difference;
use crate::config::Control;
use crate::records::report::{
    ControlReport, Estimate, GateResult, Limit, Measure, Noise, NoiseFloor, PromptTokenCheck,
};
use crate::scoring::{Outcome, TaskOutcomes, control_cases, random_part};

pub(super) fn report(
    estimator: &Estimator<'_>,
    outcomes: &TaskOutcomes<'_>,
) -> Option<ControlReport> {
    let control = outcomes.task.control.as_ref()?;
    let rerun = chosen(&control_cases(outcomes));
    let results: Vec<Option<bool>> = rerun
        .iter()
        .map(|case| outcomes.reproduced(*case))
        .collect();
    let count = |wanted| results.iter().filter(|result| **result == wanted).count() as u64;
    let (random, share_reproduced) = random_estimate(estimator, outcomes);
    let prompt_tokens = check_prompt_tokens(outcomes, &rerun);
    Some(ControlReport {
        arm: control.arm.clone(),
        rerun: rerun.len() as u64,
        reproduced: count(Some(true)),
        failed: count(None),
        unfaithful: unfaithful(control, &random, share_reproduced, prompt_tokens),
        random,
        prompt_tokens,
    })
}

pub(super) fn noise(outcomes: &TaskOutcomes<'_>, candidate: &[Outcome]) -> Option<Noise> {
    outcomes.task.control.as_ref()?;
    let mut noise = Noise::default();
    for (index, outcome) in candidate.iter().enumerate() {
        if outcome
            .as_ref()
            .is_ok_and(|answer| answer.agrees == Some(false))
        {
            noise.disagreements += 1;
            match outcomes.reproduced(index) {
                Some(true) => noise.confirmed += 1,
                Some(false) => noise.noise.push(outcomes.cases[index].id.clone()),
                None => {}
            }
        }
    }
    Some(noise)
}

fn chosen(flags: &[bool]) -> Vec<usize> {
    (0..flags.len()).filter(|case| flags[*case]).collect()
}

/// The estimate, and the weighted share reproduced with missing answers counted against it.
fn random_estimate(whole: &Estimator<'_>, outcomes: &TaskOutcomes<'_>) -> (Estimate, f64) {
    let random = whole.subset(&random_part(outcomes));
    let at_worst = random.rate(|case| observed(outcomes.reproduced(case).or(Some(false))));
    let estimate = random.rate(|case| observed(outcomes.reproduced(case)));
    (estimate, at_worst.value.unwrap_or(0.0))
}

impl Pairing<'_> {
    pub(super) fn noise_floor(&self, gates: &[Judged]) -> Option<NoiseFloor> {
        let random = self.estimator.subset(&random_part(self.outcomes));
        let control_differs = |case| observed(self.outcomes.reproduced(case).map(|same| !same));
        let differs = |case: usize| {
            let answer = self.candidate[case].as_ref().ok();
            observed(answer.and_then(|answer| answer.agrees).map(|same| !same))
        };
        let floor = random.rate(control_differs);
        floor.value?;
        let excess = |case| difference(differs(case), control_differs(case));
        let excess = random.change(excess);

        let mut limits_within_noise = Vec::new();
        for (gate, Judged { report, .. }) in self.outcomes.task.gates.iter().zip(gates) {
            let (allowed, least_found) = match (gate.measure, gate.limit) {
                (Measure::Rate, Some(Limit::AtMost(most))) => (most, report.low),
                (Measure::Rate, Some(Limit::AtLeast(least))) => (1.0 - least, 1.0 - report.high),
                _ => continue,
            };
            let is_open = report.result != Some(GateResult::Pass);
            let could_be_noise = allowed.max(least_found) < floor.high;
            if is_open && could_be_noise && gate.condition.mentions(&["agrees"]) {
                limits_within_noise.push(gate.name.clone());
            }
        }
        Some(NoiseFloor {
            floor,
            disagreement: random.rate(differs),
            excess: random.estimate(&excess),
            limits_within_noise,
        })
    }
}

fn check_prompt_tokens(outcomes: &TaskOutcomes<'_>, rerun: &[usize]) -> PromptTokenCheck {
    let tokens = |outcome: &Outcome| {
        outcome
            .as_ref()
            .ok()
            .and_then(|answer| answer.reply.usage.prompt_tokens)
    };
    let mut check = PromptTokenCheck::default();
    for case in rerun {
        let Some(logged) = outcomes.logged.get(*case).and_then(tokens) else {
            continue;
        };
        let matches = match &outcomes.control[*case] {
            Some(answer @ Ok(_)) => tokens(answer).map(|counted| counted == logged),
            _ => Some(false),
        };
        check.checked += u64::from(matches.is_some());
        check.matched += u64::from(matches == Some(true));
    }
    check
}

fn unfaithful(
    control: &Control,
    random: &Estimate,
    weighted: f64,
    tokens: PromptTokenCheck,
) -> Vec<String> {
    // Shares such as 36 of 40 must meet a limit of 0.9 despite rounding.
    let is_below = |share: f64, least: f64| share < least - 1e-9;
    let mut reasons = Vec::new();
    let cases = random.cases + random.missing;
    // The weighted share alone would hide a rare stratum that never reproduces.
    if cases > 0
        && is_below(
            weighted.min(random.hits as f64 / cases as f64),
            control.min_reproduced,
        )
    {
        reasons.push(format!(
            "the control reproduced {} of {cases} random cases ({:.1}% weighted), below \
             `min_reproduced` ({})",
            random.hits,
            100.0 * weighted,
            control.min_reproduced
        ));
    }
    if tokens.checked > 0
        && is_below(
            tokens.matched as f64 / tokens.checked as f64,
            control.min_prompt_match,
        )
    {
        reasons.push(format!(
            "the control's prompt token count matches the log in {} of {} cases, below \
             `min_prompt_match` ({}), so the rebuilt prompts are not production's",
            tokens.matched, tokens.checked, control.min_prompt_match
        ));
    }
    reasons
}
