//! What the logged values of one field, or the texts of the answers, look like.

use indexmap::IndexMap;
use serde_json::Value;

use crate::expr::label_of;
use crate::ingest::loose_name;

pub const MAX_LABELS: usize = 150;
/// A key that is one of these, or ends in one, says why an answer was given or how sure it is.
const EXPLAINING: &str = "reason reasons reasoning rationale explanation justification thought \
    thoughts thinking scratchpad confidence confidencescore confidencelevel certainty";

#[derive(Default)]
pub struct Values {
    pub counts: IndexMap<String, usize>,
    fractions: usize,
}

impl Values {
    pub fn add(&mut self, label: &str) {
        *self.counts.entry(label.to_owned()).or_default() += 1;
    }

    pub fn add_json(&mut self, value: &Value) {
        self.fractions += usize::from(value.as_f64().is_some_and(|it| it.fract() != 0.0));
        let is_scalar = !value.is_array() && !value.is_object();
        label_of(value)
            .iter()
            .filter(|it| is_scalar && !it.is_empty())
            .for_each(|it| self.add(it));
    }

    pub fn total(&self) -> usize {
        self.counts.values().sum()
    }

    fn share(&self, test: fn(&str) -> bool) -> f64 {
        let passing = self.counts.iter().filter(|(text, _)| test(text));
        passing.map(|(_, count)| *count as f64).sum::<f64>() / self.total().max(1) as f64
    }

    pub fn are_short(&self) -> bool {
        self.share(|text| text.len() <= 50 && text.split_whitespace().count() <= 3) >= 0.9
    }

    /// Labels are short, and repeat once there are enough of them to.
    pub fn look_like_labels(&self) -> bool {
        let (total, distinct) = (self.total(), self.counts.len());
        let repeats = total < 10 || 2 * distinct <= total;
        self.are_short() && distinct <= MAX_LABELS && repeats && self.fractions == 0
    }

    /// Such as `R217`.
    pub fn look_like_codes(&self) -> bool {
        self.share(|text| {
            text.chars()
                .all(|it| it.is_ascii_graphic() && !it.is_ascii_lowercase())
        }) > 0.5
    }

    /// Sentences, which two good answers would word differently. Some scripts have no spaces.
    pub fn look_like_prose(&self) -> bool {
        self.share(|text| {
            let is_word = |word: &&str| {
                word.chars()
                    .all(|it| it.is_alphabetic() || ".,!?'’-".contains(it))
            };
            let unspaced = text
                .chars()
                .filter(|it| it.is_alphabetic() && it.len_utf8() > 2);
            text.split_whitespace().filter(is_word).count() >= 6 || unspaced.count() >= 20
        }) > 0.5
    }

    pub fn commonest_first(&self) -> Vec<(String, usize)> {
        self.counts
            .clone()
            .sorted_by(|_, a, _, b| b.cmp(a))
            .collect()
    }
}

pub fn is_explaining_name(key: &str) -> bool {
    EXPLAINING
        .split(' ')
        .any(|name| loose_name(key).ends_with(name))
}
