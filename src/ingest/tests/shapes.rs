//! The quick way through a logger's records gives what the whole way gives.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const WANTED: [&str; 7] = [
    "id",
    "time",
    "model",
    "request",
    "response",
    "finish_reason",
    "session",
];

/// Changes some values, also inside JSON that is held in a string.
fn vary(value: &mut Value, random: &mut ChaCha8Rng) {
    let texts = json!([
        "other",
        "é\n\"\\",
        "",
        "{\"a\": 1}",
        "[{\"type\": \"text\", \"text\": \"x\"}]",
        "[{\"role",
        "AB12",
        "system",
        "Sort.",
        "long…[truncated 40 chars]",
        "__REDACTED__",
        "x".repeat(256),
        "2027-02-01 09:00:00",
        "Holez1z",
        "user: Hi",
    ]);
    let embedded = value.as_str().and_then(crate::expr::embedded_json);
    match (value, embedded) {
        (text, Some(mut inner)) if random.random_bool(0.95) => {
            vary(&mut inner, random);
            *text = inner.to_string().into();
        }
        (Value::Array(items), _) => items.iter_mut().for_each(|it| vary(it, random)),
        (Value::Object(fields), _) => fields.values_mut().for_each(|it| vary(it, random)),
        (text @ Value::String(_), _) if random.random_bool(0.06) => {
            *text = texts.as_array().unwrap().choose(random).unwrap().clone()
        }
        (number @ Value::Number(_), _) if random.random_bool(0.1) => {
            *number = json!([0, 7, 1_900_000_000].choose(random))
        }
        _ => {}
    }
}

#[test]
fn a_record_makes_the_same_row_whether_or_not_its_skeleton_is_known() {
    let chat = json!([{"role": "system", "content": "Sort."}, {"role": "user", "content": "Hi"}]);
    let answer = json!({"role": "assistant", "content": "yes"});
    let response = json!({"id": "c", "created": 1_800_000_000, "choices": [{"message": answer, "finish_reason": "stop"}]});
    let payload = |kind| json!({"id": "r", "call_type": kind, "startTime": 1.8e9, "messages": chat, "response": response, "prompt_tokens": 9, "trace_id": "t"});
    let observation = json!({"id": "o", "type": "GENERATION", "traceId": "t", "startTime": "2027-01-15T08:00:00Z", "input": chat.to_string(), "output": answer.to_string()});
    let mut examples = presets::examples();
    examples.extend(
        [
            (Preset::Litellm, payload("acompletion")),
            (Preset::Litellm, payload("anthropic_messages")),
            (Preset::Langfuse, observation),
        ]
        .map(|(preset, it)| (preset, vec![it])),
    );
    examples.retain(|(preset, records)| {
        [Preset::Litellm, Preset::Langfuse, Preset::Otel].contains(preset) && records.len() == 1
    });
    let (wanted, mut quick_rows) = (selecting(&WANTED), 0);
    for seed in 0..60 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (preset, records) = &examples[seed as usize % examples.len()];
        let mut records = vec![records[0].clone(); 100];
        records[1..].iter_mut().for_each(|it| vary(it, random));
        let scan = |wanted| {
            read(lines(&records), wanted, |it| {
                (it.presets, it.by_trace) = (vec![*preset], false)
            })
            .unwrap()
        };
        let ((quick, counts), (whole, all_counts)) = (scan(&wanted), scan(&Selection::WHOLE));
        assert_eq!((quick.len(), counts), (whole.len(), all_counts));
        for (mut quick, mut whole) in quick.into_iter().zip(whole) {
            quick_rows += usize::from(quick.wanted.get("raw").is_none());
            [&mut quick, &mut whole]
                .into_iter()
                .for_each(|it| wanted.prune(&mut it.wanted));
            assert_eq!(quick, whole);
        }
    }
    assert!(quick_rows > 1000, "{quick_rows}");
}
