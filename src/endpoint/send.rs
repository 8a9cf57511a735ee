//! One request, from the queue through its retries to an answer.

use std::time::{Duration, Instant};

use super::adapt::{Extras, Outgoing, Translated};
use super::address::route_of;
use super::fault::{FatalCause, Fault, FaultKind};
use super::health::LastFailure;
use super::rate_limiter::tokens_in;
use super::replica::Replica;
use super::retry::{LONGEST_WAIT, Retries};
use super::slots::Slot;
use super::transport::Response;

use super::{Answered, CaseFailure, Client, Failure, Preview, Route, advice, command};
use crate::chat::completions::BadBody;
use crate::chat::{Dialect, RawRequest, StopReason, Unusable, read_body};
use crate::config::{Api, Endpoint};
use crate::records::Reply;
use crate::util::error::Error;
use crate::util::system::lock;

const GATEWAY_CACHES: &str = "the gateway answered from its own cache, although it was asked not to; \
    turn that cache off for this key";

const CUT_BY_US: &str = "the answer was cut off at a limit that only this API needs; set the task's `default_max_tokens`";

impl Client {
    /// Dropping the future cancels the request and frees its slot. With `must_be_new`, an answer from a
    /// gateway's own cache will not do.
    pub async fn send(
        &self,
        route: Route,
        body: &str,
        must_be_new: bool,
        preview: Option<&Preview>,
    ) -> Result<Answered, Failure> {
        let body = &*self.endpoint.body_keys.put_back(body);
        let price = self.endpoint.price.as_ref();
        let guess = price.map(|price| price.cost(tokens_in(body.len()) as f64, 0.0, 0.0));
        if let Some(program) = &self.endpoint.command {
            let (slot, _alone) = self.take_turn(body, Duration::ZERO).await?;
            let claim = self.budget.claim(guess)?;
            let reply = command::answer(program, &self.endpoint, body).await?;
            claim.pay(cost_of(&self.endpoint, body, &reply));
            slot.answered();
            return Ok(Answered { reply, _slot: slot });
        }
        let request = Translated::new(body, &self.endpoint).map_err(|message| {
            Failure::Case(CaseFailure {
                message,
                is_bad_request: true,
            })
        })?;
        let mut extras = Extras {
            no_gateway_cache: false,
            older_limit: self.identity.ignores_newer_limit,
            stream: route == Route::Stream,
            no_prompt_cache: self.reproducible && !matches!(route, Route::Other(_)),
        };
        let mut retries = Retries::new(self.endpoint.retries, self.endpoint.timeout);
        let mut last_failure = LastFailure::default();
        let mut delay = Duration::ZERO;
        loop {
            let (slot, _alone) = self.take_turn(body, delay).await?;
            let replica = &self.replicas[slot.replica];
            let mut outgoing = self.adapter.prepare(&request, extras);
            let checked = replica.check_identity(&self.endpoint.model, &self.identity);
            let attempt = match checked.await {
                Err(fault) => Err(fault),
                Ok(()) => {
                    let claim = self.budget.claim(guess)?;
                    let attempt = attempt(
                        replica,
                        (route, self.endpoint.api.dialect()),
                        &mut outgoing,
                        preview,
                    )
                    .await;
                    match &attempt {
                        Ok((reply, _)) => claim.pay(cost_of(&self.endpoint, body, reply)),
                        Err(fault) if fault.kind == FaultKind::NotUnderstood => {
                            claim.pay_as_usual()
                        }
                        Err(_) => {}
                    }
                    attempt
                }
            };
            let fault = match attempt {
                Ok((mut reply, is_gateways_copy)) => {
                    slot.answered();
                    lock(&self.health).answered();
                    if must_be_new && is_gateways_copy {
                        if std::mem::replace(&mut extras.no_gateway_cache, true) {
                            return Err(Failure::case(GATEWAY_CACHES));
                        }
                        continue;
                    }
                    if self.endpoint.api == Api::Responses && is_at_its_limit(body, &reply) {
                        reply.ending = StopReason::CutOff;
                    }
                    if reply.ending == StopReason::CutOff && outgoing.has_made_up_limit {
                        return Err(Failure::case(CUT_BY_US));
                    }
                    return Ok(Answered { reply, _slot: slot });
                }
                Err(fault) => replica.printable(fault),
            };
            delay = match fault.kind {
                FaultKind::Refused(field) if self.adapter.learn(field, &outgoing) => Duration::ZERO,
                _ => self.after_fault(&fault, &slot, &mut retries, &mut last_failure)?,
            };
        }
    }

