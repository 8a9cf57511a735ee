//! First contact with an endpoint's servers.

use std::sync::Arc;

use futures_util::future::join_all;

use super::fault::{Fault, Kind};
use super::replica::Replica;
use super::retry::Retries;
use super::slots::Slots;
use super::{Budget, Client, Identity, adapt::Adapter, advice, rate_limiter::RateLimiter};
use crate::config::Endpoint;
use crate::util::error::{Error, Result};

/// For a server that does not say how many slots it has.
pub const DEFAULT_CONCURRENCY: usize = 4;
const MOST_SLOTS: usize = 1024;
/// A server that was never up is more likely a slip than a restart, so this is soon given up.
const MOST_RETRIES: usize = 4;

impl Client {
    /// Waits while the model loads. One replica that answers is enough to begin.
    ///
    /// `reproducible` sends one request at a time, with the server's prompt cache off.
    pub async fn connect(
        endpoint: &Endpoint,
        allowance: Arc<Budget>,
        reproducible: bool,
    ) -> Result<Self> {
        let urls = endpoint.urls.iter();
        let replicas: Vec<Replica> = urls
            .map(|url| Replica::new(endpoint, url))
            .collect::<Result<_>>()?;
        let accounts = join_all(replicas.iter().map(|replica| introduce(replica, endpoint))).await;
        let identity = common_identity(endpoint, &replicas, &accounts)?;
        let concurrency = if reproducible {
            Some(1)
        } else {
            endpoint.concurrency
        };
        let limit_of = |account: &Result<Identity, Fault>| match concurrency {
            Some(total) => total.div_ceil(replicas.len()),
            None => {
                let slots = account.as_ref().unwrap_or(&identity).slots;
                slots.unwrap_or(DEFAULT_CONCURRENCY).clamp(1, MOST_SLOTS)
            }
        };
        let limits: Vec<usize> = accounts.iter().map(limit_of).collect();
        let absent = replicas
            .iter()
            .zip(&accounts)
            .filter(|(_, account)| account.is_err());
        Ok(Self {
            absent_at_first: absent
                .map(|(replica, _)| replica.address.to_string())
                .collect(),
            endpoint: endpoint.clone(),
            slots: Slots::new(&limits, concurrency.unwrap_or(limits.iter().sum())),
            pace: RateLimiter::new(endpoint),
            adapter: Adapter::default(),
            health: Default::default(),
            first_priced: Default::default(),
            replicas,
            identity,
            allowance,
            reproducible,
        })
    }
}

async fn introduce(replica: &Replica, endpoint: &Endpoint) -> Result<Identity, Fault> {
    let mut retries = Retries::new(endpoint.retries.min(MOST_RETRIES), endpoint.timeout);
    loop {
        let fault = match replica.introduce(&endpoint.model).await {
            Ok(identity) => return Ok(identity),
            Err(fault) => replica.fit_to_show(fault),
        };
        let may_pass = !matches!(fault.kind, Kind::Fatal(_));
        match retries.after(&fault).filter(|_| may_pass) {
            Some(delay) => tokio::time::sleep(delay.min(endpoint.timeout)).await,
            None => return Err(fault),
        }
    }
}

fn common_identity(
    endpoint: &Endpoint,
    replicas: &[Replica],
    accounts: &[Result<Identity, Fault>],
) -> Result<Identity> {
    let mut common: Option<(&Replica, &Identity)> = None;
    let mut failure = Error::input("`url` names no server");
    for (replica, account) in replicas.iter().zip(accounts) {
        match (account, common) {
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
