//! Pairs off the members of two lists whose order does not matter.

use std::collections::VecDeque;

/// For each of `rights` members, its partner among `lefts`, with as many pairs as there can be.
///
/// Under a tolerance the first partner that fits may be another's only one, so this is a maximum
/// bipartite matching, by augmenting paths. Lists that are already in step take linear time.
pub fn pair_off(
    lefts: usize,
    rights: usize,
    fits: &dyn Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut left_of: Vec<Option<usize>> = vec![None; rights];
    let mut right_of: Vec<Option<usize>> = vec![None; lefts];
    for start in 0..lefts {
        if left_of.get(start) == Some(&None) && fits(start, start) {
            (left_of[start], right_of[start]) = (Some(start), Some(start));
            continue;
        }
        let mut reached_from: Vec<Option<usize>> = vec![None; rights];
        let mut queue = VecDeque::from([start]);
        let mut free = None;
        while let (None, Some(left)) = (free, queue.pop_front()) {
            for right in 0..rights {
                if free.is_none() && reached_from[right].is_none() && fits(left, right) {
                    reached_from[right] = Some(left);
                    match left_of[right] {
                        Some(holder) => queue.push_back(holder),
                        None => free = Some(right),
                    }
                }
            }
        }
        while let Some((right, left)) = free.and_then(|right| Some((right, reached_from[right]?))) {
            left_of[right] = Some(left);
            free = right_of[left].replace(right);
        }
    }
    left_of
}

/// The same in linear time, for numbers in rising order: one that is too small for its neighbour fits no later one.
pub fn pair_off_sorted(
    [lefts, rights]: [usize; 2],
    fits: &dyn Fn(usize, usize) -> bool,
    is_less: &dyn Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let (mut left_of, mut left, mut right) = (vec![None; rights], 0, 0);
    while left < lefts && right < rights {
        match fits(left, right) {
            true => (left_of[right], left, right) = (Some(left), left + 1, right + 1),
            false if is_less(left, right) => left += 1,
            false => right += 1,
        }
    }
    left_of
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    /// The most pairs, by trying every partner for each member in turn.
    fn most_pairs(fits: &[[bool; 5]], taken: [bool; 5]) -> usize {
        let Some((first, rest)) = fits.split_first() else {
            return 0;
        };
        let with = (0..5).filter(|it| first[*it] && !taken[*it]).map(|right| {
            let mut taken = taken;
            taken[right] = true;
            1 + most_pairs(rest, taken)
        });
        with.chain([most_pairs(rest, taken)]).max().unwrap()
    }

    #[test]
    fn sorted_numbers_get_as_many_pairs_as_any_others() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        for _ in 0..500 {
            let mut sides = [[0i32; 6]; 2].map(|it| it.map(|_| random.random_range(0..20)));
            sides.iter_mut().for_each(|it| it.sort());
            let fits = |left: usize, right: usize| i32::abs(sides[0][left] - sides[1][right]) <= 2;
            let pairs = [
                super::pair_off(6, 6, &fits),
                super::pair_off_sorted([6, 6], &fits, &|left, right| {
                    sides[0][left] < sides[1][right]
                }),
            ];
            assert_eq!(
                pairs[0].iter().flatten().count(),
                pairs[1].iter().flatten().count(),
                "{sides:?}"
            );
        }
    }

    #[test]
    fn it_finds_as_many_pairs_as_a_full_search() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for round in 0..500 {
            let row = |_| [(); 5].map(|()| random.random_bool(0.35));
            let fits = Vec::from_iter((0..round % 7).map(row));
            let partners = super::pair_off(fits.len(), 5, &|left, right| fits[left][right]);
            let pairs = partners
                .iter()
                .enumerate()
                .filter_map(|(right, left)| Some(((*left)?, right)));
            let lefts: std::collections::HashSet<_> = pairs
                .filter(|(left, right)| fits[*left][*right])
                .map(|it| it.0)
                .collect();
            assert_eq!(lefts.len(), most_pairs(&fits, [false; 5]), "{fits:?}");
        }
    }
}
