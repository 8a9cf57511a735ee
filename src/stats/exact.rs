//! Classical results on plain counts and p-values.

use super::curve::{Curve, beta_cdf, furthest_quantile};

/// The exact two-sided McNemar test. It ignores weights, so it describes the sample only.
pub fn mcnemar_p(gained: u64, lost: u64) -> f64 {
    if gained == lost {
        return 1.0;
    }
    let (fewer, more) = (gained.min(lost) as f64, gained.max(lost) as f64);
    (2.0 * beta_cdf(more, fewer + 1.0, 0.5)).min(1.0)
}

/// Holm's adjusted p-values, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut ascending: Vec<usize> = (0..p_values.len()).collect();
    ascending.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut greatest: f64 = 0.0;
    for (rank, index) in ascending.into_iter().enumerate() {
        let still_standing = (p_values.len() - rank) as f64;
        greatest = greatest.max(still_standing * p_values[index]);
        adjusted[index] = greatest.min(1.0);
    }
    adjusted
}

/// The exact binomial bounds, each at the one-sided level. The counts need not be whole.
pub fn clopper_pearson(hits: f64, cases: f64, one_sided_level: f64) -> (f64, f64) {
    let upper = |hits: f64| {
        if hits >= cases {
            return 1.0;
        }
        let curve = Curve::standard(hits + 1.0, cases - hits);
        furthest_quantile(&[curve], one_sided_level, hits / cases, 1.0)
    };
    (1.0 - upper(cases - hits), upper(hits))
}
