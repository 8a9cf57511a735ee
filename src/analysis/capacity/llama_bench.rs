//! Speeds from the JSON or JSON Lines that `llama-bench` writes.

use std::path::Path;

use serde_json::{Map, Value};

use crate::records::capacity::Speed;
use crate::util::error::{Error, Result};
use crate::util::text::suggest;

type Fields = Map<String, Value>;

/// Fields that differ between the tests of one model under one setting.
const PER_TEST: &[&str] = &[
    "n_prompt",
    "n_gen",
    "test_time",
    "avg_ns",
    "stddev_ns",
    "avg_ts",
    "stddev_ts",
    "samples_ns",
    "samples_ts",
];

pub fn read(path: &Path, select: &Fields) -> Result<Speed> {
    let text = crate::util::files::read_text(path)?;
    parse(&text, select).map_err(|cause| Error::input(cause).at(path.display()))
}

/// Of several prompt or answer lengths, the slowest counts.
fn parse(text: &str, select: &Fields) -> Result<Speed, String> {
    let mut results = results_in(text)?;
    for (field, wanted) in select {
        if let Some(first) = results.first().filter(|first| !first.contains_key(field)) {
            let hint = suggest(field, first.keys().map(String::as_str));
            return Err(format!("its results have no `{field}`; {hint}"));
        }
        results.retain(|result| result.get(field).is_some_and(|found| picks(wanted, found)));
        if results.is_empty() {
            return Err(format!("no result has `{field}` = {wanted}"));
        }
    }
    if let Some((field, one, other)) = first_difference(&results) {
        return Err(format!(
            "its results differ in `{field}` ({one} and {other}); pick some, as in \
             `select = {{ {field} = {one} }}`"
        ));
    }
    let number = |result: &Fields, field: &str| result.get(field)?.as_f64();
    let slowest = |absent: &str, flag: &str| {
        let tests = results.iter().filter(|r| number(r, absent) == Some(0.0));
        let speeds = tests.filter_map(|result| number(result, "avg_ts"));
        let slowest = speeds.filter(|speed| *speed > 0.0).reduce(f64::min);
        slowest.ok_or(format!("it lacks a test; run llama-bench with {flag}"))
    };
    Ok(Speed {
        prefill: slowest("n_gen", "`-p 512` for the prefill speed")?,
        decode: slowest("n_prompt", "`-n 128` for the decode speed")?,
    })
}

/// Also takes the output of several runs that were appended to one file.
fn results_in(text: &str) -> Result<Vec<Fields>, String> {
    let mut results = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        let value = value.map_err(|error| {
            format!("{error}; write it with `llama-bench -o json`, without its standard error")
        })?;
        match value {
            Value::Array(items) => results.extend(items),
            other => results.push(other),
        }
    }
    let fields = |result| match result {
        Value::Object(fields) if fields.contains_key("avg_ts") => Ok(fields),
        _ => Err("it is JSON, but not the output of llama-bench".to_owned()),
    };
    results.into_iter().map(fields).collect()
}

/// Text picks any text that contains it, so that a model needs no whole path.
fn picks(wanted: &Value, found: &Value) -> bool {
    match (wanted, found) {
        (Value::String(wanted), Value::String(found)) => found.contains(wanted),
        _ => wanted == found,
    }
}

fn first_difference(results: &[Fields]) -> Option<(&str, &Value, &Value)> {
    let (first, others) = results.split_first()?;
    let mut settings = first
        .iter()
        .filter(|(field, _)| !PER_TEST.contains(&field.as_str()));
    settings.find_map(|(field, one)| {
        let mut values = others.iter().filter_map(|other| other.get(field));
        Some((field.as_str(), one, values.find(|other| *other != one)?))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn result(model: &str, prompt: u32, generated: u32, speed: f64) -> Value {
        json!({"model_filename": model, "n_threads": 8, "n_prompt": prompt, "n_gen": generated,
               "avg_ts": speed})
    }

    fn select(fields: Value) -> Fields {
        fields.as_object().unwrap().clone()
    }

    #[test]
    fn one_model_is_picked_from_an_array_or_from_lines() {
        let results = [
            result("/m/bonsai-27b.gguf", 512, 0, 134.1),
            result("/m/bonsai-27b.gguf", 0, 128, 19.2),
            result("/m/bonsai-9b.gguf", 512, 0, 484.5),
            result("/m/bonsai-9b.gguf", 128, 0, 510.0),
            result("/m/bonsai-9b.gguf", 512, 128, 160.0),
            result("/m/bonsai-9b.gguf", 0, 128, 45.6),
        ];
        let lines = results.each_ref().map(Value::to_string).join("\n");
        for text in [json!(results).to_string(), lines] {
            let speed = parse(&text, &select(json!({"model_filename": "9b"}))).unwrap();
            assert_eq!((speed.prefill, speed.decode), (484.5, 45.6));
            let unpicked = parse(&text, &Fields::new()).unwrap_err();
            assert!(
                unpicked.contains("differ in `model_filename`"),
                "{unpicked}"
            );
        }
    }

    #[test]
    fn a_file_without_both_speeds_is_refused() {
        let cause = |text: &str, fields| parse(text, &select(fields)).unwrap_err();
        let prefill_only = result("m", 512, 0, 100.0).to_string();
        assert!(cause(&prefill_only, json!({})).contains("-n 128"));
        assert!(cause(&prefill_only, json!({"n_thread": 8})).contains("`n_threads`?"));
        assert!(cause(&prefill_only, json!({"n_threads": 4})).contains("no result has"));
        assert!(cause("| model | t/s |", json!({})).contains("-o json"));
        assert!(cause("{\"a\": 1}", json!({})).contains("not the output"));
        assert!(cause("", json!({})).contains("-p 512"));
    }
}
