//! The application's own prompt builder, as a child process.

use std::io::BufReader;
use std::time::Duration;

use serde_json::Value;

use super::logged;
use crate::chat::Request;
use crate::records::Case;
use crate::util::error::{Error, Result};
use crate::util::files::{parse_json, repair_surrogates};
use crate::util::secrets;
use crate::util::system::{Child, Program, Role};
use crate::util::text::{ascii_line, clip};

/// Starts the builder once, gives it a row a line, and reads a request a line. Each is finished as it comes.
pub(super) fn run<T>(
    program: &Program,
    timeout: Duration,
    (task, arm): (&str, &str),
    cases: &[&Case],
    finish: impl Fn(&Case, Request) -> T,
) -> Result<Vec<T>> {
    let failure = |cause: String| Error::input(format!("the prompt builder `{program}` {cause}"));
    let variables = [("UNDERSTUDY_TASK", task), ("UNDERSTUDY_ARM", arm)];
    let mut builder =
        Child::start(program, Role::Builder, &variables, timeout).map_err(|error| {
            failure(format!(
                "did not start: {error}; give the program and each argument as its own list item"
            ))
        })?;
    // A row that cannot be read back ends the input, and the builder's output is then too short.
    let rows = Vec::from_iter(cases.iter().map(|case| case.row.clone()));
    builder.feed(
        rows.into_iter()
            .map_while(|row| Some(ascii_line(&row.json().ok()?))),
    );
    read_requests(BufReader::new(builder), cases, finish).map_err(failure)
}

fn read_requests<T>(
    mut output: BufReader<Child>,
    cases: &[&Case],
    finish: impl Fn(&Case, Request) -> T,
) -> Result<Vec<T>, String> {
    let mut requests = Vec::new();
    loop {
        let progress = format!("after writing {} of {} lines", requests.len(), cases.len());
        let line = Child::read_line(&mut output);
        let explain = |error| {
            let advice = match output.get_ref().is_overdue() && requests.len() < cases.len() {
                true => "\nIf it is only slow, make it flush each line, or raise `timeout`",
                false => "",
            };
            format!("failed {progress}: it {error}{advice}")
        };
        let line = match line.map_err(explain)? {
            Some(line) => line,
            None if requests.len() == cases.len() => return Ok(requests),
            None => {
                return Err(format!(
                    "ended {progress}; it must write one line for every row, in order"
                ));
            }
        };
        let number = requests.len() + 1;
        let line = std::str::from_utf8(&line)
            .map_err(|error| format!("wrote an unreadable line {number}: {error}"))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let case = cases.get(requests.len()).ok_or(format!(
            "wrote more lines than the {} rows it was given",
            cases.len()
        ))?;
        let request = read_request(line).map_err(|cause| {
            format!(
                "wrote a wrong line {number}, for case {:?}: {cause}",
                case.id
            )
        })?;
        requests.push(finish(case, request));
        output.get_mut().made_progress();
    }
}

fn read_request(line: &str) -> Result<Request, String> {
    match parse_json(&repair_surrogates(line)) {
        Ok(request @ Value::Object(_)) => Ok(logged::of_request(request)?),
        Ok(messages) => Ok(logged::of_messages(messages)?),
        Err(_) => Err(format!(
            "{:?} is not JSON; print anything else to standard error",
            clip(&secrets::hide(line), 60)
        )),
    }
}
