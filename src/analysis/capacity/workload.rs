//! What each arrival would ask of an arm.
//!
//! A replayed arm is known by its cases. Each arrival is paired with a case of the same rank in
//! logged time, and takes that case's calls, scaled to its own size. So the hours with long
//! requests stay heavy, and the tail that production cancelled is not lost.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::history::{History, RandomStream};
use super::outlook::Outlook;
use super::quantile_bounds::QuantileBounds;
use super::queue::Job;
use super::replayed::{Replayed, calls, tokens_of};
use super::service_time::{Baseline, ServiceTime, ServiceTimes};
use super::traffic::Traffic;
use crate::records::LOGGED;
use crate::scoring::{Outcome, Score};
use crate::stats::Bounded;

pub struct Workload<'a> {
    history: &'a History,
    /// This times the arrivals of tasks that have no `Cases`.
    service_time: ServiceTime,
    tasks: Vec<Option<Cases<'a>>>,
    /// Each arm that it calls, with the source of that arm's times.
    pub used: Vec<(&'a str, ServiceTime)>,
}

/// An arm's replayed cases of one task.
struct Cases<'a> {
    /// The cases in order of how much work they make for their size.
    quantiles: QuantileBounds,
    needs: Vec<Option<CaseWork>>,
    /// The cases, smallest first: the running share of traffic, and the case's span in `quantiles`.
    by_size: Vec<(f64, [f64; 2])>,
    logged_times: &'a [f32],
}

/// The seconds that one case took in slots (`work`) and on hosted arms (`outside`).
#[derive(Clone, Copy)]
struct CaseWork {
    work: Bounded,
    outside: Bounded,
    /// The time that the calls took together, over their sum.
    overlap: f64,
    /// Production's time on the case, where the log has times.
    size: Option<f64>,
}

impl<'a> Workload<'a> {
    /// The error says why the arm cannot be timed.
    pub fn new(
        arm: &'a str,
        history: &'a History,
        replays: &'a [Option<Replayed<'a>>],
        service_times: &ServiceTimes<'_>,
    ) -> Result<Self, String> {
        let mut workload = Self {
            history,
            service_time: service_times[arm],
            tasks: Vec::new(),
            used: Vec::new(),
        };
        for replay in replays {
            let replay = replay.as_ref().filter(|_| arm != LOGGED);
            let answered = replay.and_then(|replay| Some((replay, replay.answers_of(arm)?)));
            let cases = answered
                .map(|(replay, answers)| workload.cases(arm, replay, answers, service_times));
            workload.tasks.push(cases.transpose()?);
        }
        if !workload.is_replayed() {
            workload.used.push((arm, workload.service_time));
        } else if !history.alone.is_empty() {
            // What was not put to the arm is not being swapped.
            workload.service_time = service_times[LOGGED];
        }
        let is_uncovered = |row: &usize| workload.cases_of(*row).is_none();
        match (0..history.requests.len()).find(is_uncovered) {
            Some(row) if workload.plain(row).is_none() => {
                Err(workload.service_time.needs().to_owned())
            }
            _ => Ok(workload),
        }
    }

    pub fn is_replayed(&self) -> bool {
        self.tasks.iter().any(Option::is_some)
    }

    /// The share of the traffic that no replayed case speaks for.
    pub fn uncovered(&self) -> f64 {
        self.mean_over_traffic(|cases| cases.map_or(1.0, |_| 0.0))
    }

    /// The share of the traffic that could be slower than any replayed case.
    pub fn unseen(&self) -> f64 {
        self.mean_over_traffic(|cases| cases.map_or(0.0, |cases| cases.quantiles.unseen()))
    }

    pub fn lacks_answers(&self) -> bool {
        let mut needs = self.tasks.iter().flatten().flat_map(|cases| &cases.needs);
        needs.any(Option::is_none)
    }

    pub fn jobs(&self, traffic: &Traffic, outlook: Outlook, deadline: f64) -> Vec<Job> {
        let mut rng = self.history.generator(RandomStream::Cases);
        let job = |row: &u32| {
            let row = *row as usize;
            let alone = self.history.alone.get(row).copied();
            if let Some(cases) = self.cases_of(row) {
                return cases.job(alone, outlook, deadline, &mut rng);
            }
            let seconds = outlook.of(self.plain(row).unwrap_or_default()) as f32;
            match self.service_time.hosted {
                true => Job {
                    outside: seconds,
                    ..Job::default()
                },
                false => Job::single(seconds),
            }
        };
        traffic.rows.iter().map(job).collect()
    }

    fn plain(&self, row: usize) -> Option<Bounded> {
        let baseline = Baseline {
            alone: self.history.alone.get(row).copied().map(f64::from),
            tokens: self.history.tokens.get(row).copied(),
        };
        self.service_time.seconds(None, None, baseline)
    }

    fn cases_of(&self, row: usize) -> Option<&Cases<'a>> {
        let task = self.history.requests[row].task?;
        self.tasks.get(usize::from(task))?.as_ref()
    }

    fn mean_over_traffic(&self, amount: impl Fn(Option<&Cases<'a>>) -> f64) -> f64 {
        let rows = self.history.requests.iter().enumerate();
        let weighted = rows.map(|(row, r)| f64::from(r.weight) * amount(self.cases_of(row)));
        weighted.sum::<f64>() / self.history.population()
    }

    fn cases(
        &mut self,
        arm: &'a str,
        replay: &'a Replayed<'a>,
        answers: &'a [Outcome],
        service_times: &ServiceTimes<'_>,
    ) -> Result<Cases<'a>, String> {
        let (mut needs, mut lack) = (Vec::new(), String::new());
        for (answer, baseline) in answers.iter().zip(&replay.baselines) {
            let Ok(answer) = answer else {
                needs.push(None);
                continue;
            };
            let need = self.need(arm, answer, *baseline, service_times);
            needs.push(need.map_err(|why| lack = why).ok());
        }
        let effort = |need: &Option<CaseWork>| {
            need.map(|need| (need.work.value + need.outside.value) / need.size.unwrap_or(1.0))
        };
        let efforts: Vec<Option<f64>> = needs.iter().map(effort).collect();
        let quantiles = QuantileBounds::new(&replay.sample, &efforts).ok_or(lack)?;

        let mut steps: Vec<(usize, [f64; 2])> = quantiles.steps().collect();
        let size = |case: usize| replay.baselines[case].alone.unwrap_or_default();
        steps.sort_by(|a, b| size(a.0).total_cmp(&size(b.0)).then(a.0.cmp(&b.0)));
        let by_size = steps.into_iter().scan(0.0, |share, (_, [top, bottom])| {
            *share += bottom - top;
            Some((*share, [top, bottom]))
        });
        Ok(Cases {
            by_size: by_size.collect(),
            quantiles,
            needs,
            logged_times: &replay.logged_times,
        })
    }

    fn need(
        &mut self,
        arm: &'a str,
        answer: &'a Score,
        baseline: Baseline,
        service_times: &ServiceTimes<'_>,
    ) -> Result<CaseWork, String> {
        let (mut work, mut outside, mut measured) = (Bounded::default(), Bounded::default(), 0.0);
        for (callee, usage) in calls(arm, answer) {
            let service_time = service_times
                .get(callee)
                .ok_or(format!("there is no arm `{callee}`"))?;
            let seconds = service_time.seconds(usage.latency, tokens_of(usage), baseline);
            let seconds = seconds.ok_or_else(|| match callee == arm {
                true => service_time.needs().to_owned(),
                false => format!("for `{callee}`, {}", service_time.needs()),
            })?;
            match service_time.hosted {
                true => outside = outside + seconds,
                false => work = work + seconds,
            }
            measured += usage.latency.unwrap_or_default();
            if !self.used.iter().any(|(name, _)| *name == callee) {
                self.used.push((callee, *service_time));
            }
        }
        let together = answer
            .usage
            .latency
            .filter(|together| *together < 0.99 * measured);
        Ok(CaseWork {
            work,
            outside,
            overlap: together.map_or(1.0, |together| together / measured),
            size: baseline.alone.filter(|_| !self.history.alone.is_empty()),
        })
    }
}

