use rand::{RngExt, SeedableRng};

use super::{are_alike, readings};
use crate::config::{MatchKind, Matcher};

const EXACT: Matcher = Matcher::exact(MatchKind::Number);

fn values(text: &str) -> Option<Vec<f64>> {
    Some(readings(text)?.ok()?.iter().map(|it| it.value).collect())
}

#[test]
fn the_last_number_is_read_as_people_write_it() {
    for (text, expected) in [
        ("17 * 23 = 391.", 391.0),
        ("It costs $1,234.50 in all", 1234.5),
        ("a loss of -$3", -3.0),
        ("$-3", -3.0),
        ("−7 degrees", -7.0),
        ("minus 7", -7.0),
        ("The answer is **-7**", -7.0),
        ("Total: **42**", 42.0),
        ("x = 4", 4.0),
        ("答案是-5", -5.0),
        ("答案是５。", 5.0),
        ("2,5 Liter", 2.5),
        ("0,125", 0.125),
        ("1.250,50", 1250.5),
        ("1.250.000", 1_250_000.0),
        ("7 450", 7450.0),
        ("7\u{202f}250", 7250.0),
        ("1'234.5", 1234.5),
        ("12,34,567", 1_234_567.0),
        ("about 3/4 of it", 0.75),
        ("1 1/2 cups", 1.5),
        ("1½", 1.5),
        ("p = .05", 0.05),
        ("Done.5 left", 5.0),
        ("6.02e23", 6.02e23),
        ("3.2 x 10^5", 320_000.0),
        ("3.2×10⁻³", 0.0032),
        (r"3.2 \times 10^{5}", 320_000.0),
        ("1, 2, 3", 3.0),
        ("12 m^2", 12.0),
        ("12 m²", 12.0),
        (r"9.8\,\text{m/s}^2", 9.8),
        ("USD500", 500.0),
        ("3.5 million", 3_500_000.0),
        ("3万", 30_000.0),
        ("5 miles", 5.0),
        ("50%", 50.0),
        ("٤٢", 42.0),
        (r"\boxed{-12}", -12.0),
        (r"\boxed{7{,}250}", 7250.0),
        (r"$\boxed{\frac{1}{8}}$", 0.125),
        (r"\(-\dfrac{1}{8}\)", -0.125),
        (r"2\frac{1}{4}", 2.25),
        ("Steps:\n1\n250", 250.0),
    ] {
        assert_eq!(values(text), Some(vec![expected]), "{text}");
    }
}

#[test]
fn a_piece_of_a_number_is_never_taken_for_it() {
    for text in [
        "pages 3-5",
        "3 to 5",
        "3 out of 5",
        "3:45",
        "1h30",
        "5 feet 11 inches",
        "2 million 500 thousand",
        "3 hundred thousand",
        "2026-03-04",
        "1.2.3",
        "in 2020 450",
        "1/0",
        "2^8",
        "3 + 4",
        "3 + 4i",
        "x^2",
        "B12",
        "√2",
        "2π",
        "5 ± 2",
        "2 and a half",
        r"2\sqrt{3}",
        r"\frac{\pi}{4}",
        r"\frac{x+1}{4}",
        r"\frac{3}{x}",
        r"0.\overline{3}",
    ] {
        assert!(
            readings(text).is_some_and(|it| it.is_err()),
            "{text}: {:?}",
            values(text)
        );
    }
}

#[test]
fn a_doubtful_sign_or_scale_decides_only_where_it_does_not_matter() {
    let mark = |given, wanted| are_alike(&EXACT, given, wanted).ok();
    assert_eq!(
        [mark("(500)", "500"), mark("3k", "3"), mark("3k", "3000")],
        [None; 3]
    );
    assert_eq!([mark("(500)", "400"), mark("3k", "4k")], [Some(false); 2]);
    assert_eq!(mark("about 3k", "3K"), Some(true));
}

