//! The fewest slots, and the fit in memory.

use crate::records::capacity::{FewestSlots, Forecast, MemoryUse};
use crate::report::document::Line;
use crate::report::numbers::{counted, percent};
use crate::util::text::joined;

pub fn lines(forecast: &Forecast) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(target) = forecast.max_overflow {
        let each = forecast.arms.iter();
        let each =
            each.filter_map(|(name, arm)| Some(format!("{name}: {}", slots(arm.fewest_slots?))));
        let lead = format!("Fewest slots for overflow under {}:", percent(target));
        lines.push(Line::led(lead, each.collect::<Vec<_>>().join("; ") + "."));
    }
    if forecast.gpu_memory.is_some() || forecast.arms.values().any(|arm| arm.memory.is_some()) {
        let each = joined(&forecast.arms, "; ", |(name, arm)| match arm.memory {
            Some(needs) => format!("{name}: {}", memory(needs)),
            None => format!("{name}: unknown without each model's `memory`"),
        });
        let lead = match forecast.gpu_memory {
            Some(available) => format!("GPU memory, of {available} GiB:"),
            None => "GPU memory:".to_owned(),
        };
        lines.push(Line::led(lead, each + "."));
    }
    lines
}

fn slots(fewest: FewestSlots) -> String {
    match (fewest.slots, fewest.at_worst) {
        (None, _) => "no number is enough".to_owned(),
        (Some(slots), None) => format!("{slots}, and at worst no number is enough"),
        (Some(slots), Some(worst)) if worst > slots => format!("{slots}, and at worst {worst}"),
        (Some(slots), Some(_)) => slots.to_string(),
    }
}

fn memory(memory: MemoryUse) -> String {
    let fits = match memory.fits {
        Some(true) => ", which fits",
        Some(false) => ", which does NOT fit",
        None => "",
    };
    let room = memory
        .most_slots
        .map(|most| format!(" (room for {})", counted(most as u64, "slot")));
    format!("{:.2} GiB{fits}{}", memory.needed, room.unwrap_or_default())
}
