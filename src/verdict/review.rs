//! Who is right where a candidate and the reference differ, from the labels of a review.
//!
//! A review is shuffled, so a stratum's labelled disagreements are a random part of its drawn
//! ones. They are estimated as a smaller sample of that stratum, with larger weights.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::analysis::{Comparison, Estimator};
use crate::records::report::{Review, StratumReview};
use crate::records::{Case, Label, Labels, Ruling};
use crate::scoring::TaskScores;
use crate::stats::Observation;

/// A case of the smaller sample.
struct Member<'a> {
    case: &'a Case,
    weight: f64,
    state: LabelState,
}

#[derive(Clone, Copy, PartialEq)]
enum LabelState {
    NoDisagreement,
    Unlabelled,
    Ruled(Ruling),
}

/// None until someone has labelled one of the candidate's answers.
pub(super) fn review(comparison: &Comparison<'_>, labels: &Labels) -> Option<Review> {
    let &Comparison {
        config,
        scores,
        arm,
        ..
    } = comparison;
    let mut states = vec![LabelState::NoDisagreement; scores.cases.len()];
    let mut labellers: IndexMap<String, u64> = IndexMap::new();
    let mut strata: IndexMap<String, StratumReview> = IndexMap::new();
    for (case, key) in scores.reviewable(arm) {
        states[case] = LabelState::Unlabelled;
        let stratum = strata
            .entry(scores.cases[case].stratum.clone())
            .or_default();
        stratum.disagreements += 1;
        if let Some(Label {
            ruling: Some(ruling),
            labeller,
            ..
        }) = labels.get(key)
        {
            states[case] = LabelState::Ruled(*ruling);
            stratum.rulings[*ruling as usize] += 1;
            *labellers.entry(labeller.clone()).or_default() += 1;
        }
    }
    strata.retain(|_, it| it.rulings != [0; 4]);
    labellers.sort_by(|_, a, _, b| b.cmp(a));
    let outdated = outdated(scores, arm, labels, &states);
    if labellers.is_empty() && outdated == 0 {
        return None;
    }

    // In the sequential mode the labels follow the queue, whose cases weigh the same.
    let weight = |case: usize| match config.compare.max_cases() {
        Some(_) => comparison.estimator.unit(case).weight,
        None => scores.cases[case].weight,
    };
    let members = (0..states.len()).map(|case| Member {
        case: scores.cases[case],
        weight: weight(case),
        state: states[case],
    });
    let members = smaller_sample(members.filter(|it| it.weight > 0.0));
    let weighted = members.iter().map(|member| (member.case, member.weight));
    let estimator = Estimator::over(weighted, config.compare.level);
    let observe = |case: usize, score: &dyn Fn(Ruling) -> i8| match members[case].state {
        LabelState::NoDisagreement => Observation::Outside,
        LabelState::Unlabelled => Observation::Missing,
        LabelState::Ruled(ruling) => Observation::Value(score(ruling)),
    };
    let share = |wanted| estimator.rate(|case| observe(case, &|ruling| (ruling == wanted).into()));
    let requests = |counts: fn(LabelState) -> bool| {
        let counted = members.iter().filter(|each| counts(each.state));
        counted.fold(0.0, |sum, each| sum + each.weight)
    };
    let differing = requests(|state| state != LabelState::NoDisagreement);
    Some(Review {
        disagreements: scores.reviewable(arm).count() as u64,
        labelled: labellers.values().sum(),
        outdated,
        labellers,
        unreviewed: requests(|state| state == LabelState::Unlabelled)
            / differing.max(f64::MIN_POSITIVE),
        strata,
        reference: share(Ruling::Reference),
        candidate: share(Ruling::Candidate),
        both: share(Ruling::Both),
        neither: share(Ruling::Neither),
        lead: estimator.estimate(&estimator.change(|case| observe(case, &Ruling::gain))),
    })
}

/// Drawn cases that were labelled for this arm, and whose present answers are not.
fn outdated(scores: &TaskScores<'_>, arm: &str, labels: &Labels, states: &[LabelState]) -> u64 {
    let is_own = |label: &&Label| label.task == scores.task.name && label.arm == arm;
    let ruled = labels
        .values()
        .filter(is_own)
        .filter(|label| label.ruling.is_some());
    let ids: HashSet<&str> = ruled.map(|label| label.id.as_str()).collect();
    let cases = scores.cases.iter().zip(states);
    let unruled = cases.filter(|(_, state)| !matches!(state, LabelState::Ruled(_)));
    unruled
        .filter(|(case, _)| ids.contains(case.id.as_str()))
        .count() as u64
}

/// Each stratum keeps its labelled disagreements, and the same share of its other cases, so that the
/// interval allows for not knowing how often it differs. One without a label stays whole.
fn smaller_sample<'a>(all: impl Iterator<Item = Member<'a>>) -> Vec<Member<'a>> {
    let mut strata: IndexMap<&str, HashMap<bool, Vec<Member<'a>>>> = IndexMap::new();
    for member in all {
        let groups = strata.entry(&member.case.stratum).or_default();
        groups
            .entry(member.state != LabelState::NoDisagreement)
            .or_default()
            .push(member);
    }
    let mut members = Vec::new();
    for mut groups in strata.into_values() {
        let [mut differing, mut others] =
            [true, false].map(|key| groups.remove(&key).unwrap_or_default());
        let is_ruled = |each: &Member<'_>| each.state != LabelState::Unlabelled;
        let ruled = differing.iter().filter(|each| is_ruled(each)).count();
        if ruled > 0 {
            // Cases are in the order of their random keys, so the first are a random part.
            let kept = (others.len() * ruled).div_ceil(differing.len());
            shrink(&mut others, |others| others.truncate(kept));
            shrink(&mut differing, |differing| differing.retain(is_ruled));
        }
        members.extend(differing.into_iter().chain(others));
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
