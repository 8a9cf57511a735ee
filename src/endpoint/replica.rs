//! One server of an endpoint, and the check that it still serves the same model.

use std::sync::atomic::{AtomicBool, Ordering};

use super::address::Address;
use super::fault::{FatalCause, Fault, FaultKind};
use super::identity::{Identity, identify};
use super::transport::Transport;

use crate::config::Endpoint;
use crate::records::Reply;
use crate::util::error::Result;

pub struct Replica {
    pub address: Address,
    pub transport: Transport,
    /// What it said when it was first reached.
    first_identity: tokio::sync::Mutex<Option<Identity>>,
    /// It may have restarted since it was last checked.
    is_unchecked: AtomicBool,
}

impl Replica {
    pub fn new(endpoint: &Endpoint, url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        Ok(Self {
            transport: Transport::new(endpoint, &address)?,
            address,
            first_identity: tokio::sync::Mutex::default(),
            is_unchecked: AtomicBool::new(true),
        })
    }

    pub async fn first_contact(&self, model: &str) -> Result<Identity, Fault> {
        let identity = identify(&self.transport, &self.address, model).await?;
        *self.first_identity.lock().await = Some(identity.clone());
        self.is_unchecked.store(false, Ordering::Relaxed);
        Ok(identity)
    }

    /// The fault with a message of one short line, without credentials.
    pub fn printable(&self, mut fault: Fault) -> Fault {
        const LONGEST: usize = 300;
        self.transport.secrets.hide_in_fault(&mut fault.message);
        let parts = fault
            .message
            .split(|c: char| c.is_whitespace() || c.is_control());
        let words: Vec<&str> = parts
            .filter(|word| !word.is_empty())
            .take(LONGEST)
            .collect();
        fault.message = words.join(" ");
        if let Some((end, _)) = fault.message.char_indices().nth(LONGEST) {
            fault.message.replace_range(end.., "...");
        }
        fault
    }

    pub fn hide_secrets_in(&self, reply: &mut Reply) -> Result<(), Fault> {
        let secrets = &self.transport.secrets;
        let unjudged = reply.reasoning.iter_mut().chain(&mut reply.served_by);
        unjudged.for_each(|text| secrets.hide_whole(text));
        let calls = reply.tool_calls.iter_mut();
        let texts = calls.flat_map(|call| [&mut call.name, &mut call.arguments]);
        match texts
            .chain([&mut reply.text])
            .all(|it| secrets.clear_answer(it))
        {
            true => Ok(()),
            false => Err(Fault::new(
                FaultKind::Rejected,
                "the answer repeats this arm's key, or a header that is named like one; if that \
                 is a placeholder, use a short one such as EMPTY",
            )),
        }
    }

    pub fn mark_unchecked(&self) {
        self.is_unchecked.store(true, Ordering::Relaxed);
    }

    /// If it may have restarted, checks that it serves what it did before, or else what the endpoint does.
    pub async fn check_identity(&self, model: &str, endpoints: &Identity) -> Result<(), Fault> {
        if endpoints.weights.is_none() || !self.is_unchecked.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut first_identity = self.first_identity.lock().await;
        if !self.is_unchecked.load(Ordering::Relaxed) {
            return Ok(());
        }
        let now = identify(&self.transport, &self.address, model).await?;
        let Some(weights) = &now.weights else {
            return Err(Fault::new(
                FaultKind::Broken,
                "it no longer says which model it serves",
            ));
        };
        let is_same = match &*first_identity {
            Some(first) => first.is_same_as(&now),
            None => endpoints.could_be_a_replica_of(&now),
        };
        if !is_same {
            let before = first_identity.as_ref().unwrap_or(endpoints);
            let message = match before.weights.as_ref().filter(|before| *before != weights) {
                Some(before) => format!("from {before} to {weights}"),
                None => "the same weights, with other settings".to_owned(),
            };
            return Err(Fault::new(FaultKind::Fatal(FatalCause::Swapped), message));
        }
        *first_identity = Some(now);
        self.is_unchecked.store(false, Ordering::Relaxed);
        Ok(())
    }
}
