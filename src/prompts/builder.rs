//! The application's own prompt builder, as a child process.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::process::Stdio;

use serde_json::Value;

use super::draft::Draft;
use crate::error::{Error, Result};
use crate::files::repair_surrogates;
use crate::records::Case;
use crate::system::Program;
use crate::text::clip;

/// Starts the builder once, gives it a row a line, and reads a draft a line.
pub(super) fn run(program: &Program, task: &str, arm: &str, cases: &[&Case]) -> Result<Vec<Draft>> {
    let failure = |cause: String| Error::input(format!("the prompt builder `{program}` {cause}"));
    let start = || {
        program
            .command()?
            .env("UNDERSTUDY_TASK", task)
            .env("UNDERSTUDY_ARM", arm)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
    };
    let mut child = start().map_err(|error| {
        failure(format!(
            "did not start: {error}; give the program and each argument as its own list item"
        ))
    })?;
    let (input, output) = (child.stdin.take(), child.stdout.take());
    // Fed from another thread, since a builder may fill its output before it has read all its input.
    let drafts = std::thread::scope(|threads| {
        // A builder that stops reading shows in its exit status or its count of lines.
        threads.spawn(|| input.map(|input| feed(input, cases)));
        let drafts = output.map_or(Ok(Vec::new()), |output| {
            read_drafts(BufReader::new(output), cases)
        });
        if drafts.is_err() {
            let _ = child.kill();
        }
        drafts
    });
    let status = child
        .wait()
        .map_err(|error| failure(format!("was lost: {error}")))?;
    let drafts = drafts.map_err(failure)?;
    let progress = format!("after writing {} of {} lines", drafts.len(), cases.len());
    if !status.success() {
        return Err(failure(format!(
            "failed ({status}) {progress}; its own messages are above"
        )));
    }
    if drafts.len() < cases.len() {
        return Err(failure(format!(
            "ended {progress}; it must write one line for every row, in order"
        )));
    }
    Ok(drafts)
}

/// Writes ASCII only, so that neither the builder's locale nor its idea of a line break matters.
fn feed(input: impl Write, cases: &[&Case]) -> io::Result<()> {
    let mut input = BufWriter::new(input);
    for case in cases {
        for unit in case.row.to_string().encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => input.write_all(&[byte])?,
                _ => write!(input, "\\u{unit:04x}")?,
            }
        }
        input.write_all(b"\n")?;
    }
    input.flush()
}

fn read_drafts(output: impl BufRead, cases: &[&Case]) -> Result<Vec<Draft>, String> {
    let mut drafts = Vec::new();
    for line in output.lines() {
        let number = drafts.len() + 1;
        let line = line.map_err(|error| format!("wrote an unreadable line {number}: {error}"))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let case = cases.get(drafts.len()).ok_or(format!(
            "wrote more lines than the {} rows it was given",
            cases.len()
        ))?;
        let draft = match serde_json::from_str(&repair_surrogates(line)) {
            Ok(request @ Value::Object(_)) => Draft::of_request(request),
            Ok(messages) => Draft::of_messages(messages),
            Err(_) => Err(format!(
                "{:?} is not JSON; print anything else to standard error",
                clip(line, 60)
            )),
        };
        drafts.push(draft.map_err(|cause| {
            format!(
                "wrote a wrong line {number}, for case {:?}: {cause}",
                case.id
            )
        })?);
    }
    Ok(drafts)
}
