//! Passes on a streamed reply's text while it is being written.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::chat::{EventDecoder, read_event};
use crate::records::Reply;
use crate::util::secrets::Secrets;

/// Gets each piece of text and reasoning. They are only a start: the whole reply is what counts.
pub struct Preview {
    show: Box<dyn Fn(Reply) + Send + Sync>,
    has_begun: AtomicBool,
}

impl Preview {
    pub fn new(show: impl Fn(Reply) + Send + Sync + 'static) -> Self {
        Self {
            show: Box::new(show),
            has_begun: AtomicBool::new(false),
        }
    }

    /// None once a piece has been shown, since a retry would start the text again.
    pub(super) fn follow<'a>(&'a self, secrets: &'a Secrets) -> Option<Follower<'a>> {
        (!self.has_begun.load(Relaxed)).then_some(Follower {
            preview: self,
            secrets,
            events: EventDecoder::new(),
        })
    }
}

/// Follows one attempt.
pub struct Follower<'a> {
    preview: &'a Preview,
    secrets: &'a Secrets,
    events: EventDecoder,
}

impl Follower<'_> {
    /// Takes the next bytes of the body, and shows the events that they complete.
    pub fn take(&mut self, bytes: &[u8]) {
        let events = self.events.push(bytes);
        for mut piece in events
            .iter()
            .filter_map(|event| read_event(event))
            .map(Reply::from)
        {
            if piece.text.is_empty() && piece.reasoning.is_none() {
                continue;
            }
            for text in std::iter::once(&mut piece.text).chain(&mut piece.reasoning) {
                self.secrets.hide_whole(text);
            }
            self.preview.has_begun.store(true, Relaxed);
            (self.preview.show)(piece);
        }
    }
}
