//! Whether a server is up.

use super::fault::FaultKind;
use super::replica::Replica;
use crate::config::Endpoint;
use crate::util::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    Absent,
    Starting,
    Ready,
}

/// Looks at an endpoint's first server, and displays as its URL.
pub struct Probe(Replica);

impl Probe {
    pub fn new(endpoint: &Endpoint) -> Result<Self> {
        Replica::new(endpoint, endpoint.urls.first().map_or("", String::as_str)).map(Self)
    }

    /// A page that the server lacks or guards shows all the same that it is up.
    pub async fn readiness(&self) -> Readiness {
        let address = &self.0.address;
        for url in [address.under_root("health"), address.under_base("models")] {
            match self.0.transport.get(url).await {
                Ok(response) if response.status < 500 || response.status == 501 => {}
                Err(fault) if fault.kind == FaultKind::Unreachable => return Readiness::Absent,
                _ => return Readiness::Starting,
            }
        }
        Readiness::Ready
    }
}

impl std::fmt::Display for Probe {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.address.fmt(out)
    }
}
