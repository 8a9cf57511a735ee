//! JSON in a Markdown code fence.

use serde_json::Value;

use super::unknown::Unknown;
use crate::util::files::repair_surrogates;

const FENCE: &str = "```";

pub fn bare_json(text: &str) -> Option<Value> {
    serde_json::from_str(&repair_surrogates(text)).ok()
}

/// The JSON of a text that is one fence and no more. A stop sequence may have taken its end.
pub fn fenced_json(text: &str) -> Option<Value> {
    let inside = text.trim().strip_prefix(FENCE)?;
    block(inside.strip_suffix(FENCE).unwrap_or(inside))
}

/// The JSON that a text is, or that it holds in a fence. Of several unlike blocks none is taken,
/// since the first may be a draft and the last an aside.
pub fn json_in(text: &str) -> Result<Option<Value>, Unknown> {
    if let Some(json) = bare_json(text).or_else(|| fenced_json(text)) {
        return Ok(Some(json));
    }
    let mut blocks = text.split(FENCE).skip(1).step_by(2).filter_map(block);
    let first = blocks.next();
    match blocks.all(|other| Some(&other) == first.as_ref()) {
        true => Ok(first),
        false => Err(Unknown::SeveralBlocks),
    }
}

fn block(inside: &str) -> Option<Value> {
    let inside = inside.trim_start();
    let tag = inside
        .get(..4)
        .filter(|tag| tag.eq_ignore_ascii_case("json"));
    bare_json(&inside[tag.map_or(0, str::len)..])
}
