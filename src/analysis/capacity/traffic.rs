//! From logged rows to arrivals: thinned logs are scaled back up, and traffic grows.
//!
//! The log is cut into segments of steady rate. A row that stands for several requests arrives once
//! at its own time, and its copies anywhere in its segment. So they follow the log's bursts without
//! all arriving at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::outlook::Outlook;

/// Rows of one time would otherwise be a segment of infinite rate.
const SHORTEST_GAP: f64 = 1e-3;
/// Segments are found in runs of this many rows, which keeps the work linear.
const RUN: usize = 8192;

/// The arrivals of one simulation, in order of time.
#[derive(Debug, Clone, Default)]
pub struct Traffic {
    pub times: Vec<f64>,
    /// The row that each arrival is, or is a copy of.
    pub rows: Vec<u32>,
}

/// The time from one row to a later one, and the gaps between rows in it.
#[derive(Debug, Clone, Copy)]
struct Segment {
    start: f64,
    end: f64,
    gaps: usize,
}

/// `times` ascend from 0, and each row stands for its weight in requests.
pub fn scale(times: &[f64], weights: &[f32], outlook: Outlook, rng: &mut ChaCha8Rng) -> Traffic {
    let (mut traffic, mut copied) = (Traffic::default(), Traffic::default());
    for (row, (&time, &weight)) in times.iter().zip(weights).enumerate() {
        if weight >= 1.0 || rng.random::<f32>() < weight {
            traffic.push(time, row as u32);
        }
        if weight > 1.0 {
            copied.push(time, row as u32);
        }
    }
    if copied.times.is_empty() {
        return traffic;
    }
    let whole_log = Segment {
        start: 0.0,
        end: times[times.len() - 1],
        gaps: 1,
    };
    let segments = segments(&copied.times, outlook);
    let of_gaps = || {
        segments
            .iter()
            .flat_map(|segment| std::iter::repeat_n(*segment, segment.gaps))
            .map(Some)
    };
    let neighbours = [None]
        .into_iter()
        .chain(of_gaps())
        .zip(of_gaps().chain([None]));

    let mut arrivals: Vec<(f64, u32)> = traffic.times.into_iter().zip(traffic.rows).collect();
    for (row, (before, after)) in copied.rows.into_iter().zip(neighbours) {
        // A row between a burst and a lull belongs to the burst.
        let own = before
            .into_iter()
            .chain(after)
            .max_by(|a, b| a.rate().total_cmp(&b.rate()));
        let Segment { start, end, .. } = own.unwrap_or(whole_log);
        let copies = f64::from(weights[row as usize]) - 1.0 + rng.random::<f64>();
        for _ in 0..copies as usize {
            arrivals.push((start + (end - start) * rng.random::<f64>(), row));
        }
    }
    arrivals.sort_unstable_by_key(|(time, row)| (time.to_bits(), *row));
    let (times, rows) = arrivals.into_iter().unzip();
    Traffic { times, rows }
}

impl Traffic {
    fn push(&mut self, time: f64, row: u32) {
        self.times.push(time);
        self.rows.push(row);
    }
}

impl Segment {
    fn rate(self) -> f64 {
        self.gaps as f64 / (self.end - self.start).max(SHORTEST_GAP * self.gaps as f64)
    }

    fn joined(self, next: Self) -> Self {
        Self {
            start: self.start,
            end: next.end,
            gaps: self.gaps + next.gaps,
        }
    }

    /// The log-likelihood by which two Poisson rates beat one.
    fn contrast(self, next: Self) -> f64 {
        let likelihood = |segment: Self| segment.gaps as f64 * segment.rate().ln();
        (likelihood(self) + likelihood(next) - likelihood(self.joined(next))).max(0.0)
    }
}

fn segments(times: &[f64], outlook: Outlook) -> Vec<Segment> {
    // At worst, the faintest hint of a burst is believed.
    let convincing = match outlook {
        Outlook::Best => 12.0,
        Outlook::Expected => 5.0,
        Outlook::Worst => 1.5,
    };
    let gap = |pair: &[f64]| Segment {
        start: pair[0],
        end: pair[1],
        gaps: 1,
    };
    let runs = (0..times.len()).step_by(RUN);
    let runs = runs.map(|first| &times[first..times.len().min(first + RUN + 1)]);
    runs.flat_map(|run| join_alike(run.windows(2).map(gap).collect(), convincing))
        .collect()
}

/// Joins the most alike neighbours, until every contrast that is left is convincing.
fn join_alike(mut segments: Vec<Segment>, convincing: f64) -> Vec<Segment> {
    // A segment is kept at the place of its first gap, so the next is `gaps` places on.
    let contrast_at = |segments: &[Segment], at: usize| {
        let (segment, next) = (segments[at], segments.get(at + segments[at].gaps)?);
        let contrast = (segment.gaps > 0).then(|| segment.contrast(*next))?;
        (contrast < convincing).then_some(Reverse((contrast.to_bits(), at)))
    };
    let mut previous: Vec<Option<usize>> =
        (0..segments.len()).map(|at| at.checked_sub(1)).collect();
    let mut pairs: BinaryHeap<_> = (0..segments.len())
        .filter_map(|at| contrast_at(&segments, at))
        .collect();
    while let Some(pair @ Reverse((_, at))) = pairs.pop() {
        let is_outdated = contrast_at(&segments, at) != Some(pair);
        if is_outdated {
            continue;
        }
        let next = at + segments[at].gaps;
        segments[at] = segments[at].joined(segments[next]);
        segments[next].gaps = 0;
        if let Some(following) = previous.get_mut(at + segments[at].gaps) {
            *following = Some(at);
        }
        let changed = previous[at].into_iter().chain([at]);
        pairs.extend(changed.filter_map(|at| contrast_at(&segments, at)));
    }
    segments.retain(|segment| segment.gaps > 0);
    segments
}
