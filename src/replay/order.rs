//! The order in which requests go out.

use std::collections::HashSet;
use std::hash::BuildHasher;

use crate::chat::RawRequest;
use crate::util::error::Result;
use crate::util::files::Spooled;

/// Requests are sorted in batches of about this many bytes. A prompt cache loses little where one ends.
const BATCH_BYTES: usize = 8 << 20;

/// Indices into `bodies`, with prompts that begin alike side by side, so that a server finds each
/// one's start in its prompt cache. Repeats come last, when their answer is stored.
pub fn by_prefix(bodies: &[Option<&Spooled>]) -> Result<Vec<usize>> {
    let (mut firsts, mut repeats, mut batch, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut seen = HashSet::new();
    for (index, body) in bodies.iter().enumerate() {
        let body = body.map_or(Ok("".into()), Spooled::text)?;
        if seen.insert(seen.hasher().hash_one(&body)) {
            bytes += body.len();
            batch.push((body, index));
        } else {
            repeats.push(index);
        }
        if bytes >= BATCH_BYTES || index + 1 == bodies.len() {
            let mut keyed = Vec::from_iter(
                batch
                    .iter()
                    .map(|it| (RawRequest::read(&it.0).map(|it| it.prompt()), it)),
            );
            keyed.sort_unstable();
            firsts.extend(keyed.iter().map(|it| it.1.1));
            (batch, bytes) = (Vec::new(), 0);
        }
    }
    Ok([firsts, repeats].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_fields_do_not_part_prompts_that_begin_alike() {
        let bodies = [
            r#"{"seed": 1, "messages": ["b", "1"]}"#,
            r#"{"seed": 2, "messages": ["a", "2"]}"#,
            r#"{"seed": 2, "messages": ["a", "2"]}"#,
            r#"{"seed": 3, "messages": ["b", "0"]}"#,
            r#"{"seed": 4, "messages": ["a", "1"]}"#,
        ];
        let bodies = bodies.map(|it| Spooled::new(it.into()));
        assert_eq!(
            by_prefix(&bodies.each_ref().map(Some)).unwrap(),
            [4, 1, 3, 0, 2]
        );
    }
}
