//! How much of a candidate's disagreement the control shows to be production's own noise.

use super::{Comparison, GateOutcome};
use crate::records::report::{GateResult, Limit, Measure, Noise, NoiseFloor};
use crate::scoring::observed;
use crate::stats::Observation;

impl Comparison<'_> {
    /// The candidate's disagreements, by what the control made of them.
    pub fn noise(&self) -> Noise {
        let mut noise = Noise::default();
        for case in self.scores.disagreements(self.arm) {
            noise.disagreements += 1;
            match self.reproduced(case) {
                Some(true) => noise.confirmed += 1,
                Some(false) => noise.noise.push(self.case(case).id.clone()),
                None => {}
            }
        }
        noise
    }

    pub fn noise_floor(&self, gates: &[GateOutcome]) -> Option<NoiseFloor> {
        let mut random = self.estimator.subset(&self.scores.control_cases.random);
        if let foreign @ Some(_) = self.scores.foreign_to_control(self.config) {
            random = random.excluding(foreign);
        }
        let control_differs = |case| observed(self.reproduced(case).map(|same| !same));
        let differs = |case| observed(self.answer(case).and_then(|it| it.agrees).map(|same| !same));
        let floor = random.rate(control_differs);
        floor.value?;
        let excess = random.change(|case| {
            self.answer(case)
                .map_or(Observation::Missing, |it| it.excess)
        });

        let mut limits_within_noise = Vec::new();
        for (gate, GateOutcome { report, .. }) in self.scores.task.gates.iter().zip(gates) {
            let (allowed, least_found) = match (gate.measure, gate.limit) {
                (Measure::Rate, Some(Limit::AtMost(most))) => (most, report.low),
                (Measure::Rate, Some(Limit::AtLeast(least))) => (1.0 - least, 1.0 - report.high),
                _ => continue,
            };
            let is_open = report.result != Some(GateResult::Pass);
            let could_be_noise = allowed.max(least_found) < floor.high;
            if is_open && could_be_noise && gate.condition.mentions(&["agrees"]) {
                limits_within_noise.push(gate.name.clone());
            }
        }
        Some(NoiseFloor {
            floor,
            disagreement: random.rate(differs),
            excess: random.estimate(&excess),
            limits_within_noise,
        })
    }
}
