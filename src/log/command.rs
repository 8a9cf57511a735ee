//! A child process as a reader, whose bad exit is an error and never a shorter log.

use std::io::{self, Read};
use std::process::{Child, ChildStdout, Stdio};

use crate::error::{Error, Result};
use crate::system::Program;

pub struct CommandOutput {
    program: String,
    child: Child,
    stdout: ChildStdout,
}

impl CommandOutput {
    /// The child shares our stderr, so its prompts and complaints reach the user as they come.
    pub fn start(program: &Program) -> Result<Self> {
        let cannot_start = |cause: &dyn std::fmt::Display| {
            Error::input(format!(
                "cannot start `{program}`: {cause}; `[log] command` is a program and its \
                 arguments, run without a shell"
            ))
        };
        let start = || {
            program
                .command()?
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .spawn()
        };
        let mut child = start().map_err(|error| cannot_start(&error))?;
        let stdout = child.stdout.take();
        Ok(Self {
            program: program.to_string(),
            stdout: stdout.ok_or_else(|| cannot_start(&"it has no output"))?,
            child,
        })
    }
}

impl Read for CommandOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stdout.read(buffer)?;
        if count == 0 && !buffer.is_empty() {
            let status = self.child.wait()?;
            if !status.success() {
                return Err(io::Error::other(format!(
                    "`{}` failed ({status}), so its output may not be the whole log",
                    self.program
                )));
            }
        }
        Ok(count)
    }
}

impl Drop for CommandOutput {
    fn drop(&mut self) {
        // Both fail only when the child has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
