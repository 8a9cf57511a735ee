//! The small record that is kept of each answer.

use std::num::NonZeroU32;

use indexmap::IndexSet;

use super::answer::ParsedAnswer;
use super::gain::Gain;
use crate::records::report::FormFault;
use crate::records::{Stage, Step, Usage};
use crate::stats::Observation;
use crate::util::text::abridged;

/// A scored answer, valid or not, or why there is none.
pub type Outcome = Result<Score, Missing>;

/// The same before it is scored.
pub(super) type Parsed = Result<ParsedAnswer, Missing>;

/// Why a case has no answer. That says nothing about the model, so it is never a disagreement.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Missing {
    #[error("not asked yet")]
    NotAsked,

    #[error("{0}")]
    Failed(String),
}

/// All that any figure or gate needs to know of one answer. Its words are [`Symbol`]s, so its
/// size does not follow the answer's.
#[derive(Debug, Clone)]
pub struct Score {
    pub decision: Symbol,
    pub invalid: Option<Symbol>,
    /// Each of the two marks is true, false or unknown.
    pub agrees: Option<bool>,
    pub correct: Option<bool>,
    /// Like `agrees`, but an invalid answer that comes again counts too, and `expected` has no say.
    pub reproduces: Option<bool>,
    /// The place of the `expected` entry that accepts its change.
    pub accepted_by: Option<usize>,
    /// A candidate's `excess`.
    pub excess: Observation,
    pub gain: Gain,
    pub form: Option<FormFault>,
    pub tool_calls: u16,
    /// Why a mark, or what it contributes to a gate, is unknown.
    pub unknown_cause: Option<Symbol>,
    pub confidence: Option<f64>,
    /// The name and the value of each of the config's `fields`.
    pub fields: Box<[(Symbol, Symbol)]>,
    /// Whether each leaf is like the reference's, and like the truth's.
    pub paths: Box<[(Symbol, Option<bool>)]>,
    pub truth_paths: Box<[(Symbol, Option<bool>)]>,
    /// A reference's first leaves, by path: once without a value, and again with one that is short.
    pub leaves: Box<[(Symbol, Option<Symbol>)]>,
    /// What a candidate's answer contributes to each of the task's gates.
    pub gates: Vec<Observation>,
    /// The key that a review labels, unless a candidate's answer is plainly like the reference's.
    pub label_key: Option<Symbol>,
    /// Whether `[capacity.review]` sends it on to the hosted model.
    pub is_escalated: bool,
    /// The answer's length, by which a plan guesses its tokens where no server counted them.
    pub bytes: usize,
    pub usage: Usage,
    pub notes: Vec<Symbol>,
    /// Each endpoint behind it, with its server's account of its model.
    pub served_by: Box<[(Symbol, Symbol)]>,
    /// What the server called its model in this reply.
    pub named: Option<Symbol>,
    pub route: PipelineRoute,
}

/// How a cascade or a race came by an answer.
#[derive(Debug, Clone)]
pub struct PipelineRoute {
    pub stage: Option<Stage>,
    pub steps: Box<[Step]>,
    /// Whether a what-if passed the case on to production's logged answer.
    pub from_log: bool,
    /// Whether a race's greedy path settled it alone, and whether a sampled path won it.
    pub greedy_alone: bool,
    pub sampled_won: bool,
}

impl Score {
    pub fn is_valid(&self) -> bool {
        self.invalid.is_none()
    }

    /// Whether a cascade kept its first stage's answer.
    pub fn is_first_stage(&self) -> bool {
        self.route.stage == Some(Stage::First)
    }
}

/// Stands for a text, such as a decision. Within one task, equal texts have equal symbols.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(NonZeroU32);

/// The distinct texts behind a task's symbols.
#[derive(Clone, Default)]
pub struct Symbols(IndexSet<Box<str>>);

impl Symbols {
    pub(super) fn intern(&mut self, text: &str) -> Symbol {
        let known = self.0.get_index_of(text);
        Symbol(
            NonZeroU32::MIN
                .saturating_add(known.unwrap_or_else(|| self.0.insert_full(text.into()).0) as u32),
        )
    }

    /// For what an answer or a row says, which may be of any length.
    pub(super) fn intern_abridged(&mut self, text: &str) -> Symbol {
        self.intern(&abridged(text))
    }

    pub(super) fn text(&self, symbol: Symbol) -> &str {
        &self.0[symbol.0.get() as usize - 1]
    }
}

/// One further asking of a case. The reference's side is none where nothing can give it again.
pub struct Pair<T> {
    pub candidate: T,
    pub reference: Option<T>,
}

impl<T> Pair<T> {
    /// As many as both sides have answered.
    pub(super) fn all(candidate: Vec<T>, reference: Option<Vec<T>>) -> Vec<Self> {
        let (own, pair) = (candidate.into_iter(), |(candidate, reference)| Self {
            candidate,
            reference,
        });
        match reference {
            Some(theirs) => own.zip(theirs.into_iter().map(Some)).map(pair).collect(),
            None => own.map(|it| (it, None)).map(pair).collect(),
        }
    }
}
