//! A race's paths, and the rule that picks its winner from them.

use super::pipeline::notes_of;
use super::{Path, Race, RaceRule, Reply, Step, Trace, Usage};

/// The number of the greedy path. Sampled paths count from 1.
pub const GREEDY: usize = 0;

impl Path {
    pub fn score(&self) -> Option<f64> {
        self.judged.as_ref().map(|judged| judged.score)
    }

    /// The score, held between 0 and 1.
    pub fn confidence(&self) -> Option<f64> {
        self.score().map(|score| score.clamp(0.0, 1.0))
    }

    fn thinking_seconds(&self) -> f64 {
        self.reply.usage.latency.unwrap_or_default()
    }

    fn seconds(&self) -> f64 {
        let judging = self.judged.as_ref().and_then(|judged| judged.usage.latency);
        self.thinking_seconds() + judging.unwrap_or_default()
    }
}

impl RaceRule {
    /// The numbers of the sampled paths.
    pub fn sampled(&self) -> std::ops::Range<usize> {
        1..self.paths + usize::from(!self.anchor)
    }

    pub fn has(&self, number: usize) -> bool {
        self.sampled().contains(&number) || (self.anchor && number == GREEDY)
    }

    /// Whether this path wins on the spot. In best-of-n only the greedy one can.
    pub fn stops_at(&self, path: &Path) -> bool {
        let clears = |stop| path.confidence().is_some_and(|score| score >= stop);
        (self.parallel || path.number == GREEDY) && path.finished && self.stop.is_some_and(clears)
    }
}

impl Race {
    /// The race as it would have gone with these settings. That is exact for a race that was run
    /// with `stop = false` and at least as many paths.
    pub fn under(&self, stop: Option<f64>, paths: usize) -> Self {
        let rule = RaceRule {
            stop,
            paths,
            ..self.rule
        };
        let mut run = Vec::new();
        for path in self.paths.iter().filter(|path| rule.has(path.number)) {
            run.push(path.clone());
            if rule.stops_at(path) {
                break;
            }
        }
        let mut failed = self.failed.clone();
        failed.retain(|&number| rule.has(number));
        Self {
            thinker: self.thinker.clone(),
            judge: self.judge.clone(),
            rule,
            slots: self.slots,
            paths: run,
            failed,
        }
    }

    /// The first path to clear the bar, or else the best finished one. The lower number wins a tie.
    pub fn winner(&self) -> Option<&Path> {
        let score = |path: &Path| path.score().unwrap_or(f64::NEG_INFINITY);
        let rank = |a: &&Path, b: &&Path| {
            a.finished
                .cmp(&b.finished)
                .then(score(a).total_cmp(&score(b)))
                .then(b.number.cmp(&a.number))
        };
        let first = self.paths.iter().find(|path| self.rule.stops_at(path));
        first.or_else(|| self.paths.iter().max_by(rank))
    }

    /// The winner's reply, with the usage of the whole race. None where no path came back.
    pub fn into_reply(self) -> Option<Reply> {
        let winner = self.winner()?;
        let schedule = self.schedule();
        let mut steps = self.completed_steps();
        if winner.number != GREEDY {
            steps.extend(self.cancelled_steps(winner, &schedule));
        }
        let thoughts = self.paths.iter().map(|path| &path.reply);
        let mut reply = Reply {
            answered_by: Some(self.thinker.clone()),
            confidence: winner.confidence(),
            notes: notes_of(thoughts.map(|reply| (self.thinker.as_str(), reply))),
            usage: Usage::of_steps(&steps, winner.reply.usage.latency.and(Some(schedule.end))),
            served_by: None,
            steps,
            ..winner.reply.clone()
        };
        reply.trace = Some(Box::new(Trace::Race(self)));
        Some(reply)
    }

    fn path(&self, number: usize) -> Option<&Path> {
        self.paths.iter().find(|path| path.number == number)
    }

    /// Times the race as if it had the servers to itself, since a replay runs many at once.
    fn schedule(&self) -> Schedule {
        let opening = self.path(GREEDY).map_or(0.0, Path::seconds);
        let slots = if self.rule.parallel { self.slots } else { 1 };
        let mut free_at = vec![opening; slots.clamp(1, self.rule.paths.max(1))];
        let mut schedule = Schedule {
            end: opening,
            cancelled_starts: Vec::new(),
        };
        for number in self.rule.sampled().filter(|n| !self.failed.contains(n)) {
            free_at.sort_by(f64::total_cmp);
            let start = free_at[0];
            let Some(path) = self.path(number) else {
                // It held its slot to the end, though not one that a later path is known to have had.
                schedule.cancelled_starts.push(start);
                if free_at.len() > 1 {
                    free_at.remove(0);
                } else if self.paths.iter().all(|path| path.number < number) {
                    break;
                }
                continue;
            };
            schedule.end = schedule.end.max(start + path.seconds());
            free_at[0] += match self.rule.parallel {
                true => path.thinking_seconds(),
                false => path.seconds(),
            };
        }
        schedule
    }

    fn completed_steps(&self) -> Vec<Step> {
        let step = |arm: &String, usage: &Usage| Step {
            arm: arm.clone(),
            cancelled: false,
            usage: usage.clone(),
        };
        let mut steps = Vec::new();
        for path in &self.paths {
            steps.push(step(&self.thinker, &path.reply.usage));
            steps.extend(path.judged.iter().map(|j| step(&self.judge, &j.usage)));
        }
        steps
    }

    /// Each is taken to have written at the winner's speed until the race ended.
    fn cancelled_steps(&self, winner: &Path, schedule: &Schedule) -> Vec<Step> {
        let whole = &winner.reply.usage;
        let step = |start: &f64| {
            let seconds = schedule.end - start;
            let share = (seconds / winner.thinking_seconds()).min(1.0);
            let written = |tokens: u64| (tokens as f64 * share).round() as u64;
            Step {
                arm: self.thinker.clone(),
                cancelled: true,
                usage: Usage {
                    latency: Some(seconds),
                    prompt_tokens: whole.prompt_tokens,
                    completion_tokens: whole.completion_tokens.map(written),
                    cost: whole.cost.map(|cost| cost * share),
                    calls: 1,
                    cached: whole.cached.min(1),
                    ..Usage::default()
                },
            }
        };
        let starts = schedule.cancelled_starts.iter();
        starts.filter(|&&s| s < schedule.end).map(step).collect()
    }
}

/// In seconds from the race's start.
struct Schedule {
    end: f64,
    cancelled_starts: Vec<f64>,
}

#[cfg(test)]
mod tests;
