//! Cascades and races, in a replay and through `ask` and `serve`.

mod ask;
mod cascade;
mod config;
mod race;
mod serve;
mod stable;
