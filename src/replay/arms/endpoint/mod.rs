//! An endpoint with the cache in front of it.

mod names;
mod notes;
mod process;
mod source;
mod swap_check;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::Context;
use crate::config::Endpoint;
use crate::endpoint::cache::{Key, ModelCache};
use crate::endpoint::{Client, Failure, Identity, Preview, Route, cost_of};
use crate::records::{Attempt, GREEDY, Reply};
use crate::util::error::{Error, Result};
use crate::util::system::{Child, lock};
use names::{ModelNames, NameCheck};
use notes::EndpointNotes;
use swap_check::SwapCheck;

/// One request to an endpoint.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub body: &'a str,
    pub route: Route,
    pub attempt: Attempt,
    /// A race's sampled paths are stored apart, also where the server takes no seed.
    pub path: usize,
    /// Is shown a streamed reply as it comes, where the endpoint has no cache.
    pub preview: Option<&'a Preview>,
}

impl<'a> Call<'a> {
    pub fn new(body: &'a str, route: Route, attempt: Attempt) -> Self {
        Self {
            body,
            route,
            attempt,
            path: GREEDY,
            preview: None,
        }
    }

    /// What keeps apart calls that have one body and must not share an answer. These words are in
    /// the cache's keys, so they cannot change.
    fn purpose(&self, reproducible: bool) -> String {
        let path = format!("path {}", self.path);
        let attempt = format!("attempt {}", self.attempt.0);
        let parts = [
            (self.path != GREEDY).then_some(path.as_str()),
            (self.attempt == Attempt::RERUN).then_some("control"),
            (self.attempt > Attempt::RERUN).then_some(attempt.as_str()),
            reproducible.then_some("reproducible"),
            match self.route {
                Route::Chat | Route::Stream => None,
                Route::Other(path) => Some(path),
            },
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

type SharedReply = Arc<OnceCell<Result<Reply, Failure>>>;

pub struct EndpointArm {
    name: String,
    endpoint: Endpoint,
    identity: Identity,
    /// None when offline.
    client: Option<Client>,
    cache: Option<ModelCache>,
    names: Mutex<ModelNames>,
    notes: EndpointNotes,
    swap_check: SwapCheck,
    /// Identical requests wait for the one that is in flight.
    in_flight: Mutex<HashMap<Key, SharedReply>>,
    reproducible: bool,
    /// The server that `start` began. It stops when the arm is dropped.
    _server: Option<Child>,
}

impl EndpointArm {
    pub async fn open(name: &str, endpoint: &Endpoint, context: &Context) -> Result<Self> {
        let (mut server, mut client) = (None, None);
        if !context.offline {
            server = process::start_server(endpoint).await?;
            client = Some(
                Client::connect(endpoint, context.budget.clone(), context.reproducible).await?,
            );
            lock(&context.reached).insert(name.to_owned());
        }
        let (identity, cache) = source::find_cache(name, endpoint, client.as_ref(), context)?;
        let last_name = match &cache {
            Some(cache) if !context.fresh => cache.name()?,
            _ => None,
        };
        Ok(Self {
            name: name.to_owned(),
            endpoint: endpoint.clone(),
            names: Mutex::new(ModelNames::new(&endpoint.model, last_name)),
            notes: EndpointNotes::new(endpoint, &identity),
            swap_check: SwapCheck::new(),
            in_flight: Mutex::default(),
            reproducible: context.reproducible,
            _server: server,
            identity,
            client,
            cache,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn settings(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn client(&self) -> Option<&Client> {
        self.client.as_ref()
    }

    /// The stored answer, or else the server's, which is stored before this returns.
    pub async fn ask(&self, call: Call<'_>) -> Result<Reply, Failure> {
        let mut reply = match &self.cache {
            Some(cache) => {
                let key = self.key(cache, &call.purpose(self.reproducible), call.body);
                let reply = self.ask_once(key, call).await;
                if matches!(reply, Err(Failure::Case(_))) && self.client.is_some() {
                    cache.remove_outdated(&key)?;
                }
                reply?
            }
            None => self.ask_server(None, call).await?,
        };
        reply.usage.cost = cost_of(&self.endpoint, call.body, &reply);
        self.notes.add_to(&mut reply, call.body);
        Ok(reply)
    }

    /// Takes back a stored reply that turned out to be no answer.
    pub fn forget(&self, call: Call<'_>) -> Result<()> {
        match &self.cache {
            Some(cache) => {
                cache.remove(&[self.key(cache, &call.purpose(self.reproducible), call.body)])
            }
            None => Ok(()),
        }
    }

    /// Stores a fact about this model's answers to a request, to last as long as they do.
    pub async fn remember(&self, purpose: &str, body: &str, fact: &impl Serialize) -> Result<()> {
        let Some(cache) = &self.cache else {
            return Ok(());
        };
        let entry = Reply {
            text: serde_json::to_string(fact).unwrap_or_default(),
            ..Reply::default()
        };
        cache
            .put(self.key(cache, purpose, body), None, &entry)
            .await
    }

    pub fn recall<T: DeserializeOwned>(&self, purpose: &str, body: &str) -> Result<Option<T>> {
        let Some(cache) = &self.cache else {
            return Ok(None);
        };
        let entry = cache.get(&self.key(cache, purpose, body))?;
        Ok(entry.and_then(|entry| serde_json::from_str(&entry.reply.text).ok()))
    }

    /// Checks that the answers so far all came from the model that was there at first.
    pub async fn confirm(&self) -> Result<(), Failure> {
        match &self.client {
            Some(client) => self.revoking(self.swap_check.confirm(client).await),
            None => Ok(()),
        }
    }

    /// The cache goes by the bytes that are sent.
    fn key(&self, cache: &ModelCache, purpose: &str, body: &str) -> Key {
        cache.key(purpose, &self.endpoint.body_keys.put_back(body))
    }

    async fn ask_once(&self, key: Key, call: Call<'_>) -> Result<Reply, Failure> {
        if let Some(reply) = self.stored(&key)? {
            return Ok(reply);
        }
        let entry = InFlight::join(&self.in_flight, key);
        let mut was_shared = true;
        let ask = || {
            was_shared = false;
            self.ask_server(Some(key), call)
        };
        let mut reply = entry.shared.get_or_init(ask).await.clone()?;
        reply.usage.cached = u64::from(was_shared);
        Ok(reply)
    }

    fn stored(&self, key: &Key) -> Result<Option<Reply>> {
        let Some(mut stored) = self
            .cache
            .as_ref()
            .map_or(Ok(None), |cache| cache.get(key))?
        else {
            return Ok(None);
        };
        if self.identity.weights.is_none()
            && !lock(&self.names).admit_stored(stored.named.as_deref())
        {
            return Ok(None);
        }
        if let Some(client) = &self.client {
            client.count_cached_answer();
        }
        stored.reply.usage.cached = stored.reply.usage.calls;
        Ok(Some(stored.reply))
    }

    async fn ask_server(&self, key: Option<Key>, call: Call<'_>) -> Result<Reply, Failure> {
        let Some(client) = &self.client else {
            return Err(Failure::case(
                "not in the cache, and --offline asks no server",
            ));
        };
        let sent = client.send(
            call.route,
            call.body,
            call.preview.filter(|_| key.is_none()),
        );
        let mut answered = self.revoking(sent.await)?;
        let named = answered.reply.served_by.take();
        if let Some(name) = named.as_deref().filter(|_| self.identity.weights.is_none()) {
            self.check_name(name)?;
        }
        let mut reply = std::mem::take(&mut answered.reply);
        reply.served_by = self.identity.weights.clone().or_else(|| named.clone());
        if let Some((cache, key)) = self.cache.as_ref().zip(key) {
            cache.put(key, named.as_deref(), &reply).await?;
        }
        drop(answered);
        if self.identity.weights.is_some() && self.swap_check.is_due_after(key) {
            self.confirm().await?;
        }
        Ok(reply)
    }

    /// A server that cannot prove its model at least names it in each reply.
    fn check_name(&self, name: &str) -> Result<(), Failure> {
        let remember = || {
            self.cache
                .as_ref()
                .map_or(Ok(()), |cache| cache.set_name(name))
        };
        let checked = lock(&self.names).check(name);
        match checked {
            NameCheck::Same => Ok(()),
            NameCheck::First => Ok(remember()?),
            NameCheck::Fallback { usual } => Err(Failure::case(format!(
                "another model answered: `{name}`, not `{usual}`"
            ))),
            NameCheck::Displaced { usual } => Err(Failure::Swapped(Error::abandoned(format!(
                "the server now answers with `{name}`, not `{usual}`; serve `{usual}` again, or \
                 pass --fresh to judge `{name}` in its place"
            )))),
            NameCheck::Changed { from } => {
                remember()?;
                Err(Failure::Swapped(Error::abandoned(format!(
                    "the server changed its model from `{from}` to `{name}`; their answers are \
                     kept apart, and the next run uses only `{name}`"
                ))))
            }
        }
    }

    /// After a swap, takes back the stored answers that either model could have given.
    fn revoking<T>(&self, result: Result<T, Failure>) -> Result<T, Failure> {
        if let (Err(Failure::Swapped(_)), Some(cache)) = (&result, &self.cache) {
            cache.remove(&self.swap_check.take_unconfirmed())?;
        }
        result
    }
}

/// A place among those who wait for one request. The entry goes with the last of them.
struct InFlight<'a> {
    all: &'a Mutex<HashMap<Key, SharedReply>>,
    key: Key,
    shared: SharedReply,
}

impl<'a> InFlight<'a> {
    fn join(all: &'a Mutex<HashMap<Key, SharedReply>>, key: Key) -> Self {
        let shared = lock(all).entry(key).or_default().clone();
        Self { all, key, shared }
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut all = lock(self.all);
        // One count is the map's, and one is this entry's.
        if Arc::strong_count(&self.shared) <= 2 {
            all.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_attempt_has_its_own_key_and_the_first_two_keep_the_released_ones() {
        let purpose = |attempt| Call::new("{}", Route::Chat, Attempt(attempt)).purpose(false);
        assert_eq!(
            [1, 2, 3, 4].map(purpose),
            ["", "control", "attempt 3", "attempt 4"]
        );
    }
}
