//! The user's own grader: a process for each answer, so that none can spoil another's grade.

use std::io;
use std::process::{ExitStatus, Stdio};

use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::Entry;
use crate::client::Failure;
use crate::config::GradingCommand;
use crate::error::Error;
use crate::records::Appraisal;
use crate::system::{Program, group};

/// How much of the end of each output is kept.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Output {
    correct: bool,
    reason: Option<serde_json::Value>,
}

pub async fn rule(settings: &GradingCommand, entry: &Entry<'_>) -> Result<Appraisal, Failure> {
    let answer = &entry.submission.answer;
    let mut input = json!({"row": entry.case.row, "text": answer.text});
    if !answer.reply.tool_calls.is_empty() {
        input["tool_calls"] = json!(answer.reply.tool_calls);
    }
    let mut process = Process::start(&settings.program, &entry.case.task).map_err(|error| {
        let cause = format!("cannot run `{}`: {error}", settings.program);
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => {
                Failure::Stop(Error::input(cause))
            }
            _ => Failure::Case(cause),
        }
    })?;
    let finished = tokio::time::timeout(settings.timeout, process.finish(format!("{input}\n")));
    let cause = match finished.await {
        Ok(Ok((status, stdout, _))) if status.success() => return Ok(read(&stdout)),
        Ok(Ok((status, _, stderr))) => match last_line(&stderr) {
            "" => format!("the command ended with {status}"),
            complaint => format!("the command ended with {status}: {complaint}"),
        },
        Ok(Err(error)) => format!("the command could not be read: {error}"),
        Err(_) => format!(
            "the command took more than its `timeout` of {} s",
            settings.timeout.as_secs_f64()
        ),
    };
    Err(Failure::Case(cause))
}

/// The whole output, or else its last line: a script may print other things first.
fn read(stdout: &str) -> Appraisal {
    let parse = |text: &str| {
        let is_object = text.trim_start().starts_with('{');
        serde_json::from_str::<Output>(text)
            .ok()
            .filter(|_| is_object)
    };
    match parse(stdout).or_else(|| parse(last_line(stdout))) {
        Some(Output { correct, reason }) => {
            let reason = reason.as_ref().and_then(|reason| reason.as_str());
            Appraisal::given(correct, reason.unwrap_or_default())
        }
        None => Appraisal::broken(&format!(
            r#"the command must write {{"correct": true}} or {{"correct": false}}, and wrote {:?}"#,
            last_line(stdout)
        )),
    }
}

fn last_line(text: &str) -> &str {
    text.trim_end().lines().next_back().unwrap_or_default()
}

struct Process {
    child: Child,
    group: Group,
}

impl Process {
    fn start(program: &Program, task: &str) -> io::Result<Self> {
        let mut command = program.command()?;
        group::lead(&mut command)
            .env("UNDERSTUDY_TASK", task)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = Command::from(command).kill_on_drop(true).spawn()?;
        Ok(Self {
            group: Group(child.id()),
            child,
        })
    }

    /// The exit status, and the ends of standard output and standard error.
    async fn finish(&mut self, input: String) -> io::Result<(ExitStatus, String, String)> {
        let Self { child, group } = self;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async move {
            // A command may decide without reading all its input.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(input.as_bytes()).await;
            }
        };
        let wait = async {
            let status = child.wait().await;
            // Whatever it left running would keep its outputs open.
            group.kill();
            status
        };
        let ((), status, stdout, stderr) = tokio::join!(feed, wait, tail(stdout), tail(stderr));
        Ok((status?, stdout?, stderr?))
    }
}

async fn tail(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut kept = Vec::new();
    if let Some(mut pipe) = pipe {
        while pipe.read_buf(&mut kept).await? > 0 {
            if kept.len() > 2 * KEPT_BYTES {
                kept.drain(..kept.len() - KEPT_BYTES);
            }
        }
    }
    Ok(String::from_utf8_lossy(&kept).into_owned())
}

/// The command and all that it started, by its process id. They end when this is dropped.
struct Group(Option<u32>);

impl Group {
    fn kill(&mut self) {
        if let Some(leader) = self.0.take() {
            group::kill(leader);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
