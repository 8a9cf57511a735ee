//! Decides a limit from values that come one at a time, by betting against it from both sides.
//!
//! A bet's wealth cannot be expected to grow while it is wrong. By Ville's inequality the chance that
//! it ever reaches 1/α is then at most α, however often it is looked at.

use super::Threshold;

/// Large stakes settle clear cases quickly, and small ones settle close cases.
const STAKES: usize = 16;

/// The cases of a run's first step. With fewer, a chance failure could look like a broken arm.
pub const FIRST_STEP: usize = 8;

fn stake(place: usize) -> f64 {
    0.8 / f64::from(1 << place)
}

/// The evidence that the mean of values between `least` and `most` is below `limit`, in logarithms.
struct Bet {
    limit: f64,
    least: f64,
    most: f64,
    shares: [f64; STAKES],
    /// What each stake has won so far.
    winnings: [f64; STAKES],
    /// Each value, and how often it came.
    seen: Vec<(f64, f64)>,
}

impl Bet {
    fn new(limit: f64, least: f64, most: f64) -> Self {
        let room = (most - limit) / (most - least);
        let shares: [f64; STAKES] =
            std::array::from_fn(|it| (8.0 * stake(it) / room).min(1.0).powi(2));
        let total: f64 = shares.iter().sum();
        Self {
            limit,
            least,
            most,
            shares: shares.map(|it| (it / total).ln()),
            winnings: [0.0; STAKES],
            seen: Vec::new(),
        }
    }

    fn won(&self, place: usize, mean: f64, value: f64) -> f64 {
        (stake(place) * (mean - value) / (self.most - mean)).ln_1p()
    }

    /// A missing value is taken to be the worst, which can only lose evidence.
    fn add(&mut self, value: Option<f64>) {
        let value = value.unwrap_or(self.most);
        for place in 0..STAKES {
            self.winnings[place] += self.won(place, self.limit, value);
        }
        match self.seen.iter_mut().find(|it| it.0 == value) {
            Some((_, times)) => *times += 1.0,
            None => self.seen.push((value, 1.0)),
        }
    }

    fn wealth(&self, winnings: impl Fn(usize) -> f64) -> f64 {
        let each: [f64; STAKES] = std::array::from_fn(|it| self.shares[it] + winnings(it));
        let top = each.into_iter().fold(f64::NEG_INFINITY, f64::max);
        top + each.iter().map(|it| (it - top).exp()).sum::<f64>().ln()
    }

    /// If the values so far came this many times over.
    fn evidence(&self, times: f64) -> f64 {
        self.wealth(|place| times * self.winnings[place])
    }

    /// The least mean that the values rule out.
    fn upper_bound(&self, bar: f64) -> f64 {
        let winnings = |place, mean| {
            self.seen
                .iter()
                .map(|(value, times)| times * self.won(place, mean, *value))
                .sum()
        };
        least_that([self.least, self.most], |mean| {
            self.wealth(|place| winnings(place, mean)) >= bar
        })
    }
}

