//! Request and token rate limits.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota};

use crate::chat::RawRequest;
use crate::config::Endpoint;

pub struct RateLimiter {
    requests: Option<Limit>,
    tokens: Option<Limit>,
}

impl RateLimiter {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            requests: endpoint.requests_per_minute.and_then(Limit::per_minute),
            tokens: endpoint.tokens_per_minute.and_then(Limit::per_minute),
        }
    }

    pub async fn wait(&self, body: &str) {
        if let Some(limit) = &self.tokens {
            limit.take(tokens_reserved_for(body)).await;
        }
        if let Some(limit) = &self.requests {
            limit.take(1).await;
        }
    }
}

/// A rough count of the tokens in this many bytes of text.
pub fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// Providers count the whole output limit in advance.
fn tokens_reserved_for(body: &str) -> u32 {
    let limit = RawRequest::read(body).and_then(|request| request.token_limit());
    let tokens = tokens_in(body.len()).saturating_add(limit.unwrap_or(0));
    u32::try_from(tokens).unwrap_or(u32::MAX)
}

struct Limit {
    limiter: DefaultDirectRateLimiter,
    per_minute: u32,
    burst: u32,
    /// Keeps small requests from overtaking a large one for ever.
    queue: tokio::sync::Mutex<()>,
}

impl Limit {
    /// The burst is a second's worth, because providers check a minute's limit over seconds.
    fn per_minute(per_minute: NonZeroU32) -> Option<Self> {
        let burst = NonZeroU32::new(per_minute.get() / 60).unwrap_or(NonZeroU32::MIN);
        let quota = Quota::with_period(Duration::from_secs(60) / per_minute.get())?;
        Some(Self {
            limiter: governor::RateLimiter::direct(quota.allow_burst(burst)),
            per_minute: per_minute.get(),
            burst: burst.get(),
            queue: tokio::sync::Mutex::default(),
        })
    }

    async fn take(&self, amount: u32) {
        let _head = self.queue.lock().await;
        let mut left = amount.min(self.per_minute);
        while let Some(step) = NonZeroU32::new(left.min(self.burst)) {
            // It fails only for more than the burst.
            let _ = self.limiter.until_n_ready(step).await;
            left -= step.get();
        }
    }
}
