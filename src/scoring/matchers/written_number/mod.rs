//! The last number of a text, read whole or not at all.
//!
//! The text is first spelt plainly. The last run of digits and of the signs that join them must then
//! fit one known form from end to end, and nothing beside it may make it a piece of something larger.

mod plain;

use std::sync::LazyLock;

use regex::Regex;

use super::number::Number;
use crate::config::Matcher;
use crate::scoring::unknown::{Mark, Unknown};

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are fixed, and tested")
}

/// Digits, with whatever joins them to more digits.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) (?: \B\. )? [0-9]+ (?:
        (?: [.,'_] | \ ?[eE][-+]? | \ *[x*/^]\ *\(?[-+]? | \ *[-+~]\ * | : | \ + ) [0-9]+ )*",
    )
});
/// A product with a power of ten, in each of its spellings.
static SCIENTIFIC: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:(.+?) ?[eE]|(?:(.+?) *[x*] *)?10 *\^ *\(?)([-+]?[0-9]{1,4})$"));
static FRACTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:([0-9]+) ([0-9]{1,2})|([0-9.,]+)) */ *([0-9.,]+)$"));
/// Thousands in threes, or in the Indian twos, and then decimals after another sign.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) ^ (?:
        ( [1-9][0-9]{0,2} (?: ,[0-9]{3} )+ | [1-9][0-9]? (?: ,[0-9]{2} )+ ,[0-9]{3} ) (?: \.([0-9]+) )?
      | ( [0-9]* ) [.,] ( [0-9]+ )
      | ( [1-9][0-9]{0,2} (?: \.[0-9]{3} )+ ) (?: ,([0-9]+) )?
      | ( [1-9][0-9]{0,2} (?: [\ '_][0-9]{3} )+ | [0-9]+ ) (?: [.,]([0-9]+) )? ) $",
    )
});
/// What may stand between a sign and its digits: a currency, or emphasis.
const PADDING: &str = r"(?:[\p{Sc}*_`]+ ?|(?:[A-Z]{3}|[A-Z]{1,2}\$|Rs\.?|kr\.?) ?)*";
static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    let sure = r"(?:^|[^A-Za-z0-9)\-])-|(?i:\b(?:minus|negative) )|负|零下";
    let doubtful = r"- *|± *|(?i:\b(?:moins|menos|meno) )";
    regex(&format!("(?:(?<sure>{sure})|{doubtful}){PADDING}$"))
});
static OPENING: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"\( *{PADDING}$")));
static CLOSING: LazyLock<Regex> = LazyLock::new(|| regex(r"^ ?(?:[\p{Sc}%]|[A-Za-z]+)? *\)"));
static SIGN_AFTER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?: ?(?:\p{Sc}|\p{L}+))?-(?:$|\P{L})"));
/// After these, a number is an operand, the end of a range, the lesser unit of two, or part of a name.
static PIECE_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x) (?:
        (?: [\^/√±<>≤≥≠] | [\w)]_ | \\[a-z]+ | \b(?:sqrt|log|ln|exp|sin|cos|tan|root\ of) ) [\ (\[]*
      | (?: [0-9)π%] | \b[a-z] ) \ * (?: [+x] | \* | \)\ *- | \ -\ ) [\ (]*
      | [0-9] [,.]{2,}
      | [0-9] %? \ ? (?i: to | of | out\ of | in | over | and | or | point | by | times | plus | minus | less
            | - | ['"°] | [点分之万亿千百到至]+
            | (?: hundred | thousand | million | billion | feet | foot | ft | pounds? | lbs? | stone
                | years? | days? | hours? | hrs? | h | minutes? | mins? | dollars? | euros? ) ,? (?: \ and )? ) \ ?
    ) \p{Sc}? $"#,
    )
});
static PIECE_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) ^ (?: \)* \ * (?: [\^√π] | \\[a-z] | \*\ *[a-z(] | \+\ *[a-z(] | / \ * (?: [(√π\\] | [a-z]\b ) )
        | [a-fijxyz]\b | \ ?pi\b | \([0-9] | \ (?: and\ a\ (?:half|third|quarter) | squared | cubed | factorial )\b )",
    )
});
/// Letters that run into a number make it part of a name, such as `B12`, unless they are a currency.
static NAME_BEFORE: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Za-z]$"));
static CURRENCY_BEFORE: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:[A-Z]{3}|Rs|kr)$"));
static SCALE: LazyLock<Regex> = LazyLock::new(|| regex(r"^[ -]?([A-Za-zÀ-ÿ]+|[百千万亿億萬]+)"));

/// Alike only under every reading, and unlike only under every one.
pub fn are_alike(matcher: &Matcher, given: &str, wanted: &str) -> Mark {
    let wanted = readings(wanted).ok_or(Unknown::Truth("a number"))?;
    let Some(given) = readings(given) else {
        return Ok(false);
    };
    let (given, wanted) = (given?, wanted?);
    let is_near = |(own, theirs): (&Number, &Number)| own.is_near(theirs, matcher);
    if given.len() == wanted.len() && given.iter().zip(&wanted).all(is_near) {
        return Ok(true);
    }
    let mut pairs = given
        .iter()
        .flat_map(|own| wanted.iter().map(move |theirs| (own, theirs)));
    match pairs.any(is_near) {
        true => Err(Unknown::Number),
        false => Ok(false),
    }
}

