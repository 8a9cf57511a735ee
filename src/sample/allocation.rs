//! Shares a task's `cases` out between its strata.

use std::collections::BinaryHeap;

use crate::stats::FEWEST_USEFUL_CASES;

/// Takes each stratum's traffic and the rows that it can give. Past a floor, each case goes to the
/// stratum with the most traffic for each case that it has, so a larger total takes none away.
pub fn share_out(total: usize, strata: &[(u128, usize)]) -> Vec<usize> {
    let at_floor = |floor: usize| Vec::from_iter(strata.iter().map(|it| it.1.min(floor)));
    let fits = |floor: usize, room: usize| at_floor(floor).iter().sum::<usize>() <= room;
    // Where the strata are too many for that, half of the cases still follow the traffic.
    let floor = match fits(FEWEST_USEFUL_CASES, total) {
        true => FEWEST_USEFUL_CASES,
        false => (2..FEWEST_USEFUL_CASES)
            .rfind(|floor| fits(*floor, total / 2))
            .unwrap_or(2),
    };
    let mut cases = at_floor(floor);
    let claim = |place: usize, has: usize| {
        (has < strata[place].1).then(|| (strata[place].0 / (2 * has as u128 + 1), place))
    };
    let mut claims = BinaryHeap::from_iter(
        cases
            .iter()
            .enumerate()
            .filter_map(|(place, has)| claim(place, *has)),
    );
    for _ in cases.iter().sum()..total {
        let Some((_, place)) = claims.pop() else {
            break;
        };
        cases[place] += 1;
        claims.extend(claim(place, cases[place]));
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::share_out;

    #[test]
    fn cases_follow_the_traffic_above_a_floor() {
        let strata = |traffic: &[u128]| {
            Vec::from_iter(traffic.iter().map(|it| (it * 1_000_000, *it as usize)))
        };
        assert_eq!(share_out(600, &strata(&[6000, 3000, 1000])), [360, 180, 60]);
        assert_eq!(share_out(600, &strata(&[9900, 95, 5])), [575, 20, 5]);
        assert_eq!(share_out(600, &strata(&[50, 30])), [50, 30]);
        assert_eq!(
            share_out(40, &strata(&[9000, 100, 100, 100])),
            [25, 5, 5, 5]
        );
        assert_eq!(share_out(3, &strata(&[9000, 100, 100])), [2, 2, 2]);
    }
}
