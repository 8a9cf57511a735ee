//! Works out whether an answer agrees with the reference, and whether it is correct.
//!
//! Matchers are applied here. A command or a judge has run in the replay stage, and its grades are
//! only looked up.

use serde_json::Value;

use super::answer::{DecisionSource, Marks, ParsedAnswer};
use super::grades::{Grades, Submission};
use super::matchers::{self, Paths};
use super::standard::Standard;
use super::unknown::{Mark, Unknown, all};
use crate::config::{Against, ExternalGrader, Grader, Mean};
use crate::expr::{Expr, embedded_json, label_of};
use crate::util::error::Result;
use crate::util::files::{Fingerprint, unfolded};

/// Gives an external grader's mark for the answer, from what that is held against and a fingerprint.
type Ask<'f, 'a> = &'f mut dyn FnMut(&'a ExternalGrader, Option<String>, String) -> Mark;

impl<'a> Standard<'a> {
    pub fn marks(&self, answer: &ParsedAnswer, grades: &Grades) -> Result<Marks> {
        let mut said = Vec::new();
        let marks = self.marks_by(answer, &mut |grader, _, made_from| {
            if !grader.sets_correct() {
                said.push(grades.get(&made_from).and_then(|it| it.preference));
            }
            grades.mark(&made_from)
        })?;
        // Of several judges the harshest counts, and one without a verdict leaves it open.
        Ok(Marks {
            is_judged: !said.is_empty(),
            preference: said.into_iter().min().flatten(),
            ..marks
        })
    }

    /// The marks of an answer whose change an `expected` entry may accept.
    pub fn marks_with_expected(&self, answer: &ParsedAnswer, grades: &Grades) -> Result<Marks> {
        let mut marks = self.marks(answer, grades)?;
        let mut entries = self.task.accepting().peekable();
        if entries.peek().is_some() && answer.is_valid() && marks.agrees != Some(true) {
            let marked = ParsedAnswer {
                marks: marks.clone(),
                ..answer.clone()
            };
            let mut names = self.names();
            names.subject = Some(marked.view());
            // An entry that cannot be evaluated on a case accepts nothing there.
            let holds = |when: &Expr| {
                matches!(
                    when.settled(&names.scope(), &|path| names.is_unknown(path)),
                    Ok(Some(true))
                )
            };
            marks.accepted_by = entries.find(|it| holds(&it.1.when)).map(|it| it.0);
        }
        if marks.accepted_by.is_some() {
            marks.agrees = Some(true);
            marks.paths.iter_mut().for_each(|it| it.1 = Some(true));
            marks
                .unknown_cause
                .take_if(|_| marks.correct.is_some() || !self.can_be_correct);
        }
        Ok(marks)
    }

    /// What external graders must be asked before the answer can be marked.
    pub fn submissions(&self, answer: &ParsedAnswer) -> Result<Vec<Submission>> {
        let mut submissions = Vec::new();
        if self.task.has_external_graders() {
            self.marks_by(answer, &mut |grader, expected, made_from| {
                submissions.push(Submission {
                    grader: self
                        .task
                        .external_graders()
                        .position(|it| std::ptr::eq(it, grader))
                        .unwrap_or_default(),
                    answer: answer.clone(),
                    expected,
                    made_from,
                });
                Err(Unknown::NotGraded)
            })?;
        }
        Ok(submissions)
    }

