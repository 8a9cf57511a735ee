//! Whether the config sets a candidate up as anything but production.

use super::{Arm, ArmKind, Config, Endpoint, Task};
use crate::expr::Expr;
use crate::records::LOGGED;

impl Config {
    /// The arm that a candidate is a copy of in every task: the reference, the control or the log.
    pub fn twin_of(&self, candidate: &str) -> Option<&str> {
        // Under `--base`, a candidate that is production has simply not changed.
        let arm = self.arms.get(candidate).filter(|_| self.base.is_none())?;
        let twins: Option<Vec<&str>> = self
            .all_tasks()
            .map(|task| self.twin_on(task, arm))
            .collect();
        twins?.first().copied()
    }

    /// Whether any task gives an endpoint another prompt or setting than production has.
    pub fn is_asked_otherwise(&self, candidate: &str) -> bool {
        let Some((arm, own)) = self
            .arms
            .get(candidate)
            .and_then(|it| Some((it, it.endpoint()?)))
        else {
            return true;
        };
        self.all_tasks().any(|task| {
            match self.production_arms(task).find(|it| it.name != arm.name) {
                Some(other) => {
                    !are_asked_alike(task, arm, other)
                        || other
                            .endpoint()
                            .is_some_and(|it| (&it.params, &it.omit) != (&own.params, &own.omit))
                }
                None => {
                    let (settings, prompt) =
                        (task.settings_for(candidate), task.base.prompt.as_ref());
                    settings.fingerprint != task.base.fingerprint
                        || !(own.params.is_empty() && own.omit.is_empty() && own.command.is_none())
                        || prompt.is_some_and(|it| it.logged().is_some() && it.system.is_some())
                }
            }
        })
    }

    fn production_arms<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Arm> {
        let names = self
            .compare
            .reference
            .iter()
            .chain(task.control.as_ref().map(|it| &it.arm));
        names.filter_map(|name| self.arms.get(name))
    }

    fn twin_on<'a>(&'a self, task: &'a Task, arm: &Arm) -> Option<&'a str> {
        let is_logged = |expr: &Expr| {
            task.logged
                .as_ref()
                .is_some_and(|it| it.spelling() == expr.spelling())
        };
        if let ArmKind::Recorded(expr) = &arm.kind
            && self.compare.reference.is_none()
            && is_logged(expr)
        {
            return are_read_alike(task, &arm.name, LOGGED).then_some(LOGGED);
        }
        let is_twin = |other: &&Arm| {
            let is_same_model = match arm.endpoint().zip(other.endpoint()) {
                Some((own, theirs)) => own.is_same_as(theirs),
                None => arm.fingerprint == other.fingerprint,
            };
            is_same_model
                && are_asked_alike(task, arm, other)
                && are_read_alike(task, &arm.name, &other.name)
        };
        self.production_arms(task)
            .find(is_twin)
            .map(|it| it.name.as_str())
    }
}

/// An arm with a prompt of its own tests that prompt, also on a day when it has not changed.
fn are_asked_alike(task: &Task, one: &Arm, other: &Arm) -> bool {
    let [one, other] = [one, other].map(|arm| task.settings_for(&arm.name));
    one.fingerprint == other.fingerprint && !one.has_own_prompt && !other.has_own_prompt
}

fn are_read_alike(task: &Task, one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|arm| task.settings_for(arm).answer_rules.fingerprint());
    one == other
}

impl Endpoint {
    /// A `revision` is only a label, and so makes no other model.
    fn is_same_as(&self, other: &Self) -> bool {
        let plain = |url: &String| {
            url.trim_end_matches('/')
                .replace("//localhost", "//127.0.0.1")
        };
        (self.command.is_some()
            || self
                .urls
                .iter()
                .any(|url| other.urls.iter().any(|it| plain(it) == plain(url))))
            && self.shaping == other.shaping
            && self.routing_headers() == other.routing_headers()
            && self.start_words() == other.start_words()
    }
}
