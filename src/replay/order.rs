//! The order in which requests go out.

use crate::chat::RawRequest;

/// Indices into `bodies`, with prompts that begin alike side by side, so that a server finds each
/// one's start in its prompt cache. Repeats come last, when their answer is stored.
pub fn by_prefix(bodies: &[Option<&str>]) -> Vec<usize> {
    let prompt = |body: &Option<_>| {
        body.and_then(RawRequest::read)
            .map(|request| request.prompt())
    };
    let numbered = bodies.iter().enumerate();
    let mut keyed: Vec<_> = numbered
        .map(|(index, body)| (prompt(body), body, index))
        .collect();
    keyed.sort_unstable();
    let (mut firsts, mut repeats) = (Vec::new(), Vec::new());
    let mut last = None;
    for (_, body, index) in keyed {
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
