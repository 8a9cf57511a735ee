//! The server's log: request and response pairs, as the `openai` preset reads them.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Map, Value, json};

use super::completion::Envelope;
use super::refusal::Refusal;
use crate::console;
use crate::error::{Error, Result};
use crate::files::append_to;
use crate::records::Reply;
use crate::system::lock;

pub struct Traffic {
    path: PathBuf,
    writing: Mutex<()>,
}

impl Traffic {
    pub fn open(path: &Path) -> Result<Self> {
        to_append(path)
            .map_err(|error| Error::input(format!("--log {}: {error}", path.display())))?;
        Ok(Self {
            path: path.to_owned(),
            writing: Mutex::default(),
        })
    }

    /// A log that cannot be written costs a warning, and no answer.
    pub fn record(
        &self,
        envelope: &Envelope,
        request: &Map<String, Value>,
        outcome: &Result<Reply, Refusal>,
    ) {
        let mut line =
            json!({"format": 1, "id": envelope.id, "time": envelope.arrived, "request": request});
        match outcome {
            Ok(reply) => {
                line["response"] = envelope.completion(reply);
                line["latency"] = json!(reply.usage.latency);
            }
            Err(refusal) => line["response"] = refusal.json(),
        }
        let line = format!("{line}\n");
        let _alone = lock(&self.writing);
        let written = to_append(&self.path).and_then(|mut file| file.write_all(line.as_bytes()));
        if let Err(error) = written {
            console::warn(format_args!(
                "cannot log to {}: {error}",
                self.path.display()
            ));
        }
    }
}

/// It is opened for each line, so that it can be rotated.
fn to_append(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // It holds users' text.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    append_to(path, &mut options)
}
