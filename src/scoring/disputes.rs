//! The cases on which a candidate and the reference differ, for a person to judge.

use super::{ParsedAnswer, TaskOutcomes};
use crate::records::{Case, Label, Labels};
use crate::util::files::Fingerprint;

#[derive(Clone, Copy)]
pub struct Dispute<'a> {
    /// The case's place among its task's.
    pub index: usize,
    pub case: &'a Case,
    pub reference: &'a ParsedAnswer,
    pub candidate: &'a ParsedAnswer,
}

impl Dispute<'_> {
    /// Covers the row too, since an id such as a line number may come to mean another request.
    /// The letter keeps a spreadsheet from reading it as a number.
    pub fn fingerprint(&self) -> String {
        let case = Fingerprint::new().with(&self.case.task).with(&self.case.id);
        let mut all = case.with_json(&self.case.row);
        for answer in [self.reference, self.candidate] {
            all = all.with(&answer.decision).with(answer.shown());
        }
        format!("k{}", all.hex())
    }
}

impl TaskOutcomes<'_> {
    pub fn disputes(&self, arm: &str) -> impl Iterator<Item = Dispute<'_>> {
        let answers = self.candidates.get(arm).into_iter().flatten();
        answers.enumerate().filter_map(|(index, candidate)| {
            let dispute = Dispute {
                index,
                case: self.cases[index],
                reference: self.reference()[index].as_ref().ok()?,
                candidate: candidate.as_ref().ok()?,
            };
            (dispute.candidate.agrees == Some(false)).then_some(dispute)
        })
    }

    /// The disputes that have a label or a note for their present answers.
    pub fn labelled<'a>(
        &'a self,
        arm: &str,
        labels: &'a Labels,
    ) -> impl Iterator<Item = (Dispute<'a>, &'a Label)> {
        let disputes = self.disputes(arm).take_while(|_| !labels.is_empty());
        disputes.filter_map(|dispute| Some((dispute, labels.get(&dispute.fingerprint())?)))
    }
}
