//! Standard output and standard error. A closed pipe is no failure: the exit code is the verdict.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::ProgressDrawTarget;

use crate::text::printable;

static QUIET: AtomicBool = AtomicBool::new(false);
static JSON: AtomicBool = AtomicBool::new(false);
static PRIVATE_LOG: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Applies `--quiet` and `--json` to all that follows.
pub fn set_mode(quiet: bool, json: bool) {
    QUIET.store(quiet, Relaxed);
    JSON.store(json, Relaxed);
    keep_messages_in(None);
}

/// For `--redact`: warnings and errors may quote production text, so they go to this file instead.
pub fn keep_messages_in(file: Option<PathBuf>) {
    if let Ok(mut log) = PRIVATE_LOG.lock() {
        *log = file;
    }
}

pub fn is_quiet() -> bool {
    QUIET.load(Relaxed)
}

/// A command's result, in both its forms.
pub fn result(data: &impl serde::Serialize, words: impl Display) {
    match JSON.load(Relaxed) {
        true => print(serde_json::to_string_pretty(data).unwrap_or_default()),
        false => say(words),
    }
}

/// A result that has only words. Under `--json`, standard output is kept clear of them.
pub fn say(text: impl Display) {
    match JSON.load(Relaxed) {
        true => note(text),
        false if is_quiet() => {}
        false => print(text),
    }
}

/// Output that is the whole point of a command, whatever the mode.
pub fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Progress.
pub fn note(text: impl Display) {
    if !is_quiet() {
        to_stderr(text);
    }
}

pub fn warn(text: impl Display) {
    complain("warning", text);
}

pub fn error(text: impl Display) {
    complain("error", text);
}

fn complain(kind: &str, text: impl Display) {
    let Some(path) = PRIVATE_LOG.lock().ok().and_then(|log| log.clone()) else {
        return to_stderr(format_args!("{kind}: {text}"));
    };
    let file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&path);
    let line = format!("{kind}: {}\n", printable(&text.to_string()));
    let advice = match file.and_then(|mut file| file.write_all(line.as_bytes())) {
        Ok(()) => format!("it is in {}", path.display()),
        Err(_) => "run without it to see the message".to_owned(),
    };
    to_stderr(format_args!("{kind}: hidden by --redact; {advice}"));
}

/// Where progress bars go: standard error, if it is a terminal.
pub fn bar_target() -> ProgressDrawTarget {
    if is_quiet() {
        ProgressDrawTarget::hidden()
    } else {
        ProgressDrawTarget::stderr()
    }
}

fn to_stderr(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&text.to_string()));
}
