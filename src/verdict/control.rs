//! Whether the control shows the replay to be faithful to production.

use super::Withheld;
use crate::analysis::Estimator;
use crate::config::Config;
use crate::records::report::{ControlReport, PromptTokenCheck};
use crate::scoring::{Outcome, TaskScores, observed};

/// The control's figures, and the reasons that they give to withhold GO. None without a control.
pub(super) fn check_control(
    config: &Config,
    scores: &TaskScores<'_>,
) -> Option<(ControlReport, Vec<Withheld>)> {
    let control = scores.task.control.as_ref()?;
    let rerun =
        Vec::from_iter((0..scores.cases.len()).filter(|case| scores.control_cases.wanted[*case]));
    let count = |result| {
        rerun
            .iter()
            .filter(|case| scores.reproduced(**case) == result)
            .count() as u64
    };
    let whole = Estimator::new(scores, scores.baseline, config.compare.level);
    let estimator = whole.subset(&scores.control_cases.random);
    let random = estimator.rate(|case| observed(scores.reproduced(case)));
    let at_worst = estimator.rate(|case| observed(scores.reproduced(case).or(Some(false))));
    let prompt_tokens = check_prompt_tokens(scores, &rerun);

    // Shares such as 36 of 40 must meet a limit of 0.9 despite rounding.
    let is_below = |share: f64, least: f64| share < least - 1e-9;
    let mut reasons = Vec::new();
    let (reproduced, cases) = (random.hits, random.cases + random.missing);
    let (weighted, least) = (at_worst.value.unwrap_or(0.0), control.min_reproduced);
    // The weighted share alone would hide a rare stratum that never reproduces.
    if cases > 0 && is_below(weighted.min(reproduced as f64 / cases as f64), least) {
        reasons.push(Withheld::NotReproduced {
            reproduced,
            cases,
            weighted,
            least,
        });
    }
    let (PromptTokenCheck { checked, matched }, least) = (prompt_tokens, control.min_prompt_match);
    if checked > 0 && is_below(matched as f64 / checked as f64, least) {
        reasons.push(Withheld::OtherPrompts {
            matched,
            checked,
            least,
        });
    }
    let report = ControlReport {
        arm: control.arm.clone(),
        rerun: rerun.len() as u64,
        reproduced: count(Some(true)),
        failed: count(None),
        unfaithful: reasons.iter().map(Withheld::to_string).collect(),
        random,
        prompt_tokens,
    };
    Some((report, reasons))
}

fn check_prompt_tokens(scores: &TaskScores<'_>, rerun: &[usize]) -> PromptTokenCheck {
    let tokens = |outcome: &Outcome| {
        outcome
            .as_ref()
            .ok()
            .and_then(|answer| answer.usage.prompt_tokens)
    };
    let mut check = PromptTokenCheck::default();
    for case in rerun {
        let Some(logged) = scores.logged().get(*case).and_then(tokens) else {
            continue;
        };
        let matches = match &scores.control[*case] {
            Some(answer @ Ok(_)) => tokens(answer).map(|counted| counted == logged),
            _ => Some(false),
        };
        check.checked += u64::from(matches.is_some());
        check.matched += u64::from(matches == Some(true));
    }
    check
}
