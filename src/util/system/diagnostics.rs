//! What a child says on its standard error: bounded in size, and without keys.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::group::wait_until;
use super::lock;
use crate::util::console;
use crate::util::secrets;

/// The rest of a longer line is dropped.
const LONGEST_LINE: u64 = 4096;
const MOST_RELAYED: usize = 200;
const MOST_KEPT: usize = 10;
/// A process that left the child's group may hold the pipe open for ever.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

pub struct Diagnostics {
    /// The last lines among those that were not relayed.
    kept: Arc<Mutex<VecDeque<String>>>,
    reader: JoinHandle<()>,
}

impl Diagnostics {
    /// With `relay_as`, the first lines reach the user as they come, under that name.
    pub fn read(pipe: PipeReader, relay_as: Option<String>) -> Self {
        let kept = Arc::new(Mutex::new(VecDeque::new()));
        let shared = Arc::clone(&kept);
        let reader = std::thread::spawn(move || {
            for (number, line) in lines(pipe).enumerate() {
                if let Some(name) = relay_as.as_ref().filter(|_| number < MOST_RELAYED) {
                    console::relay(name, &line);
                    continue;
                }
                let mut kept = lock(&shared);
                if kept.len() == MOST_KEPT {
                    kept.pop_front();
                }
                kept.push_back(line);
            }
        });
        Self { kept, reader }
    }

    /// Call this once the child has ended.
    pub fn last_lines(&self) -> Vec<String> {
        wait_until(LONGEST_DRAIN, || self.reader.is_finished());
        let kept = lock(&self.kept);
        kept.iter().map(|line| secrets::hide(line)).collect()
    }
}

/// The lines that are not blank.
fn lines(pipe: PipeReader) -> impl Iterator<Item = String> {
    let mut pipe = BufReader::new(pipe);
    let next = move || {
        let mut line = Vec::new();
        let mut limited = pipe.by_ref().take(LONGEST_LINE);
        limited.read_until(b'\n', &mut line).ok()?;
        if *line.last()? != b'\n' {
            pipe.skip_until(b'\n').ok()?;
        }
        Some(String::from_utf8_lossy(&line).trim_end().to_owned())
    };
    std::iter::from_fn(next).filter(|line| !line.is_empty())
}
