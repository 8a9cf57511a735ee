//! Sums that vary smoothly with the padded sample's mass and mean, worked out once for many adverse cases.
//!
//! Over the mean they are polynomials of degree four, so five points give them exactly. Over the inverse of
//! the mass, their nearest singularity is at 20 times its value, so a few Chebyshev points give every digit.

use std::f64::consts::PI;

/// A padded sample's mass and mean.
pub(super) type Point = (f64, f64);
/// The power of the mass that each sum is inversely proportional to, all else being equal.
const POWERS: [i32; 4] = [2, 3, 4, 2];

pub(super) struct Surface {
    inverse_mass: Axis,
    mean: Axis,
    /// For each pair of nodes, the sums times their powers of the mass.
    values: Vec<[f64; 4]>,
}

/// Chebyshev's nodes, between -1 and 1 about a centre.
struct Axis {
    centre: f64,
    radius: f64,
    nodes: Vec<f64>,
}

impl Surface {
    /// None where that would take more evaluations than the points themselves.
    pub fn over(points: &[Point], sums: impl Fn(Point) -> [f64; 4]) -> Option<Self> {
        let needed = |centre: f64, radius: f64| {
            (f64::EPSILON.ln() / (radius / centre / 19.0).ln()).ceil() as usize + 1
        };
        let inverse_mass = Axis::over(points.iter().map(|it| 1.0 / it.0), needed);
        let mean = Axis::over(points.iter().map(|it| it.1), |_, _| 5);
        let grid = || {
            inverse_mass
                .places()
                .flat_map(|inverse| mean.places().map(move |mean| (1.0 / inverse, mean)))
        };
        let scaled = |point: Point| {
            let sums = sums(point);
            std::array::from_fn(|at| sums[at] * point.0.powi(POWERS[at]))
        };
        let values = (grid().count() < points.len()).then(|| grid().map(scaled).collect())?;
        Some(Self {
            inverse_mass,
            mean,
            values,
        })
    }

    pub fn at(&self, (mass, mean): Point) -> [f64; 4] {
        let (across, mut sums) = (Vec::from_iter(self.mean.weights(mean)), [0.0; 4]);
        for (weight, row) in self
            .inverse_mass
            .weights(1.0 / mass)
            .zip(self.values.chunks(across.len()))
        {
            for (own, values) in across.iter().zip(row) {
                sums = std::array::from_fn(|at| sums[at] + weight * own * values[at]);
            }
        }
        std::array::from_fn(|at| sums[at] / mass.powi(POWERS[at]))
    }
}

impl Axis {
    fn over(values: impl Iterator<Item = f64>, nodes: impl Fn(f64, f64) -> usize) -> Self {
        let (least, most) = values.fold((f64::MAX, f64::MIN), |(least, most), it| {
            (least.min(it), most.max(it))
        });
        let (centre, radius) = (least.midpoint(most), (most - least) / 2.0);
        let count = if radius > 0.0 {
            nodes(centre, radius)
        } else {
            1
        };
        Self {
            centre,
            radius,
            nodes: (0..count)
                .map(|at| (PI * (at as f64 + 0.5) / count as f64).cos())
                .collect(),
        }
    }

    fn places(&self) -> impl Iterator<Item = f64> {
        self.nodes
            .iter()
            .map(|node| self.centre + self.radius * node)
    }

    /// Lagrange's weight of each node.
    fn weights(&self, value: f64) -> impl Iterator<Item = f64> {
        let place = ((value - self.centre) / self.radius).clamp(-1.0, 1.0);
        self.nodes.iter().map(move |own| {
            let others = self.nodes.iter().filter(|it| *it != own);
            let (above, below) = others.fold((1.0, 1.0), |all, other| {
                (all.0 * (place - other), all.1 * (own - other))
            });
            above / below
        })
    }
}
