//! The application's own code in place of a server: a process for each case.

use std::io;
use std::time::Instant;

use serde_json::Value;

use super::Failure;
use crate::chat::{Dialect, Unusable, write_request};
use crate::config::Endpoint;
use crate::records::Reply;
use crate::util::error::Error;
use crate::util::system::{Child, Program, Role};
use crate::util::text::ascii_line;

/// What the command is given. It is also what its answer is stored under.
pub fn input_for(row: &str, request: Option<&str>, endpoint: &Endpoint) -> Result<String, Failure> {
    let stored = request.unwrap_or("null");
    let written =
        write_request(stored, Dialect::Completions, &endpoint.model).map_err(Failure::case)?;
    let request = written.map_or(stored.to_owned(), |it| Value::from(it.body).to_string());
    Ok(format!("{{\"row\":{row},\"request\":{request}}}"))
}

pub(super) async fn answer(
    program: &Program,
    endpoint: &Endpoint,
    input: &str,
) -> Result<Reply, Failure> {
    let started = Instant::now();
    let mut child = Child::start(program, Role::OneCase, &[], endpoint.timeout)
        .map_err(|error| Failure::of_start(program, &error))?;
    child.feed([ascii_line(input)]);
    let output = child
        .output()
        .await
        .map_err(|error| Failure::case(format!("the command {error}")))?;
    let mut reply = read(&output).map_err(|unusable| match unusable {
        Unusable::Missing => Failure::case("the command printed no answer"),
        other => Failure::case(other.to_string()),
    })?;
    (reply.usage.latency, reply.usage.calls) = (Some(started.elapsed().as_secs_f64()), 1);
    endpoint.secrets.hide_whole(&mut reply.text);
    // One command may call several models, so a name in its output identifies nothing.
    reply.served_by = None;
    Ok(reply)
}

/// `print` ends its line, and `json.dumps` puts text in quotes.
fn read(output: &str) -> Result<Reply, Unusable> {
    let text = output
        .strip_suffix('\n')
        .map_or(output, |it| it.strip_suffix('\r').unwrap_or(it));
    let value = match serde_json::from_str(text) {
        Ok(value @ (Value::String(_) | Value::Null)) => value,
        _ => text.into(),
    };
    Reply::from_logged(&value, &Value::Null)
}

impl Failure {
    /// A program that is not there will not be there for the next case either.
    pub fn of_start(program: &Program, error: &io::Error) -> Self {
        let cause = format!("cannot run `{program}`: {error}");
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => {
                Self::Stop(Error::input(cause))
            }
            _ => Self::case(cause),
        }
    }
}
