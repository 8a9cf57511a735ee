//! The order in which requests go out.

use serde::Deserialize;
use serde_json::value::RawValue;

/// The parts of a request that make its prompt, in the order that chat templates put them.
#[derive(Default, Deserialize)]
struct Prompt<'a> {
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
    #[serde(borrow)]
    messages: Option<&'a RawValue>,
}

/// Indices into `bodies`, with prompts that begin alike side by side, so that a server finds each
/// one's start in its prompt cache. Repeats come last, when their answer is stored.
pub fn by_prefix(bodies: &[Option<&str>]) -> Vec<usize> {
    let mut keyed: Vec<_> = (bodies.iter().enumerate())
        .map(|(index, body)| {
            let prompt: Prompt = body
                .and_then(|body| serde_json::from_str(body).ok())
                .unwrap_or_default();
            (
                prompt.tools.map(RawValue::get),
                prompt.messages.map(RawValue::get),
                body,
                index,
            )
        })
        .collect();
    keyed.sort_unstable();
    let (mut firsts, mut repeats) = (Vec::new(), Vec::new());
    let mut last = None;
    for (_, _, body, index) in keyed {
        match last.replace(body) == Some(body) {
            true => repeats.push(index),
            false => firsts.push(index),
        }
    }
    firsts.extend(repeats);
    firsts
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
        assert_eq!(by_prefix(&bodies.map(Some)), [4, 1, 3, 0, 2]);
    }
}
