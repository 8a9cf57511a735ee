//! Which cases are wanted of each arm that is rerun.

use indexmap::IndexMap;

use super::control::ControlCases;
use super::observe::Observer;
use super::{CaseAnswers, TaskAnswers};
use crate::config::Mean;
use crate::stats::Observation;
use crate::util::error::Result;

/// For each arm, a flag for each case.
type Flags<'a> = IndexMap<&'a str, Vec<bool>>;

/// Is shown the cases in order.
pub(super) struct Wanted<'a, 'p> {
    all: &'p TaskAnswers<'a, 'p>,
    on_excess: Vec<Observer<'a>>,
    differs: Vec<bool>,
    flags: Flags<'a>,
}

impl<'a> TaskAnswers<'a, '_> {
    pub fn wanted_reruns(&self) -> Result<Flags<'a>> {
        let mut wanted = Wanted::new(self);
        self.each_case().try_for_each(|case| wanted.see(&case?))?;
        Ok(wanted.finish().1)
    }
}

impl<'a, 'p> Wanted<'a, 'p> {
    pub fn new(all: &'p TaskAnswers<'a, 'p>) -> Self {
        let gates = all
            .task
            .gates
            .iter()
            .filter(|it| it.mean == Some(Mean::Excess));
        Self {
            all,
            on_excess: gates.map(|gate| Observer::new(gate, false)).collect(),
            differs: Vec::new(),
            flags: all
                .rerun_arms
                .iter()
                .map(|arm| (*arm, vec![false; all.cases.len()]))
                .collect(),
        }
    }

    pub fn see(&mut self, case: &CaseAnswers<'_>) -> Result<()> {
        let differs = |arm: &str| {
            case.candidates[arm]
                .iter()
                .any(|it| it.marks.agrees == Some(false))
        };
        for (arm, reference) in &self.all.candidates {
            let Some(flags) = self
                .all
                .task
                .rerun_arm(reference)
                .and_then(|arm| self.flags.get_mut(arm))
            else {
                continue;
            };
            let flag = &mut flags[self.differs.len()];
            *flag |= self.all.task.is_base_arm(reference) && differs(arm);
            for gate in &self.on_excess {
                *flag |=
                    gate.without_answer(case.standard(reference))? != Some(Observation::Outside);
            }
        }
        self.differs
            .push(self.all.candidates.keys().any(|arm| differs(arm)));
        Ok(())
    }

    pub fn finish(mut self) -> (ControlCases, Flags<'a>) {
        let task = self.all.task;
        let of_control = ControlCases::choose(task, &self.all.cases, |case| self.differs[case]);
        if let Some(flags) = task
            .control
            .as_ref()
            .and_then(|it| self.flags.get_mut(&*it.arm))
        {
            flags
                .iter_mut()
                .zip(&of_control.wanted)
                .for_each(|(flag, is_wanted)| *flag |= is_wanted);
        }
        (of_control, self.flags)
    }
}
