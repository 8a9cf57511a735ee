//! Text that waits in a temporary file, so that memory does not follow the size of a sample.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::unfolded;
use crate::util::error::{Error, Result};

/// This much stays in memory, so a small run never touches the disk.
const MOST_HELD: usize = 16 << 20;

static HELD: AtomicUsize = AtomicUsize::new(0);
static END: AtomicU64 = AtomicU64::new(0);
/// It has no name, so no one else can read it, and it goes with the process.
static FILE: LazyLock<io::Result<File>> = LazyLock::new(tempfile::tempfile);

/// In a record it is written and read as the JSON that it holds.
#[derive(Debug, Clone)]
pub struct Spooled(Place);

#[derive(Debug, Clone)]
enum Place {
    Memory(Arc<Held>),
    Disk { start: u64, length: u32 },
}

#[derive(Debug)]
struct Held(Box<str>);

impl Spooled {
    /// Text that the disk has no room for stays in memory.
    pub fn new(text: String) -> Self {
        let write = || {
            let (file, length) = (FILE.as_ref().ok()?, u32::try_from(text.len()).ok()?);
            let start = END.fetch_add(length.into(), Relaxed);
            file.write_all_at(text.as_bytes(), start).ok()?;
            Some(Self(Place::Disk { start, length }))
        };
        let is_full = HELD.load(Relaxed) + text.len() > MOST_HELD;
        is_full
            .then(write)
            .flatten()
            .unwrap_or_else(|| Self::in_memory(text))
    }

    /// For text that is soon dropped, since the file never shrinks.
    pub fn in_memory(text: String) -> Self {
        HELD.fetch_add(text.len(), Relaxed);
        Self(Place::Memory(Arc::new(Held(text.into()))))
    }

    pub fn bytes(&self) -> usize {
        match &self.0 {
            Place::Memory(held) => held.0.len(),
            Place::Disk { length, .. } => *length as usize,
        }
    }

    pub fn text(&self) -> Result<Cow<'_, str>> {
        let start = match &self.0 {
            Place::Memory(held) => return Ok(Cow::Borrowed(&held.0)),
            Place::Disk { start, .. } => *start,
        };
        let read = || {
            let mut bytes = vec![0; self.bytes()];
            FILE.as_ref()
                .map_err(io::Error::kind)?
                .read_exact_at(&mut bytes, start)?;
            String::from_utf8(bytes).map_err(io::Error::other)
        };
        read()
            .map(Cow::Owned)
            .map_err(|error| Error::abandoned(format!("cannot read a temporary file: {error}")))
    }

    /// The JSON that it stands for, with any folded list back in its place.
    pub fn json(&self) -> Result<Cow<'_, str>> {
        self.text().map(unfolded)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0.len(), Relaxed);
    }
}

impl Default for Spooled {
    fn default() -> Self {
        Self::in_memory("null".to_owned())
    }
}

impl PartialEq for Spooled {
    fn eq(&self, other: &Self) -> bool {
        matches!((self.json(), other.json()), (Ok(own), Ok(theirs)) if own == theirs)
    }
}

impl Serialize for Spooled {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let json = self.json().map_err(ser::Error::custom)?;
        serde_json::from_str::<&RawValue>(&json)
            .map_err(ser::Error::custom)?
            .serialize(out)
    }
}

impl<'de> Deserialize<'de> for Spooled {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(json).map(|raw| Self::new(Box::<str>::from(raw).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_back_from_memory_and_from_the_disk() {
        let text = |number: usize| format!("é{number} ").repeat(1 << 18);
        let all = Vec::from_iter((0..20).map(|number| Spooled::new(text(number))));
        assert!(all.iter().any(|it| matches!(it.0, Place::Disk { .. })));
        assert!(
            all.iter()
                .enumerate()
                .all(|(number, it)| it.text().unwrap() == text(number))
        );
    }
}
