//! Reduces parsed answers to scores, by evaluating every expression that reads their text.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::contract::Contract;
use super::control::ControlCases;
use super::form;
use super::gain::Gain;
use super::logged::{logged_models, logged_temperature};
use super::observe::{Observer, Remark, excess};
use super::reruns::Reruns;
use super::score::Pair;
use super::score::Parsed;
use super::score::PipelineRoute;
use super::standard::Standard;
use super::task_scores::CandidateScores;
use super::unknown::Unknown;
use super::wanted::Wanted;
use super::{
    CaseAnswers, Outcome, ParsedAnswer, PinnedScores, ReplyReader, Score, Symbol, Symbols,
    TaskAnswers, TaskScores, at_case, parse_answer,
};
use crate::expr::{Expr, Row, Scope, label_of};
use crate::records::{GREEDY, INVALID, LOGGED, Reply, Trace};
use crate::stats::Observation;
use crate::util::error::Result;
use crate::util::files::Fingerprint;
use crate::util::text::abridged;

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
    answers: &'p TaskAnswers<'a, 'p>,
    observers: Vec<Observer<'a>>,
    escalation: Option<&'a Expr>,
    symbols: Symbols,
}

impl<'a> TaskAnswers<'a, '_> {
    pub(super) fn observers(&self) -> Vec<Observer<'a>> {
        self.task
            .gates
            .iter()
            .map(|gate| Observer::new(gate, self.expects_json))
            .collect()
    }

    pub fn score(&self) -> Result<TaskScores<'a>> {
        let (mut scorer, mut wanted, cases) = (
            Scorer::new(self, Symbols::default()),
            Wanted::new(self),
            self.cases.len(),
        );
        let mut scores = TaskScores {
            task: self.task,
            cases: self.cases.clone(),
            truths: Vec::with_capacity(cases),
            logged_models: Vec::with_capacity(cases),
            sampled: (0.0, 0.0),
            baseline: self.baseline,
            references: self
                .references
                .iter()
                .map(|arm| (*arm, Vec::with_capacity(cases)))
                .collect(),
            candidates: self
                .candidates
                .keys()
                .map(|arm| Ok((*arm, self.unscored(arm)?)))
                .collect::<Result<_>>()?,
            reruns: self
                .rerun_arms
                .iter()
                .map(|arm| (*arm, Reruns::default()))
                .collect(),
            control_cases: ControlCases::default(),
            check: None,
            symbols: Symbols::default(),
        };
        for case in self.each_case() {
            let case = case?;
            scorer
                .add(&case, &mut scores)
                .map_err(|error| at_case(error, case.reader.case))?;
            wanted.see(&case)?;
        }
        let (control_cases, wanted) = wanted.finish();
        wanted
            .into_iter()
            .for_each(|(arm, flags)| scores.reruns[arm].wanted = flags);
        scores.control_cases =
            control_cases.or_as_rerun(&self.cases, |case| scores.control().get(case).is_some());
        Ok(TaskScores {
            symbols: scorer.symbols,
            ..scores
        })
    }

    /// A candidate's scores before any drawn case.
    fn unscored(&self, arm: &str) -> Result<CandidateScores<'a>> {
        let (task, reference) = (self.task, self.candidates[arm]);
        let pinned = task
            .pinned
            .iter()
            .map(|it| PinnedScores::of(it, &self.reader(&it.case)?, [arm, reference]));
        Ok(CandidateScores {
            reference,
            outcomes: Vec::with_capacity(self.cases.len()),
            without_answer: vec![Vec::new(); task.gates.len()],
            slices: vec![Vec::new(); task.slices.len()],
            pairs: IndexMap::new(),
            pinned: pinned.collect::<Result<_>>()?,
            earlier_looks: 0,
            labels: HashMap::new(),
            judge: None,
        })
    }
}

