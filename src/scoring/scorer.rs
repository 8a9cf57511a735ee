//! Reduces parsed answers to scores, by evaluating every expression that reads their text.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::contract::Contract;
use super::gain::Gain;
use super::logged::logged_models;
use super::observe::{Observer, Remark, excess};
use super::reruns::Reruns;
use super::score::Pair;
use super::score::Parsed;
use super::score::PipelineRoute;
use super::standard::Standard;
use super::task_scores::CandidateScores;
use super::unknown::Unknown;
use super::{
    Outcome, ParsedAnswer, Score, Symbol, Symbols, TaskAnswers, TaskScores, at_case, parse_answer,
};
use crate::config::{Config, Task};
use crate::expr::{Expr, Scope, label_of};
use crate::records::{Case, GREEDY, INVALID, LOGGED, Reply, Trace};
use crate::stats::Observation;
use crate::util::error::Result;
use crate::util::files::Fingerprint;

/// The value of a field or a slice that has none.
const NONE: &str = "(none)";

/// The notes on an answer that scoring adds. They hold no production text.
pub const NOTES: [&str; 2] = [
    "a schema in the request is no JSON Schema, so the answer was not checked against it",
    "a gate could not read the answer's JSON, or a field of it, so the answer counts against that gate",
];
const UNCHECKED: &str = NOTES[0];
const UNREADABLE: &str = NOTES[1];

pub struct Scorer<'a, 'p> {
    answers: &'p TaskAnswers<'a>,
    observers: Vec<Observer<'a>>,
    escalation: Option<&'a Expr>,
    symbols: Symbols,
}

