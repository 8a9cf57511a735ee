//! Which stored answers are an endpoint's own.

use crate::chat::Dialect;
use crate::config::Endpoint;
use crate::endpoint::cache::{ModelCache, Source};
use crate::endpoint::{Address, Client, Identity};
use crate::replay::arms::Context;
use crate::util::error::Result;
use crate::util::files::Fingerprint;

/// The model's identity and its part of the cache. Without a client it is the model that was last there.
pub fn find_cache(
    arm: &str,
    endpoint: &Endpoint,
    client: Option<&Client>,
    context: &Context,
) -> Result<(Identity, Option<ModelCache>)> {
    let live = client.map(|client| client.identity().clone());
    let Some(cache) = &context.cache else {
        return Ok((live.unwrap_or_default(), None));
    };
    // The first replica stands for all, so that adding one keeps the answers.
    let url = match (&endpoint.command, endpoint.urls.first()) {
        (Some(program), _) => program.to_string(),
        (_, url) => Address::parse(url.map_or("", String::as_str))?.to_string(),
    };
    let settings = settings_fingerprint(endpoint, &url);
    let identity = match live {
        Some(identity) => identity,
        None => {
            let last = cache.last_identity(&settings)?;
            last.and_then(|json| serde_json::from_str(&json).ok())
                .unwrap_or_default()
        }
    };
    let source = Source {
        endpoint: settings,
        identity: serde_json::to_string(&identity).unwrap_or_default(),
        arm: arm.to_owned(),
        url,
        model: endpoint.model.clone(),
        version: identity
            .weights
            .clone()
            .or_else(|| endpoint.revision.clone()),
    };
    let own = match client {
        // A question that is cut off must not cost a replay its answers.
        Some(_) if context.fresh && context.live => {
            ModelCache::open(cache, &source, false)?.without_earlier_answers()
        }
        Some(_) if context.live => ModelCache::open(cache, &source, false)?,
        Some(_) => ModelCache::open(cache, &source, context.fresh)?.for_a_replay()?,
        None => ModelCache::peek(cache, &source)?,
    };
    Ok((identity, Some(own)))
}

/// Time-outs, limits and keys are left out, so that tuning a run keeps its answers.
fn settings_fingerprint(endpoint: &Endpoint, url: &str) -> String {
    // Chat completions adds nothing, so that the released keys stay.
    let api = Some(endpoint.api.dialect()).filter(|it| *it != Dialect::Completions);
    api.into_iter()
        .map(Dialect::name)
        .fold(Fingerprint::new(), Fingerprint::with)
        .with(url)
        .with(&endpoint.model)
        .with_json(&endpoint.revision)
        .with_json(&endpoint.routing_headers())
        .with_json(&endpoint.start_words())
        .hex()
}
