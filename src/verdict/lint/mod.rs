//! Finding conditions that could never fire, since those would pass their gates.
//!
//! Each check runs as early as its evidence allows: on the config alone, then on the sample and
//! its logged answers, and last on the arms' answers.

mod evidence;
mod removed;
mod schema;
mod seen;
mod settings;
mod spelling;
mod strata;
mod warnings;

pub use evidence::{against_answers, against_sample};
pub use settings::against_config;
pub use warnings::stage_without_a_cascade;

use crate::config::{AnswerRules, Config, Task};
use crate::expr::Expr;

/// An expression, and the settings of the answer that its bare `answer` and `decision` mean.
struct Use<'a> {
    expr: &'a Expr,
    subject: &'a AnswerRules,
}

fn uses<'a>(config: &'a Config, task: &'a Task) -> Vec<Use<'a>> {
    let of_arm = |arm: &str| &task.settings_for(arm).answer_rules;
    let base = &task.base.answer_rules;
    let mut uses = Vec::from_iter(task.draw_expressions().map(|expr| Use {
        expr,
        subject: base,
    }));
    let logged = task.logged.as_ref().map(|_| base);
    for subject in logged.into_iter().chain(
        config
            .answering_for(task)
            .into_iter()
            .map(|arm| of_arm(&arm.name)),
    ) {
        uses.extend(subject.expressions().map(|expr| Use { expr, subject }));
    }
    let candidates = config.compare.candidates.iter();
    for subject in candidates.flat_map(|arm| config.answer_rules_of(task, arm)) {
        uses.extend(task.gate_expressions().map(|expr| Use { expr, subject }));
        let review = config
            .capacity
            .as_ref()
            .and_then(|capacity| capacity.review.get(&task.name));
        uses.extend(review.map(|expr| Use { expr, subject }));
    }
    uses.extend(task.slices.values().map(|expr| Use {
        expr,
        subject: base,
    }));
    // A change is also measured on the reference's answers.
    let subject = of_arm(config.baseline(task));
    let changes = task
        .gates
        .iter()
        .filter(|gate| gate.measure == crate::records::report::Measure::Change);
    uses.extend(changes.map(|gate| Use {
        expr: &gate.condition,
        subject,
    }));
    uses
}

impl<'a> Use<'a> {
    /// Whose answer a path is about, and the path within that answer.
    fn resolve<'p>(
        &self,
        path: &'p [String],
        config: &Config,
        task: &'a Task,
    ) -> (&'a AnswerRules, &'p [String]) {
        match path[0].as_str() {
            "logged" => (&task.base.answer_rules, &path[1..]),
            "reference" => (
                &task.settings_for(config.baseline(task)).answer_rules,
                &path[1..],
            ),
            _ => (self.subject, path),
        }
    }
}
