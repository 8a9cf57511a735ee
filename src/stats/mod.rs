//! Intervals and tests. Numbers only.
