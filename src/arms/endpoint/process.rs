//! The server that an arm's `start` command runs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::client::{Probe, Readiness};
use crate::config::Endpoint;
use crate::error::{Error, Result};

const LONGEST_START: Duration = Duration::from_secs(15 * 60);
/// How long the server that had the port before may take to leave it.
const LONGEST_HANDOVER: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

/// Stops the server and its children when dropped, and waits for them, so that the GPU is free.
pub struct ServerProcess {
    child: Child,
    watchdog: Option<Child>,
    /// Unnamed, because a server may print its key.
    output: File,
}

impl ServerProcess {
    /// Runs the endpoint's `start`, if it has one, and waits until the server is healthy.
    pub async fn start(endpoint: &Endpoint, folder: &Path) -> Result<Option<Self>> {
        let Some((program, arguments)) = endpoint.start.split_first() else {
            return Ok(None);
        };
        let probe = Probe::new(endpoint)?;
        let began = Instant::now();
        while probe.readiness().await != Readiness::Absent {
            if began.elapsed() > LONGEST_HANDOVER {
                return Err(Error::abandoned(format!(
                    "a server is already at {probe}, and it would answer in place of the one that \
                     `start` runs; stop it, or remove `start`"
                )));
            }
            tokio::time::sleep(POLL).await;
        }
        let mut server = Self::spawn(program, arguments, folder)
            .map_err(|error| Error::input(format!("`start` cannot run `{program}`: {error}")))?;
        let began = Instant::now();
        while probe.readiness().await != Readiness::Ready {
            let problem = match server.child.try_wait() {
                Ok(Some(status)) if status.success() => {
                    "ended before its server was ready; it must stay in the foreground".to_owned()
                }
                Ok(Some(status)) => format!("failed ({status})"),
                _ if began.elapsed() > LONGEST_START => {
                    format!("gave no healthy server at {probe} in 15 minutes")
                }
                _ => {
                    tokio::time::sleep(POLL).await;
                    continue;
                }
            };
            let output = probe.without_secrets(server.last_output());
            return Err(Error::abandoned(format!(
                "`start` {problem}. Its last output:\n{output}"
            )));
        }
        Ok(Some(server))
    }

    fn spawn(program: &str, arguments: &[String], folder: &Path) -> io::Result<Self> {
        let output = tempfile::tempfile()?;
        let is_path = Path::new(program).components().count() > 1;
        let mut command = match is_path {
            true => Command::new(std::path::absolute(folder.join(program))?),
            false => Command::new(program),
        };
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null());
        command
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let child = group::lead(&mut command).spawn()?;
        Ok(Self {
            watchdog: group::watchdog(&child),
            child,
            output,
        })
    }

    fn last_output(&mut self) -> String {
        const BYTES: u64 = 1 << 16;
        const LINES: usize = 10;
        let length = self.output.metadata().map_or(0, |file| file.len());
        let mut bytes = Vec::new();
        let _ = self
            .output
            .seek(SeekFrom::Start(length.saturating_sub(BYTES)));
        let _ = self.output.read_to_end(&mut bytes);
        let text =
            String::from_utf8_lossy(&bytes).replace(|c: char| c.is_control() && c != '\n', " ");
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(LINES)..].join("\n")
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        group::stop(&mut self.child);
        for child in self.watchdog.iter_mut().chain([&mut self.child]) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

#[cfg(unix)]
mod group {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    use super::*;

    const LONGEST_STOP: Duration = Duration::from_secs(10);
    /// Children whose parent is gone stay listed where no init process collects them.
    const LONGEST_STRAGGLE: Duration = Duration::from_secs(2);

    pub fn lead(command: &mut Command) -> &mut Command {
        command.process_group(0)
    }

    /// A shell that stops the server if this process dies without doing so: its input then closes.
    pub fn watchdog(server: &Child) -> Option<Child> {
        let script = r#"read line; kill -s TERM -- "-$0" && sleep 2 && kill -s KILL -- "-$0""#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, &server.id().to_string()]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        lead(&mut command).spawn().ok()
    }

    pub fn stop(server: &mut Child) {
        let group = Pid::from_child(server);
        let _ = kill_process_group(group, Signal::TERM);
        wait_until(LONGEST_STOP, || !matches!(server.try_wait(), Ok(None)));
        if !wait_until(LONGEST_STRAGGLE, || test_kill_process_group(group).is_err()) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
        let began = Instant::now();
        while !is_done() {
            if began.elapsed() > limit {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }
}

/// Without process groups, only the command itself is stopped.
#[cfg(not(unix))]
mod group {
    use super::*;

    pub fn lead(command: &mut Command) -> &mut Command {
        command
    }

    pub fn watchdog(_: &Child) -> Option<Child> {
        None
    }

    pub fn stop(_: &mut Child) {}
}
