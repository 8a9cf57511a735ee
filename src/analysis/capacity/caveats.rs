//! What a reader should know about the log before trusting the figures.

use super::history::{History, LONGEST_LULL};
use super::queue::Status;
use super::read::Oddities;
use super::request::LoggedRequest;
use super::tally::HOUR;
use crate::config::Capacity;

/// A worst-case slowdown further than this from the expected one is worth pinning down.
const LOOSE_SLOWDOWN: f64 = 0.3;

pub fn on_the_log(oddities: &Oddities, capacity: &Capacity, history: &History) -> Vec<String> {
    let mut caveats = Vec::new();
    if let repeats @ 1.. = oddities.repeats {
        caveats.push(format!(
            "rows that repeat another's id and time count once: {repeats}"
        ));
    }
    if let rows @ 1.. = oddities.filtered_out {
        caveats.push(format!(
            "rows that `where` or the time window drops put no load on the simulated server: {rows}"
        ));
    }
    if let [Some(zoned), Some(zoneless)] = &oddities.zones {
        caveats.push(format!(
            "some times have a zone ({zoned}) and some have none ({zoneless}); those are read as \
             UTC, so if they are local times, add their offset in `time`"
        ));
    }
    caveats.extend(holes(history));
    caveats.extend(rounded_times(capacity, history));
    caveats.extend(borrowed_times(history));
    caveats.extend(unknown_slowdown(capacity, history));
    caveats
}

fn holes(history: &History) -> Option<String> {
    let is_hole = |pair: &&[f64]| pair[1] - pair[0] > LONGEST_LULL;
    let holes: Vec<&[f64]> = history.times.windows(2).filter(is_hole).collect();
    let first = jiff::Timestamp::from_second((history.origin + holes.first()?[0]) as i64).ok()?;
    Some(format!(
        "silences of more than {} hours are left out of the figures per day: {}, the first from \
         {first}",
        LONGEST_LULL / HOUR,
        holes.len()
    ))
}

fn rounded_times(capacity: &Capacity, history: &History) -> Option<String> {
    let pairs = history.times.windows(2);
    let ties = pairs.filter(|pair| pair[0] == pair[1]).count();
    if capacity.time_step.is_some() || ties * 20 <= history.times.len() {
        return None;
    }
    let divides = |step: &f64| history.times.iter().all(|time| time % step == 0.0);
    let step = [HOUR, 60.0, 1.0].into_iter().find(divides)?;
    Some(format!(
        "{ties} requests have the same time as the one before, and arrive with it; if the log \
         rounds its times, set `time_step = {step}` to spread them"
    ))
}

fn borrowed_times(history: &History) -> Option<String> {
    let lacks = |request: &&LoggedRequest| {
        request.measures.service.is_none() && matches!(request.outcome, None | Some(Status::Served))
    };
    let lacking = history.requests.iter().filter(lacks).count();
    (lacking > 0 && !history.alone.is_empty()).then(|| {
        format!("rows without a service time borrow one from another row of their task: {lacking}")
    })
}

fn unknown_slowdown(capacity: &Capacity, history: &History) -> Option<String> {
    let slots = capacity.what_if.slots.unwrap_or(capacity.slots);
    let is_loose = history.slowdown.high - history.slowdown.value > LOOSE_SLOWDOWN;
    (is_loose && (slots > 1 || capacity.max_overflow.is_some())).then(|| {
        format!(
            "the log does not show how much the slots slow each other down, so the ranges allow \
             for up to {:.2}; set `slowdown` to narrow them",
            history.slowdown.high
        )
    })
}
