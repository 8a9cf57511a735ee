//! Whether the control shows the replay to be unfaithful to production.

use super::Withheld;
use crate::analysis::Estimator;
use crate::config::Config;
use crate::records::report::{ControlReport, Estimate, PromptTokenCheck};
use crate::scoring::{Outcome, TaskScores, observed};
use crate::stats::{Observation, clopper_pearson};

/// The control's figures, and the reasons that they give to withhold a verdict. None without a control.
pub(super) fn check_control(
    config: &Config,
    scores: &TaskScores<'_>,
) -> Option<(ControlReport, Vec<Withheld>)> {
    let (control, level) = (scores.task.control.as_ref()?, config.compare.level);
    let whole = Estimator::new(scores, scores.baseline, level);
    let foreign = scores.foreign_to_control(config);
    let is_reproduced = |case: usize| scores.control().get(case)?.as_ref().ok()?.reproduces;
    // An arm that is the reference has answered every row itself.
    let of_log = whole
        .subset(&scores.control_cases.random)
        .excluding(foreign.clone());
    let random = of_log
        .clone()
        .excluding(foreign.filter(|_| config.compare.reference.is_none()));
    let wanted = (0..scores.cases.len()).filter(|case| scores.control_cases.wanted[*case]);
    let rerun = Vec::from_iter(wanted.filter(|case| !random.is_excluded(*case)));
    let count = |result| {
        rerun
            .iter()
            .filter(|case| is_reproduced(**case) == result)
            .count() as u64
    };
    let on_own_rows = rerun.iter().filter(|case| !of_log.is_excluded(**case));
    let tokens = Vec::from_iter(on_own_rows.filter_map(|case| has_logged_tokens(scores, *case)));
    let prompt_tokens = PromptTokenCheck {
        checked: tokens.len() as u64,
        matched: tokens.iter().filter(|it| **it).count() as u64,
    };

    let bounded = |estimator: &Estimator<'_>, observe: &dyn Fn(usize) -> Observation| -> Estimate {
        let measured = estimator.measure_rate(observe);
        measured.with_bounds(measured.fit.bounds(level))
    };
    let reproduced = bounded(&random, &|case| match scores.control().get(case) {
        Some(Ok(_)) => observed(is_reproduced(case)),
        _ => observed(Some(false)),
    });
    let mut reasons = Vec::new();
    if reproduced.cases > 0 && reproduced.high < control.min_reproduced {
        reasons.push(Withheld::NotReproduced {
            reproduced: reproduced.hits,
            cases: reproduced.cases,
            at_most: reproduced.high,
            least: control.min_reproduced,
        });
    }
    // Disagreements gather where a prompt is odd, so they speak only where there is no random part.
    let same = bounded(&of_log, &|case| {
        has_logged_tokens(scores, case).map_or(Observation::Outside, |it| observed(Some(it)))
    });
    let PromptTokenCheck { checked, matched } = prompt_tokens;
    let (matched, checked, at_most) = match control.random {
        0 => (
            matched,
            checked,
            clopper_pearson(matched as f64, checked as f64, level).1,
        ),
        _ => (same.hits as u64, same.cases, same.high),
    };
    if checked > 0 && at_most < control.min_prompt_match {
        reasons.push(Withheld::OtherPrompts {
            matched,
            checked,
            least: control.min_prompt_match,
        });
    }
    let report = ControlReport {
        arm: control.arm.clone(),
        rerun: rerun.len() as u64,
        reproduced: count(Some(true)),
        failed: count(None),
        unfaithful: reasons.iter().map(Withheld::to_string).collect(),
        random: random.rate(|case| observed(is_reproduced(case))),
        prompt_tokens,
    };
    Some((report, reasons))
}

/// Whether the control's prompt has as many tokens as the logged one, if the two can be compared.
fn has_logged_tokens(scores: &TaskScores<'_>, case: usize) -> Option<bool> {
    let tokens = |outcome: &Outcome| outcome.as_ref().ok()?.usage.prompt_tokens;
    let logged = tokens(scores.logged().get(case)?)?;
    match scores.control().get(case) {
        Some(answer @ Ok(_)) => Some(tokens(answer)? == logged),
        _ => Some(false),
    }
}
