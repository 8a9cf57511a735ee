//! On logs of any shape, `init`'s gates pass a faithful candidate and no damaged one.

use std::sync::{Arc, Mutex};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::traffic::{calls, from_init, logged_call, model, says};

const ROWS: usize = 240;
const KEYS: [&str; 10] = [
    "kind", "total", "id", "name", "body", "items", "when", "status", "note", "score",
];
const TOOLS: [&str; 3] = ["book", "cancel", "notify"];

#[derive(Debug)]
enum Shape {
    Label,
    Number,
    Flag,
    Code,
    Sentence,
    List(Box<Shape>),
    Object(Vec<(&'static str, Shape)>),
}

impl Shape {
    fn any(random: &mut ChaCha8Rng, depth: u32) -> Self {
        match random.random_range(0..if depth == 0 { 5 } else { 7 }) {
            0 => Self::Label,
            1 => Self::Number,
            2 => Self::Flag,
            3 => Self::Code,
            4 => Self::Sentence,
            5 => Self::List(Box::new(Self::any(random, depth - 1))),
            _ => Self::object(random, depth - 1),
        }
    }

    fn object(random: &mut ChaCha8Rng, depth: u32) -> Self {
        let size = random.random_range(1..5);
        let keys = Vec::from_iter(KEYS.sample(random, size).copied());
        let mut fields =
            Vec::from_iter(keys.into_iter().map(|key| (key, Self::any(random, depth))));
        fields.extend(
            random
                .random_bool(0.4)
                .then_some(("reason", Self::Sentence)),
        );
        Self::Object(fields)
    }

    fn value(&self, random: &mut ChaCha8Rng) -> Value {
        let number = random.random_range(0..100_000);
        match self {
            Self::Label => json!(["open", "closed", "held"][number % 3]),
            Self::Number => json!(number as f64 / 100.0),
            Self::Flag => json!(number.is_multiple_of(2)),
            Self::Code => json!(format!("AB-{number}")),
            Self::Sentence => json!(format!(
                "The parcel with the number {number} is on its way to you."
            )),
            Self::List(item) => (0..=number % 3).map(|_| item.value(random)).collect(),
            Self::Object(fields) => fields
                .iter()
                .map(|(key, it)| (*key, it.value(random)))
                .collect(),
        }
    }
}

/// An answer is `{"text": VALUE}` or `{"calls": [{NAME: ARGUMENTS}]}`, so that one walk finds every part.
fn production(seed: u64, random: &mut ChaCha8Rng) -> Vec<Value> {
    let (json, arguments) = (
        Shape::object(random, 2),
        TOOLS.map(|_| Shape::object(random, 1)),
    );
    let list = Shape::List(Box::new(Shape::any(random, 1)));
    let call =
        |tool: usize, random: &mut ChaCha8Rng| json!({TOOLS[tool]: arguments[tool].value(random)});
    let answer = |row: usize| match (seed % 8, row % 3) {
        (0, _) => json!({"text": Shape::Label.value(random)}),
        (1, _) | (6, 0 | 1) => json!({"text": json.value(random)}),
        (2, _) => json!({"text": list.value(random)}),
        (3, _) => json!({"calls": [call(0, random)]}),
        (4, tool) | (7, tool @ (0 | 1)) => json!({"calls": [call(tool, random)]}),
        (5, last) => json!({"calls": Vec::from_iter((0..=last).map(|tool| call(tool, random)))}),
        _ => json!({"text": Shape::Sentence.value(random)}),
    };
    (0..ROWS).map(answer).collect()
}

fn message(answer: &Value) -> Value {
    match (&answer["text"], answer["calls"].as_array()) {
        (Value::String(text), _) => says(text),
        (json, None) => says(json),
        (_, Some(all)) => {
            let each = all.iter().flat_map(|call| call.as_object().unwrap());
            calls(&Vec::from_iter(
                each.map(|(name, it)| (name.as_str(), it.clone())),
            ))
        }
    }
}

/// Visits each leaf and each list, with its path.
fn walk(path: &str, value: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Object(fields) => {
            return fields
                .iter_mut()
                .for_each(|(key, it)| walk(&format!("{path}.{key}"), it, visit));
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|it| walk(&format!("{path}[]"), it, visit)),
        _ => {}
    }
    visit(path, value);
}

fn damage(value: &mut Value) {
    match value {
        Value::Bool(flag) => *flag ^= true,
        Value::Number(number) => *value = json!(number.as_f64().unwrap() + 0.01),
        Value::String(text) => text.push('x'),
        Value::Array(items) => drop(items.pop()),
        _ => unreachable!(),
    }
}

#[test]
fn damage_to_a_fifth_of_the_answers_passes_only_where_the_part_explains() {
    for seed in 0..32 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut old = production(seed, random);
        let given = Arc::new(Mutex::new(old.clone()));
        let shared = given.clone();
        let candidate = model(move |ticket| message(&shared.lock().unwrap()[ticket]));
        let rows = old
            .iter()
            .enumerate()
            .map(|(ticket, it)| logged_call(ticket, &Value::Null, message(it)));
        let project = from_init(rows, &candidate);
        let config = project.read("understudy.toml");
        let ran = project.run(&["run"]);
        assert_eq!(
            ran.code, 0,
            "seed {seed}: {}{}{config}",
            ran.stdout, ran.stderr
        );

        let mut parts = Vec::new();
        for answer in &mut old {
            walk("", answer, &mut |path, _| parts.push(path.to_owned()));
        }
        let part = parts.choose(random).unwrap();
        let mut left = ROWS / 5;
        for answer in given.lock().unwrap().iter_mut() {
            let mut is_due = left > 0;
            walk("", answer, &mut |path, value| {
                if is_due && path == part {
                    damage(value);
                    (is_due, left) = (false, left - 1);
                }
            });
        }
        assert_eq!(left, 0);
        let ran = project.run(&["run", "--fresh"]);
        let expected: &[i32] = if part.ends_with(".reason") {
            &[0]
        } else {
            &[1, 3]
        };
        assert!(
            expected.contains(&ran.code),
            "seed {seed}, {part}: {}{}{config}",
            ran.stdout,
            ran.stderr
        );
    }
}