impl<'a, 'p> Scorer<'a, 'p> {
    /// Its scores go on from `symbols`, and so can be compared with those that made them.
    pub fn new(answers: &'p TaskAnswers<'a, 'p>, symbols: Symbols) -> Self {
        let escalation = answers
            .config
            .capacity
            .as_ref()
            .and_then(|it| it.review.get(&answers.task.name));
        Self {
            answers,
            observers: answers.observers(),
            escalation,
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
        let (case, reference) = (
            self.answers.references_of(index)?,
            self.answers.reference_of(arm),
        );
        let mut answer = case.reader.parse(author, reply)?;
        let mut score = || {
            let standard = case.standard(reference);
            answer.marks = standard.marks(&answer, &self.answers.grades)?;
            self.gated(
                [reference, author],
                (&case.reader, standard),
                &self.settled(standard)?,
                &answer,
            )
        };
        score().map_err(|error| at_case(error, case.reader.case))
    }

    fn add(&mut self, case: &CaseAnswers<'_>, scores: &mut TaskScores<'a>) -> Result<()> {
        let (reader, row) = (&case.reader, case.reader.row.row());
        for (arm, outcomes) in &mut scores.references {
            outcomes.push(self.outcome(arm, row, &case.references[*arm])?);
        }
        for (arm, own) in &mut scores.candidates {
            self.add_candidate(arm, case, own)?;
        }
        for (arm, reruns) in &mut scores.reruns {
            reruns.outcomes.push(
                case.reruns[*arm]
                    .as_ref()
                    .map(|it| self.outcome(arm, row, it).map(Box::new))
                    .transpose()?,
            );
        }
        scores.truths.push(
            case.truth
                .as_ref()
                .map(|it| self.symbols.intern_abridged(it)),
        );
        let models = logged_models(
            reader.task,
            reader.case,
            row,
            case.logged().map(|it| &it.reply),
        );
        scores.logged_models.push(
            models
                .iter()
                .map(|name| self.symbols.intern_abridged(name))
                .collect(),
        );
        if let Some(temperature) =
            logged_temperature(reader.task.logged_prompt(), row).filter(|it| *it > 0.0)
        {
            scores.sampled = (
                scores.sampled.0 + reader.case.weight,
                scores.sampled.1.max(temperature),
            );
        }
        Ok(())
    }

    fn add_candidate(
        &mut self,
        arm: &str,
        case: &CaseAnswers<'_>,
        scores: &mut CandidateScores<'a>,
    ) -> Result<()> {
        let (task, reference, standard) =
            (self.answers.task, scores.reference, case.standard_for(arm));
        let settled = self.settled(standard)?;
        for (seen, settled) in scores.without_answer.iter_mut().zip(&settled) {
            seen.push(settled.unwrap_or(Observation::Missing));
        }
        for (values, slice) in scores.slices.iter_mut().zip(task.slices.values()) {
            values.push(self.slice(slice, standard)?);
        }
        let mut outcome = |author, answer: &Parsed| match answer {
            Ok(answer) => self
                .gated(
                    [reference, author],
                    (&case.reader, standard),
                    &settled,
                    answer,
                )
                .map(Ok),
            Err(missing) => Ok(Err(missing.clone())),
        };
        for pair in case.pairs.get(arm).into_iter().flatten() {
            let theirs = task.rerun_arm(reference).zip(pair.reference.as_ref());
            scores
                .pairs
                .entry(scores.outcomes.len())
                .or_default()
                .push(Pair {
                    candidate: outcome(arm, &pair.candidate)?,
                    reference: theirs.map(|(arm, it)| outcome(arm, it)).transpose()?,
                });
        }
        scores.outcomes.push(outcome(arm, &case.candidates[arm])?);
        Ok(())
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
        Ok(self
            .symbols
            .intern_abridged(value.as_deref().unwrap_or(NONE)))
    }

    /// A candidate's score, with what it contributes to each gate.
    fn gated(
        &mut self,
        [reference, arm]: [&str; 2],
        (reader, standard): (&ReplyReader<'_>, Standard<'_>),
        settled: &[Option<Observation>],
        answer: &ParsedAnswer,
    ) -> Result<Score> {
        let mut score = self.score(arm, standard.row, answer)?;
        score.excess = excess(standard, answer);
        score.gain = Gain::of(answer, standard);
        score.form = standard.reference.and_then(|it| form::fault(answer, it));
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
            let key = label_key(reader, [(reference, theirs), (arm, answer)])?;
            score.label_key = Some(self.symbols.intern(&key));
        }
        Ok(score)
    }

