//! Runs damaged copies of the reference's answers through the real graders and gate conditions.
//!
//! Each damage is tried on some of the cases that can take it, with the strata taking turns. The
//! other cases borrow those results, so that time and a judge's calls stay bounded.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use super::answer::DecisionSource;
use super::check_scores::{CheckScores, DamageScores, Observations};
use super::contract::{Contract, Habits};
use super::control::in_turns;
use super::observe::Observer;
use super::{Damage, ParsedAnswer, Submission, TaskAnswers, TaskScores, parse_answer};
use crate::config::{AnswerRules, Config};
use crate::records::Reply;
use crate::stats::Observation;
use crate::util::error::Result;

/// The most cases that are tried for the damage that can withhold GO, and for each other one.
const MOST_DECIDING: usize = 256;
const MOST_DESCRIBING: usize = 48;
/// The commonest paths are damaged, up to this many.
const MOST_PATHS: usize = 100;
/// The most damaged answers that a task's commands and judges see, in all and for one damage.
const MOST_GRADED: usize = 40;
const MOST_GRADED_EACH: usize = 16;

/// One damage, the cases that can take it, and the copies that were made.
struct Trial<'t> {
    damage: Damage,
    cases: Vec<usize>,
    probes: Vec<Probe<'t>>,
}

struct Probe<'t> {
    case: usize,
    answer: ParsedAnswer,
    submissions: Vec<Submission<'t>>,
    /// Whether its prose is nonsense, which no judge should pass.
    is_nonsense: bool,
}

struct Damager<'t> {
    all: &'t TaskAnswers<'t>,
    /// The reference's valid answers, with the strata taking turns.
    sound: Vec<(usize, &'t ParsedAnswer)>,
    /// Only the decision and the fields. A schema that rejected our nonsense would hide a gate that
    /// passes any wrong answer which is well formed.
    rules: AnswerRules,
    graded: HashSet<String>,
}

impl<'a> TaskAnswers<'a> {
    /// The scores that a verdict may rest on.
    pub fn score_with_check(&self, config: &'a Config) -> Result<TaskScores<'a>> {
        let scores = self.score(config)?;
        let check = Some(self.check()?);
        Ok(TaskScores { check, ..scores })
    }

    /// What commands and judges must grade for the check, each with its case's place.
    pub fn check_submissions(&self) -> Result<Vec<(usize, Submission<'_>)>> {
        let mut all = Vec::new();
        let mut damager = Damager::new(self);
        for (damage, cases) in damager.damages() {
            for probe in damager
                .trial(damage, cases)
                .probes
                .into_iter()
                .filter(|it| !it.submissions.is_empty())
            {
                // A change in `correct` needs the reference's grade too.
                let standard = self.standard(self.baseline, probe.case);
                let own = standard
                    .reference
                    .map_or(Ok(Vec::new()), |it| standard.submissions(it))?;
                all.extend(
                    probe
                        .submissions
                        .into_iter()
                        .chain(own)
                        .map(|it| (probe.case, it)),
                );
            }
        }
        Ok(all)
    }

    fn check(&self) -> Result<CheckScores> {
        let observers = self.observers();
        let mut damager = Damager::new(self);
        let mut sights = Sights::of(self, &observers)?;
        let (mut damages, mut lacks_grades) = (Vec::new(), false);
        let mut judged: IndexMap<String, HashMap<String, bool>> = IndexMap::new();
        let population: f64 = self.cases.iter().map(|case| case.weight).sum();
        for (damage, cases) in damager.damages() {
            let trial = damager.trial(damage, cases);
            for probe in &trial.probes {
                for submission in &probe.submissions {
                    let result = self.grades.get(&submission.made_from);
                    lacks_grades |= result.is_none();
                    let judge = submission.grader.judge().filter(|_| probe.is_nonsense);
                    if let Some((judge, passed)) = judge.zip(result.and_then(|it| it.passed)) {
                        judged
                            .entry(judge.arm.clone())
                            .or_default()
                            .insert(submission.made_from.clone(), passed);
                    }
                }
            }
            if !trial.probes.is_empty() {
                let (gates, is_noticed) = sights.of_trial(&trial);
                let weight: f64 = trial
                    .cases
                    .iter()
                    .map(|case| self.cases[*case].weight)
                    .sum();
                damages.push(DamageScores {
                    damage: trial.damage,
                    share: weight / population,
                    is_noticed,
                    gates,
                });
            }
        }
        let tally = |(arm, results): (String, HashMap<String, bool>)| {
            (
                arm,
                results.values().filter(|it| **it).count() as u64,
                results.len() as u64,
            )
        };
        Ok(CheckScores {
            perfect: sights.perfect(),
            damages,
            judges: judged.into_iter().map(tally).collect(),
            lacks_grades,
        })
    }
}

impl<'t> Damager<'t> {
    fn new(all: &'t TaskAnswers<'t>) -> Self {
        let column = &all.references[all.baseline];
        let sound = in_turns(&all.cases)
            .into_iter()
            .filter_map(|case| Some((case, column[case].as_ref().ok()?)));
        let sound = Vec::from_iter(sound.filter(|(_, answer)| answer.is_valid()));
        let author = sound
            .first()
            .map_or(all.baseline, |(_, it)| it.reply.author(all.baseline));
        let own = &all.task.settings_for(author).answer_rules;
        let rules = AnswerRules {
            decision: own.decision.clone(),
            fields: own.fields.clone(),
            confidence: own.confidence.clone(),
            needs_json: own.needs_json,
            ..AnswerRules::default()
        };
        Self {
            all,
            sound,
            rules,
            graded: HashSet::new(),
        }
    }