/// Each value that the last number may have: `(5)` may be negative, and `3k` may be 3,000. None
/// where the text has no number.
fn readings(text: &str) -> Option<Result<Vec<Number>, Unknown>> {
    let text = plain::spelling(text);
    let last = text.rfind(char::is_numeric)?;
    let run = RUN.find_iter(&text).last().filter(|run| run.end() > last);
    let read =
        |run: regex::Match<'_>| in_context(&text[..run.start()], run.as_str(), &text[run.end()..]);
    Some(run.and_then(read).ok_or(Unknown::Number))
}

fn in_context(before: &str, run: &str, after: &str) -> Option<Vec<Number>> {
    let sign = SIGN.captures(before);
    let sure = sign.as_ref().and_then(|sign| sign.name("sure"));
    // The letter before a hyphen is a part of the match, and no part of the sign.
    let unsigned = match sure {
        Some(sure) if sure.as_str().ends_with('-') => &before[..sure.end() - 1],
        _ => before,
    };
    let is_in_a_name = NAME_BEFORE.is_match(before) && !CURRENCY_BEFORE.is_match(before);
    if is_in_a_name
        || [before, unsigned]
            .iter()
            .any(|it| PIECE_BEFORE.is_match(it))
        || PIECE_AFTER.is_match(after)
    {
        return None;
    }
    let number = unsigned_number(run)?;
    let scaled = scales(after)
        .into_iter()
        .map(|power| number.times_ten_to(power));
    let sizes: Vec<Number> = scaled.collect::<Option<_>>()?;
    // Accounts put a debit in parentheses, or its sign after it.
    let may_be_a_debit =
        OPENING.is_match(before) && CLOSING.is_match(after) || SIGN_AFTER.is_match(after);
    let negated = Vec::from_iter(sizes.iter().map(Number::negated));
    Some(match sure {
        Some(_) => negated,
        None if sign.is_some() || may_be_a_debit => [sizes, negated].concat(),
        None => sizes,
    })
    .filter(|all| !all.is_empty())
}

/// The powers of ten that the word after a number may stand for. There are none if it is unknown.
fn scales(after: &str) -> Vec<i64> {
    let Some(found) = SCALE.captures(after) else {
        return vec![0];
    };
    let (word, rest) = (&found[1], &after[found[0].len()..]);
    let lower = word.to_lowercase();
    let own = match lower.as_str() {
        "hundred" | "百" => vec![2],
        "thousand" | "tausend" | "mille" | "千" => vec![3],
        "万" | "萬" => vec![4],
        "lakh" | "lakhs" => vec![5],
        "million" | "millions" | "millionen" | "millones" | "mio" | "mln" | "mn" | "百万" => {
            vec![6]
        }
        "crore" | "crores" | "千万" => vec![7],
        "亿" | "億" => vec![8],
        "billion" | "billions" | "bn" | "mrd" | "milliard" | "milliards" | "milliarden" => vec![9],
        "trillion" | "trillions" | "tn" | "万亿" => vec![12],
        "k" => vec![0, 3],
        "mil" => vec![0, 3, 6],
        _ if word == "M" || word == "MM" || found[0] == *"m" => vec![0, 6],
        _ if word == "B" => vec![0, 9],
        _ if word == "T" => vec![0, 12],
        "dozen" | "halves" | "thirds" | "quarters" | "fifths" | "tenths" | "hundredths"
        | "thousandths" => Vec::new(),
        _ if ["illion", "illón", "ilhõ", "ilion", "iliard"]
            .iter()
            .any(|it| lower.contains(it)) =>
        {
            Vec::new()
        }
        _ if word.starts_with(['百', '千', '万', '萬', '亿', '億']) => Vec::new(),
        _ => return vec![0],
    };
    // One such word may multiply another, as in `3 hundred thousand`.
    match own.len() == 1 && scales(rest) != [0] {
        true => Vec::new(),
        false => own,
    }
}

fn unsigned_number(run: &str) -> Option<Number> {
    if let Some(parts) = SCIENTIFIC.captures(run) {
        let mantissa = parts.get(1).or(parts.get(2)).map_or("1", |it| it.as_str());
        return decimal(mantissa)?.times_ten_to(parts[3].parse().ok()?);
    }
    let Some(parts) = FRACTION.captures(run) else {
        return decimal(run);
    };
    let value = |place: usize| Some(decimal(parts.get(place)?.as_str())?.value);
    let (over, under) = (value(2).or(value(3))?, value(4)?);
    match parts.get(1) {
        Some(_) if over >= under => None,
        Some(_) => Number::computed((value(1)? * under + over) / under),
        None => Number::computed(over / under),
    }
}

/// `1,250` is over a thousand, and `1.250` is under two.
fn decimal(written: &str) -> Option<Number> {
    let parts = GROUPED.captures(written)?;
    let mut found = parts.iter().skip(1).flatten().map(|part| part.as_str());
    let whole: String = found.next()?.chars().filter(char::is_ascii_digit).collect();
    Number::parse(&format!("0{whole}.{}", found.next().unwrap_or("0")))
}

#[cfg(test)]
mod tests;
