//! The server's log: request and response pairs, as the `openai` preset reads them.

use std::io::Write;
use std::sync::Mutex;

use serde_json::json;

use super::error::ApiError;
use super::response;
use crate::chat::Request;
use crate::chat::completions::Envelope;
use crate::output::NamedFile;
use crate::records::Reply;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::files::unfolded;
use crate::util::system::lock;

pub struct Traffic {
    /// It is opened for each line, so that it can be rotated.
    file: Mutex<NamedFile>,
}

impl Traffic {
    pub fn open(file: NamedFile) -> Result<Self> {
        file.append()
            .map_err(|error| Error::input(format!("--log {}: {error}", file.path().display())))?;
        Ok(Self {
            file: Mutex::new(file),
        })
    }

    /// A log that cannot be written costs a warning, and no answer.
    pub fn record(
        &self,
        envelope: &Envelope,
        request: &Request,
        outcome: &Result<Reply, ApiError>,
    ) {
        let mut line = json!({"format": 1, "id": envelope.id, "time": envelope.created, "request": request.clone().write()});
        match outcome {
            Ok(reply) => {
                line["response"] = response::whole(envelope, reply);
                line["latency"] = json!(reply.usage.latency);
            }
            Err(error) => line["response"] = error.json(),
        }
        let line = unfolded(format!("{line}\n"));
        let file = lock(&self.file);
        let written = file
            .append()
            .and_then(|mut open| open.write_all(line.as_bytes()));
        if let Err(error) = written {
            console::warn(format_args!(
                "cannot log to {}: {error}",
                file.path().display()
            ));
        }
    }
}
