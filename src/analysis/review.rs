//! Who is right where a candidate and the reference differ, from the labels of a review.
//!
//! A review is shuffled, so a stratum's labelled disagreements are a random part of its drawn
//! ones. They are estimated as a smaller sample of that stratum, with larger weights.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::Estimator;
use crate::config::Config;
use crate::records::report::{Report, Review};
use crate::records::{Case, Label, Labels, Ruling};
use crate::scoring::TaskOutcomes;
use crate::stats::Observation;

/// A case of the smaller sample.
struct Member<'a> {
    case: &'a Case,
    weight: f64,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Undisputed,
    Unlabelled,
    Ruled(Ruling),
}

/// Adds figures alone: no label changes a verdict.
pub fn add_reviews(
    report: &mut Report,
    config: &Config,
    outcomes: &[TaskOutcomes<'_>],
    labels: &Labels,
) {
    for (outcomes, task) in outcomes.iter().zip(report.tasks.values_mut()) {
        for (arm, candidate) in &mut task.candidates {
            candidate.review = review(config, outcomes, arm, labels);
        }
    }
}

fn review(
    config: &Config,
    outcomes: &TaskOutcomes<'_>,
    arm: &str,
    labels: &Labels,
) -> Option<Review> {
    let mut standings = vec![Standing::Undisputed; outcomes.cases.len()];
    for dispute in outcomes.disputes(arm) {
        standings[dispute.index] = Standing::Unlabelled;
    }
    let mut labellers: IndexMap<String, u64> = IndexMap::new();
    for (dispute, label) in outcomes.labelled(arm, labels) {
        if let Some(ruling) = label.ruling {
            standings[dispute.index] = Standing::Ruled(ruling);
            *labellers.entry(label.labeller.clone()).or_default() += 1;
        }
    }
    labellers.sort_by(|_, a, _, b| b.cmp(a));
    let outdated = outdated(outcomes, arm, labels, &standings);
    if labellers.is_empty() && outdated == 0 {
        return None;
    }

    let members = smaller_sample(&outcomes.cases, &standings);
    let weighted = members.iter().map(|member| (member.case, member.weight));
    let estimator = Estimator::over(weighted, config.compare.level);
    let observe = |case: usize, score: &dyn Fn(Ruling) -> i8| match members[case].standing {
        Standing::Undisputed => Observation::Outside,
        Standing::Unlabelled => Observation::Missing,
        Standing::Ruled(ruling) => Observation::Value(score(ruling)),
    };
    let share = |wanted| estimator.rate(|case| observe(case, &|ruling| (ruling == wanted).into()));
    let lead =
        |ruling| i8::from(ruling == Ruling::Candidate) - i8::from(ruling == Ruling::Reference);
    let requests = |counts: fn(Standing) -> bool| {
        let counted = members.iter().filter(|each| counts(each.standing));
        counted.fold(0.0, |sum, each| sum + each.weight)
    };
    let differing = requests(|standing| standing != Standing::Undisputed);
    Some(Review {
        disagreements: outcomes.disputes(arm).count() as u64,
        labelled: labellers.values().sum(),
        outdated,
        labellers,
        unreviewed: requests(|standing| standing == Standing::Unlabelled)
            / differing.max(f64::MIN_POSITIVE),
        reference: share(Ruling::Reference),
        candidate: share(Ruling::Candidate),
        both: share(Ruling::Both),
        neither: share(Ruling::Neither),
        lead: estimator.estimate(&estimator.change(|case| observe(case, &lead))),
    })
}

/// Drawn cases that were labelled for this arm, and whose present answers are not.
fn outdated(
    outcomes: &TaskOutcomes<'_>,
    arm: &str,
    labels: &Labels,
    standings: &[Standing],
) -> u64 {
    let is_own = |label: &&Label| label.task == outcomes.task.name && label.arm == arm;
    let ruled = labels
        .values()
        .filter(is_own)
        .filter(|label| label.ruling.is_some());
    let ids: HashSet<&str> = ruled.map(|label| label.id.as_str()).collect();
    let cases = outcomes.cases.iter().zip(standings);
    let unruled = cases.filter(|(_, standing)| !matches!(standing, Standing::Ruled(_)));
    unruled
        .filter(|(case, _)| ids.contains(case.id.as_str()))
        .count() as u64
}

/// Each stratum keeps its labelled disputes, and the same share of its other cases, so that the
/// interval allows for not knowing how often it differs. One without a label stays whole.
fn smaller_sample<'a>(cases: &[&'a Case], standings: &[Standing]) -> Vec<Member<'a>> {
    let mut strata: IndexMap<&str, HashMap<bool, Vec<Member<'a>>>> = IndexMap::new();
    for (case, &standing) in cases.iter().zip(standings) {
        let groups = strata.entry(&case.stratum).or_default();
        let group = groups.entry(standing != Standing::Undisputed).or_default();
        group.push(Member {
            case,
            weight: case.weight,
            standing,
        });
    }
    let mut members = Vec::new();
    for mut groups in strata.into_values() {
        let [mut disputed, mut others] =
            [true, false].map(|key| groups.remove(&key).unwrap_or_default());
        let is_ruled = |each: &Member<'_>| each.standing != Standing::Unlabelled;
        let ruled = disputed.iter().filter(|each| is_ruled(each)).count();
        if ruled > 0 {
            // Cases are in the order of their random keys, so the first are a random part.
            let kept = (others.len() * ruled).div_ceil(disputed.len());
            shrink(&mut others, |others| others.truncate(kept));
            shrink(&mut disputed, |disputed| disputed.retain(is_ruled));
        }
        members.extend(disputed.into_iter().chain(others));
    }
    members
}

/// Those that are left stand for the requests of all.
fn shrink<'a>(members: &mut Vec<Member<'a>>, drop_some: impl FnOnce(&mut Vec<Member<'a>>)) {
    let total = |members: &[Member<'_>]| members.iter().map(|each| each.weight).sum::<f64>();
    let before = total(members);
    drop_some(members);
    let factor = before / total(members);
    members.iter_mut().for_each(|each| each.weight *= factor);
}
