//! Reduces parsed answers to scores, by evaluating every expression that reads their text.

use indexmap::IndexMap;

use super::observe::{CaseNames, Observer};
use super::score::PipelineRoute;
use super::task_answers::Parsed;
use super::task_scores::CandidateScores;
use super::{
    Outcome, ParsedAnswer, Score, Symbol, Symbols, TaskAnswers, TaskScores, at_case, parse_for_case,
};
use crate::config::Config;
use crate::expr::{Expr, Scope};
use crate::records::{Case, GREEDY, INVALID, LOGGED, Reply, Trace};
use crate::stats::Observation;
use crate::util::error::Result;
use crate::util::files::Fingerprint;

/// The value of a field or a slice that has none.
const NONE: &str = "(none)";

pub struct Scorer<'a, 'p> {
    answers: &'p TaskAnswers<'a>,
    observers: Vec<Observer<'a>>,
    escalation: Option<&'a Expr>,
    symbols: Symbols,
}

impl<'a> TaskAnswers<'a> {
    pub fn score(&self, config: &'a Config) -> Result<TaskScores<'a>> {
        let mut scorer = Scorer::new(config, self, Symbols::default());
        let (mut references, mut candidates) = (IndexMap::new(), IndexMap::new());
        for (&arm, column) in &self.references {
            let outcomes = column.iter().zip(&self.cases);
            let outcomes = outcomes.map(|(answer, case)| scorer.outcome(arm, case, answer));
            references.insert(arm, outcomes.collect::<Result<_>>()?);
        }
        for (&arm, (reference, column)) in &self.candidates {
            candidates.insert(arm, scorer.candidate(arm, reference, column)?);
        }
        let mut control = Vec::new();
        for (rerun, case) in self.control.iter().zip(&self.cases) {
            let rerun = rerun.as_ref().zip(self.task.control.as_ref());
            control.push(
                rerun
                    .map(|(rerun, it)| scorer.outcome(&it.arm, case, rerun))
                    .transpose()?,
            );
        }
        let mut symbols = scorer.symbols;
        let truths = self
            .truths
            .iter()
            .map(|truth| Some(symbols.intern(truth.as_ref()?)));
        Ok(TaskScores {
            task: self.task,
            cases: self.cases.clone(),
            truths: truths.collect(),
            baseline: self.baseline,
            references,
            candidates,
            control,
            control_cases: self.control_cases(),
            symbols,
        })
    }
}

impl<'a, 'p> Scorer<'a, 'p> {
    /// Its scores go on from `symbols`, and so can be compared with those that made them.
    pub fn new(config: &'a Config, answers: &'p TaskAnswers<'a>, symbols: Symbols) -> Self {
        let task = answers.task;
        Self {
            answers,
            observers: task.gates.iter().map(Observer::new).collect(),
            escalation: config
                .capacity
                .as_ref()
                .and_then(|it| it.review.get(&task.name)),
            symbols,
        }
    }

    /// Scores a reply by `author` as if the candidate `arm` had given it.
    pub fn what_if(
        &mut self,
        arm: &str,
        author: &str,
        index: usize,
        reply: Reply,
    ) -> Result<Score> {
        let (answers, case) = (self.answers, self.answers.cases[index]);
        let names = self.names(answers.reference_of(arm), index);
        let mut answer = parse_for_case(answers.task, author, reply, case)?;
        answer.marks = names.standard.marks(&answer, &answers.grades);
        let score = self
            .settled(names)
            .and_then(|settled| self.gated(author, names, &settled, &answer));
        score.map_err(|error| at_case(error, case))
    }

    fn candidate(
        &mut self,
        arm: &str,
        reference: &'a str,
        column: &[Parsed],
    ) -> Result<CandidateScores<'a>> {
        let task = self.answers.task;
        let mut scores = CandidateScores {
            reference,
            outcomes: Vec::with_capacity(column.len()),
            without_answer: vec![Vec::new(); task.gates.len()],
            slices: vec![Vec::new(); task.slices.len()],
        };
        for (index, answer) in column.iter().enumerate() {
            let names = self.names(reference, index);
            let mut add = || -> Result<()> {
                let settled = self.settled(names)?;
                for (seen, settled) in scores.without_answer.iter_mut().zip(&settled) {
                    seen.push(settled.unwrap_or(Observation::Missing));
                }
                for (values, slice) in scores.slices.iter_mut().zip(task.slices.values()) {
                    values.push(self.slice(slice, names)?);
                }
                scores.outcomes.push(match answer {
                    Ok(answer) => Ok(self.gated(arm, names, &settled, answer)?),
                    Err(missing) => Err(missing.clone()),
                });
                Ok(())
            };
            add().map_err(|error| at_case(error, names.standard.case))?;
        }
        Ok(scores)
    }

