//! Whether a difference on one case holds up when both sides are asked again.
//!
//! Each suspect has a wealth, which cannot be expected to grow while the two sides miss equally
//! often. By Ville's inequality, the chance that any of them reaches the bar is then at most 0.5%.

/// The bar for one suspect. It grows with their number.
const BAR: f64 = 200.0;
const RISE: f64 = 1.9;
const FALL: f64 = 0.1;
const MOST_WITHOUT_A_RISE: usize = 3;
const MOST_PAIRS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Retest {
    Confirmed,
    Cleared,
    /// It needs another pair, and has this wealth so far.
    Open(f64),
    /// A pair has no result.
    Unknown,
}

/// Each pair says whether the candidate missed, and whether the reference did.
pub fn retest(pairs: impl Iterator<Item = Option<[bool; 2]>>, suspects: usize) -> Retest {
    let (mut wealth, mut without_a_rise) = (1.0, 0);
    for (number, pair) in (1..).zip(pairs) {
        wealth *= match pair {
            None => return Retest::Unknown,
            Some([true, false]) => RISE,
            Some([false, true]) => FALL,
            Some(_) => 1.0,
        };
        without_a_rise += usize::from(pair != Some([true, false]));
        // Among thousands of suspects, the last pair comes before the bar. They are not thereby cleared.
        if wealth >= BAR * suspects as f64 || number == MOST_PAIRS && without_a_rise == 0 {
            return Retest::Confirmed;
        }
        if without_a_rise == MOST_WITHOUT_A_RISE || number == MOST_PAIRS {
            return Retest::Cleared;
        }
    }
    Retest::Open(wealth)
}

#[cfg(test)]
mod tests {
    use std::iter::{repeat, repeat_n, repeat_with};

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_steady_loss_is_confirmed_at_the_bar() {
        // 1.9^8 = 170 and 1.9^9 = 323; 1.9^10 = 613 and 1.9^11 = 1,165.
        let after = |pairs, suspects| retest(repeat_n(Some([true, false]), pairs), suspects);
        assert!(matches!(
            [after(8, 1), after(10, 5)],
            [Retest::Open(_), Retest::Open(_)]
        ));
        assert_eq!(
            [after(9, 1), after(11, 5), after(20, 5000)],
            [Retest::Confirmed; 3]
        );
        assert_eq!(retest(repeat_n(Some([true, true]), 3), 1), Retest::Cleared);
        assert_eq!(retest(repeat(None), 1), Retest::Unknown);
    }

    #[test]
    fn sides_that_miss_alike_are_seldom_confirmed() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for misses in [0.04, 0.3, 0.5] {
            let mut once = || {
                retest(
                    repeat_with(|| Some([(); 2].map(|()| random.random_bool(misses)))),
                    1,
                )
            };
            let confirmed = (0..20_000).filter(|_| once() == Retest::Confirmed).count();
            assert!(confirmed <= 100, "{confirmed}");
        }
    }
}
