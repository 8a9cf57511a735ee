//! Server-sent events, in which every API streams its replies.

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

/// Takes a stream's bytes as they arrive. The caller limits the size of the whole stream.
pub struct EventDecoder(SseDecoder);

impl EventDecoder {
    pub fn new() -> Self {
        Self(SseDecoder::with_limit(NonZeroUsize::MAX))
    }

    /// The data of each event that these bytes complete.
    pub fn push(&mut self, mut bytes: &[u8]) -> Vec<String> {
        let events = std::iter::from_fn(|| self.0.next(&mut bytes)).flatten();
        let data = |event| match event {
            SseEvent::Message(event) if !event.data.trim().is_empty() => Some(event.data),
            _ => None,
        };
        events.filter_map(data).collect()
    }

    /// The data of each event in a whole body, whose last event may lack its blank line.
    pub fn all(body: &str) -> Vec<String> {
        let mut decoder = Self::new();
        let mut events = decoder.push(body.as_bytes());
        events.extend(decoder.push(b"\n\n"));
        events
    }
}
