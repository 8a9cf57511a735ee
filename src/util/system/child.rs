//! The one way to run a [`Program`]: under a time-out, with its errors scrubbed, and ended with us.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::process::{ChildStdout, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio_util::sync::CancellationToken;

use super::Program;
use super::diagnostics::Diagnostics;
use super::group::{Group, wait_until};

/// The most that a child may write as one request or one grade.
const MOST_OUTPUT: u64 = 64 << 20;
/// How soon a silent child's exit or cancellation is noticed.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

/// What a child is run for, which decides where its output goes and what its time-out covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The time-out is for each wait for more of the log. It may prompt on the terminal.
    Log,
    /// The time-out is for each line, and for the exit after the last.
    Builder,
    /// A grader or an arm. The time-out is for its whole run. Its standard error is shown only if it fails.
    OneCase,
    /// The time-out is for its start. Both its outputs are shown only if it fails.
    Server,
}

/// Reading gives its standard output. A time-out or a bad exit is an error, and never an early end.
pub struct Child {
    role: Role,
    group: Group,
    stdout: Option<ChildStdout>,
    diagnostics: Diagnostics,
    timeout: Duration,
    since: Instant,
    cancelled: CancellationToken,
}

impl Child {
    pub fn start(
        program: &Program,
        role: Role,
        variables: &[(&str, &str)],
        timeout: Duration,
    ) -> io::Result<Self> {
        let (diagnostics, stderr) = io::pipe()?;
        let mut command = program.command()?;
        match role {
            Role::Server => command.stdin(Stdio::null()).stdout(stderr.try_clone()?),
            Role::Log => command.stdin(Stdio::null()).stdout(Stdio::piped()),
            Role::Builder | Role::OneCase => command.stdin(Stdio::piped()).stdout(Stdio::piped()),
        };
        command.stderr(stderr).envs(variables.iter().copied());
        let is_attended = io::stdin().is_terminal() || io::stderr().is_terminal();
        let mut group = Group::spawn(&mut command, role == Role::Log && is_attended)?;
        let is_relayed = matches!(role, Role::Log | Role::Builder);
        Ok(Self {
            role,
            stdout: group.leader.stdout.take(),
            group,
            diagnostics: Diagnostics::read(diagnostics, is_relayed.then(|| program.to_string())),
            timeout,
            since: Instant::now(),
            cancelled: CancellationToken::new(),
        })
    }

    /// Writes from another thread, since a child may fill its output before it has read its input.
    pub fn feed(&mut self, input: impl IntoIterator<Item = String> + Send + 'static) {
        if let Some(mut stdin) = self.group.leader.stdin.take() {
            // A child that stops reading shows in its exit status or in its output.
            std::thread::spawn(move || {
                input
                    .into_iter()
                    .try_for_each(|it| stdin.write_all(it.as_bytes()))
            });
        }
    }

    /// Starts the time-out anew.
    pub fn made_progress(&mut self) {
        self.since = Instant::now();
    }

    /// All of its output. Dropping the future ends the child.
    pub async fn output(mut self) -> io::Result<String> {
        let _on_drop = self.cancelled.clone().drop_guard();
        let read = move || {
            let mut bytes = Vec::new();
            self.by_ref().take(MOST_OUTPUT).read_to_end(&mut bytes)?;
            within_limit(&bytes).map(|()| String::from_utf8_lossy(&bytes).into_owned())
        };
        tokio::task::spawn_blocking(read).await?
    }

    /// The next line of its output, or none at the end.
    pub fn read_line(output: &mut io::BufReader<Self>) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        output.take(MOST_OUTPUT).read_until(b'\n', &mut line)?;
        within_limit(&line).map(|()| Some(line).filter(|line| !line.is_empty()))
    }

    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.group.status()
    }

    pub fn is_overdue(&self) -> bool {
        self.since.elapsed() > self.timeout || self.cancelled.is_cancelled()
    }

    /// Ends the child, and gives the problem together with the last that the child had to say.
    pub fn failure(&mut self, problem: &str) -> io::Error {
        self.group.kill();
        let lines = self.diagnostics.last_lines();
        io::Error::other(match (self.role, lines.last()) {
            (_, None) => problem.to_owned(),
            // This is stored with each case that failed, so it is one line.
            (Role::OneCase, Some(last)) => format!("{problem}: {last}"),
            _ => format!("{problem}. Its last output:\n{}", lines.join("\n")),
        })
    }

    fn timed_out(&mut self, how: &str) -> io::Error {
        let seconds = self.timeout.as_secs_f64();
        self.failure(&format!("{how} its `timeout` of {seconds} s"))
    }

    fn has_output(&self) -> io::Result<bool> {
        let mut pipes = Vec::from_iter(self.stdout.iter().map(|it| PollFd::new(it, PollFlags::IN)));
        match poll(&mut pipes, Some(&TICK)) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    fn wait(&mut self) -> io::Result<()> {
        wait_until(Duration::MAX, || {
            self.is_overdue() || !matches!(self.status(), Ok(None))
        });
        match self.status()? {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(self.failure(&format!("ended with {status}"))),
            None => Err(self.timed_out("did not exit within")),
        }
    }
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.role == Role::Log {
            self.made_progress();
        }
        loop {
            if self.is_overdue() {
                let how = match self.status()? {
                    Some(_) => "exited, and what it left running kept its output open past",
                    None => "took more than",
                };
                return Err(self.timed_out(how));
            }
            if self.has_output()? {
                break;
            }
            // What it left running keeps the output open. Only a log may still be written that way.
            if self.role != Role::Log && self.status()?.is_some() {
                self.group.kill();
                // A process that left the group outlives that, and is not waited for.
                if !self.has_output()? {
                    return self.wait().map(|()| 0);
                }
            }
        }
        let read = self.stdout.as_mut().map(|stdout| stdout.read(buffer));
        match read.unwrap_or(Ok(0))? {
            0 if !buffer.is_empty() => self.wait().map(|()| 0),
            count => Ok(count),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        match self.role {
            // A server gets time to free its GPU, which the next one may need.
            Role::Server => self.group.stop(),
            Role::OneCase => {}
            // Its last lines must be relayed before this process ends.
            Role::Log | Role::Builder => {
                self.group.kill();
                self.diagnostics.last_lines();
            }
        }
    }
}

fn within_limit(output: &[u8]) -> io::Result<()> {
    match (output.len() as u64) < MOST_OUTPUT {
        true => Ok(()),
        false => Err(io::Error::other(format!(
            "wrote more than the limit of {} MB for one case",
            MOST_OUTPUT >> 20
        ))),
    }
}
