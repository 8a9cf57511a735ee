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

/// The scanner may leave a row to the full parser, but what it accepts and finds must be what that does.
#[test]
fn the_scanner_agrees_with_serde_json() {
    const NUMBERS: [&[u8]; 12] = [
        b"-", b"0", b"1", b".", b"e", b"E+", b":", b"\\u00", b"true", b"\"a\":", b"\t", b"\x1f",
    ];
    let (mut parser, wanted) = (json::Parser::default(), selecting(&["id", "a.b", "z"]));
    for round in 0..20 * rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let padding = "\\\"é"
            .chars()
            .cycle()
            .take(random.random_range(0..70))
            .collect::<String>();
        let mut row = json!({"p": padding, "id": -10, "a": {"b": "é\"\\😭", "c": [1.5e-7, null, {}]}, "z": "x\ny"});
        graft(&mut row["a"], random);
        let mut bytes = if round % 2 == 0 {
            format!("{row}")
        } else {
            format!("{row:#}")
        }
        .into_bytes();
        let at = random.random_range(0..bytes.len());
        match round % 3 {
            0 => bytes = damaged(&bytes, random),
            _ => drop(bytes.splice(
                at..at + random.random_range(0..2),
                NUMBERS.choose(random).unwrap().iter().copied(),
            )),
        }
        let (text, mut found) = (String::from_utf8_lossy(&bytes), Value::Null);
        let text = text.trim_ascii();
        let is_read = parser.parse(text, &wanted, &mut found).is_ok();
        match serde_json::from_str::<Value>(text) {
            Ok(expected) => {
                assert!(is_read, "{text}");
                for path in ["/id", "/a/b", "/z"] {
                    assert_eq!(found.pointer(path), expected.pointer(path), "{text}");
                }
            }
            Err(_) => assert!(
                !is_read || text.contains("NaN") || text.contains("\\ud"),
                "{text}"
            ),
        }
    }
}

/// A table that is read at all has each of its rows under its own columns, or counts it as unreadable.
#[test]
fn a_damaged_row_of_a_table_is_never_shifted() {
    for round in 0..rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let mark = *[",", ";", "\t", "|"].choose(random).unwrap();
        let row = |id: u8| format!("i{id}{mark}\"a{mark}\"\"\n\"{mark}z{id}\n").into_bytes();
        let mut bytes = format!("id{mark}a{mark}z\n").into_bytes();
        (0..6).for_each(|id| {
            bytes.extend(if id == 4 {
                damaged(&row(id), random)
            } else {
                row(id)
            })
        });
        let Ok((rows, counts)) = read(&bytes, &Selection::WHOLE, |_| {}) else {
            continue;
        };
        let shown = bytes.escape_ascii();
        for (id, row) in rows.iter().take(4).enumerate() {
            assert_eq!(
                row.whole,
                json!({"id": format!("i{id}"), "a": format!("a{mark}\"\n"), "z": format!("z{id}")}),
                "{shown}"
            );
        }
        assert!(
            rows.len() >= 4 && counts.read == rows.len() as u64 + counts.unreadable,
            "{shown}"
        );
    }
}

/// Whatever a request or a reply of any API is damaged into is read or refused, and what is read can be sent.
#[test]
fn damaged_requests_and_replies_are_read_or_refused() {
    use crate::chat::{self, Dialect};
    const DIALECTS: [Dialect; 3] = [Dialect::Completions, Dialect::Responses, Dialect::Anthropic];
    let replies = chat::tests::replies().concat();
    for round in 0..4 * rounds() {
        let random = &mut ChaCha8Rng::seed_from_u64(round);
        let dialect = *DIALECTS.choose(random).unwrap();
        let mut request = match round % 4 {
            0 => chat::tests::other_requests()
                .choose(random)
                .unwrap()
                .clone(),
            _ => chat::tests::sent(&chat::tests::any_chat(random), dialect, "m").unwrap(),
        };
        let mut reply = replies.choose(random).unwrap().clone();
        let body = damaged(
            reply
                .as_str()
                .map_or(reply.to_string(), str::to_owned)
                .as_bytes(),
            random,
        );
        for _ in 0..random.random_range(1..4) {
            graft(&mut request, random);
            graft(&mut reply, random);
        }
        if let Ok(read) = chat::read_request(request.clone()) {
            let stored = Value::from(read.write());
            assert!(
                stored["messages"]
                    .as_array()
                    .is_some_and(|it| !it.is_empty()),
                "{request}"
            );
            for dialect in DIALECTS {
                let sent = chat::tests::sent(&stored, dialect, "gemini-3-pro");
                assert!(
                    sent.is_err() || sent.is_ok_and(|it| it.is_object()),
                    "{request}"
                );
            }
        }
        let body = String::from_utf8_lossy(&body);
        let _ = (chat::read_body(&body, dialect), chat::read_event(&body));
        let _ = [reply, body.into()].map(|it| chat::read_logged(&it, &Value::Null));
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
