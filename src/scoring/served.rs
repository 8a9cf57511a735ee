//! Which rows of the log an arm's own model served.

use super::{Outcome, Symbol, TaskScores};
use crate::chat::is_version_of;
use crate::config::Config;
use crate::records::LOGGED;

impl TaskScores<'_> {
    /// The rows that a candidate wrote itself, as a canary does. They are no evidence for it.
    pub fn own_rows(&self, config: &Config, arm: &str) -> Option<Vec<bool>> {
        let own = &self.candidates[arm];
        let is_as_logged = own.reference == LOGGED
            && !config.is_asked_otherwise(arm)
            && !self.has_other_weights(arm);
        is_as_logged.then(|| self.served_by(config, arm, own.outcomes.iter()))?
    }

    /// The rows of other models than the control's, such as a fallback's. It cannot reproduce those.
    pub fn foreign_to_control(&self, config: &Config) -> Option<Vec<bool>> {
        let own = self.served_by(
            config,
            &self.task.control.as_ref()?.arm,
            self.control().asked(),
        )?;
        Some(Vec::from_iter(
            own.iter()
                .zip(&self.logged_models)
                .map(|(is_own, names)| !is_own && !names.is_empty()),
        ))
    }

    /// Whether the servers of a candidate and of production both name their weights, and those differ.
    pub fn has_other_weights(&self, arm: &str) -> bool {
        let own = &self.candidates[arm];
        let mut production = self
            .of_arm(own.reference)
            .iter()
            .chain(self.control().asked());
        let both = own
            .outcomes
            .iter()
            .find_map(weights)
            .zip(production.find_map(weights));
        both.is_some_and(|(own, theirs)| own != theirs)
    }

    /// None unless the log has rows of this arm's model, and of another one too.
    fn served_by<'o>(
        &self,
        config: &Config,
        arm: &str,
        answers: impl Iterator<Item = &'o Outcome>,
    ) -> Option<Vec<bool>> {
        let asked = config.arms.get(arm)?.endpoint()?.model.as_str();
        let answered = answers
            .flatten()
            .find_map(|it| it.named)
            .map(|it| self.text(it));
        let is_own = |name: &Symbol| {
            [asked]
                .into_iter()
                .chain(answered)
                .any(|own| is_version_of(self.text(*name), own))
        };
        // A gateway's alias covers its fallbacks too, so the name in the reply decides where it can.
        let by = |names: usize| {
            Vec::from_iter(
                self.logged_models
                    .iter()
                    .map(|all| all.iter().take(names).any(is_own)),
            )
        };
        let own = [by(1), by(usize::MAX)]
            .into_iter()
            .find(|it| it.contains(&true))?;
        let mut rows = own.iter().zip(&self.logged_models);
        rows.any(|(is_own, names)| !is_own && !names.is_empty())
            .then_some(own)
    }
}

fn weights(outcome: &Outcome) -> Option<Symbol> {
    let score = outcome
        .as_ref()
        .ok()
        .filter(|it| it.route.steps.is_empty())?;
    Some(score.served_by.first()?.1).filter(|it| score.named.is_some_and(|name| name != *it))
}
