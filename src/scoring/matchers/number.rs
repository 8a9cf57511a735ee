//! The number that a text gives as its answer.

use std::sync::LazyLock;

use regex::Regex;

use super::Matcher;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?<minus> \B [-−] [$€£]? )?
        (?: (?<grouped> [1-9][0-9]{0,2} (?: ,[0-9]{3} )+ (?: \.[0-9]+ )? \b )
          | (?<over> [0-9]+ ) / (?<under> [0-9]+ )
          | (?<plain> (?: [0-9]+ (?: [.,][0-9]+ )? | \B\.[0-9]+ ) (?: [eE][-+]?[0-9]+ )? ) )";
    Regex::new(pattern).expect("the pattern is fixed, and tested")
});

#[derive(Debug, Clone, PartialEq)]
pub struct Number {
    value: f64,
    /// A whole number as written, without leading zeros. A float would lose a long one's end.
    digits: Option<String>,
}

/// Reads `1,234.5`, `-$3`, `2,5`, `3/4` and `1e-3`.
pub fn last_in(text: &str) -> Option<Number> {
    let found = NUMBER.captures_iter(text).last()?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let sign = part("minus").map_or("", |_| "-");
    let written = match (part("grouped"), part("plain")) {
        (Some(grouped), _) => grouped.replace(',', ""),
        (_, Some(plain)) => plain.replace(',', "."),
        _ => (part("over")?.parse::<f64>().ok()? / part("under")?.parse::<f64>().ok()?).to_string(),
    };
    Number::parse(&format!("{sign}{written}"))
}

impl Number {
    pub fn parse(written: &str) -> Option<Self> {
        let value = written
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())?;
        let unsigned = written.trim_start_matches('-');
        let is_whole = unsigned.bytes().all(|byte| byte.is_ascii_digit());
        Some(Self {
            value,
            digits: is_whole.then(|| unsigned.trim_start_matches('0').to_owned()),
        })
    }

    pub fn is_near(&self, wanted: &Self, matcher: &Matcher) -> bool {
        let allowed = matcher
            .tolerance
            .max(matcher.relative_tolerance * wanted.value.abs());
        if allowed == 0.0 {
            let digits = self.digits.as_ref().zip(wanted.digits.as_ref());
            return self.value == wanted.value && digits.is_none_or(|(own, theirs)| own == theirs);
        }
        // In binary, 1.1 - 1.0 is a hair above 0.1.
        (self.value - wanted.value).abs() <= allowed * (1.0 + 1e-9)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::matchers::MatchKind;

    #[test]
    fn the_last_number_is_read_as_people_write_it() {
        let texts = [
            ("17 * 23 = 391.", Some(391.0)),
            ("It costs $1,234.50 in all", Some(1234.5)),
            ("a loss of -$3", Some(-3.0)),
            ("−7 degrees", Some(-7.0)),
            ("pages 3-5", Some(5.0)),
            ("2,5 Liter", Some(2.5)),
            ("0,125", Some(0.125)),
            ("3,14159", Some(314_159.0 / 100_000.0)),
            ("about 3/4 of it", Some(0.75)),
            ("p = .05", Some(0.05)),
            ("Done.5 left", Some(5.0)),
            ("6.02e23", Some(6.02e23)),
            ("1, 2, 3", Some(3.0)),
            ("\\boxed{-12}", Some(-12.0)),
            ("1/0", None),
            ("none", None),
        ];
        for (text, expected) in texts {
            assert_eq!(last_in(text).map(|number| number.value), expected, "{text}");
        }
    }

    fn is_near(given: &str, wanted: &str, tolerance: f64, relative_tolerance: f64) -> bool {
        let matcher = Matcher {
            kind: MatchKind::Number,
            extract: None,
            tolerance,
            relative_tolerance,
            ignore: Vec::new(),
        };
        last_in(given)
            .unwrap()
            .is_near(&last_in(wanted).unwrap(), &matcher)
    }

    #[test]
    fn a_tolerance_includes_its_edge() {
        assert!(is_near("1.1", "1", 0.1, 0.0));
        assert!(!is_near("1.1001", "1", 0.1, 0.0));
        assert!(is_near("-95", "-100", 0.0, 0.05));
        assert!(!is_near("100", "95", 0.0, 0.05));
    }

    #[test]
    fn without_one_every_digit_counts() {
        assert!(is_near("007", "7.0", 0.0, 0.0));
        assert!(!is_near(
            "9007199254740993",
            "9,007,199,254,740,992",
            0.0,
            0.0
        ));
    }
}
