//! What is probably a mistake, but may be meant, and so only warns.

use crate::config::{Config, Task};

/// A gate on `stage` is there for a cascade, which may have been left out of the candidates.
pub fn stage_without_a_cascade(config: &Config, task: &Task) -> Option<String> {
    let mut candidates = config
        .compare
        .candidates
        .iter()
        .chain(&config.skipped_candidates);
    let is_in_vain = task
        .gate_expressions()
        .any(|expr| expr.mentions(&["stage"]))
        && !candidates.any(|arm| config.arms[arm].is_cascade());
    is_in_vain.then(|| format!(
        "a gate of the task `{}` reads `stage`, but no candidate is a cascade, so it is always 'first'", task.name
    ))
}