    fn names(&self, reference: &str, case: usize) -> CaseNames<'p> {
        CaseNames {
            standard: self.answers.standard(reference, case),
            logged: self
                .answers
                .logged()
                .get(case)
                .and_then(|it| it.as_ref().ok()),
            subject: None,
        }
    }

    fn settled(&self, names: CaseNames<'_>) -> Result<Vec<Option<Observation>>> {
        self.observers
            .iter()
            .map(|gate| gate.without_answer(names))
            .collect()
    }

    fn slice(&mut self, slice: &Expr, names: CaseNames<'_>) -> Result<Symbol> {
        let value = match slice.label(&names.scope()) {
            // It may need the reference's answer, which an early stop or a plan has not asked for.
            Err(_) if names.standard.reference.is_none() => None,
            value => value?,
        };
        Ok(self.symbols.intern(value.as_deref().unwrap_or(NONE)))
    }

    /// A candidate's score, with what it contributes to each gate.
    fn gated(
        &mut self,
        arm: &str,
        names: CaseNames<'_>,
        settled: &[Option<Observation>],
        answer: &ParsedAnswer,
    ) -> Result<Score> {
        let mut score = self.score(arm, names.standard.case, answer)?;
        for (gate, settled) in self.observers.iter().zip(settled) {
            score
                .gates
                .push(settled.map_or_else(|| gate.with_answer(names, answer), Ok)?);
        }
        let reference = names
            .standard
            .reference
            .filter(|_| score.agrees == Some(false));
        let key = reference.map(|reference| label_key(names.standard.case, [reference, answer]));
        score.label_key = key.map(|key| self.symbols.intern(&key));
        Ok(score)
    }

    fn outcome(&mut self, arm: &str, case: &Case, answer: &Parsed) -> Result<Outcome> {
        match answer {
            Ok(answer) => self
                .score(arm, case, answer)
                .map(Ok)
                .map_err(|error| at_case(error, case)),
            Err(missing) => Ok(Err(missing.clone())),
        }
    }

    fn score(&mut self, arm: &str, case: &Case, answer: &ParsedAnswer) -> Result<Score> {
        let (reply, scope) = (&answer.reply, Scope::new(case.row(), answer));
        let mut intern = |text: &str| self.symbols.intern(text);
        let mut fields = Vec::new();
        for (name, field) in &self
            .answers
            .task
            .settings_for(reply.author(arm))
            .answer_rules
            .fields
        {
            let value = match answer.is_valid() {
                true => intern(field.label(&scope)?.as_deref().unwrap_or(NONE)),
                false => intern(INVALID),
            };
            fields.push((intern(name), value));
        }
        let escalation = self.escalation.filter(|_| answer.is_valid());
        let servers = reply.leaves(arm).into_iter();
        let servers = servers.filter_map(|(leaf, it)| Some((leaf, it.served_by.as_ref()?)));
        Ok(Score {
            decision: intern(&answer.decision),
            invalid: answer.invalid.as_ref().map(|why| intern(why.as_str())),
            agrees: answer.marks.agrees,
            correct: answer.marks.correct,
            grader_error: answer.marks.grader_error.as_deref().map(&mut intern),
            confidence: answer.confidence,
            fields,
            gates: Vec::new(),
            label_key: None,
            is_escalated: escalation.map_or(Ok(false), |it| it.holds(&scope))?,
            bytes: answer.shown().len(),
            usage: reply.usage.clone(),
            notes: reply
                .notes
                .iter()
                .map(|note| intern(&note.to_string()))
                .collect(),
            served_by: servers
                .map(|(leaf, model)| (intern(leaf), intern(model)))
                .collect(),
            route: route(arm, reply),
        })
    }
}

fn route(arm: &str, reply: &Reply) -> PipelineRoute {
    let winner = match reply.trace.as_deref() {
        Some(Trace::Race(race)) => race.winner().map(|path| (race, path)),
        _ => None,
    };
    PipelineRoute {
        stage: reply.stage,
        steps: reply.steps.clone(),
        from_log: reply.author(arm) == LOGGED,
        greedy_alone: winner
            .is_some_and(|(race, it)| it.number == GREEDY && race.rule.stops_at(it)),
        sampled_won: winner.is_some_and(|(_, path)| path.number != GREEDY),
    }
}

/// The key under which a review labels the reference's answer and the candidate's.
///
/// It covers the row too, since an id such as a line number may come to mean another request. Its
/// first letter keeps a spreadsheet from reading it as a number.
pub fn label_key(case: &Case, answers: [&ParsedAnswer; 2]) -> String {
    let mut all = Fingerprint::new()
        .with(&case.task)
        .with(&case.id)
        .with_json(&case.row);
    for answer in answers {
        all = all.with(&answer.decision).with(answer.shown());
    }
    format!("k{}", all.hex())
}
