//! An endpoint with the cache in front of it.

mod call;
mod in_flight;
mod names;
mod notes;
mod process;
mod source;
mod swap_check;

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Context, Trust};
use crate::chat::RawRequest;
use crate::config::Endpoint;
use crate::endpoint::cache::{Key, ModelCache};
use crate::endpoint::{Client, Failure, Identity, cost_of};
use crate::records::{Note, RefusedField, Reply};
use crate::util::error::{Error, Result};
use crate::util::system::{Child, lock};
pub use call::Call;
use in_flight::{InFlight, SharedReply};
use names::{ModelNames, NameCheck};
use notes::EndpointNotes;
use swap_check::SwapCheck;

/// Where an endpoint's answers come from. A spot check uses the last two in turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Usual,
    /// Only from the cache, and there only from earlier replays.
    Earlier,
    /// Only from the model, and not stored.
    Anew,
}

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
    mode: Mutex<Mode>,
    trust: Arc<Trust>,
    in_flight: Mutex<HashMap<Key, SharedReply>>,
    fresh: bool,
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
            mode: Mutex::new(Mode::Usual),
            trust: context.trust.clone(),
            fresh: context.fresh,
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

    /// Its stored answers, if neither the server nor a `revision` shows whose they are.
    pub fn unproven_cache(&self) -> Option<&ModelCache> {
        let is_proven = self.identity.is_proof
            || self.endpoint.revision.is_some()
            || self.endpoint.command.is_some();
        self.cache
            .as_ref()
            .filter(|_| !is_proven && self.client.is_some())
    }

    pub fn set_mode(&self, mode: Mode) {
        *lock(&self.mode) = mode;
    }

    fn mode(&self) -> Mode {
        *lock(&self.mode)
    }

    /// The stored answer, or else the server's, which is stored before this returns.
    pub async fn ask(&self, call: Call<'_>) -> Result<Reply, Failure> {
        let is_own =
            call.copy == 0 || RawRequest::read(call.body).is_some_and(|it| it.is_sampled());
        let copy = if is_own { call.copy } else { 0 };
        let mut reply = self.find_or_ask(Call { copy, ..call }).await?;
        // A server that refuses the temperature samples, whatever the request says.
        if !is_own
            && reply
                .notes
                .contains(&Note::Refused(RefusedField::Temperature))
        {
            reply = self.find_or_ask(call).await?;
        }
        reply.usage.cost = cost_of(&self.endpoint, call.body, &reply);
        reply
            .usage
            .latency
            .take_if(|_| call.is_timed && self.client.is_none());
        self.notes.add_to(&mut reply, call.body);
        Ok(reply)
    }

    async fn find_or_ask(&self, call: Call<'_>) -> Result<Reply, Failure> {
        let Some(cache) = &self.cache else {
            return self.ask_server(None, call).await;
        };
        let key = self.key(cache, &call.purpose(self.reproducible), call.body);
        match self.mode() {
            Mode::Earlier => self
                .stored(&key, call)?
                .ok_or_else(|| Failure::case("not stored")),
            Mode::Anew if self.unproven_cache().is_some() => self.ask_server(None, call).await,
            _ => {
                let reply = self.ask_once(key, call).await;
                if matches!(reply, Err(Failure::Case(_))) && self.client.is_some() {
                    cache.remove_outdated(&key)?;
                }
                reply
            }
        }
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
        let Some(cache) = self.cache.as_ref().filter(|_| self.mode() == Mode::Usual) else {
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
        match self.try_to_confirm().await? {
            true => Ok(()),
            false => Err(Error::abandoned(
                "the server did not say again which model it serves, so the last answers may be another's",
            ).into()),
        }
    }

    async fn try_to_confirm(&self) -> Result<bool, Failure> {
        match &self.client {
            Some(client) => self.revoking(self.swap_check.confirm(client).await),
            None => Ok(true),
        }
    }

    /// The cache goes by the bytes that are sent.
    fn key(&self, cache: &ModelCache, purpose: &str, body: &str) -> Key {
        cache.key(purpose, &self.endpoint.body_keys.put_back(body))
    }

    async fn ask_once(&self, key: Key, call: Call<'_>) -> Result<Reply, Failure> {
        if let Some(reply) = self.stored(&key, call)? {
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

    fn stored(&self, key: &Key, call: Call<'_>) -> Result<Option<Reply>> {
        let Some(mut stored) = self
            .cache
            .as_ref()
            .map_or(Ok(None), |cache| cache.get(key))?
        else {
            return Ok(None);
        };
        // An edit to a command's code may change too few answers for a spot check to find.
        let may_be_edited = self.endpoint.command.is_some()
            && self.endpoint.revision.is_none()
            && self.mode() == Mode::Usual;
        let is_usable = match self.mode() {
            _ if (call.is_timed || may_be_edited) && stored.is_earlier && self.client.is_some() => {
                false
            }
            // A look at an answer is no use of it, so the server may still take a new name.
            Mode::Earlier => stored.is_earlier || self.unproven_cache().is_none(),
            _ => {
                self.identity.weights.is_some()
                    || lock(&self.names).admit_stored(stored.named.as_deref())
            }
        };
        if !is_usable {
            return Ok(None);
        }
        if stored.is_earlier && self.mode() == Mode::Usual && self.unproven_cache().is_some() {
            self.trust.has_used_earlier.store(true, Ordering::Relaxed);
        }
        stored.reply.named = stored.named;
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
        let is_repeated = call.attempt.is_rerun() || call.copy > 0 || self.mode() == Mode::Anew;
        let sent = client.send(
            call.route,
            call.body,
            is_repeated || call.is_timed || self.fresh || self.trust.renews.load(Ordering::Relaxed),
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
        reply.named = named;
        if self.identity.weights.is_some() && self.swap_check.is_due_after(key) {
            self.try_to_confirm().await?;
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
