//! Whether an arm's models fit in GPU memory, from the sizes that the config gives.

use crate::config::{Capacity, Config, MOST_SLOTS, Memory};
use crate::records::LOGGED;
use crate::records::capacity::MemoryUse;

/// The memory with every model loaded that the arm may call. Each of them must have its `memory`.
pub fn fit(config: &Config, capacity: &Capacity, arm: &str, slots: usize) -> Option<MemoryUse> {
    let arm = capacity.arm(&config.arms, arm)?;
    let mut models = config.leaves(arm);
    if config.is_what_if(arm) {
        let production = capacity.arm(&config.arms, LOGGED)?;
        models.retain(|model| model.name != production.name);
        models.push(production);
    }
    let hardware = models.iter().map(|model| &model.hardware);
    let sizes: Vec<Memory> = hardware
        .filter(|h| !h.hosted)
        .map(|h| h.memory)
        .collect::<Option<_>>()?;
    let needed = |slots: usize| {
        let each = sizes
            .iter()
            .map(|size| size.weights + size.context * slots as f64);
        // Rounded, so that sizes which add up exactly do fit.
        (each.fold(0.0, |sum, size| sum + size) * 1e6).round() / 1e6
    };
    let available = capacity.gpu_memory;
    let grows = sizes.iter().any(|size| size.context > 0.0);
    let most_slots = |available| {
        (1..=MOST_SLOTS)
            .take_while(|n| needed(*n) <= available)
            .count()
    };
    Some(MemoryUse {
        needed: needed(slots),
        fits: available.map(|available| needed(slots) <= available),
        most_slots: available.filter(|_| grows).map(most_slots),
    })
}
