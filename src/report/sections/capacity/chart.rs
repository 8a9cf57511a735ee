//! Overflow by hour.

use jiff::Timestamp;

use crate::records::capacity::{Forecast, Hour};
use crate::report::chart::{Lines, Plot, Series, Unit};
use crate::report::document::Document;

/// A longer log is folded onto one day.
const MOST_HOURS: i64 = 72;

pub fn write(document: &mut Document, forecast: &Forecast) {
    let number = |hour: &Hour| hour.start.as_second().div_euclid(3600);
    let hours = forecast
        .arms
        .values()
        .flat_map(|arm| &arm.hours)
        .map(number);
    let Some((first, last)) = hours.clone().min().zip(hours.max()) else {
        return;
    };
    let is_folded = last - first >= MOST_HOURS;
    let day = Timestamp::from_second(3600 * first).unwrap_or_default();
    let (steps, period) = match is_folded {
        true => (0..=23, "of the day (UTC), over all days".to_owned()),
        false => (first..=last, format!("(UTC), from {}", day.strftime("%F"))),
    };
    let overflow_at = |hours: &[Hour], step: i64| {
        let step_of = |hour| match is_folded {
            true => number(hour).rem_euclid(24),
            false => number(hour),
        };
        let own = || hours.iter().filter(|hour| step_of(hour) == step);
        let requests: f64 = own().map(|hour| hour.requests as f64).sum();
        let lost: f64 = own().map(|hour| hour.overflow * hour.requests as f64).sum();
        (requests > 0.0).then(|| lost / requests)
    };
    let series = forecast.arms.iter().map(|(name, arm)| Series {
        name: name.clone(),
        values: Vec::from_iter(steps.clone().map(|step| overflow_at(&arm.hours, step))),
    });
    let time_of_day = |step: i64| format!("{:02}:00", step.rem_euclid(24));
    let lines = Lines {
        steps: steps.clone().map(time_of_day).collect(),
        unit: Unit::Share,
        series: series.collect(),
    };
    document.chart(format!("Overflow by hour {period}"), Plot::Lines(lines));
}
