//! Digests that tell whether a file was made from the present inputs.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// SHA-256 over several parts, each behind its length so that they cannot run together.
#[derive(Clone, Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
        self
    }

    pub fn with_json(self, part: &impl Serialize) -> Self {
        // Only a map with keys that are not text fails to serialize, and JSON has none.
        self.with(serde_json::to_vec(part).unwrap_or_default())
    }

    pub fn bytes(self) -> [u8; 32] {
        self.0.finalize().into()
    }

    /// 128 bits in hexadecimal.
    pub fn hex(self) -> String {
        hex::encode(&self.bytes()[..16])
    }
}
