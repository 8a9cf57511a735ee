//! Runs damaged copies of the reference's answers through the real graders and gate conditions.
//!
//! Each damage is tried on some of the cases that can take it, with the strata taking turns. The
//! other cases borrow those results, so that time and a judge's calls stay bounded.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use indexmap::IndexMap;

use super::answer::DecisionSource;
use super::check_scores::{CheckScores, DamageScores, Observations};
use super::contract::{Contract, Habits};
use super::control::in_turns;
use super::observe::Observer;
use super::{
    CaseAnswers, Damage, ParsedAnswer, Standard, Submission, TaskAnswers, TaskScores, parse_answer,
};
use crate::config::{AnswerRules, Task};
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

/// Answers whose keys are data have any number of paths, so only this many are counted.
const MOST_COUNTED: usize = 10_000;

/// One damage, the cases that can take it, and the copies that were made.
struct Trial {
    damage: Damage,
    cases: Vec<usize>,
    probes: Vec<Probe>,
}

struct Probe {
    case: usize,
    /// For each gate. None where no answer could change what it sees.
    seen: Vec<Option<Observation>>,
    submissions: Vec<Submission>,
    /// Whether its prose is nonsense, which no judge should pass.
    is_nonsense: bool,
}

struct Damager<'t> {
    all: &'t TaskAnswers<'t, 't>,
    /// The cases with a valid reference, with the strata taking turns, each with a hash of its decision.
    sound: Vec<(usize, u64)>,
    /// Only the decision and the fields. A schema that rejected our nonsense would hide a gate that
    /// passes any wrong answer which is well formed.
    rules: AnswerRules,
    graded: HashSet<String>,
    sights: Sights<'t>,
}

/// Each damage with the places in `sound` that can take it.
type Damages = IndexMap<Damage, Vec<u32>>;

impl<'a> TaskAnswers<'a, '_> {
    /// The scores that a verdict may rest on.
    pub fn score_with_check(&self) -> Result<TaskScores<'a>> {
        let scores = self.score()?;
        Ok(TaskScores {
            check: Some(self.check()?),
            ..scores
        })
    }

    /// What commands and judges must grade for the check, each with its case's place.
    pub fn check_submissions(&self) -> Result<Vec<(usize, Submission)>> {
        let mut all = Vec::new();
        let (mut damager, damages) = Damager::new(self, Vec::new())?;
        for (damage, places) in damages {
            for probe in damager
                .trial(damage, places)?
                .probes
                .into_iter()
                .filter(|it| !it.submissions.is_empty())
            {
                // A change in `correct` needs the reference's grade too.
                let case = self.references_of(probe.case)?;
                let own = case.baseline().map_or(Ok(Vec::new()), |it| {
                    case.standard(self.baseline).submissions(it)
                })?;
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
        let (mut damager, possible) = Damager::new(self, self.observers())?;
        let (mut damages, mut lacks_grades) = (Vec::new(), false);
        let mut judged: IndexMap<String, HashMap<String, bool>> = IndexMap::new();
        let population: f64 = self.cases.iter().map(|case| case.weight).sum();
        for (damage, places) in possible {
            let trial = damager.trial(damage, places)?;
            for probe in &trial.probes {
                for submission in &probe.submissions {
                    let result = self.grades.get(&submission.made_from);
                    lacks_grades |= result.is_none();
                    let judge = self
                        .task
                        .external_graders()
                        .nth(submission.grader)
                        .and_then(|it| it.judge())
                        .filter(|_| probe.is_nonsense);
                    if let Some((judge, passed)) = judge.zip(result.and_then(|it| it.passed)) {
                        judged
                            .entry(judge.arm.clone())
                            .or_default()
                            .insert(submission.made_from.clone(), passed);
                    }
                }
            }
            if !trial.probes.is_empty() {
                let (gates, is_noticed) = damager.sights.of_trial(self.task, &trial);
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
            perfect: damager.sights.perfect.into_iter().map(Rc::from).collect(),
            damages,
            judges: judged.into_iter().map(tally).collect(),
            lacks_grades,
        })
    }
}

impl<'t> Damager<'t> {
    /// A task without a limit has no damages.
    fn new(all: &'t TaskAnswers<'t, 't>, observers: Vec<Observer<'t>>) -> Result<(Self, Damages)> {
        let (mut sound, mut author, mut sights) =
            (Vec::new(), None, Sights::new(observers, all.cases.len()));
        let mut found: Damages = Damage::WHOLE.map(|it| (it, Vec::new())).into();
        let has_limits = all.task.deciding_gates().next().is_some();
        for index in in_turns(&all.cases) {
            let case = all.references_of(index)?;
            sights.add(index, case.standard(all.baseline))?;
            let Some(answer) = case.baseline().filter(|it| it.is_valid() && has_limits) else {
                continue;
            };
            let place = sound.len() as u32;
            sound.push((
                index,
                BuildHasherDefault::<DefaultHasher>::new().hash_one(&answer.decision),
            ));
            author.get_or_insert_with(|| answer.reply.author(all.baseline).to_owned());
            Damage::possible_in(answer, &mut |damage| {
                if found.len() < MOST_COUNTED || found.contains_key(&damage) {
                    let places = found.entry(damage).or_default();
                    places.extend((places.last() != Some(&place)).then_some(place));
                }
            });
        }
        let mut of_paths = found.split_off(Damage::WHOLE.len());
        of_paths.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
        found.extend(of_paths.into_iter().take(MOST_PATHS));
        found.retain(|_, places| !places.is_empty());

        let own = &all
            .task
            .settings_for(author.as_deref().unwrap_or(all.baseline))
            .answer_rules;
        let rules = AnswerRules {
            decision: own.decision.clone(),
            fields: own.fields.clone(),
            confidence: own.confidence.clone(),
            needs_json: own.needs_json,
            ..AnswerRules::default()
        };
        Ok((
            Self {
                all,
                sound,
                rules,
                graded: HashSet::new(),
                sights,
            },
            found,
        ))
    }

    fn trial(&mut self, damage: Damage, places: Vec<u32>) -> Result<Trial> {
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
            let case = self.all.references_of(self.sound[*place as usize].0)?;
            let Some(mut probe) = self.probe(&damage, *place as usize, &case) else {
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
        Ok(Trial {
            damage,
            cases: places
                .iter()
                .map(|place| self.sound[*place as usize].0)
                .collect(),
            probes,
        })
    }

    /// None where the damage changes nothing, or an expression fails on it.
    fn probe(&self, damage: &Damage, place: usize, answers: &CaseAnswers<'_>) -> Option<Probe> {
        let ((case, decision), reference) = (self.sound[place], answers.baseline()?);
        let standard = answers.standard(self.all.baseline);
        let mut later = (1..self.sound.len().min(MOST_DESCRIBING))
            .map(|step| self.sound[(place + step) % self.sound.len()]);
        let other = later.find(|it| it.1 != decision);
        let parse = |reply: Reply| {
            let contract = Contract::default().with_habits(Habits::PRODUCTION);
            let mut answer = parse_answer(reply, &self.rules, &contract, standard.row).ok()?;
            answer.read_fields(&self.rules, standard.row).ok()?;
            answer.marks = standard.marks(&answer, &self.all.grades).ok()?;
            Some(answer)
        };
        let other_answer = || {
            parse(Damage::OtherAnswer.applied_to(
                reference,
                self.all.references_of(other?.0).ok()?.baseline()?,
                false,
            ))
        };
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
                && !self.all.task.has_external_graders()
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
            seen: self.sights.of_answer(case, standard, &answer),
            submissions,
            is_nonsense,
        })
    }
}

