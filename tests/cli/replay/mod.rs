//! Replay against servers that misbehave.

mod arms;
mod cache;
mod faults;
#[cfg(unix)]
mod interruptions;
mod keys;
mod kills;
mod providers;
#[cfg(unix)]
mod start;
mod throughput;
mod trial;