impl<'a> TaskAnswers<'a> {
    pub(super) fn observers(&self) -> Vec<Observer<'a>> {
        let expects_json = self.baseline_answers().any(|(_, it)| it.answer.is_some());
        self.task
            .gates
            .iter()
            .map(|gate| Observer::new(gate, expects_json))
            .collect()
    }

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
        let mut reruns = IndexMap::new();
        for (arm, wanted) in self.wanted_reruns()? {
            let column = self.reruns[arm].iter().zip(&self.cases);
            let outcomes = column.map(|(rerun, case)| {
                rerun
                    .as_ref()
                    .map(|it| scorer.outcome(arm, case, it))
                    .transpose()
            });
            reruns.insert(
                arm,
                Reruns {
                    wanted,
                    outcomes: outcomes.collect::<Result<_>>()?,
                },
            );
        }
        let mut symbols = scorer.symbols;
        let truths = self
            .truths
            .iter()
            .map(|truth| Some(symbols.intern(truth.as_ref()?)));
        let truths = truths.collect();
        let models = |(index, case): (usize, &&Case)| {
            let logged = self.logged().get(index).and_then(|it| it.as_ref().ok());
            let names = logged_models(self.task, case, logged.map(|it| &it.reply));
            Vec::from_iter(names.iter().map(|name| symbols.intern(name)))
        };
        let control_cases = self.control_cases().or_as_rerun(&self.cases, |case| {
            self.task
                .control
                .iter()
                .any(|it| self.reruns[it.arm.as_str()][case].is_some())
        });
        Ok(TaskScores {
            task: self.task,
            cases: self.cases.clone(),
            truths,
            logged_models: self.cases.iter().enumerate().map(models).collect(),
            baseline: self.baseline,
            references,
            candidates,
            reruns,
            control_cases,
            check: None,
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
            observers: answers.observers(),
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
        let reference = answers.reference_of(arm);
        let mut answer = answers.reader.parse(author, reply, case)?;
        let mut score = || {
            let standard = answers.standard(reference, index);
            answer.marks = standard.marks(&answer, &answers.grades)?;
            self.gated(
                [reference, author],
                (index, standard),
                &self.settled(standard)?,
                &answer,
            )
        };
        score().map_err(|error| at_case(error, case))
    }

    fn candidate(
        &mut self,
        arm: &'a str,
        reference: &'a str,
        column: &[Parsed],
    ) -> Result<CandidateScores<'a>> {
        let task = self.answers.task;
        let mut scores = CandidateScores {
            reference,
            outcomes: Vec::with_capacity(column.len()),
            without_answer: vec![Vec::new(); task.gates.len()],
            slices: vec![Vec::new(); task.slices.len()],
            pairs: IndexMap::new(),
            pinned: self.answers.pinned[arm].clone(),
            earlier_looks: 0,
            labels: HashMap::new(),
            judge: None,
        };
        for (index, answer) in column.iter().enumerate() {
            let standard = self.answers.standard_for(arm, index);
            let mut add = || -> Result<()> {
                let settled = self.settled(standard)?;
                for (seen, settled) in scores.without_answer.iter_mut().zip(&settled) {
                    seen.push(settled.unwrap_or(Observation::Missing));
                }
                for (values, slice) in scores.slices.iter_mut().zip(task.slices.values()) {
                    values.push(self.slice(slice, standard)?);
                }
                let pairs = self.answers.pairs.get(&(arm, index));
                let mut outcome = |author, answer: &Parsed| match answer {
                    Ok(answer) => self
                        .gated([reference, author], (index, standard), &settled, answer)
                        .map(Ok),
                    Err(missing) => Ok(Err(missing.clone())),
                };
                scores.outcomes.push(outcome(arm, answer)?);
                for pair in pairs.into_iter().flatten() {
                    let theirs = task.rerun_arm(reference).zip(pair.reference.as_ref());
                    scores.pairs.entry(index).or_default().push(Pair {
                        candidate: outcome(arm, &pair.candidate)?,
                        reference: theirs.map(|(arm, it)| outcome(arm, it)).transpose()?,
                    });
                }
                Ok(())
            };
            add().map_err(|error| at_case(error, self.answers.cases[index]))?;
        }
        Ok(scores)
    }

    fn settled(&self, standard: Standard<'_>) -> Result<Vec<Option<Observation>>> {
        self.observers
            .iter()
            .map(|gate| gate.without_answer(standard))
            .collect()
    }

    fn slice(&mut self, slice: &Expr, standard: Standard<'_>) -> Result<Symbol> {
        let value = match slice.label(&standard.names().scope()) {
            // It may need the reference's answer, which an early stop or a plan has not asked for.
            Err(_) if standard.reference.is_none() => None,
            value => value?,
        };
        Ok(self.symbols.intern(value.as_deref().unwrap_or(NONE)))
    }

    /// A candidate's score, with what it contributes to each gate.
    fn gated(
        &mut self,
        [reference, arm]: [&str; 2],
        (index, standard): (usize, Standard<'_>),
        settled: &[Option<Observation>],
        answer: &ParsedAnswer,
    ) -> Result<Score> {
        let case = self.answers.cases[index];
        let mut score = self.score(arm, case, answer)?;
        score.excess = excess(standard, answer);
        score.gain = Gain::of(answer, standard.reference);
        let mut remarks = Vec::new();
        for (gate, settled) in self.observers.iter().zip(settled) {
            let (seen, remark) =
                settled.map_or_else(|| gate.with_answer(standard, answer), |it| Ok((it, None)))?;
            score.gates.push(seen);
            remarks.extend(remark);
        }
        if remarks.contains(&Remark::Unreadable) {
            score.notes.push(self.symbols.intern(UNREADABLE));
        }
        if remarks.contains(&Remark::SeveralCalls) {
            score.unknown_cause = Some(self.symbols.intern(&Unknown::SeveralCalls.to_string()));
        }
        if let Some(theirs) = standard
            .reference
            .filter(|_| score.agrees != Some(true) || answer.marks.is_judged)
        {
            let key = label_key(standard.task, case, [(reference, theirs), (arm, answer)]);
            score.label_key = Some(self.symbols.intern(&key));
        }
        Ok(score)
    }

    fn outcome(&mut self, arm: &str, case: &Case, answer: &Parsed) -> Result<Outcome> {
        match answer {
            Ok(answer) => {
                let score = self
                    .score(arm, case, answer)
                    .map_err(|it| at_case(it, case))?;
                Ok(Ok(Score {
                    leaves: self.leaves(answer),
                    ..score
                }))
            }
            Err(missing) => Ok(Err(missing.clone())),
        }
    }

    fn leaves(&mut self, answer: &ParsedAnswer) -> Vec<(Symbol, Option<Symbol>)> {
        const MOST: usize = 128;
        const LONGEST_VALUE: usize = 40;
        let mut leaves = IndexSet::new();
        if !answer.marks.paths.is_empty() {
            answer.for_each_leaf(&mut |leaf, value| {
                let label = label_of(value).filter(|it| !["", "[]", "{}"].contains(&it.as_str()));
                if let Some(label) = label.filter(|_| leaves.len() < MOST) {
                    let path = self.symbols.intern(&leaf.path);
                    let short = (label.len() <= LONGEST_VALUE).then(|| self.symbols.intern(&label));
                    leaves.extend([(path, None), (path, short)]);
                }
            });
        }
        Vec::from_iter(leaves)
    }

    fn score(&mut self, arm: &str, case: &Case, answer: &ParsedAnswer) -> Result<Score> {
        let (reply, scope) = (&answer.reply, Scope::new(case.row(), answer));
        let mut intern = |text: &str| self.symbols.intern(text);
        let rules = &self
            .answers
            .task
            .settings_for(reply.author(arm))
            .answer_rules;
        let values = answer
            .marks
            .compared_fields
            .as_ref()
            .unwrap_or(&answer.fields);
        let mut fields = Vec::new();
        for name in rules.fields.keys() {
            let value = match label_of(&values[name]).filter(|it| !it.is_empty()) {
                _ if !answer.is_valid() => intern(INVALID),
                value => intern(value.as_deref().unwrap_or(NONE)),
            };
            fields.push((intern(name), value));
        }
        let [paths, truth_paths] = [&answer.marks.paths, &answer.marks.truth_paths].map(|paths| {
            paths
                .iter()
                .map(|(path, is_alike)| (intern(path), *is_alike))
                .collect()
        });
        let notes = reply.notes.iter().map(ToString::to_string);
        let notes = notes.chain(answer.is_unchecked.then(|| UNCHECKED.to_owned()));
        let escalation = self.escalation.filter(|_| answer.is_valid());
        let servers = reply.leaves(arm).into_iter();
        let servers = servers.filter_map(|(leaf, it)| Some((leaf, it.served_by.as_ref()?)));
        Ok(Score {
            decision: intern(&answer.decision),
            invalid: answer.invalid.as_ref().map(|why| intern(why.as_str())),
            agrees: answer.marks.agrees,
            correct: answer.marks.correct,
            reproduces: answer.marks.reproduces,
            accepted_by: answer.marks.accepted_by,
            excess: Observation::Missing,
            gain: Gain::Unknown,
            unknown_cause: answer
                .marks
                .unknown_cause
                .as_ref()
                .map(|it| intern(&it.to_string())),
            confidence: answer.confidence,
            fields,
            paths,
            truth_paths,
            leaves: Vec::new(),
            gates: Vec::new(),
            label_key: None,
            is_escalated: escalation.map_or(Ok(false), |it| it.holds(&scope))?,
            bytes: answer.shown().len(),
            usage: reply.usage.clone(),
            notes: notes.map(|note| intern(&note)).collect(),
            served_by: servers
                .map(|(leaf, model)| (intern(leaf), intern(model)))
                .collect(),
            named: reply.named.as_deref().map(intern),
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
pub fn label_key(task: &Task, case: &Case, answers: [(&str, &ParsedAnswer); 2]) -> String {
    let mut all = Fingerprint::new()
        .with(&case.task)
        .with(&case.id)
        .with_json(&case.row);
    for (arm, answer) in answers {
        // By the task's rules alone, so that a label outlasts a change in what requests demand.
        let rules = &task.settings_for(answer.reply.author(arm)).answer_rules;
        let plain = parse_answer(
            answer.reply.clone(),
            rules,
            &Contract::default(),
            case.row(),
        );
        let plain = plain.as_ref().unwrap_or(answer);
        all = all.with(&plain.decision).with(plain.shown());
    }
    format!("k{}", all.hex())
}