    /// Waits out a retry's delay, the queue and the rate limits.
    async fn take_turn(
        &self,
        body: &str,
        delay: Duration,
    ) -> Result<(Slot, Option<tokio::sync::MutexGuard<'_, ()>>), Failure> {
        let turn = async {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let mut alone = None;
            if self.endpoint.price.is_some() && self.budget.lacks_a_cost() {
                alone = Some(self.first_priced.lock().await).filter(|_| self.budget.lacks_a_cost());
            }
            let slot = self.slots.take().await;
            self.rate_limiter.wait(body).await;
            (slot, alone)
        };
        tokio::select! {
            biased;
            () = self.budget.halted() => Err(Failure::Stop(Error::Interrupted)),
            turn = turn => Ok(turn),
        }
    }

    /// The delay before the next attempt, or else how the request ends.
    fn after_fault(
        &self,
        fault: &Fault,
        slot: &Slot,
        retries: &mut Retries,
        last_failure: &mut LastFailure,
    ) -> Result<Duration, Failure> {
        let replica = &self.replicas[slot.replica];
        let stop = || self.stop(replica, fault);
        let failed = || {
            Failure::Case(CaseFailure {
                message: advice::failure(fault),
                is_bad_request: matches!(fault.status, Some(400 | 413 | 422)),
            })
        };
        match fault.kind {
            FaultKind::Fatal(_) => return Err(stop()),
            FaultKind::Rejected
            | FaultKind::NotUnderstood
            | FaultKind::Refused(_)
            | FaultKind::Ended(_) => {
                let refuses_all = lock(&self.health).rejected();
                return Err(if refuses_all { stop() } else { failed() });
            }
            _ if fault.wait > Some(LONGEST_WAIT) => return Err(stop()),
            FaultKind::Unreachable | FaultKind::Loading => {
                slot.mark_replica_absent();
                replica.mark_unchecked();
            }
            FaultKind::Broken => replica.mark_unchecked(),
            FaultKind::Throttled | FaultKind::TimedOut => slot.back_off(false),
            FaultKind::Crowded => slot.back_off(true),
            FaultKind::Passing => {}
        }
        if let Some(wait) = fault.wait {
            slot.pause_replica(wait);
        }
        let delay = retries.after(fault);
        if fault.kind == FaultKind::Loading {
            return delay.ok_or_else(stop);
        }
        let dead_for = lock(&self.health).failed(fault.kind, last_failure);
        match (delay, dead_for) {
            (Some(_), Some(time)) if time > retries.longest_outage(fault.kind) => Err(stop()),
            (Some(delay), _) => Ok(delay),
            (None, Some(_)) => Err(stop()),
            (None, None) => Err(failed()),
        }
    }

    pub(super) fn stop(&self, replica: &Replica, fault: &Fault) -> Failure {
        let error = advice::stop(&self.endpoint, &replica.address, fault);
        match fault.kind {
            FaultKind::Fatal(FatalCause::Swapped) => Failure::Swapped(error),
            _ => Failure::Stop(error),
        }
    }
}

/// llama.cpp calls a response completed even where its limit ended it.
fn is_at_its_limit(body: &str, reply: &Reply) -> bool {
    let limit = RawRequest::read(body).and_then(|it| it.token_limit());
    reply.ending == StopReason::Finished
        && limit.is_some()
        && reply.usage.completion_tokens >= limit
}

