//! Figures as people read them.

use crate::records::report::Estimate;
use crate::stats::Bounded;
use crate::util::text::clip;

pub const NO_FIGURE: &str = "n/a";

/// A fraction in hundredths, with one decimal, or more where that would round a figure to none or all.
fn hundredths(fraction: f64) -> String {
    let value = 100.0 * fraction;
    let from_end = value.abs().min((100.0 - value.abs()).abs());
    let decimals = match from_end {
        _ if from_end < 1e-9 => 0,
        _ if from_end < 0.01 => 4,
        _ if from_end < 0.05 || value.abs() < 1.0 => 2,
        _ => 1,
    };
    format!("{:.decimals$}", value + 0.0)
}

pub fn percent(fraction: f64) -> String {
    format!("{}%", hundredths(fraction))
}

/// A difference between two shares, in percentage points.
pub fn signed(fraction: f64) -> String {
    let sign = if fraction > 0.0 { "+" } else { "" };
    format!("{sign}{}", hundredths(fraction))
}

pub fn value(estimate: &Estimate) -> String {
    estimate.value.map_or(NO_FIGURE.to_owned(), percent)
}

/// A share with its interval, as in `61.2% (55.6 to 66.6)`.
pub fn rate(estimate: &Estimate) -> String {
    with_interval(estimate, hundredths, "%")
}

/// A change with its interval, as in `+0.24 points (-0.03 to +1.5)`.
pub fn change(estimate: &Estimate) -> String {
    with_interval(estimate, signed, " points")
}

fn with_interval(estimate: &Estimate, number: fn(f64) -> String, unit: &str) -> String {
    let (low, high) = (number(estimate.low), number(estimate.high));
    let interval = |value| format!("{}{unit} ({low} to {high})", number(value));
    estimate.value.map_or(NO_FIGURE.to_owned(), interval)
}

/// A figure that is no share, as in `0.62 (0.55 to 0.69)`.
pub fn bounded(Bounded { value, low, high }: Bounded) -> String {
    format!("{value:.2} ({low:.2} to {high:.2})")
}

/// The drawn cases behind a share, as in `409 of 557`.
pub fn hits(estimate: &Estimate) -> String {
    format!(
        "{} of {}",
        whole(estimate.hits as f64),
        count(estimate.cases)
    )
}

pub fn count(number: u64) -> String {
    whole(number as f64)
}

pub fn whole(number: f64) -> String {
    let digits = format!("{:.0}", number.abs());
    let mut grouped = String::from(if number <= -0.5 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        grouped.extend((index > 0 && (digits.len() - index) % 3 == 0).then_some(','));
        grouped.push(digit);
    }
    grouped
}

/// Rounds to two significant digits, for an estimate in a sentence.
pub fn about(number: f64) -> String {
    let unit = 10f64.powf((number.abs().log10().floor() - 1.0).max(0.0));
    whole((number / unit).round() * unit)
}

/// A number with its noun, as in `1 case` and `2 cases`.
pub fn counted(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", count(number))
}

pub fn p_value(p: f64) -> String {
    match p {
        _ if p >= 0.9995 => "1".to_owned(),
        _ if p >= 0.001 => format!("{p:.3}"),
        _ if p >= 1e-300 => format!("{p:.2e}"),
        _ => "< 1e-300".to_owned(),
    }
}

pub fn seconds(seconds: Option<f64>) -> String {
    seconds.map_or(NO_FIGURE.to_owned(), |seconds| format!("{seconds:.2} s"))
}

/// A decision, which may be free text, short enough for a cell.
pub fn label(text: &str) -> String {
    clip(text, 60)
}

/// An amount has no sign of a currency, since it is in that of the config's prices.
pub fn money(amount: f64) -> String {
    match amount {
        1000.0.. => whole(amount),
        1.0.. | 0.0 => format!("{amount:.2}"),
        0.01.. => format!("{amount:.3}"),
        _ => format!("{amount:.5}"),
    }
}

/// The cost of a thousand requests, from the cost of one.
pub fn cost_of_a_thousand(cost: Option<f64>) -> String {
    cost.map_or(NO_FIGURE.to_owned(), |cost| money(1000.0 * cost))
}

/// Lists the first `most` items, and then `rest` if there are more.
pub fn first_few(items: impl Iterator<Item = String>, most: usize, rest: &str) -> String {
    let mut shown: Vec<String> = items.take(most + 1).collect();
    if let Some(extra) = shown.get_mut(most) {
        rest.clone_into(extra);
    }
    shown.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_near_an_end_is_not_rounded_to_it() {
        let shown = [0.0, 0.000_04, 0.0039, 0.612_2, 0.9997, 1.0].map(percent);
        assert_eq!(shown, ["0%", "0.0040%", "0.39%", "61.2%", "99.97%", "100%"]);
    }

    #[test]
    fn estimates_keep_two_digits() {
        assert_eq!(
            [0.0, 7.4, 23.0, 182.8, 26_369.2].map(about),
            ["0", "7", "23", "180", "26,000"]
        );
    }
}
