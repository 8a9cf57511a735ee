//! An endpoint with the cache in front of it.

mod names;
mod notes;
mod process;
mod source;
mod watch;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::Context;
use crate::config::Endpoint;
use crate::endpoint::cache::{Key, ModelCache};
use crate::endpoint::{Client, Failure, Identity, Preview, Route, cost_of};
use crate::records::{GREEDY, Reply};
use crate::util::error::{Error, Result};
use crate::util::system::{Child, lock};
use names::{NameCheck, Names};
use notes::Notes;
use watch::Watch;

/// One request to an endpoint.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub body: &'a str,
    pub route: Route,
    pub control: bool,
    /// A race's sampled paths are stored apart, also where the server takes no seed.
    pub path: usize,
}

type Shared = Arc<OnceCell<Result<Reply, Failure>>>;

pub struct EndpointArm {
    name: String,
    endpoint: Endpoint,
    identity: Identity,
    /// None when offline.
    client: Option<Client>,
    shelf: Option<ModelCache>,
    names: Mutex<Names>,
    notes: Notes,
    watch: Watch,
    /// Identical requests wait for the one that is in flight.
    in_flight: Mutex<HashMap<Key, Shared>>,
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
                Client::connect(endpoint, context.allowance.clone(), context.reproducible).await?,
            );
            lock(&context.reached).insert(name.to_owned());
        }
        let (identity, shelf) = source::find_shelf(name, endpoint, client.as_ref(), context)?;
        let last_name = match &shelf {
            Some(shelf) if !context.fresh => shelf.name()?,
            _ => None,
        };
        Ok(Self {
            name: name.to_owned(),
            endpoint: endpoint.clone(),
            names: Mutex::new(Names::new(&endpoint.model, last_name)),
            notes: Notes::new(endpoint, &identity),
            watch: Watch::new(),
            in_flight: Mutex::default(),
            reproducible: context.reproducible,
            _server: server,
            identity,
            client,
            shelf,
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
        self.ask_showing(call, None).await
    }

    /// The same. An endpoint without a cache also shows a streamed reply as it comes.
    pub async fn ask_showing(
        &self,
        call: Call<'_>,
        preview: Option<&Preview>,
    ) -> Result<Reply, Failure> {
        let mut reply = match &self.shelf {
            Some(shelf) => {
                let key = self.key(shelf, &self.purpose(call), call.body);
                let reply = self.ask_once(key, call).await;
                if matches!(reply, Err(Failure::Case(_))) && self.client.is_some() {
                    shelf.remove_outdated(&key).map_err(Failure::Stop)?;
                }
                reply?
            }
            None => self.ask_server(None, call, preview).await?,
        };
        reply.usage.cost = cost_of(&self.endpoint, call.body, &reply);
        self.notes.add_to(&mut reply, call.body);
        Ok(reply)
    }

    /// Takes back a stored reply that turned out to be no answer.
    pub fn forget(&self, call: Call<'_>) -> Result<()> {
        match &self.shelf {
            Some(shelf) => shelf.remove(&[self.key(shelf, &self.purpose(call), call.body)]),
            None => Ok(()),
        }
    }

    /// Stores a fact about this model's answers to a request, to last as long as they do.
    pub async fn remember(&self, purpose: &str, body: &str, fact: &impl Serialize) -> Result<()> {
        let Some(shelf) = &self.shelf else {
            return Ok(());
        };
        let entry = Reply {
            text: serde_json::to_string(fact).unwrap_or_default(),
            ..Reply::default()
        };
        shelf
            .put(self.key(shelf, purpose, body), None, &entry)
            .await
    }

    pub fn recall<T: DeserializeOwned>(&self, purpose: &str, body: &str) -> Result<Option<T>> {
        let Some(shelf) = &self.shelf else {
            return Ok(None);
        };
        let entry = shelf.get(&self.key(shelf, purpose, body))?;
        Ok(entry.and_then(|entry| serde_json::from_str(&entry.reply.text).ok()))
    }

    /// Checks that the answers so far all came from the model that was there at first.
    pub async fn confirm(&self) -> Result<(), Failure> {
        match &self.client {
            Some(client) => self.revoking(self.watch.confirm(client).await),
            None => Ok(()),
        }
    }

    /// The cache goes by the bytes that are sent.
    fn key(&self, shelf: &ModelCache, purpose: &str, body: &str) -> Key {
        shelf.key(purpose, &self.endpoint.body_keys.put_back(body))
    }

    fn purpose(&self, call: Call<'_>) -> String {
        let path = format!("path {}", call.path);
        let parts = [
            (call.path != GREEDY).then_some(path.as_str()),
            call.control.then_some("control"),
            self.reproducible.then_some("reproducible"),
            match call.route {
                Route::Chat | Route::Stream => None,
                Route::Other(path) => Some(path),
            },
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    async fn ask_once(&self, key: Key, call: Call<'_>) -> Result<Reply, Failure> {
        if let Some(reply) = self.stored(&key).map_err(Failure::Stop)? {
            return Ok(reply);
        }
        let entry = InFlight::join(&self.in_flight, key);
        let mut was_shared = true;
        let ask = || {
            was_shared = false;
            self.ask_server(Some(key), call, None)
        };
        let mut reply = entry.shared.get_or_init(ask).await.clone()?;
        reply.usage.cached = u64::from(was_shared);
        Ok(reply)
    }

    fn stored(&self, key: &Key) -> Result<Option<Reply>> {
        let Some(mut stored) = self
            .shelf
            .as_ref()
            .map_or(Ok(None), |shelf| shelf.get(key))?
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

    async fn ask_server(
        &self,
        key: Option<Key>,
        call: Call<'_>,
        preview: Option<&Preview>,
    ) -> Result<Reply, Failure> {
        let client = self.client.as_ref().ok_or_else(|| {
            Failure::Case("not in the cache, and --offline asks no server".into())
        })?;
        let mut answered = self.revoking(client.send(call.route, call.body, preview).await)?;
        let named = answered.reply.served_by.take();
        if let Some(name) = named.as_deref().filter(|_| self.identity.weights.is_none()) {
            self.check_name(name)?;
        }
        let mut reply = std::mem::take(&mut answered.reply);
        reply.served_by = self.identity.weights.clone().or_else(|| named.clone());
        if let Some((shelf, key)) = self.shelf.as_ref().zip(key) {
            shelf
                .put(key, named.as_deref(), &reply)
                .await
                .map_err(Failure::Stop)?;
        }
        drop(answered);
        if self.identity.weights.is_some() && self.watch.is_due_after(key) {
            self.confirm().await?;
        }
        Ok(reply)
    }

    /// A server that cannot prove its model at least names it in each reply.
    fn check_name(&self, name: &str) -> Result<(), Failure> {
        let remember = || match &self.shelf {
            Some(shelf) => shelf.set_name(name).map_err(Failure::Stop),
            None => Ok(()),
        };
        let verdict = lock(&self.names).judge(name);
        match verdict {
            NameCheck::Same => Ok(()),
            NameCheck::First => remember(),
            NameCheck::Stranger { usual } => Err(Failure::Case(format!(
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
        if let (Err(Failure::Swapped(_)), Some(shelf)) = (&result, &self.shelf) {
            shelf
                .remove(&self.watch.take_unconfirmed())
                .map_err(Failure::Stop)?;
        }
        result
    }
}

/// A place among those who wait for one request. The entry goes with the last of them.
struct InFlight<'a> {
    all: &'a Mutex<HashMap<Key, Shared>>,
    key: Key,
    shared: Shared,
}

impl<'a> InFlight<'a> {
    fn join(all: &'a Mutex<HashMap<Key, Shared>>, key: Key) -> Self {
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