impl Cases<'_> {
    fn job(
        &self,
        alone: Option<f32>,
        outlook: Outlook,
        deadline: f64,
        rng: &mut ChaCha8Rng,
    ) -> Job {
        let rank = self.rank(alone, rng.random());
        let paired = self.by_size.partition_point(|(share, _)| *share < rank);
        let (_, [top, bottom]) = self.by_size[paired.min(self.by_size.len() - 1)];
        let above = top + (bottom - top) * rng.random::<f64>();
        let case = self.quantiles.case_at(above, outlook);
        let Some(need) = self.needs[case.unwrap_or(self.quantiles.top_case())] else {
            return Job::default();
        };
        let scale = alone
            .zip(need.size)
            .map_or(1.0, |(alone, size)| f64::from(alone) / size);
        let (work, outside) = (outlook.of(need.work) * scale, outlook.of(need.outside));
        let mut job = Job {
            work: work as f32,
            span: (work * need.overlap) as f32,
            outside: (outside * need.overlap) as f32,
        };
        // Worse than any case that was drawn: all that is known is that the client gives up.
        if case.is_none() && deadline.is_finite() {
            let late = (1.01 * deadline) as f32;
            match job.work > 0.0 {
                true => (job.work, job.span) = (job.work.max(late), job.span.max(late)),
                false => job.outside = late,
            }
        }
        job
    }

    /// The share of the task's requests that are smaller, with ties broken by chance.
    fn rank(&self, alone: Option<f32>, chance: f64) -> f64 {
        let Some(alone) = alone else {
            return chance;
        };
        let below = self.logged_times.partition_point(|other| *other < alone);
        let equal = self.logged_times[below..].partition_point(|other| *other <= alone);
        (below as f64 + chance * (equal + 1) as f64) / (self.logged_times.len() + 1) as f64
    }
}
