//! A speed for requests of which some were cancelled, and so needed more than their time.
//!
//! Those are the slow ones, so a fit on the others alone is too fast. Times are taken to scatter
//! log-normally about what their tokens predict, and the fit is by expectation and maximization.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::request::Tokens;
use super::speed;
use crate::records::capacity::Speed;

const ROUNDS: usize = 8;
/// A cut is taken to lie within this many deviations. Further out, the normal tail is too thin to divide by.
const FURTHEST: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Timed {
    pub tokens: Option<Tokens>,
    pub seconds: f32,
    pub cut_short: bool,
}

#[derive(Clone, Copy)]
pub struct CensoredFit {
    /// There is no speed where tokens do not explain the times, which are then expected to be alike.
    pub speed: Option<Speed>,
    /// The mean and the deviation of the logarithm of a time over its prediction.
    mean: f64,
    deviation: f64,
}

impl CensoredFit {
    pub fn to(requests: impl Iterator<Item = Timed> + Clone) -> Self {
        let whole = requests.clone().filter(|request| !request.cut_short);
        let unfitted = Self {
            speed: None,
            mean: 0.0,
            deviation: 1.0,
        };
        let first = unfitted.refitted(whole);
        let has_cut = requests
            .clone()
            .any(|request| request.cut_short && first.predicted(request).is_some());
        let rounds = if has_cut { ROUNDS } else { 0 };
        (0..rounds).fold(first, |fitted, _| fitted.refitted(requests.clone()))
    }

    /// The logarithm of the time that it needed over the time that its tokens predict.
    pub fn excess(self, request: Timed) -> Option<f64> {
        Some((self.needed(request)?.0 / self.predicted(request)?).ln())
    }

    fn predicted(self, request: Timed) -> Option<f64> {
        match self.speed {
            Some(speed) => Some(speed::seconds(speed, request.tokens?)),
            None => Some(1.0),
        }
    }

    /// The seconds that it probably needed, and the variance left in their logarithm.
    fn needed(self, request: Timed) -> Option<(f64, f64)> {
        let had = f64::from(request.seconds);
        if !request.cut_short {
            return Some((had, 0.0));
        }
        let predicted = self.predicted(request)?;
        let cut_at = (((had / predicted).ln() - self.mean) / self.deviation).min(FURTHEST);
        let normal = Normal::standard();
        let beyond = normal.pdf(cut_at) / normal.sf(cut_at);
        let variance = self.deviation.powi(2) * (1.0 + beyond * (cut_at - beyond));
        let needed = predicted * (self.mean + self.deviation * beyond + variance / 2.0).exp();
        Some((needed.max(had), variance))
    }

    fn refitted(self, requests: impl Iterator<Item = Timed> + Clone) -> Self {
        let completed = requests.filter_map(|request| Some((request, self.needed(request)?)));
        // Without a speed so far, a cancelled request's time owes nothing to its tokens.
        let sized = completed
            .clone()
            .filter(|(request, _)| self.speed.is_some() || !request.cut_short);
        let speed = speed::fit(
            sized.filter_map(|(request, (seconds, _))| Some((request.tokens?, seconds as f32))),
        );
        let next = Self {
            speed: speed.or(self.speed),
            ..self
        };
        let [mut count, mut sum, mut squares] = [0.0; 3];
        for (request, (seconds, variance)) in completed {
            let Some(predicted) = next.predicted(request) else {
                continue;
            };
            let excess = (seconds / predicted).ln() - variance / 2.0;
            count += 1.0;
            sum += excess;
            squares += excess * excess + variance;
        }
        let mean = sum / f64::max(count, 1.0);
        let variance = squares / f64::max(count, 1.0) - mean * mean;
        Self {
            mean,
            deviation: variance.max(1e-6).sqrt(),
            ..next
        }
    }
}
