//! What the gates see of the reference's own answers, and of damaged copies of them.

use std::rc::Rc;

use super::Damage;
use crate::stats::Observation;

/// One for each case. Most damage looks alike to a gate, so equal lists are shared.
pub type Observations = Rc<[Observation]>;

pub struct CheckScores {
    /// For each gate, what it sees of the reference's answers if every one of them is correct.
    pub perfect: Vec<Observations>,
    /// The first is [`Damage::Everything`], unless the reference gave no valid answer.
    pub damages: Vec<DamageScores>,
    /// Each judge's arm, with how many answers of nonsense it passed, and on how many it ruled.
    pub judges: Vec<(String, u64, u64)>,
    /// Whether a command or a judge has yet to see its damaged answers.
    pub lacks_grades: bool,
}

pub struct DamageScores {
    pub damage: Damage,
    /// The share of the traffic whose answers can take it.
    pub share: f64,
    /// Whether any gate with a limit saw anything other than it sees without the damage.
    pub is_noticed: bool,
    /// For each gate. None where no damaged case falls under it.
    pub gates: Vec<Option<Observations>>,
}
