//! Seeded damage to good input. `UNDERSTUDY_FUZZ_ROUNDS` makes a longer run of it.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::ingest::block::Block;
use crate::ingest::text_stream::TextStream;

const SPLINTERS: [&[u8]; 18] = [
    b"\"",
    b"\"\"",
    b"\\",
    b"\n",
    b"\r",
    b",",
    b";",
    b"{",
    b"}",
    b"[",
    b"]",
    b"\\ud83d",
    b"NaN",
    b"\xef\xbb\xbf",
    b"\xe9",
    b"\xf0\x9f",
    b"\0",
    b" ",
];

fn rounds() -> u64 {
    let asked = std::env::var("UNDERSTUDY_FUZZ_ROUNDS").ok();
    asked.map_or(600, |rounds| rounds.parse().unwrap())
}

fn damaged(good: &[u8], random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..random.random_range(1..5) {
        let at = random.random_range(0..=bytes.len());
        let end = (at + random.random_range(0..4)).min(bytes.len());
        match random.random_range(0..10) {
            0 => bytes.truncate(at),
            1 | 2 => drop(bytes.drain(at..end)),
            3 | 4 => bytes[at..end].fill_with(|| random.random()),
            _ => drop(bytes.splice(at..end, SPLINTERS.choose(random).unwrap().iter().copied())),
        }
    }
    bytes
}

fn good_logs() -> Vec<String> {
    let row = json!({"id": 1, "a": {"b": "é\"\\😭", "c": [1.5, null]}, "z": "x\ny"});
    let rows = vec![row; 4];
    vec![
        lines(&rows),
        json!(rows).to_string(),
        rows.iter().map(|row| format!("{row:#}\n")).collect(),
        "id,a,z\r\n".to_owned() + &"1,\"{\"\"b\"\": 1}\",\"x\ny\"\r\n".repeat(4),
        "Title;;\nid;a;z\n".to_owned() + &"1;0,5;é\n".repeat(4),
    ]
}

#[test]
fn damaged_text_reads_the_same_whatever_is_selected() {
    let good = good_logs();
    for round in 0..rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let bytes = damaged(good.choose(random).unwrap().as_bytes(), random);
        let outcome = |wanted: &Selection| {
            let (rows, counts) = read(&bytes, wanted, |_| {}).map_err(|error| error.to_string())?;
            let rows: Vec<Value> = rows.into_iter().map(|row| row.whole).collect();
            Ok::<_, String>((rows, counts.read, counts.unreadable))
        };
        let shown = bytes.escape_ascii();
        assert_eq!(
            outcome(&selecting(&["id", "a.b"])),
            outcome(&Selection::WHOLE),
            "{shown}"
        );
    }
}

#[test]
fn records_do_not_depend_on_where_blocks_end() {
    let good = good_logs();
    for round in 0..rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let bytes = damaged(good.choose(random).unwrap().as_bytes(), random);
        let records = |block_bytes| -> Result<Vec<(u64, Vec<u8>)>> {
            let reader = Box::new(std::io::Cursor::new(bytes.clone()));
            let counts = &mut ReadCounts::default();
            let mut stream = TextStream::start("log".into(), reader, &[], block_bytes, counts)?;
            let (mut block, mut all) = (Block::default(), Vec::new());
            while stream
                .next_block(&mut block)
                .map(|()| !block.records.is_empty())?
            {
                let text = |range| Vec::from(&block.bytes[range]);
                all.extend(
                    block
                        .records
                        .iter()
                        .map(|one| (one.line, text(one.range.clone()))),
                );
            }
            Ok(all)
        };
        let small = random.random_range(1..9);
        assert_eq!(
            records(small).ok(),
            records(4096).ok(),
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn damaged_parquet_is_read_or_refused() {
    let good = nested::file();
    let mut refused = 0;
    for round in 0..rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let mut bytes = good.clone();
        bytes[random.random_range(4..good.len())] = random.random();
        if let Err(error) = read(&bytes, &Selection::WHOLE, |_| {}) {
            assert!(
                error.to_string().contains("cannot read this Parquet file"),
                "{error}"
            );
            refused += 1;
        }
    }
    assert!(refused > 0);
}

/// Replaces one value somewhere inside `value`.
fn graft(value: &mut Value, random: &mut ChaCha8Rng) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && random.random_bool(0.9) {
        let at = random.random_range(0..children.len());
        return graft(children.swap_remove(at), random);
    }
    let odd = json!([null, "", "text", "[{\"", -1, 1e300, true, [], {}, [[]], [null], {"0": 1}]);
    *value = odd.as_array().unwrap().choose(random).unwrap().clone();
}

#[test]
fn a_preset_gives_a_replayable_row_or_a_reason() {
    let examples = presets::examples();
    for round in 0..rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let (preset, mut records) = examples.choose(random).unwrap().clone();
        for _ in 0..3 {
            let at = random.random_range(0..records.len());
            graft(&mut records[at], random);
        }
        let log = lines(&records);
        let scanned = read(&log, &Selection::WHOLE, |reader| {
            reader.presets = Vec::from_iter(Some(preset))
        });
        for row in scanned.iter().flat_map(|(rows, _)| rows) {
            let messages = row.whole["request"]["messages"].as_array().unwrap();
            let has_role = |message: &Value| message["role"].is_string();
            let replayable = !messages.is_empty() && messages.iter().all(has_role);
            assert!(replayable || row.left_out.is_some(), "{log}");
        }
    }
}