    /// Each damage with the places in `sound` that can take it. A task without a limit has none.
    fn damages(&self) -> IndexMap<Damage, Vec<usize>> {
        let mut found: IndexMap<Damage, Vec<usize>> =
            Damage::WHOLE.map(|it| (it, Vec::new())).into();
        let has_limits = self.all.task.deciding_gates().next().is_some();
        for (place, (_, answer)) in self.sound.iter().enumerate().filter(|_| has_limits) {
            Damage::possible_in(answer, &mut |damage| {
                let places = found.entry(damage).or_default();
                places.extend((places.last() != Some(&place)).then_some(place));
            });
        }
        let mut of_paths = found.split_off(Damage::WHOLE.len());
        of_paths.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
        found.extend(of_paths.into_iter().take(MOST_PATHS));
        found.retain(|_, places| !places.is_empty());
        found
    }

    fn trial(&mut self, damage: Damage, places: Vec<usize>) -> Trial<'t> {
        let most = if damage == Damage::Everything {
            MOST_DECIDING
        } else {
            MOST_DESCRIBING
        };
        let mut graded = 0;
        let compares = self
            .all
            .task
            .deciding_gates()
            .any(|(_, gate)| gate.compares());
        let mut probes = Vec::new();
        for place in places.iter().take(most) {
            let Some(mut probe) = self.probe(&damage, *place) else {
                continue;
            };
            let room = match damage {
                _ if probe.is_nonsense || damage == Damage::Everything => MOST_GRADED_EACH,
                Damage::OtherAnswer => MOST_GRADED_EACH / 2,
                _ => 0,
            };
            if !compares {
                probe.submissions.clear();
            }
            let keys = probe.submissions.iter().map(|it| it.made_from.clone());
            let new = Vec::from_iter(keys.filter(|key| !self.graded.contains(key)));
            if new.is_empty() || graded < room && self.graded.len() + new.len() <= MOST_GRADED {
                graded += usize::from(!probe.submissions.is_empty());
                self.graded.extend(new);
                probes.push(probe);
            }
        }
        Trial {
            damage,
            cases: places.iter().map(|place| self.sound[*place].0).collect(),
            probes,
        }
    }

    /// None where the damage changes nothing, or an expression fails on it.
    fn probe(&self, damage: &Damage, place: usize) -> Option<Probe<'t>> {
        let (case, reference) = self.sound[place];
        let standard = self.all.standard(self.all.baseline, case);
        let later = (1..self.sound.len().min(MOST_DESCRIBING))
            .map(|step| self.sound[(place + step) % self.sound.len()].1);
        let other = later
            .into_iter()
            .find(|it| it.decision != reference.decision);
        let parse = |reply: Reply| {
            let contract = Contract::default().with_habits(Habits::PRODUCTION);
            let mut answer = parse_answer(reply, &self.rules, &contract, standard.row).ok()?;
            answer.read_fields(&self.rules, standard.row).ok()?;
            answer.marks = standard.marks(&answer, &self.all.grades).ok()?;
            Some(answer)
        };
        let other_answer = || parse(Damage::OtherAnswer.applied_to(reference, other?, false));
        let mut answer = match damage {
            Damage::OtherAnswer => other_answer(),
            _ => parse(damage.applied_to(reference, reference, place % 2 == 1)),
        };
        let decides_all =
            reference.decision_source != DecisionSource::Whole && !self.all.task.grades_agreement();
        let mut is_borrowed = false;
        if *damage == Damage::Everything {
            // A decision that counts or classifies may survive our nonsense, and yet be able to change.
            let is_telling = |it: &ParsedAnswer| {
                it.is_valid() && !(decides_all && it.decision == reference.decision)
            };
            if !answer.as_ref().is_some_and(is_telling) {
                (answer, is_borrowed) = (other_answer().or(answer), true);
            }
            // Where the reference is wrong, its opposite may be right.
            if answer.as_ref()?.marks.correct == Some(true)
                && reference.marks.correct == Some(false)
                && self.all.task.external_graders().next().is_none()
            {
                answer = Some(reference.clone());
            }
        }
        let answer = answer?;
        let submissions = standard.submissions(&answer).ok()?;
        let is_prose = |path: &String| {
            let mut paths = answer.marks.paths.iter();
            paths.any(|(own, is_alike)| is_alike.is_none() && path.starts_with(own.as_str()))
        };
        let is_nonsense = match damage {
            Damage::Text => true,
            Damage::Everything => !is_borrowed,
            Damage::Field(path) | Damage::Argument(path) => is_prose(path),
            _ => false,
        };
        Some(Probe {
            case,
            answer,
            submissions,
            is_nonsense,
        })
    }
}

