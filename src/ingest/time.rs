//! Times as logs spell them, read as seconds since 1970. A time without a zone is in UTC.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::fmt::rfc2822;
use regex::{Captures, Regex};

/// Which of day and month comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

/// The unit is told by size: each is right for any date from 1973 to the year 5000.
/// A number such as 20260304 or 20260304170506 is a date.
pub fn from_epoch(number: f64) -> f64 {
    let compact = [
        (1e7, "%Y%m%d%H", "00"),
        (1e11, "%Y%m%d%H%M", ""),
        (1e13, "%Y%m%d%H%M%S", ""),
    ];
    if let Some((_, form, rest)) = compact
        .iter()
        .find(|it| (1.99 * it.0..2.1 * it.0).contains(&number))
        && let Ok(time) = Timestamp::strptime(format!("{form}%z"), format!("{number}{rest}+0000"))
    {
        return seconds(time);
    }
    match number.abs() {
        ..1e11 => number,
        ..1e14 => number / 1e3,
        ..1e17 => number / 1e6,
        _ => number / 1e9,
    }
}

/// An error names the text, and what to do.
pub fn parse_time(text: &str, order: Option<DateOrder>) -> Result<f64, String> {
    let text = text.trim();
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(seconds(time));
    }
    if let Ok(number) = text.replace(',', ".").parse::<f64>()
        && number.is_finite()
    {
        return Ok(from_epoch(number));
    }
    if let Ok(local) = text.parse::<jiff::civil::DateTime>() {
        return Ok(local
            .duration_since(Date::constant(1970, 1, 1).into())
            .as_secs_f64());
    }
    // That form reads any zone that it does not know, such as CET, as UTC.
    let zone = text.rsplit(' ').next().unwrap_or_default();
    let is_known = zone.ends_with(|it: char| !it.is_alphabetic())
        || "GMT UT UTC Z EST EDT CST CDT MST MDT PST PDT"
            .split(' ')
            .any(|it| it == zone);
    if is_known && let Ok(time) = rfc2822::DateTimeParser::new().parse_timestamp(text) {
        return Ok(seconds(time));
    }
    spelt_out(text, order)
}

fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

/// A date of three parts, numbers or a month's name, then perhaps a clock time and an offset. The
/// pattern only takes off the punctuation and the words around them, and jiff reads what is left.
fn spelt_out(text: &str, order: Option<DateOrder>) -> Result<f64, String> {
    const FORM: &str = r"(?xi-u) ^ (?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]* ,? \s+ )?
        (?<a> \d{1,4} | [a-z]{3} ) [a-z]{0,6} (?<mark> [-/.\s]+ )
        (?<b> \d{1,2} | [a-z]{3} ) [a-z]{0,6} [-/.,\s]+ (?<c> \d{1,4} )
        (?: (?: [\sT:,@]+ | \s+at\s+ ) (?<clock> \d\d? : \d\d )
            (?: : (?<second> \d\d ) (?: [.,] (?<fraction> \d{1,9} ) \d* )? )?
            \s* (?: (?<half> [ap] ) \.? m \.? )? \s* (?: z | utc | gmt )?
            \s* (?: (?<sign> [-+] ) (?<hours> \d\d? ) :? (?<minutes> \d\d )? )? )? $";
    static PARTS: LazyLock<Regex> = LazyLock::new(|| Regex::new(FORM).expect("the form is valid"));
    let unknown = || {
        let shown: String = text.chars().take(60).collect();
        format!("{shown:?} is not a time that can be read; write it as 2026-01-31T09:30:00Z")
    };
    let plain = text.replace(char::is_whitespace, " ");
    let parts = PARTS.captures(&plain).ok_or_else(unknown)?;
    let [year, month, day] = date_parts(&parts, order).ok_or_else(|| {
        format!(
            "{text:?} could have its day or its month first; set `date_order = \"dmy\"` or \
             `\"mdy\"` under [log]"
        )
    })?;
    let part = |name, absent| parts.name(name).map_or(absent, |part| part.as_str());
    let fields = [
        (if year.len() > 2 { "%Y" } else { "%y" }, year.to_owned()),
        (if month.len() > 2 { "%b" } else { "%m" }, month.to_owned()),
        ("%d", day.to_owned()),
        ("%H:%M", part("clock", "0:00").to_owned()),
        (
            "%S.%f",
            [part("second", "0"), part("fraction", "0")].join("."),
        ),
        (
            "%z",
            format!(
                "{}{:0>2}{}",
                part("sign", "+"),
                part("hours", "0"),
                part("minutes", "00")
            ),
        ),
    ];
    let half = parts
        .name("half")
        .map(|half| ("%p", format!("{}m", half.as_str())));
    let (formats, values): (Vec<_>, Vec<_>) = fields.into_iter().chain(half).unzip();
    let time = Timestamp::strptime(formats.join(" "), values.join(" "));
    time.map(seconds).map_err(|_| unknown())
}