    fn marks_by(&self, answer: &ParsedAnswer, ask: Ask<'_, 'a>) -> Result<Marks> {
        let graders = self.applicable_graders()?;
        let (mut paths, mut truth_paths) = (Paths::default(), Paths::default());
        let agrees = self
            .reference
            .map(|it| self.agrees(&graders, [answer, it], &mut paths, ask));
        let correct =
            (self.can_be_correct).then(|| self.is_correct(&graders, answer, &mut truth_paths, ask));
        // The application could have used no part of an invalid answer.
        let usable = |paths: Paths| {
            let each = paths.0.into_iter();
            each.map(|(path, is_alike)| {
                (
                    path,
                    if answer.is_valid() {
                        is_alike
                    } else {
                        Some(false)
                    },
                )
            })
            .collect()
        };
        let [agrees, correct] = [agrees, correct].map(Option::transpose);
        let faults = answer
            .invalid
            .as_ref()
            .zip(self.reference.and_then(|it| it.invalid.as_ref()));
        Ok(Marks {
            reproduces: faults
                .map(|(own, theirs)| own == theirs)
                .or(agrees.clone().ok().flatten()),
            accepted_by: None,
            is_judged: false,
            preference: None,
            agrees: agrees.clone().ok().flatten(),
            correct: correct.clone().ok().flatten(),
            unknown_cause: agrees.err().or(correct.err()),
            paths: usable(paths),
            truth_paths: usable(truth_paths),
            compared_fields: self.compared_fields(&graders, answer),
        })
    }

