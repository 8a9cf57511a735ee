//! How a cascade or a race came by its reply.

use super::{Hop, Note, Reply, Stage, Step, StopReason, Trace, Usage};

/// The name that stands for the log's own answers wherever an arm's could.
pub const LOGGED: &str = "logged";

impl Hop {
    /// A server that turns a prompt away states no usage, since no model ran.
    fn usage(&self) -> Usage {
        let usage = &self.reply.usage;
        match self.reply.ending == StopReason::TooLong && usage.latency.is_none() {
            true => Usage {
                calls: usage.calls,
                cached: usage.cached,
                ..Usage::nothing()
            },
            false => usage.clone(),
        }
    }

    fn steps(&self) -> Vec<Step> {
        if !self.reply.steps.is_empty() {
            return self.reply.steps.clone();
        }
        vec![Step {
            arm: self.arm.clone(),
            cancelled: false,
            usage: self.usage(),
        }]
    }
}

impl Reply {
    /// The arm by whose settings this reply is read, given the arm that was asked.
    pub fn author<'a>(&'a self, asked: &'a str) -> &'a str {
        self.answered_by.as_deref().unwrap_or(asked)
    }

    /// A cascade's reply: that of `then` if it was asked, with the usage of both hops.
    pub fn of_cascade(first: Hop, then: Option<Hop>) -> Self {
        let hops: Vec<&Hop> = std::iter::once(&first).chain(&then).collect();
        let last = then.as_ref().unwrap_or(&first);
        let steps: Vec<Step> = hops.iter().flat_map(|hop| hop.steps()).collect();
        let latency = hops.iter().map(|hop| hop.usage().latency).sum();
        let mut reply = Self {
            answered_by: Some(last.reply.author(&last.arm).to_owned()),
            stage: Some(then.as_ref().map_or(Stage::First, |_| Stage::Then)),
            notes: notes_of(hops.iter().map(|hop| (hop.arm.as_str(), &hop.reply))),
            usage: Usage::of_steps(&steps, latency),
            served_by: None,
            steps,
            ..last.reply.clone()
        };
        reply.trace = Some(Box::new(Trace::Cascade { first, then }));
        reply
    }

    /// The replies of the arms inside that are no pipelines, or else this one. Judges are left out.
    pub fn leaves<'a>(&'a self, asked: &'a str) -> Vec<(&'a str, &'a Reply)> {
        match self.trace.as_deref() {
            None => vec![(asked, self)],
            Some(Trace::Cascade { first, then }) => std::iter::once(first)
                .chain(then)
                .flat_map(|hop| hop.reply.leaves(&hop.arm))
                .collect(),
            Some(Trace::Race(race)) => race
                .paths
                .iter()
                .map(|path| (race.thinker.as_str(), &path.reply))
                .collect(),
        }
    }
}

/// The notes of inner replies, once each and under the name of the arm that they are about.
pub(super) fn notes_of<'a>(replies: impl Iterator<Item = (&'a str, &'a Reply)>) -> Vec<Note> {
    let all = replies.flat_map(|(arm, reply)| {
        reply.notes.iter().map(|note| match reply.trace {
            Some(_) => note.clone(),
            None => note.about(arm),
        })
    });
    Note::distinct(all)
}

impl Step {
    /// Production costs something, whether or not the config says how much.
    pub fn has_unknown_cost(&self) -> bool {
        self.arm == LOGGED && self.usage.cost.is_none()
    }
}

impl Usage {
    /// Known to be zero, where the default is unknown.
    pub fn nothing() -> Self {
        Self {
            latency: Some(0.0),
            prompt_tokens: Some(0),
            completion_tokens: Some(0),
            ..Self::default()
        }
    }

    /// A total is unknown where a part is, except that an arm without a price costs nothing.
    pub(super) fn of_steps(steps: &[Step], latency: Option<f64>) -> Self {
        let usages = || steps.iter().map(|step| &step.usage);
        let cost = usages().filter_map(|usage| usage.cost).reduce(|a, b| a + b);
        Self {
            latency,
            prompt_tokens: usages().map(|usage| usage.prompt_tokens).sum(),
            cached_tokens: usages()
                .filter_map(|usage| usage.cached_tokens)
                .reduce(u64::saturating_add),
            completion_tokens: usages().map(|usage| usage.completion_tokens).sum(),
            cost: cost.filter(|_| !steps.iter().any(Step::has_unknown_cost)),
            calls: usages().map(|usage| usage.calls).sum(),
            cached: usages().map(|usage| usage.cached).sum(),
            ..Self::default()
        }
    }
}