/// Where a condition starts to hold, or the upper end if it never does.
fn least_that([mut low, mut high]: [f64; 2], holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..44 {
        let middle = (low + high) / 2.0;
        *(if holds(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

/// Two opposite bets on the same values.
pub struct SequentialTest {
    below: Bet,
    /// The same bet on the negated values.
    above: Bet,
    below_passes: bool,
    bar: f64,
    pub read: usize,
    /// Whether the limit holds, once that is settled.
    pub holds: Option<bool>,
}

impl SequentialTest {
    /// The limit lies strictly inside the values' range.
    pub fn new(threshold: Threshold, [least, most]: [f64; 2], level: f64) -> Self {
        let (Threshold::AtMost(limit) | Threshold::AtLeast(limit)) = threshold;
        Self {
            below: Bet::new(limit, least, most),
            above: Bet::new(-limit, -most, -least),
            below_passes: matches!(threshold, Threshold::AtMost(_)),
            bar: -(1.0 - level).ln(),
            read: 0,
            holds: None,
        }
    }

    fn sides(&self) -> [(&Bet, bool); 2] {
        [
            (&self.below, self.below_passes),
            (&self.above, !self.below_passes),
        ]
    }

    pub fn add(&mut self, value: Option<f64>) {
        self.read += 1;
        self.below.add(value);
        self.above.add(value.map(|it| -it));
        self.holds = self
            .sides()
            .iter()
            .find(|it| it.0.evidence(1.0) >= self.bar)
            .map(|it| it.1);
    }

    /// Each holds at the level for all numbers of cases at once.
    pub fn bounds(&self) -> (f64, f64) {
        (
            0.0 - self.above.upper_bound(self.bar),
            self.below.upper_bound(self.bar),
        )
    }

    /// How many cases in all would settle it if the rates so far hold, and whether it would then pass.
    pub fn forecast(&self) -> Option<(usize, bool)> {
        const MOST_CASES: f64 = 1e7;
        let read = self.read.max(1) as f64;
        let each = self.sides().map(|(bet, passes)| {
            (
                least_that([read, MOST_CASES], |cases| {
                    bet.evidence(cases / read) >= self.bar
                }),
                passes,
            )
        });
        each.into_iter()
            .find(|it| it.0 < MOST_CASES)
            .map(|(cases, passes)| (cases.ceil() as usize, passes))
    }

    /// How many cases to ask for at once. The steps shrink as the end nears, so that few answers go unread.
    pub fn step(&self) -> usize {
        let left = self
            .forecast()
            .map_or(usize::MAX, |it| it.0.saturating_sub(self.read));
        match self.read {
            0 => FIRST_STEP,
            read => (left / 3).clamp(read / 12, read / 3).min(left).max(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::Threshold::{AtLeast, AtMost};
    use super::*;

    const RATE: [f64; 2] = [0.0, 1.0];

    /// The expected values are those of an independent implementation in Python.
    #[test]
    fn the_reference_values_are_matched() {
        type Pattern<'a> = &'a [(usize, Option<f64>)];
        let check = |mut test: SequentialTest,
                     pattern: Pattern<'_>,
                     repeat: usize,
                     holds: Option<bool>,
                     read: usize,
                     expected: [f64; 4]| {
            let values = Vec::from_iter(
                pattern
                    .iter()
                    .flat_map(|(times, value)| vec![*value; *times]),
            )
            .repeat(repeat);
            for value in values {
                if test.holds.is_none() {
                    test.add(value);
                }
            }
            assert_eq!((test.holds, test.read), (holds, read));
            let found = [
                test.bounds().0,
                test.bounds().1,
                test.below.evidence(1.0),
                test.above.evidence(1.0),
            ];
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(one, other)| (one - other).abs() < 1e-8),
                "{found:?}, {expected:?}"
            );
        };
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(1, Some(0.0))],
            500,
            Some(true),
            102,
            [0.0, 0.049835953, 3.00860631, -1.989127714],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(1, Some(0.0))],
            101,
            None,
            101,
            [0.0, 0.05031396, 2.971356416, -1.980643262],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(49, Some(0.0)), (1, Some(1.0))],
            40,
            Some(true),
            290,
            [0.0031544, 0.049999186, 2.99587665, -2.664035408],
        );
        check(
            SequentialTest::new(AtLeast(0.95), RATE, 0.95),
            &[(49, Some(1.0)), (1, Some(0.0))],
            40,
            Some(true),
            290,
            [0.950000814, 0.9968456, -2.664035408, 2.99587665],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(49, Some(0.0)), (1, None)],
            40,
            Some(true),
            290,
            [0.0, 0.049999186, 2.99587665, -3.17934634],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(9, Some(0.0)), (1, Some(1.0))],
            200,
            Some(false),
            230,
            [0.05046525, 0.165314602, -2.345918693, 3.093656379],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(19, Some(0.0)), (1, Some(1.0))],
            100,
            None,
            2000,
            [0.03629577, 0.065508313, -1.721462315, -2.264667188],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[(1, None)],
            50,
            None,
            50,
            [0.0, 1.0, -4.628415543, -1.467998508],
        );
        check(
            SequentialTest::new(AtMost(0.05), RATE, 0.95),
            &[],
            0,
            None,
            0,
            [0.0, 1.0, 0.0, 0.0],
        );
        check(
            SequentialTest::new(AtMost(0.002), RATE, 0.99),
            &[(1, Some(0.0))],
            5000,
            Some(true),
            3676,
            [0.0, 0.001999755, 4.60586612, -2.848159545],
        );
        check(
            SequentialTest::new(AtLeast(-0.03), [-1.0, 1.0], 0.95),
            &[(18, Some(0.0)), (1, Some(-1.0)), (1, Some(1.0))],
            200,
            Some(true),
            992,
            [-0.029978462, 0.029906642, -2.879923226, 3.000958201],
        );
        check(
            SequentialTest::new(AtLeast(4.0), [1.0, 5.0], 0.95),
            &[
                (5, Some(5.0)),
                (3, Some(4.0)),
                (1, Some(3.0)),
                (1, Some(2.0)),
            ],
            200,
            Some(true),
            195,
            [4.001437176, 4.411148354, -2.595565256, 3.040070011],
        );
    }

    /// The cases that a run asks for, in its steps, when each value comes with these chances of 1 and -1.
    fn requests(
        threshold: Threshold,
        range: [f64; 2],
        [up, down]: [f64; 2],
        runs: usize,
    ) -> [usize; 2] {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut one_run = || {
            let (mut test, mut asked) = (SequentialTest::new(threshold, range, 0.95), 0);
            while test.holds.is_none() && test.read < 5000 {
                asked += if test.read == asked { test.step() } else { 0 };
                let luck: f64 = random.random();
                test.add(Some(f64::from(
                    i8::from(luck < up) - i8::from(luck > 1.0 - down),
                )));
            }
            asked
        };
        let mut all = Vec::from_iter((0..runs).map(|_| one_run()));
        all.sort_unstable();
        [all[runs / 2], all[runs * 9 / 10]]
    }

    #[test]
    fn a_flawless_candidate_is_asked_no_more_than_is_read() {
        assert_eq!(requests(AtMost(0.05), RATE, [0.0; 2], 1), [102; 2]);
    }

    /// The targets come from simulating the method without steps.
    #[test]
    #[ignore = "takes minutes in a debug build"]
    fn requests_to_a_verdict() {
        for (truth, targets) in [
            (0.0, [102, 102]),
            (0.01, [141, 254]),
            (0.025, [421, 858]),
            (0.035, [1132, 2762]),
            (0.1, [176, 420]),
            (0.39, [9, 19]),
        ] {
            let found = requests(AtMost(0.05), RATE, [truth, 0.0], 4000);
            println!("{truth}: {found:?} against {targets:?}");
            assert!(
                found
                    .iter()
                    .zip(targets)
                    .all(|(found, target)| found.abs_diff(target) <= target.div_ceil(10))
            );
        }
    }
}