/// A reply without token counts is priced by its length, so that `--max-cost` still holds.
pub fn cost_of(endpoint: &Endpoint, body: &str, reply: &Reply) -> Option<f64> {
    let price = endpoint.price.as_ref()?;
    // Without a latency, the server turned the request away before any model ran.
    reply.usage.latency?;
    let usage = &reply.usage;
    let input = usage.prompt_tokens.unwrap_or(tokens_in(body.len()));
    let output = usage
        .completion_tokens
        .unwrap_or(tokens_in(reply.text.len()));
    Some(price.cost(
        input as f64,
        usage.cached_tokens.unwrap_or(0) as f64,
        output as f64,
    ))
}

/// The reply, and whether a gateway took it from its own cache.
async fn attempt(
    replica: &Replica,
    (route, dialect): (Route, Dialect),
    outgoing: &mut Outgoing,
    preview: Option<&Preview>,
) -> Result<(Reply, bool), Fault> {
    let url = match route {
        Route::Chat | Route::Stream => replica.address.under_base(route_of(dialect)),
        Route::Other(path) => replica.address.under_root(path),
    };
    let sent = Instant::now();
    let response = replica
        .transport
        .post(url, std::mem::take(&mut outgoing.body), preview)
        .await?;
    let latency = sent.elapsed().as_secs_f64();
    let mut reply = Reply::default();
    match read(route, dialect, &response) {
        Ok(read) => {
            reply = read;
            reply.usage.latency = Some(latency);
        }
        // No model ran, so the time is no latency of the model's.
        Err(Fault {
            kind: FaultKind::Ended(ending),
            ..
        }) => reply.ending = ending,
        Err(fault) => return Err(fault),
    }
    reply.usage.calls = 1;
    reply.notes = std::mem::take(&mut outgoing.notes);
    replica.hide_secrets_in(&mut reply)?;
    let cache_key = response.headers.get("x-litellm-cache-key");
    Ok((
        reply,
        cache_key.is_some_and(|key| !key.is_empty() && key != "None"),
    ))
}

fn read(route: Route, dialect: Dialect, response: &Response) -> Result<Reply, Fault> {
    if !response.is_success() {
        return Err(response.fault());
    }
    let fallbacks = response.headers.get("x-litellm-attempted-fallbacks");
    if fallbacks.is_some_and(|count| count != "0") {
        return Err(Fault::new(
            FaultKind::Rejected,
            "the gateway fell back to another model",
        ));
    }
    let read = match route {
        Route::Chat | Route::Stream => read_body(&response.body, dialect).map(Reply::from),
        Route::Other(_) => read_json(&response.body),
    };
    let passing = |what| {
        Fault::new(
            FaultKind::Passing,
            format!("HTTP 200 with {what}: {}", response.body),
        )
    };
    read.map_err(|bad| match bad {
        BadBody::Error(json) => Fault::from_reply(200, &response.headers, &json),
        BadBody::Malformed(what) => passing(what),
        BadBody::Unusable(Unusable::Missing) => passing("no answer"),
        BadBody::Unusable(Unusable::Aborted) => passing("an aborted answer"),
        BadBody::Unusable(unknown) => Fault::new(FaultKind::NotUnderstood, unknown.to_string()),
    })
}

/// Keeps the reply of a route that is not for chat as its text.
fn read_json(body: &str) -> Result<Reply, BadBody> {
    let json: serde_json::Value =
        serde_json::from_str(body).map_err(|_| BadBody::Malformed("no JSON"))?;
    if !json["error"].is_null() {
        return Err(BadBody::Error(body.to_owned()));
    }
    let mut reply = Reply {
        text: body.to_owned(),
        served_by: json["model"].as_str().map(str::to_owned),
        ..Reply::default()
    };
    reply.usage.prompt_tokens = json["usage"]["input_tokens"].as_u64();
    reply.usage.completion_tokens = json["usage"]["output_tokens"].as_u64();
    Ok(reply)
}