/// What each gate sees of each case.
struct Sights<'t> {
    all: &'t TaskAnswers<'t>,
    observers: &'t [Observer<'t>],
    /// By gate and case: the observation, if no answer could change it.
    settled: Vec<Vec<Option<Observation>>>,
    /// The same for the reference's own answers.
    undamaged: Vec<Vec<Observation>>,
    distinct: HashSet<Observations>,
}

impl<'t> Sights<'t> {
    fn of(all: &'t TaskAnswers<'t>, observers: &'t [Observer<'t>]) -> Result<Self> {
        let of_gate = |gate: &Observer<'_>| {
            (0..all.cases.len())
                .map(|case| gate.without_answer(all.standard(all.baseline, case)))
                .collect()
        };
        let mut sights = Self {
            all,
            observers,
            settled: observers.iter().map(of_gate).collect::<Result<_>>()?,
            undamaged: Vec::new(),
            distinct: HashSet::new(),
        };
        sights.undamaged = sights.of_references(false);
        Ok(sights)
    }

    /// A gate may read what only a candidate's own schema has, so a failure here is no error.
    fn of_answer(&self, gate: usize, case: usize, answer: &ParsedAnswer) -> Observation {
        self.settled[gate][case].unwrap_or_else(|| {
            let mut standard = self.all.standard(self.all.baseline, case);
            // The check may come before any rerun.
            standard.rerun_differs.get_or_insert(false);
            self.observers[gate]
                .with_answer(standard, answer)
                .map_or(Observation::Missing, |it| it.0)
        })
    }

    fn of_references(&self, all_correct: bool) -> Vec<Vec<Observation>> {
        let unanswered = |gate: &Vec<Option<Observation>>| {
            Vec::from_iter(gate.iter().map(|it| it.unwrap_or(Observation::Missing)))
        };
        let mut seen = Vec::from_iter(self.settled.iter().map(unanswered));
        for (case, answer) in self.all.baseline_answers() {
            let mut answer = Cow::Borrowed(answer);
            if all_correct && self.all.standard(self.all.baseline, case).can_be_correct {
                answer.to_mut().marks.correct = Some(true);
            }
            for (gate, seen) in seen.iter_mut().enumerate() {
                seen[case] = self.of_answer(gate, case, &answer);
            }
        }
        seen
    }

    fn perfect(&self) -> Vec<Observations> {
        let seen = self.of_references(true);
        seen.into_iter().map(Rc::from).collect()
    }

    /// Each gate's observations, and whether any of them noticed.
    fn of_trial(&mut self, trial: &Trial<'_>) -> (Vec<Option<Observations>>, bool) {
        let (mut gates, mut is_noticed) = (vec![None; self.observers.len()], false);
        for (gate, _) in self.all.task.deciding_gates() {
            let is_open = |case: &usize| self.settled[gate][*case].is_none();
            let probes = trial.probes.iter().filter(|it| is_open(&it.case));
            let probed: IndexMap<usize, Observation> = probes
                .map(|it| (it.case, self.of_answer(gate, it.case, &it.answer)))
                .collect();
            if probed.is_empty() {
                continue;
            }
            let before = &self.undamaged[gate];
            let mut seen = before.clone();
            for (turn, case) in trial.cases.iter().copied().filter(is_open).enumerate() {
                let lender = probed.get_index_of(&case).unwrap_or(turn % probed.len());
                if let Some((&lender, &lent)) = probed.get_index(lender)
                    && (lent != before[lender] || before[case] == Observation::Missing)
                {
                    seen[case] = lent;
                }
            }
            is_noticed |= probed
                .iter()
                .any(|(case, it)| *it != before[*case] || *it == Observation::Missing);
            let shared = self
                .distinct
                .get(&*seen)
                .cloned()
                .unwrap_or_else(|| seen.into());
            self.distinct.insert(shared.clone());
            gates[gate] = Some(shared);
        }
        (gates, is_noticed)
    }
}