/// Year, month and day; none where the order is in doubt.
fn date_parts<'a>(parts: &'a Captures, order: Option<DateOrder>) -> Option<[&'a str; 3]> {
    let (a, b, c) = (&parts["a"], &parts["b"], &parts["c"]);
    let day_first = match (a.parse::<u16>(), b.parse::<u16>(), order) {
        (Ok(_), ..) if a.len() == 4 => return Some([a, b, c]),
        (Err(_), ..) => false,
        (_, Err(_), _) => true,
        (.., Some(order)) => order == DateOrder::Dmy,
        _ if parts["mark"].starts_with('.') => true,
        (Ok(a), Ok(b), None) if a == b || a > 12 || b > 12 => a > 12,
        _ => return None,
    };
    Some(if day_first { [c, b, a] } else { [c, a, b] })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `date -u -d '2026-03-04 17:05:06' +%s`
    const MOMENT: f64 = 1_772_643_906.0;

    #[test]
    fn one_moment_in_its_usual_spellings() {
        for text in [
            "2026-03-04T17:05:06Z",
            "2026-03-04 18:05:06+01",
            "2026-03-04 17:05:06.000000",
            "2026-03-04 17:05:06,000",
            "2026-03-04 17:05:06 UTC",
            "2026-03-04 12:05:06 -0500",
            "2026/3/4 17:05:06",
            "04.03.2026 17:05:06",
            "04/Mar/2026:19:05:06 +0200",
            "Wed, 04 Mar 2026 17:05:06 GMT",
            "March 4, 2026 at 5:05:06 PM",
            "4-Mar-26 17:05:06",
            "Wednesday, March 4th, 2026 @ 5:05:06.000\u{202f}p.m.",
            "4 March 2026 18:05:06 GMT+1",
            "2026/03/04 22:35:06 +05:30",
            "20260304170506",
            " 1772643906 ",
            "1772643906,0",
            "1772643906000",
            "1772643906000000",
            "1772643906000000000",
        ] {
            assert_eq!(parse_time(text, None), Ok(MOMENT), "{text}");
        }
        let midnight = MOMENT - 61_506.0;
        assert_eq!(parse_time("20260304", None), Ok(midnight));
        assert_eq!(from_epoch(20_260_304.0), midnight);
        assert_eq!(parse_time("Mar 4 2026 12:00 am", None), Ok(midnight));
    }

    #[test]
    fn day_and_month_are_never_guessed() {
        let in_doubt = parse_time("04/03/2026 17:05:06", None).unwrap_err();
        assert!(in_doubt.contains("date_order"), "{in_doubt}");
        let dmy = Some(DateOrder::Dmy);
        assert_eq!(parse_time("04/03/2026 17:05:06", dmy), Ok(MOMENT));
        assert_eq!(
            parse_time("3/4/26 5:05:06 PM", Some(DateOrder::Mdy)),
            Ok(MOMENT)
        );
        assert_eq!(
            parse_time("3/14/2026", None),
            parse_time("2026-03-14", None)
        );
        assert!(parse_time("3/14/2026", dmy).is_err());
        assert!(parse_time("2026-03-04 17:05:06 CST", None).is_err());
        for broken in [
            "NaN",
            "Wed, 04 Mar 2026 18:05:06 CET",
            "March 2026",
            "2011-12",
            "30 Feb 2026",
            "4 Mar 2026 24:00",
        ] {
            assert!(parse_time(broken, None).is_err(), "{broken}");
        }
    }
}
