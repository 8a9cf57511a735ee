//! The application's own prompt builder, as a child process.

use std::io::BufReader;
use std::time::Duration;

use serde_json::Value;

use super::logged;
use crate::chat::Request;
use crate::records::Case;
use crate::util::error::{Error, Result};
use crate::util::files::repair_surrogates;
use crate::util::secrets;
use crate::util::system::{Child, Program, Role};
use crate::util::text::{ascii_line, clip};

/// Starts the builder once, gives it a row a line, and reads a request a line.
pub(super) fn run(
    program: &Program,
    timeout: Duration,
    (task, arm): (&str, &str),
    cases: &[&Case],
) -> Result<Vec<Request>> {
    let failure = |cause: String| Error::input(format!("the prompt builder `{program}` {cause}"));
    let variables = [("UNDERSTUDY_TASK", task), ("UNDERSTUDY_ARM", arm)];
    let mut builder =
        Child::start(program, Role::Builder, &variables, timeout).map_err(|error| {
            failure(format!(
                "did not start: {error}; give the program and each argument as its own list item"
            ))
        })?;
    let rows = cases.iter().map(|case| ascii_line(&case.row.to_string()));
    builder.feed(String::from_iter(rows).into_bytes());
    read_requests(BufReader::new(builder), cases).map_err(failure)
}

fn read_requests(mut output: BufReader<Child>, cases: &[&Case]) -> Result<Vec<Request>, String> {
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
        requests.push(read_request(line).map_err(|cause| {
            format!(
                "wrote a wrong line {number}, for case {:?}: {cause}",
                case.id
            )
        })?);
        output.get_mut().made_progress();
    }
}

fn read_request(line: &str) -> Result<Request, String> {
    match serde_json::from_str(&repair_surrogates(line)) {
        Ok(request @ Value::Object(_)) => Ok(logged::of_request(request)?),
        Ok(messages) => Ok(logged::of_messages(messages)?),
        Err(_) => Err(format!(
            "{:?} is not JSON; print anything else to standard error",
            clip(&secrets::hide(line), 60)
        )),
    }
}
