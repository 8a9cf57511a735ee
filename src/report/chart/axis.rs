//! An axis that ends on round numbers.

use crate::report::numbers::whole;

/// What an axis measures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    /// A fraction, shown in percent.
    Share,
    /// A difference between two fractions, shown in percentage points.
    Points,
    Count,
}

pub struct Axis {
    low: f64,
    high: f64,
    step: f64,
    unit: Unit,
}

impl Axis {
    /// The shortest round axis that holds all the values.
    pub fn over(values: impl IntoIterator<Item = f64>, unit: Unit) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let finite: Vec<f64> = finite.collect();
        let [low, high] =
            [f64::min, f64::max].map(|end| finite.iter().copied().reduce(end).unwrap_or(0.0));
        let least_step = if unit == Unit::Count { 1.0 } else { 1e-6 };
        let span = if high > low { high - low } else { 0.01 };
        let step = round_step(span / 4.0).max(least_step);
        let low = (low / step + 1e-9).floor() * step;
        Self {
            low,
            high: ((high / step - 1e-9).ceil() * step).max(low + step),
            step,
            unit,
        }
    }

    /// Where a value lies, from 0 at the low end to 1 at the high end.
    pub fn place(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Each tick's place and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let steps = ((self.high - self.low) / self.step).round() as usize;
        (0..=steps).map(|index| {
            let value = ((self.low / self.step).round() + index as f64) * self.step;
            (self.place(value), self.label(value + 0.0))
        })
    }

    fn label(&self, value: f64) -> String {
        let decimals = (-(100.0 * self.step).log10() - 1e-9).ceil().max(0.0) as usize;
        match self.unit {
            Unit::Count => whole(value),
            Unit::Points if value == 0.0 => "0".to_owned(),
            Unit::Points => format!("{:+.decimals$}", 100.0 * value),
            Unit::Share => format!("{:.decimals$}%", 100.0 * value),
        }
    }
}

/// The least of 1, 2 and 5 times a power of ten that reaches `step`.
fn round_step(step: f64) -> f64 {
    let power = 10f64.powf(step.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    let enough = steps
        .into_iter()
        .find(|round| *round >= step * (1.0 - 1e-9));
    enough.unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], unit: Unit) -> String {
        let axis = Axis::over(values.iter().copied(), unit);
        let labels: Vec<String> = axis.ticks().map(|(_, label)| label).collect();
        labels.join(" ")
    }

    #[test]
    fn ticks_are_round_and_hold_every_value() {
        assert_eq!(labels(&[0.0, 0.37], Unit::Share), "0% 10% 20% 30% 40%");
        assert_eq!(
            labels(&[0.987, 1.0], Unit::Share),
            "98.5% 99.0% 99.5% 100.0%"
        );
        assert_eq!(labels(&[0.0, 15.0], Unit::Count), "0 5 10 15");
        assert_eq!(labels(&[0.0, f64::NAN], Unit::Count), "0 1");
    }
}
