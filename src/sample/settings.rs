//! Fingerprints of the settings that decide a draw.

use super::stratifier::{
    cases, facts_in_strata, logged_prompt, needs_assessment, strata_read_correct,
};
use crate::config::{Config, Grader, Log, Take, Task};
use crate::expr::Expr;
use crate::util::files::Fingerprint;
use crate::util::system::Program;

/// Changes when a task's sample would be drawn differently, and not for a new prompt or gate.
pub fn made_from(config: &Config, task: &Task) -> String {
    let source = config
        .log
        .as_ref()
        .map(|log| (&log.paths, log.command.as_ref().map(Program::words)));
    let joins = config.log.iter().flat_map(|log| &log.joins);
    joins
        .fold(Fingerprint::new(), |all, join| all.with_json(&join.paths))
        .with_json(&source)
        .with(draw_rules(config, task))
        .hex()
}

/// The same without the place of the log, which differs between the parts of a distributed draw.
pub(super) fn draw_rules(config: &Config, task: &Task) -> String {
    let text = |expr: &Option<Expr>| expr.as_ref().map(|expr| expr.source().to_owned());
    let log = config.log.as_ref().map(|log| {
        let expressions = [
            &log.id,
            &log.time,
            &log.filter,
            &log.probability,
            &log.cluster,
        ];
        (expressions.map(text), log.date_order, log.presets.first())
    });
    let strata: Vec<_> = task
        .strata
        .iter()
        .map(|stratum| (&stratum.name, stratum.when.source(), cases(stratum.take)))
        .collect();
    let answer_rules = needs_assessment(task).then(|| task.base.answer_rules.fingerprint());
    let facts = facts_in_strata(task)
        .into_iter()
        .chain(logged_prompt(config, task));
    let graders = task
        .graders()
        .filter(|_| strata_read_correct(task))
        .map(Grader::fingerprint);
    let joins = config.log.iter().flat_map(|log| &log.joins);
    let joins = joins.flat_map(|join| [&join.name, join.on.source(), join.key.source()]);
    let optional = joins.chain(task.probability.as_ref().map(Expr::source));
    // What is unset adds nothing, so that stored samples stay current.
    let reading = config.log.iter().flat_map(|log| {
        let presets = log.presets.iter().skip(1).map(ToString::to_string);
        let kept = log.keep.iter().flatten().map(|path| path.join("."));
        presets
            .chain(log.records.clone())
            .chain(log.encoding.map(|it| it.name().to_owned()))
            .chain(kept)
    });
    let takes = task
        .strata
        .iter()
        .map(|it| it.take)
        .chain([task.take])
        .enumerate();
    let shares = takes
        .filter(|it| matches!(it.1, Take::ShareOf(_)))
        .map(|it| format!("share {}", it.0));
    let queues = task
        .queues
        .iter()
        .map(|it| format!("{} {} {}", it.name, it.cases, it.knows_reference));
    graders
        .chain(shares)
        .chain(queues)
        .chain(reading)
        .chain(optional.map(str::to_owned))
        .fold(Fingerprint::new(), Fingerprint::with)
        .with_json(&(config.seed, log))
        .with_json(&(&task.name, text(&task.filter), text(&task.logged)))
        .with_json(&(cases(task.take), strata, answer_rules))
        .with_json(&facts.map(Expr::source).collect::<Vec<_>>())
        .hex()
}

/// Changes when a condition is reworded, and not when it is only spaced or quoted otherwise.
pub fn condition_fingerprint(condition: &Expr) -> String {
    Fingerprint::new().with(condition.spelling()).hex()
}

/// The fingerprint of what gives a task's rows their weights and their clusters.
pub fn weighed_by(log: &Log, task: &Task) -> String {
    let expressions = [
        task.probability.as_ref().or(log.probability.as_ref()),
        log.cluster.as_ref(),
    ];
    Fingerprint::new()
        .with_json(&expressions.map(|it| it.map(condition_fingerprint)))
        .hex()[..16]
        .to_owned()
}
