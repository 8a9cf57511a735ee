//! First contact with an endpoint's servers.

use std::sync::Arc;

use futures_util::future::join_all;

use super::fault::{Fault, FaultKind};
use super::replica::Replica;
use super::retry::Retries;
use super::slots::Slots;
use super::{Budget, Client, Identity, adapt::Adapter, advice, rate_limiter::RateLimiter};
use crate::config::Endpoint;
use crate::util::error::{Error, Result};

/// For a server that does not say how many slots it has.
pub const DEFAULT_CONCURRENCY: usize = 4;
const MOST_SLOTS: usize = 1024;
/// A server that was never up is more likely a mistake than a restart, so this is soon given up.
const MOST_RETRIES: usize = 4;

impl Client {
    /// Waits while the model loads. One replica that answers is enough to begin.
    ///
    /// `reproducible` sends one request at a time, with the server's prompt cache off.
    pub async fn connect(
        endpoint: &Endpoint,
        budget: Arc<Budget>,
        reproducible: bool,
    ) -> Result<Self> {
        let urls = endpoint.urls.iter();
        let replicas: Vec<Replica> = urls
            .map(|url| Replica::new(endpoint, url))
            .collect::<Result<_>>()?;
        let identities = join_all(
            replicas
                .iter()
                .map(|replica| first_contact(replica, endpoint)),
        )
        .await;
        let identity = match endpoint.command {
            Some(_) => Identity::default(),
            None => common_identity(endpoint, &replicas, &identities)?,
        };
        let concurrency = if reproducible {
            Some(1)
        } else {
            endpoint.concurrency
        };
        let limit_of = |reported: &Result<Identity, Fault>| match concurrency {
            Some(total) => total.div_ceil(replicas.len()),
            None => {
                let slots = reported.as_ref().unwrap_or(&identity).slots;
                slots.unwrap_or(DEFAULT_CONCURRENCY).clamp(1, MOST_SLOTS)
            }
        };
        let of_command = endpoint
            .command
            .iter()
            .map(|_| concurrency.unwrap_or(DEFAULT_CONCURRENCY));
        let limits: Vec<usize> = identities.iter().map(limit_of).chain(of_command).collect();
        let absent = replicas
            .iter()
            .zip(&identities)
            .filter(|(_, reported)| reported.is_err());
        Ok(Self {
            absent_at_first: absent
                .map(|(replica, _)| replica.address.to_string())
                .collect(),
            endpoint: endpoint.clone(),
            slots: Slots::new(&limits, concurrency.unwrap_or(limits.iter().sum())),
            rate_limiter: RateLimiter::new(endpoint),
            adapter: Adapter::default(),
            health: Default::default(),
            first_priced: Default::default(),
            replicas,
            identity,
            budget,
            reproducible,
        })
    }
}

async fn first_contact(replica: &Replica, endpoint: &Endpoint) -> Result<Identity, Fault> {
    let mut retries = Retries::new(endpoint.retries.min(MOST_RETRIES), endpoint.timeout);
    loop {
        let fault = match replica.first_contact(&endpoint.model).await {
            Ok(identity) => return Ok(identity),
            Err(fault) => replica.printable(fault),
        };
        let may_pass = !matches!(fault.kind, FaultKind::Fatal(_));
        match retries.after(&fault).filter(|_| may_pass) {
            Some(delay) => tokio::time::sleep(delay.min(endpoint.timeout)).await,
            None => return Err(fault),
        }
    }
}

fn common_identity(
    endpoint: &Endpoint,
    replicas: &[Replica],
    identities: &[Result<Identity, Fault>],
) -> Result<Identity> {
    let mut common: Option<(&Replica, &Identity)> = None;
    let mut failure = Error::input("`url` names no server");
    for (replica, reported) in replicas.iter().zip(identities) {
        match (reported, common) {
            (Err(fault), _) => failure = advice::stop(endpoint, &replica.address, fault),
            (Ok(identity), None) => common = Some((replica, identity)),
            (Ok(identity), Some((_, first))) if identity.could_be_a_replica_of(first) => {}
            (Ok(identity), Some((other, first))) => {
                let unnamed = "a model that it does not name";
                return Err(Error::input(format!(
                    "the replicas differ: {} serves {}, and {} serves {}; give each its own arm",
                    other.address,
                    first.weights.as_deref().unwrap_or(unnamed),
                    replica.address,
                    identity.weights.as_deref().unwrap_or(unnamed),
                )));
            }
        }
    }
    common.map(|(_, identity)| identity.clone()).ok_or(failure)
}
