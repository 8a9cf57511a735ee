//! Waiting for another thread or process.

use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        // Prompt at first, and light on the processor in a long wait.
        std::thread::sleep(Duration::from_millis(1) + began.elapsed() / 100);
    }
}
