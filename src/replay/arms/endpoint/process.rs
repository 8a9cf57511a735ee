//! The server that an arm's `start` command runs.

use std::time::{Duration, Instant};

use crate::config::Endpoint;
use crate::endpoint::{Probe, Readiness};
use crate::util::error::{Error, Result};
use crate::util::system::{Child, Role};

const LONGEST_START: Duration = Duration::from_secs(15 * 60);
/// How long the server that had the port before may take to leave it.
const LONGEST_HANDOVER: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

/// Runs the endpoint's `start`, if it has one, and waits until the server is healthy.
pub async fn start_server(endpoint: &Endpoint) -> Result<Option<Child>> {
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
    let mut server = Child::start(program, Role::Server, &[], LONGEST_START)
        .map_err(|error| Error::input(format!("`start` cannot run `{program}`: {error}")))?;
    while probe.readiness().await != Readiness::Ready {
        let problem = match server.status() {
            Ok(Some(status)) if status.success() => {
                "ended before its server was ready; it must stay in the foreground".to_owned()
            }
            Ok(Some(status)) => format!("failed ({status})"),
            _ if server.is_overdue() => format!("gave no healthy server at {probe} in 15 minutes"),
            _ => {
                tokio::time::sleep(POLL).await;
                continue;
            }
        };
        let mut message = format!("`start` {}", server.failure(&problem));
        endpoint.secrets.hide_in_fault(&mut message);
        return Err(Error::abandoned(message));
    }
    Ok(Some(server))
}