    fn applicable_graders(&self) -> Result<Vec<&'a Grader>> {
        let (names, mut graders) = (self.names(), Vec::new());
        for grader in self.task.graders() {
            let applies = match &grader.when {
                Some(when) => match when.settled(&names.scope(), &|path| names.is_unknown(path)) {
                    // An invalid reference may lack what the condition reads.
                    Err(_) if self.reference.is_some_and(|it| !it.is_valid()) => None,
                    holds => holds?,
                },
                None => Some(true),
            };
            graders.extend((applies == Some(true)).then_some(grader));
        }
        Ok(graders)
    }

    /// Every grader must find the two alike, and what none of them looked at must be the same.
    fn agrees(
        &self,
        graders: &[&'a Grader],
        [answer, reference]: [&ParsedAnswer; 2],
        paths: &mut Paths,
        ask: Ask<'_, 'a>,
    ) -> Mark {
        if !reference.is_valid() {
            return Ok(false);
        }
        let (mut marks, mut covers_text, mut covers_calls) =
            (vec![Ok(answer.is_valid())], false, false);
        // The same answer may be acted on otherwise, once the rule that reads it has changed.
        if self.task.base_arms.values().any(|it| it.has_other_decision) {
            marks.push(Ok(answer.decision == reference.decision));
        }
        let is_judged = |grader: &Grader| grader.external.iter().any(|it| !it.sets_correct());
        for matcher in graders
            .iter()
            .filter(|it| !is_judged(it))
            .flat_map(|it| &it.matcher)
        {
            let found = matchers::against_reference(matcher, answer, reference);
            covers_text |= found.covers_text;
            covers_calls |= found.covers_calls;
            paths.merge(found.paths);
            marks.push(found.mark);
        }
        // For `gain`, a judge is still to say which of two unlike answers is the better.
        if marks.contains(&Ok(false)) && !(answer.is_valid() && self.task.measures(Mean::Gain)) {
            return Ok(false);
        }
        let judges = graders
            .iter()
            .filter(|it| is_judged(it))
            .flat_map(|it| &it.external);
        if judges.clone().next().is_some() {
            marks.retain(|mark| *mark != Err(Unknown::Prose));
            marks.extend(
                judges.map(|judge| self.graded(judge, answer, Some(reference.whole()), ask)),
            );
            return all(marks);
        }
        if marks.contains(&Ok(false)) {
            return Ok(false);
        }
        let has_calls = [answer, reference]
            .iter()
            .any(|it| !it.reply.tool_calls.is_empty());
        let has_decision = [answer, reference]
            .iter()
            .any(|it| it.decision_source != DecisionSource::Whole);
        if !self.task.grades_agreement() && (has_decision || !has_calls) {
            return Ok(answer.decision == reference.decision);
        }
        if !covers_calls && has_calls {
            marks.push(Ok(matchers::are_calls_equal(answer, reference)));
        }
        let is_same_text = || {
            answer.text.trim() == reference.text.trim()
                || !has_calls && answer.whole() == reference.whole()
        };
        if !covers_text && !is_same_text() {
            let is_for_tools = has_calls || self.task.matchers().any(|it| it.is_for_tools());
            marks.push(Err(if is_for_tools {
                Unknown::TextBesideTools
            } else {
                Unknown::Text
            }));
        }
        all(marks)
    }

    fn is_correct(
        &self,
        graders: &[&'a Grader],
        answer: &ParsedAnswer,
        paths: &mut Paths,
        ask: Ask<'_, 'a>,
    ) -> Mark {
        let accepted = self.truth.map(accepted_by).unwrap_or_default();
        let mut marks = Vec::new();
        for grader in graders {
            let external = grader.external.as_ref().filter(|it| it.sets_correct());
            marks.extend(
                match (
                    external,
                    &grader.required,
                    grader.matcher.as_ref().zip(self.truth),
                ) {
                    (Some(_), ..) if !answer.is_valid() => None,
                    (Some(judge), ..) if judge.against == Some(Against::Truth) => {
                        Some(match accepted.contains(&answer.whole()) {
                            true => Ok(true),
                            false => self.graded(judge, answer, self.truth.map(str::to_owned), ask),
                        })
                    }
                    (Some(command), ..) => Some(self.graded(command, answer, None, ask)),
                    (_, Some(pattern), _) => Some(Ok(pattern.is_match(&answer.decision))),
                    (.., Some((matcher, truth))) => {
                        let found = matchers::against_truth(matcher, answer, truth, &accepted);
                        paths.merge(found.paths);
                        Some(found.mark)
                    }
                    _ => None,
                },
            );
        }
        if !answer.is_valid() {
            return Ok(false);
        }
        if !marks.is_empty() {
            return all(marks);
        }
        let is_right = self.truth == Some(&answer.decision) || accepted.contains(&answer.decision);
        let is_a_label =
            answer.decision_source != DecisionSource::Whole || self.task.graders.is_none();
        match is_right || is_a_label && self.truth.is_some() {
            true => Ok(is_right),
            false => Err(Unknown::NoGrader),
        }
    }

    /// `expected` is what a judge holds the answer against. A command has none.
    fn graded(
        &self,
        grader: &'a ExternalGrader,
        answer: &ParsedAnswer,
        expected: Option<String>,
        ask: Ask<'_, 'a>,
    ) -> Mark {
        let fingerprint = Fingerprint::new()
            .with(&grader.fingerprint)
            .with(&self.task.name);
        let fingerprint = match &expected {
            // The very same words need no judge.
            Some(expected) if *expected == answer.whole() => return Ok(true),
            Some(expected) => fingerprint.with(answer.whole()).with(expected),
            None => fingerprint
                .with(&answer.text)
                .with_json(&answer.reply.tool_calls),
        };
        ask(
            grader,
            expected,
            fingerprint
                .with(&*unfolded(self.row.fields.to_string()))
                .hex(),
        )
    }

    fn compared_fields(&self, graders: &[&Grader], answer: &ParsedAnswer) -> Option<Value> {
        let matcher = graders.iter().find_map(|grader| grader.matcher.as_ref())?;
        let mut fields = answer
            .fields
            .as_object()
            .filter(|it| !it.is_empty())?
            .clone();
        for (name, value) in &mut fields {
            let theirs = self.reference?.fields.get(name);
            if let Some(theirs) =
                theirs.filter(|it| matchers::are_fields_alike(matcher, name, value, it))
            {
                value.clone_from(theirs);
            }
        }
        Some(fields.into())
    }
}

/// A truth that is a list accepts any of its members.
pub fn accepted_by(truth: &str) -> Vec<String> {
    match embedded_json(truth) {
        Some(Value::Array(members)) => members.iter().filter_map(label_of).collect(),
        _ => vec![truth.to_owned()],
    }
}
