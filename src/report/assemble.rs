//! Puts the verdicts and the figures that describe them into one [`Report`].

use super::model::{CandidateReport, Report, Run, TaskReport};
use super::origin::origin;
use crate::analysis::{Estimator, summarize_usage};

use crate::config::Mode;
use crate::records::report::{EarlyStopReport, SequentialReport};
use crate::records::{Format, INVALID, Manifest};
use crate::scoring::Texts;
use crate::verdict::{CandidateJudgement, Evidence, Judgement, TaskJudgement};

pub fn assemble(
    evidence: Evidence<'_>,
    judgement: Judgement<'_>,
    manifest: &Manifest,
    texts: &Texts<'_>,
    run: Run,
) -> Report {
    let config = evidence.config;
    let level = config.compare.level;
    let task = |task: TaskJudgement<'_>| {
        (
            task.scores.task.name.clone(),
            task_report(task, level, texts),
        )
    };
    let verdicts = judgement.candidates.into_iter();
    let has_a_base = config.all_tasks().any(|task| !task.base_arms.is_empty());
    let base = config.base.as_ref().filter(|_| has_a_base);
    Report {
        format: Format,
        verdict: judgement.verdict,
        redacted: false,
        note: config.note.clone(),
        reference: base
            .map_or(config.compare.reference_name(), |it| &it.revision)
            .to_owned(),
        base: config.base.clone(),
        level,
        candidates: verdicts
            .map(|(arm, verdict)| (arm.to_owned(), verdict))
            .collect(),
        split: manifest.split,
        ranking: judgement.ranking,
        filtered_out: manifest.filtered_out,
        rows: manifest.read,
        origin: origin(evidence, manifest),
        skipped_tasks: config
            .skipped_tasks
            .keys()
            .filter(|it| !config.unchanged_tasks().contains(it))
            .cloned()
            .collect(),
        skipped_candidates: config.skipped_candidates.clone(),
        warnings: manifest.warnings.clone(),
        tasks: judgement.tasks.into_iter().map(task).collect(),
        capacity: evidence.capacity.cloned(),
        run,
    }
}

fn task_report(task: TaskJudgement<'_>, level: f64, texts: &Texts<'_>) -> TaskReport {
    let (scores, has_control) = (task.scores, task.control.is_some());
    let estimator = Estimator::new(scores, scores.baseline, level);
    let candidates = task.candidates.into_iter();
    TaskReport {
        cases: scores.cases.len() as u64,
        population: scores.population(),
        left_out: scores.left_out().0,
        strata: estimator.sizes(),
        reference_invalid: estimator.reference_share(scores, scores.baseline, INVALID),
        reference_usage: summarize_usage(&scores.cases, scores.of_arm(scores.baseline)),
        control: task.control,
        unchecked: task.unchecked,
        damage: task.damage,
        candidates: candidates
            .map(|(arm, it)| (arm.to_owned(), candidate_report(it, has_control, texts)))
            .collect(),
    }
}

fn candidate_report(
    judged: CandidateJudgement<'_>,
    has_control: bool,
    texts: &Texts<'_>,
) -> CandidateReport {
    let (it, gates) = (&judged.comparison, judged.gates);
    let (agreement, confusion, failures) = (it.agreement(), it.confusion(), it.failures());
    let invalid_reasons = it.count_by(|score| score.invalid.as_slice());
    let invalid_rates = invalid_reasons
        .keys()
        .map(|why| (why.clone(), it.invalid_for(why)));
    let (task, labels) = (it.scores.task, &confusion.labels);
    // These tests assume a sample whose size was fixed beforehand.
    let fixed = Some(it).filter(|it| !it.estimator.is_partial);
    // To a grader, another wording need not be another decision.
    let by_decision = fixed.filter(|_| task.graders.is_none() || task.stratifies_by_decision());
    let search = fixed.map(|it| it.search(texts)).unwrap_or_default();
    CandidateReport {
        verdict: judged.verdict,
        withheld: judged.withheld.iter().map(ToString::to_string).collect(),
        own_cases: (0..it.candidate.len())
            .filter(|case| it.estimator.is_excluded(*case))
            .count() as u64,
        failed: failures.values().sum(),
        failures,
        ungraded: it.count_by(|score| score.unknown_cause.as_slice()),
        notes: it.count_by(|score| &score.notes),
        agreement,
        agreement_among_valid: it.agreement_among_valid(),
        invalid: it.invalid(),
        invalid_rates: invalid_rates.collect(),
        invalid_reasons,
        shares: by_decision.map(|it| it.shares(labels)).unwrap_or_default(),
        labels: fixed.map(|it| it.detections(labels)).unwrap_or_default(),
        kappa: fixed.and_then(|it| it.kappa(&agreement)),
        accuracy: fixed.and_then(|it| it.accuracy(labels)),
        noise_floor: fixed.and_then(|it| it.noise_floor(&gates)),
        confidence: fixed.and_then(|it| it.audit_confidence(&gates)),
        slices: fixed.map(|it| it.slices(&search)).unwrap_or_default(),
        findings: search.findings,
        causes: it.causes(),
        drift: fixed.and_then(|it| it.drift()),
        review: judged.review,
        early_stop: match it.config.compare.mode {
            Mode::EarlyStop(stop_for) => Some(EarlyStopReport {
                stop_for,
                asked: it.cases_read(),
            }),
            _ => None,
        },
        sequential: it.config.compare.max_cases().map(|most| SequentialReport {
            cases_read: it.cases_read(),
            max_cases: most as u64,
            waiting: judged.waiting,
        }),
        is_partial: it.estimator.is_partial,
        gain: it.gain_report(),
        judge: it.scores.candidates[it.arm].judge,
        fields: it.fields(),
        paths: it.paths(),
        reasons: judged.withheld.clone(),
        strata: it.strata(labels),
        first_stage: it.first_stage(),
        pipeline: it.pipeline(labels),
        confusion,
        noise: has_control.then(|| it.noise()),
        usage: it.usage(),
        disagreements: it.costliest_disagreements(&gates, texts),
        reference: it
            .config
            .base
            .as_ref()
            .map(|_| it.reference_name.to_owned()),
        moves: it.moves(&gates),
        expected: it.accepted(),
        observations: gates.iter().map(|it| it.observations.clone()).collect(),
        gates: gates
            .into_iter()
            .map(|gate| gate.report)
            .chain(judged.pinned)
            .collect(),
    }
}
