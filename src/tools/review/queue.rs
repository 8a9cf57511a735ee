//! The disagreements to judge, in the review's order and each with its sides shuffled.

use std::io;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::question::{Turn, question};
use crate::config::Config;
use crate::records::{Format, Label, Ruling, draw_key};
use crate::report::web::shown;
use crate::scoring::TaskScores;
use crate::scoring::Texts;
use crate::util::error::{Error, Result};
use crate::util::files::Spooled;
use crate::util::text::{clip_pair, suggest};
use crate::verdict::{ReviewPlace, review_order};

const LONGEST_ANSWER: usize = 30_000;

/// By the fingerprint of the answers, so that candidates which say the same are judged once.
pub struct ReviewQueue {
    pub(super) items: IndexMap<String, Item>,
    /// Those that `--stratum` keeps. It is empty where all are kept.
    pub(super) strata: Vec<String>,
}

pub(super) struct Item {
    pub task: String,
    pub id: String,
    stratum: String,
    /// The candidates that gave this answer.
    pub arms: Vec<String>,
    content: Spooled,
    reference_is_a: bool,
    place: ReviewPlace,
}

/// It has no decision and no word of validity, which could tell the sides apart.
#[derive(Serialize, Deserialize)]
pub(super) struct Content {
    pub question: Vec<Turn>,
    /// The reference's and the candidate's.
    pub answers: [String; 2],
}

/// What the reviewer says, who does not know whose answer is which.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Choice {
    A,
    B,
    Both,
    Neither,
}

impl ReviewQueue {
    /// The cases of a stored run.
    pub fn of(config: &Config, tasks: &[TaskScores<'_>], texts: &Texts<'_>) -> Self {
        let mut items: IndexMap<String, Item> = IndexMap::new();
        for scores in tasks {
            for (arm, own) in &scores.candidates {
                for (place, index, answers) in review_order(config, scores, arm) {
                    let case = scores.cases[index];
                    // The key's last byte, since its first ones give the order.
                    let reference_is_a = draw_key(config.seed, answers)[31].is_multiple_of(2);
                    let item = items.entry(answers.to_owned()).or_insert_with(|| Item {
                        task: case.task.clone(),
                        id: case.id.clone(),
                        stratum: case.stratum.clone(),
                        arms: Vec::new(),
                        content: {
                            let texts = texts.of(scores.task, case);
                            let [before, after] = [own.reference, arm]
                                .map(|arm| shown(&texts, arm, &scores.of_arm(arm)[index]));
                            let content = Content {
                                question: question(config, scores.task, &texts),
                                answers: clip_pair([&before, &after], LONGEST_ANSWER),
                            };
                            Spooled::new(serde_json::to_string(&content).unwrap_or_default())
                        },
                        reference_is_a,
                        place,
                    });
                    item.place = item.place.min(place);
                    item.arms.push((*arm).to_owned());
                }
            }
        }
        items.sort_by(|_, one, _, other| one.place.cmp(&other.place));
        Self {
            items,
            strata: Vec::new(),
        }
    }

    /// Keeps these strata alone, or all if there are none. Unlike a choice by the candidate's
    /// answer, this leaves each stratum's labels a random part of its disagreements.
    pub fn narrow(&mut self, strata: &[String]) -> Result<()> {
        let known: IndexSet<&str> = self
            .items
            .values()
            .map(|item| item.stratum.as_str())
            .collect();
        if let Some(name) = strata.iter().find(|name| !known.contains(name.as_str())) {
            let hint = suggest(name, known.iter().copied());
            return Err(Error::input(format!(
                "no disagreement is in a stratum `{name}` ({hint})"
            )));
        }
        self.items
            .retain(|_, item| strata.is_empty() || strata.contains(&item.stratum));
        self.strata = strata.to_vec();
        Ok(())
    }

    /// The fingerprints of the answers.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &String> {
        self.items.keys()
    }
}

impl Item {
    pub fn content(&self) -> io::Result<Content> {
        Ok(serde_json::from_str(
            &self.content.text().map_err(io::Error::other)?,
        )?)
    }

    /// The same with the answers as A and B.
    pub fn blind(&self) -> io::Result<Content> {
        let mut content = self.content()?;
        content
            .answers
            .rotate_left(usize::from(!self.reference_is_a));
        Ok(content)
    }

    pub fn ruling(&self, choice: Choice) -> Ruling {
        match (choice, self.reference_is_a) {
            (Choice::A, true) | (Choice::B, false) => Ruling::Reference,
            (Choice::A, false) | (Choice::B, true) => Ruling::Candidate,
            (Choice::Both, _) => Ruling::Both,
            (Choice::Neither, _) => Ruling::Neither,
        }
    }

    pub fn choice(&self, ruling: Ruling) -> Option<Choice> {
        let choices = [Choice::A, Choice::B, Choice::Both, Choice::Neither];
        choices
            .into_iter()
            .find(|choice| self.ruling(*choice) == ruling)
    }

    pub fn label(
        &self,
        answers: &str,
        ruling: Option<Ruling>,
        note: &str,
        labeller: &str,
    ) -> Label {
        Label {
            format: Format,
            answers: answers.to_owned(),
            task: self.task.clone(),
            id: self.id.clone(),
            arm: self.arms[0].clone(),
            ruling,
            note: note.trim().to_owned(),
            labeller: labeller.to_owned(),
            note_by: None,
            time: jiff::Timestamp::now(),
        }
    }
}
