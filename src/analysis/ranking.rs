//! Several candidates in order, and how far each leads the next.

use super::Comparison;
use crate::records::report::{Lead, Place, Quality, TaskRanking, VerdictKind};
use crate::scoring::difference;
use crate::stats::holm;

/// What a candidate is ranked by: its verdict, the share that is wrong, the share that is invalid,
/// the median latency and the cost. Less is better, and an unknown figure is the worst.
type RankKey = (VerdictKind, [f64; 4]);

/// The places of one task's candidates, each given with its verdict on that task.
pub fn rank_task(candidates: &[(&Comparison<'_>, VerdictKind)]) -> TaskRanking {
    let keys = candidates
        .iter()
        .map(|(it, verdict)| (whole(it), (*verdict, faults(it))));
    let order = sorted(keys.collect());
    let quality = order[0].quality_measure();
    let pairs: Vec<(usize, usize)> = (0..order.len())
        .flat_map(|upper| (upper + 1..order.len()).map(move |lower| (upper, lower)))
        .collect();
    let leads = Vec::from_iter(
        pairs
            .iter()
            .map(|&(upper, lower)| lead(quality, &order[upper], &order[lower])),
    );
    let adjusted = holm(&leads.iter().map(|lead| lead.weighted_p).collect::<Vec<_>>());
    let mut between_neighbours = (pairs.iter().zip(leads).zip(adjusted))
        .filter(|(((upper, lower), _), _)| upper + 1 == *lower)
        .map(|((_, lead), adjusted_p)| Lead { adjusted_p, ..lead });
    let place = |candidate: &Comparison<'_>| Place {
        arm: candidate.arm.to_owned(),
        usage: candidate.mean_usage(),
        lead: between_neighbours.next(),
    };
    TaskRanking {
        quality,
        places: order.iter().map(place).collect(),
    }
}

/// The candidates, best first, from each one's verdict and its comparisons on all tasks.
pub fn order_overall<'a>(
    candidates: Vec<(&'a str, VerdictKind, Vec<&Comparison<'_>>)>,
) -> Vec<&'a str> {
    let mut keys = Vec::new();
    for (arm, verdict, tasks) in candidates {
        let mut totals = [0.0; 4];
        for task in tasks {
            for (total, fault) in totals.iter_mut().zip(faults(task)) {
                *total += task.scores.population() * fault;
            }
        }
        keys.push((arm, (verdict, totals)));
    }
    sorted(keys)
}

fn sorted<T>(mut keyed: Vec<(T, RankKey)>) -> Vec<T> {
    keyed.sort_by(|(_, one), (_, other)| {
        let faults = one.1.iter().zip(&other.1);
        faults.fold(one.0.cmp(&other.0), |order, (own, theirs)| {
            order.then(own.total_cmp(theirs))
        })
    });
    keyed.into_iter().map(|(item, _)| item).collect()
}

/// Candidates may have stopped at different looks, so they are compared on the whole sample.
fn whole<'a>(candidate: &Comparison<'a>) -> Comparison<'a> {
    Comparison::new(candidate.config, candidate.scores, candidate.arm)
}

fn faults(candidate: &Comparison<'_>) -> [f64; 4] {
    let good = whole(candidate).quality(candidate.quality_measure()).value;
    let faults = [
        good.map(|good| 1.0 - good),
        candidate.invalid().value,
        candidate.usage().p50,
        candidate.mean_usage().cost,
    ];
    // Sums in another order differ in their last digits, which must not break a tie.
    faults.map(|fault| fault.map_or(f64::INFINITY, |fault| (fault * 1e12).round() / 1e12))
}

fn lead(quality: Quality, upper: &Comparison<'_>, lower: &Comparison<'_>) -> Lead {
    let is_good = |it: &Comparison<'_>, case| it.is_good(quality, case, it.answer(case));
    let change = upper
        .estimator
        .change(|case| difference(is_good(upper, case), is_good(lower, case)));
    let test = change.test();
    Lead {
        over: lower.arm.to_owned(),
        change: upper.estimator.estimate(&change),
        gained: test.fixed,
        lost: test.broke,
        p: test.p,
        weighted_p: test.weighted_p,
        adjusted_p: test.weighted_p,
    }
}
