//! A child process as a reader, whose bad exit is an error and never a shorter log.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::error::{Error, Result};

pub struct CommandOutput {
    program: String,
    child: Child,
    stdout: ChildStdout,
}

impl CommandOutput {
    /// The child shares our stderr, so its prompts and complaints reach the user as they come.
    pub fn start(words: &[String], folder: &Path) -> Result<Self> {
        let Some((program, arguments)) = words.split_first() else {
            return Err(Error::input("`[log] command` is empty"));
        };
        let folder = std::path::absolute(folder.join(".")).unwrap_or_else(|_| folder.to_owned());
        let mut command = if program.contains(['/', std::path::MAIN_SEPARATOR]) {
            Command::new(folder.join(program))
        } else {
            Command::new(program)
        };
        let cannot_start = |cause: &dyn std::fmt::Display| {
            Error::input(format!(
                "cannot start `{program}`: {cause}; `[log] command` is a program and its \
                 arguments, run without a shell"
            ))
        };
        let mut child = command
            .args(arguments)
            .current_dir(&folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| cannot_start(&error))?;
        let stdout = child.stdout.take();
        Ok(Self {
            program: program.clone(),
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