#[test]
fn a_tolerance_includes_its_edge_and_without_one_every_digit_counts() {
    let is_near = |given, wanted, tolerance, relative_tolerance| {
        let matcher = Matcher {
            tolerance,
            relative_tolerance,
            ..EXACT
        };
        are_alike(&matcher, given, wanted).unwrap()
    };
    assert!(is_near("1.1", "1", 0.1, 0.0));
    assert!(!is_near("1.1001", "1", 0.1, 0.0));
    assert!(is_near("-95", "-100", 0.0, 0.05));
    assert!(!is_near("100", "95", 0.0, 0.05));
    assert!(is_near("007", "7.0", 0.0, 0.0));
    assert!(!is_near(
        "9007199254740993",
        "9,007,199,254,740,992",
        0.0,
        0.0
    ));
    assert!(!is_near(
        "0.12345678901234567891",
        "0.12345678901234567892",
        0.0,
        0.0
    ));
}

const FORMS: usize = 18;

/// Writes an amount of hundredths. No form has three decimals, which two conventions read apart.
fn written(cents: i64, form: usize, sign: usize, frame: usize) -> String {
    let (size, (whole, part)) = (cents.abs(), (cents.abs() / 100, cents.abs() % 100));
    let grouped = |between: &str, point: &str| {
        let digits = Vec::from_iter(whole.to_string().chars().map(String::from));
        let groups = Vec::from_iter(digits.rchunks(3).rev().map(|group| group.concat()));
        format!("{}{point}{part:02}", groups.join(between))
    };
    let raised = |power: usize| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(power).unwrap();
    let digits = format!("{size:03}");
    let (mantissa, power) = (
        format!("{}.{}", &digits[..1], &digits[1..]),
        digits.len() - 3,
    );
    let body = match form {
        0 => grouped("", "."),
        1 => grouped("", ","),
        2 => grouped(",", "."),
        3 => grouped(".", ","),
        4 => grouped(" ", ","),
        5 => grouped("\u{202f}", "."),
        6 => grouped("’", "."),
        7 => grouped("{,}", "."),
        8 => grouped(r"\,", "{,}"),
        9 => format!("{mantissa}e{power}"),
        10 => format!("{mantissa} x 10^{power}"),
        11 => format!("{mantissa}×10{}", raised(power)),
        12 => format!(r"{mantissa} \cdot 10^{{{power}}}"),
        13 => format!("{size}/100"),
        14 => format!(r"\frac{{{size}}}{{100}}"),
        15 => format!("{whole} {part}/100"),
        16 => format!("{}.{:08} million", size / 100_000_000, size % 100_000_000),
        _ => grouped("", ".")
            .chars()
            .map(|it| char::from_u32(it as u32 + 0xfee0).unwrap())
            .collect(),
    };
    let signed = match (cents < 0, sign) {
        (false, 0..3) => body,
        (false, _) => format!("${body}"),
        (true, 0) => format!("-{body}"),
        (true, 1) => format!("−{body}"),
        (true, 2) => format!("minus {body}"),
        (true, 3) => format!("-${body}"),
        (true, 4) => format!("({body})"),
        (true, _) => format!("{body}-"),
    };
    let frames = [
        "#",
        "The answer is #.",
        r"\boxed{#}",
        "**#**",
        "# m^2",
        "答案是 #。",
        "3 + 4 = # kg",
    ];
    frames[frame].replace('#', &signed)
}

#[test]
fn two_different_numbers_are_never_alike_and_one_number_is_never_unlike_itself() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(14);
    let mut found_alike = 0;
    for _ in 0..4000 {
        let digits = random.random_range(1..11);
        let one = random.random_range(-(10i64.pow(digits))..10i64.pow(digits));
        // The other shares its end, its digits or its size, which is when a piece would mislead.
        let other = match random.random_range(0..4) {
            0 => -one,
            1 => one * 10,
            2 => one % 10i64.pow(random.random_range(1..=digits)),
            _ => one + 10i64.pow(random.random_range(0..=digits)),
        };
        let mut write = |cents| {
            written(
                cents,
                random.random_range(0..FORMS),
                random.random_range(0..6),
                random.random_range(0..7),
            )
        };
        let (first, again, second) = (write(one), write(one), write(other));
        assert!(
            one == other || are_alike(&EXACT, &first, &second) != Ok(true),
            "{first} | {second}"
        );
        let same = are_alike(&EXACT, &first, &again);
        assert_ne!(same, Ok(false), "{first} | {again}");
        found_alike += usize::from(same == Ok(true));
    }
    assert!(found_alike > 2800, "{found_alike}");
}