/// What each gate sees of each case. The lists are by gate and case.
struct Sights<'t> {
    observers: Vec<Observer<'t>>,
    /// Whether any answer could change the observation.
    is_open: Vec<Vec<bool>>,
    /// Of the reference's own answers, and of the same if every one is correct.
    undamaged: Vec<Vec<Observation>>,
    perfect: Vec<Vec<Observation>>,
    distinct: HashSet<Observations>,
}

impl<'t> Sights<'t> {
    fn new(observers: Vec<Observer<'t>>, cases: usize) -> Self {
        let unseen = vec![vec![Observation::Missing; cases]; observers.len()];
        Self {
            is_open: vec![vec![true; cases]; observers.len()],
            observers,
            undamaged: unseen.clone(),
            perfect: unseen,
            distinct: HashSet::new(),
        }
    }

    fn add(&mut self, case: usize, standard: Standard<'_>) -> Result<()> {
        for (gate, observer) in self.observers.iter().enumerate() {
            if let Some(seen) = observer.without_answer(standard)? {
                (
                    self.is_open[gate][case],
                    self.undamaged[gate][case],
                    self.perfect[gate][case],
                ) = (false, seen, seen);
            }
        }
        let Some(answer) = standard.reference else {
            return Ok(());
        };
        let plain = self.of_answer(case, standard, answer);
        let corrected =
            (standard.can_be_correct && answer.marks.correct != Some(true)).then(|| {
                let mut answer = answer.clone();
                answer.marks.correct = Some(true);
                self.of_answer(case, standard, &answer)
            });
        for (lists, seen) in [
            (&mut self.undamaged, &plain),
            (&mut self.perfect, corrected.as_ref().unwrap_or(&plain)),
        ] {
            lists
                .iter_mut()
                .zip(seen)
                .for_each(|(list, seen)| list[case] = seen.unwrap_or(list[case]));
        }
        Ok(())
    }

    /// A gate may read what only a candidate's own schema has, so a failure here is no error.
    fn of_answer(
        &self,
        case: usize,
        mut standard: Standard<'_>,
        answer: &ParsedAnswer,
    ) -> Vec<Option<Observation>> {
        // The check may come before any rerun.
        standard.rerun_differs.get_or_insert(false);
        let see = |gate: &Observer<'_>| {
            gate.with_answer(standard, answer)
                .map_or(Observation::Missing, |it| it.0)
        };
        self.observers
            .iter()
            .zip(&self.is_open)
            .map(|(gate, is_open)| is_open[case].then(|| see(gate)))
            .collect()
    }

    /// Each gate's observations, and whether any of them noticed.
    fn of_trial(&mut self, task: &Task, trial: &Trial) -> (Vec<Option<Observations>>, bool) {
        let (mut gates, mut is_noticed) = (vec![None; self.observers.len()], false);
        for (gate, _) in task.deciding_gates() {
            let is_open = |case: &usize| self.is_open[gate][*case];
            let probed: IndexMap<usize, Observation> = trial
                .probes
                .iter()
                .filter_map(|it| Some((it.case, it.seen[gate]?)))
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
