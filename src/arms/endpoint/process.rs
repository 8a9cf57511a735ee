//! The server that an arm's `start` command runs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::client::{Probe, Readiness};
use crate::config::Endpoint;
use crate::error::{Error, Result};
use crate::system::{Program, group};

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
    pub async fn start(endpoint: &Endpoint) -> Result<Option<Self>> {
        let Some(program) = &endpoint.start else {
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
        let mut server = Self::spawn(program)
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

    fn spawn(program: &Program) -> io::Result<Self> {
        let output = tempfile::tempfile()?;
        let mut command = program.command()?;
        command.stdin(Stdio::null());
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
