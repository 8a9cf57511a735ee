//! A number, with every digit that it was written with.

use crate::config::Matcher;

#[derive(Debug, Clone, PartialEq)]
pub struct Number {
    pub value: f64,
    /// The significant digits and the power of ten of the last. A float would lose a long one's end.
    exact: Option<(String, i64)>,
}

impl Number {
    /// Reads a number as JSON writes one.
    pub fn parse(written: &str) -> Option<Self> {
        let value = written.parse::<f64>().ok().filter(|it| it.is_finite())?;
        let (mantissa, power) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
        let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole.trim_start_matches('-'), decimals].concat();
        let kept = all.trim_end_matches('0');
        let shift = (all.len() - kept.len()) as i64 - decimals.len() as i64;
        let digits = kept.trim_start_matches('0').to_owned();
        let power = i64::from(power.parse::<i32>().ok()?) + shift;
        let power = if digits.is_empty() { 0 } else { power };
        Some(Self {
            value,
            exact: Some((digits, power)),
        })
    }

    /// One that was worked out, as from a fraction.
    pub fn computed(value: f64) -> Option<Self> {
        value.is_finite().then_some(Self { value, exact: None })
    }

    pub fn negated(&self) -> Self {
        Self {
            value: -self.value,
            exact: self.exact.clone(),
        }
    }

    pub fn times_ten_to(&self, more: i64) -> Option<Self> {
        let Some((digits, power)) = &self.exact else {
            return Self::computed(self.value * 10f64.powf(more as f64));
        };
        let sign = if self.value < 0.0 { "-" } else { "" };
        Self::parse(&format!("{sign}0{digits}e{}", power.checked_add(more)?))
    }

    pub fn is_near(&self, wanted: &Self, matcher: &Matcher) -> bool {
        let allowed = matcher
            .tolerance
            .max(matcher.relative_tolerance * wanted.value.abs());
        if allowed == 0.0 {
            let exact = self.exact.as_ref().zip(wanted.exact.as_ref());
            return self.value == wanted.value && exact.is_none_or(|(own, theirs)| own == theirs);
        }
        // In binary, 1.1 - 1.0 is a hair above 0.1.
        (self.value - wanted.value).abs() <= allowed * (1.0 + 1e-9)
    }
}