    fn outcome(&mut self, arm: &str, row: Row<'_>, answer: &Parsed) -> Result<Outcome> {
        match answer {
            Ok(answer) => {
                let score = self.score(arm, row, answer)?;
                Ok(Ok(Score {
                    leaves: self.leaves(answer),
                    ..score
                }))
            }
            Err(missing) => Ok(Err(missing.clone())),
        }
    }

    fn leaves(&mut self, answer: &ParsedAnswer) -> Box<[(Symbol, Option<Symbol>)]> {
        const MOST: usize = 128;
        const LONGEST_VALUE: usize = 40;
        let mut leaves = IndexSet::new();
        if !answer.marks.paths.is_empty() {
            answer.for_each_leaf(&mut |leaf, value| {
                let label = label_of(value).filter(|it| !["", "[]", "{}"].contains(&it.as_str()));
                if let Some(label) = label.filter(|_| leaves.len() < MOST) {
                    let path = self.symbols.intern_abridged(&leaf.path);
                    let short = (label.len() <= LONGEST_VALUE).then(|| self.symbols.intern(&label));
                    leaves.extend([(path, None), (path, short)]);
                }
            });
        }
        leaves.into_iter().collect()
    }

    fn score(&mut self, arm: &str, row: Row<'_>, answer: &ParsedAnswer) -> Result<Score> {
        let (reply, scope) = (&answer.reply, Scope::new(row, answer));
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
                value => intern(&abridged(value.as_deref().unwrap_or(NONE))),
            };
            fields.push((intern(name), value));
        }
        let [paths, truth_paths] = [&answer.marks.paths, &answer.marks.truth_paths].map(|paths| {
            paths
                .iter()
                .map(|(path, is_alike)| (intern(&abridged(path)), *is_alike))
                .collect()
        });
        let notes = reply.notes.iter().map(ToString::to_string);
        let notes = notes.chain(answer.is_unchecked.then(|| UNCHECKED.to_owned()));
        let escalation = self.escalation.filter(|_| answer.is_valid());
        let servers = reply.leaves(arm).into_iter();
        let servers = servers.filter_map(|(leaf, it)| Some((leaf, it.served_by.as_ref()?)));
        Ok(Score {
            decision: intern(&abridged(&answer.decision)),
            invalid: answer.invalid.as_ref().map(|why| intern(why.as_str())),
            agrees: answer.marks.agrees,
            correct: answer.marks.correct,
            reproduces: answer.marks.reproduces,
            accepted_by: answer.marks.accepted_by,
            excess: Observation::Missing,
            gain: Gain::Unknown,
            form: None,
            tool_calls: reply.tool_calls.len().try_into().unwrap_or(u16::MAX),
            unknown_cause: answer
                .marks
                .unknown_cause
                .as_ref()
                .map(|it| intern(&it.to_string())),
            confidence: answer.confidence,
            fields: fields.into(),
            paths,
            truth_paths,
            leaves: Box::default(),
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
        steps: reply.steps.clone().into(),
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
pub fn label_key(reader: &ReplyReader<'_>, answers: [(&str, &ParsedAnswer); 2]) -> Result<String> {
    let (task, case) = (reader.task, reader.case);
    let mut all = Fingerprint::new()
        .with(&case.task)
        .with(&case.id)
        .with(&*case.row.json()?);
    for (arm, answer) in answers {
        // By the task's rules alone, so that a label outlasts a change in what requests demand.
        let rules = &task.settings_for(answer.reply.author(arm)).answer_rules;
        let plain = parse_answer(
            answer.reply.clone(),
            rules,
            &Contract::default(),
            reader.row.row(),
        );
        let plain = plain.as_ref().unwrap_or(answer);
        all = all.with(&plain.decision).with(plain.shown());
    }
    Ok(format!("k{}", all.hex()))
}
