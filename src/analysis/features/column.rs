//! From the values of one field to the conditions on it, each with its words and its cases.

use indexmap::IndexMap;

use crate::config::spelling::field;
use crate::stats::CaseSet;
use crate::util::text::may_be_abridged;

const MOST_VALUES: usize = 100;
/// Numbers are cut at these quantiles.
const CUTS: [f64; 11] = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];

pub struct Feature {
    pub kind: Kind,
    /// What it is a condition on, in words.
    pub subject: String,
    pub when: String,
    pub words: String,
    /// By place among the cases that are searched.
    pub cases: CaseSet,
}

/// From the simplest to the least simple.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Slice,
    Calls,
    Value,
    Script,
    Number,
    Items,
    Length,
    Word,
}

/// One value for each case that has it.
#[derive(Default)]
pub struct Column {
    pub labels: IndexMap<String, Vec<usize>>,
    numbers: Vec<(usize, f64)>,
}

impl Column {
    pub fn add_number(&mut self, place: usize, number: f64) {
        self.numbers.push((place, number));
    }

    /// One value past the limit shows that there are too many.
    pub fn add_label(&mut self, place: usize, label: &str) {
        if (self.labels.len() <= MOST_VALUES || self.labels.contains_key(label))
            && !may_be_abridged(label)
        {
            self.labels.entry(label.to_owned()).or_default().push(place);
        }
    }

    pub fn features(&self, kind: Kind, path: &[String], all: usize) -> Vec<Feature> {
        let (name, said) = (expression(path), in_words(path));
        // Rows that were not drawn may lack the field, or hold something else there.
        let guard = match kind {
            Kind::Value | Kind::Calls => String::new(),
            Kind::Number => format!("{name} is number and "),
            _ => format!("{name} is defined and "),
        };
        let feature = |when: String, words: String, cases| Feature {
            kind,
            subject: format!("{name} {kind:?}"),
            when: guard.clone() + &when,
            words,
            cases,
        };
        let mut features = Vec::new();
        for (label, members) in self
            .labels
            .iter()
            .filter(|_| self.labels.len() <= MOST_VALUES)
        {
            let (when, words) = match kind {
                Kind::Script => (
                    format!("{name} | script == '{label}'"),
                    format!("{said} is in {label} script"),
                ),
                _ => (
                    format!("{name} == {label}"),
                    format!("{said} is {}", label.replace("\\'", "'")),
                ),
            };
            features.push(Feature {
                subject: when.clone(),
                ..feature(when, words, set_of(members.iter().copied(), all))
            });
        }
        let mut sorted = Vec::from_iter(self.numbers.iter().map(|it| it.1));
        sorted.sort_by(f64::total_cmp);
        let mut cuts = Vec::from_iter(
            CUTS.iter()
                .filter_map(|share| sorted.get((share * sorted.len() as f64) as usize).copied()),
        );
        sorted.dedup();
        cuts.dedup();
        for cut in if sorted.len() <= CUTS.len() {
            sorted
        } else {
            cuts
        } {
            for (sign, side) in [
                (">=", format!("at least {cut}")),
                ("<", format!("under {cut}")),
            ] {
                let (when, words) = match kind {
                    Kind::Calls if cut == 2.0 && sign == ">=" => (
                        "logged.tools | length".to_owned(),
                        "production made several tool calls".to_owned(),
                    ),
                    Kind::Calls => (
                        "logged.tools | length".to_owned(),
                        format!("production's tool calls number {side}"),
                    ),
                    Kind::Items => (
                        format!("{name} | length"),
                        format!("{said} has {side} items"),
                    ),
                    Kind::Length => (
                        format!("{name} | length"),
                        format!("{said} has {side} characters"),
                    ),
                    _ => (name.clone(), format!("{said} is {side}")),
                };
                let members = self
                    .numbers
                    .iter()
                    .filter(|it| (it.1 >= cut) == (sign == ">="))
                    .map(|it| it.0);
                features.push(feature(
                    format!("{when} {sign} {cut}"),
                    words,
                    set_of(members, all),
                ));
            }
        }
        features
    }
}

pub fn set_of(members: impl Iterator<Item = usize>, cases: usize) -> CaseSet {
    let mut set = CaseSet::empty(cases);
    members.for_each(|it| set.insert(it));
    set
}

pub fn expression(path: &[String]) -> String {
    field("row", path).replace("['-1']", "[-1]")
}

pub fn in_words(path: &[String]) -> String {
    match path {
        [.., last, content] if last == "-1" && content == "content" => {
            "the last message".to_owned()
        }
        _ => format!("`{}`", expression(path).trim_start_matches("row.")),
    }
}
