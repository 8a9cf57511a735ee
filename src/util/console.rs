//! Standard output and standard error. A closed pipe is no failure: the exit code is the verdict.
//!
//! No line that leaves here holds a known key, steers a terminal or gives a CI runner a command.

use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::ProgressDrawTarget;

use crate::util::error::{Error, Result};
use crate::util::secrets;
use crate::util::system::lock;
use crate::util::text::printable;

static QUIET: AtomicBool = AtomicBool::new(false);
static JSON: AtomicBool = AtomicBool::new(false);
static PRIVATE_LOG: Mutex<Option<(File, PathBuf)>> = Mutex::new(None);

/// Applies `--quiet` and `--json` to all that follows.
pub fn set_mode(quiet: bool, json: bool) {
    QUIET.store(quiet, Relaxed);
    JSON.store(json, Relaxed);
    *lock(&PRIVATE_LOG) = None;
}

/// For `--redact`: warnings and errors may quote production text, so they go to this file instead.
pub fn keep_messages_in(file: File, path: PathBuf) {
    *lock(&PRIVATE_LOG) = Some((file, path));
}

pub fn is_quiet() -> bool {
    QUIET.load(Relaxed)
}

/// A command's result, in both its forms.
pub fn result(data: &impl serde::Serialize, words: impl Display) -> Result<()> {
    if !JSON.load(Relaxed) {
        return say(words);
    }
    // This escape means the same to a JSON parser, and nothing to a CI runner.
    let json = serde_json::to_string_pretty(data).unwrap_or_default();
    print(json.replace("##", "#\\u0023"))
}

/// A result that has only words. Under `--json`, standard output is kept clear of them.
pub fn say(text: impl Display) -> Result<()> {
    match JSON.load(Relaxed) {
        true => note(text),
        false if is_quiet() => {}
        false => print(harmless(text))?,
    }
    Ok(())
}

/// Output that is the whole point of a command, exactly as it is and whatever the mode.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::abandoned(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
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

/// The parser's own message, which may repeat any argument.
pub fn usage(text: impl Display) {
    to_stderr(text.to_string().trim_end());
}

/// A line that a child process wrote to its standard error.
pub fn relay(program: impl Display, line: &str) {
    if keep_private(format_args!("note: {program}: {line}")).is_none() {
        to_stderr(format_args!("{program}: {line}"));
    }
}

fn complain(kind: &str, text: impl Display) {
    match keep_private(format_args!("{kind}: {text}")) {
        Some(advice) => to_stderr(format_args!("{kind}: hidden by --redact; {advice}")),
        None => to_stderr(format_args!("{kind}: {text}")),
    }
}

/// Where messages are private, stores this one and says how to see it.
fn keep_private(text: impl Display) -> Option<String> {
    let mut log = lock(&PRIVATE_LOG);
    let (file, path) = log.as_mut()?;
    Some(match writeln!(file, "{}", harmless(text)) {
        Ok(()) => format!("it is in {}", path.display()),
        Err(_) => "run without it to see the message".to_owned(),
    })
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
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
}

/// GitHub's runner obeys a line that starts with `::`. It and Azure's also obey `##[` or `##vso[`
/// anywhere in a line.
fn harmless(text: impl Display) -> String {
    let text = printable(&secrets::hide(&text.to_string()));
    let defuse = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen("::", "\\::", 1),
        false => line.to_owned(),
    };
    let lines: String = text.split_inclusive('\n').map(defuse).collect();
    lines.replace("##[", "#\\#[").replace("##vso[", "#\\#vso[")
}
