//! What the control says about the replay's faithfulness, and about each disagreement.

use std::collections::HashMap;

use super::estimator::{Estimator, observed};
use crate::assess::{Outcome, TaskOutcomes, control_cases, random_part};
use crate::config::{Config, Control};
use crate::records::report::{ControlReport, Estimate, Noise, PromptTokenCheck};

pub(super) fn report(config: &Config, outcomes: &TaskOutcomes<'_>) -> Option<ControlReport> {
    let control = outcomes.task.control.as_ref()?;
    let rerun = chosen(&control_cases(outcomes));
    let results: Vec<Option<bool>> = rerun
        .iter()
        .map(|case| outcomes.reproduced(*case))
        .collect();
    let count = |wanted| results.iter().filter(|result| **result == wanted).count() as u64;
    let (random, share_reproduced) = random_estimate(config, outcomes);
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

/// The random part's cases, each with the weight that it has in that smaller sample.
pub(super) fn random_sample(outcomes: &TaskOutcomes<'_>) -> Vec<(usize, f64)> {
    let random = random_part(outcomes);
    let mut sizes: HashMap<&str, (f64, f64)> = HashMap::new();
    for (case, is_random) in outcomes.cases.iter().zip(&random) {
        let (drawn, rerun) = sizes.entry(&case.stratum).or_default();
        *drawn += 1.0;
        *rerun += f64::from(*is_random);
    }
    let weighted = |index: usize| {
        let case = outcomes.cases[index];
        let (drawn, rerun) = sizes[case.stratum.as_str()];
        (index, case.weight * drawn / rerun)
    };
    chosen(&random).into_iter().map(weighted).collect()
}

/// The estimate, and the weighted share reproduced with missing answers counted against it.
fn random_estimate(config: &Config, outcomes: &TaskOutcomes<'_>) -> (Estimate, f64) {
    let sample = random_sample(outcomes);
    let estimator = Estimator::over(
        config,
        sample
            .iter()
            .map(|(case, weight)| (outcomes.cases[*case], *weight)),
    );
    let estimate = estimator.rate(|index| observed(outcomes.reproduced(sample[index].0)));
    let reproduced = sample
        .iter()
        .filter(|(case, _)| outcomes.reproduced(*case) == Some(true));
    let total: f64 = sample.iter().map(|(_, weight)| weight).sum();
    (
        estimate,
        reproduced.fold(0.0, |sum, (_, weight)| sum + weight) / total,
    )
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
            "the control reproduced {} of {cases} random cases ({:.1}% weighted), below `min_reproduced` ({})",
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
