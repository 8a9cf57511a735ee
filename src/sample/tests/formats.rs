//! The same rows give the same sample in every format and as people save them, or a clear refusal.

use std::io::Write;

use super::*;

const BY_DECISION: &str = "labels = ['yes', 'no']\ntake = 5";

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn table(header: &str, row: impl Fn(&Value, &str) -> String) -> String {
    let rows = numbered(40).map(|one| row(&one["id"], one["said"].as_str().unwrap()));
    header.to_owned() + &rows.collect::<String>()
}

fn drawn(bytes: impl AsRef<[u8]>) -> Vec<(String, String, f64)> {
    let sample = Fixture::new(BY_ID, BY_DECISION)
        .with("log.txt", bytes)
        .draw();
    assert_eq!((sample.manifest.read, sample.manifest.unreadable), (40, 0));
    let cases = sample.cases.into_iter();
    cases
        .map(|case| (case.id, case.stratum, case.weight))
        .collect()
}

#[test]
fn json_in_every_framing_and_wrapping() {
    let clean = lines(numbered(40));
    let rows: Value = numbered(40).collect();
    let (start, end) = clean.split_at(100);
    let forms: Vec<Vec<u8>> = vec![
        rows.to_string().into(),
        format!("{rows:#}\n[]").into(),
        numbered(40)
            .map(|row| format!("{row:#}\n"))
            .collect::<String>()
            .into(),
        clean.replace('\n', "").into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")).into(),
        clean.replace('\n', "\r").into(),
        clean
            .replace('}', r#", "x": NaN, "y": [-Infinity]}"#)
            .into(),
        format!("{clean}{{\"id\": 40, \"sa").into(),
        utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
        utf16(&clean, u16::to_be_bytes),
        [gzip(start), gzip(end)].concat(),
        zstd::encode_all(&gzip(&clean)[..], 1).unwrap(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(drawn(form), drawn(&clean), "form {index}");
    }
}

#[test]
fn tables_as_spreadsheets_save_them() {
    let plain = table("id,said\n", |id, said| format!("{id},{said}\n"));
    let (_, rows) = plain.split_once('\n').unwrap();
    let forms = [
        plain.clone(),
        plain.replace(',', "\t"),
        plain.replace(',', ", "),
        table("id,said,x\r", |id, said| format!("{id},{said},\"a\nb\"\r")),
        format!("sep=;\r\n{}", plain.replace(',', ";").replace('\n', "\r\n")),
        format!("\u{feff}\"id\",said\n{rows}"),
        format!("Requests of March,\n,\n ID ,Said\n{rows},\n\n"),
        plain.replace("\n20,", "\nid,said\n20,"),
        table(",id,said,\n", |id, said| format!("{id},\"{id}\",{said}\n")),
        table("id\tsaid\tx\n", |id, said| {
            format!("{id}\t{said}\t\"a\" b\n")
        }),
    ];
    for form in forms {
        assert_eq!(drawn(&form), drawn(lines(numbered(40))), "{form}");
    }
}

#[test]
fn cells_compare_as_numbers_and_keep_their_text() {
    let task = "where = 'row.score > 0.25 and row.meta.ok'";
    for (text, score) in [
        (
            "id,said,score,meta\n0042,a,1.50,\"{\"\"ok\"\": true}\"\n7,a,0.1,\n",
            "1.50",
        ),
        (
            "id;said;score;meta\n0042;a;1,50;{\"ok\": true}\n7;a;0,1;\n",
            "1,50",
        ),
    ] {
        let sample = Fixture::new(BY_ID, task).with("a", text).draw();
        assert_eq!(ids(&sample), ["0042"]);
        assert_eq!(sample.cases[0].load_row().unwrap().fields["score"], score);
    }
}

#[test]
fn a_row_of_another_width_is_located_and_never_shifted() {
    let text = "id,said\n1,{\"a\":\"x\"}\n2,{\"a\":1,\"b\":2}\n3,\"open\n4,\"two\nlines\"\n5,a,b\n";
    let fixture = |log| Fixture::new(log, "").with("a", text);
    fixture(BY_ID).fails_with(&[
        "logs/a:3: its quotes",
        "logs/a:4",
        "logs/a:7: it has 3 cells",
        "max_unreadable",
    ]);
    let sample = fixture("id = 'row.id'\nmax_unreadable = 1").draw();
    let said: Vec<Value> = sample
        .cases
        .iter()
        .map(|case| case.load_row().unwrap().fields["said"].clone())
        .collect();
    assert_eq!(said.len(), 2);
    assert!(said.contains(&json!("{\"a\":\"x\"}")) && said.contains(&json!("two\nlines")));
}

#[test]
fn repairs_to_text_are_counted() {
    let cut = Fixture::new("", "")
        .with("a", r#"{"said": "hi \ud83d"}"#)
        .draw();
    assert_eq!(
        cut.cases[0].load_row().unwrap().fields["said"],
        "hi \u{fffd}"
    );
    assert_warns(&cut, "logs/a:1: text cut inside a character");
    let mut wide = utf16("\u{feff}id,said\n1,hi ", u16::to_le_bytes);
    wide.extend([0x3d, 0xd8, b'\n', 0]);
    let cut = Fixture::new("", "").with("a", wide).draw();
    assert_eq!(
        cut.cases[0].load_row().unwrap().fields["said"],
        "hi \u{fffd}"
    );
    assert_warns(&cut, "logs/a:2: text cut inside a character");
    let excel = Fixture::new("", "")
        .with("a", b"id,said\n1,caf\xe9\n")
        .draw();
    assert_eq!(excel.cases[0].load_row().unwrap().fields["said"], "café");
    assert_warns(&excel, "Windows-1252");
}

#[test]
fn a_log_that_is_cut_short_is_never_a_shorter_log() {
    let text = lines(numbered(4000));
    let array = Value::from_iter(numbered(9)).to_string();
    let packed = [gzip(&text), zstd::encode_all(text.as_bytes(), 1).unwrap()];
    for bytes in packed.iter().map(|whole| &whole[..whole.len() - 9]) {
        Fixture::new("", "")
            .with("a", bytes)
            .fails_with(&["logs/a", "not the whole log"]);
    }
    for cut in [1, 5] {
        let fixture = Fixture::new("", "").with("a", &array[..array.len() - cut]);
        fixture.fails_with(&["never closes"]);
    }
    let unclosed = "{\n\"said\": 1\n}\n{\n\"said\": [\n}\n{\n\"said\": 3\n}\n";
    Fixture::new("", "")
        .with("a", unclosed)
        .fails_with(&["logs/a:4", "never closes"]);
    Fixture::new("", "")
        .with("a", b"PK\x03\x04")
        .fails_with(&["Excel"]);
}

#[cfg(unix)]
#[test]
fn a_command_counts_only_if_it_succeeds() {
    let fixture = |status| {
        let log = format!("{BY_ID}\ncommand = ['sh', '-c', 'cat logs/a; exit {status}']");
        Fixture::new(&log, "").with("a", lines(numbered(3)))
    };
    assert_eq!(fixture(0).draw().cases.len(), 3);
    fixture(3).fails_with(&["`sh` failed", "3"]);
}

#[test]
fn nesting_is_limited_also_in_fields_that_nothing_reads() {
    let row = |depth| {
        format!(
            r#"{{"said": "a", "x": {}{}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        ) + "\n"
    };
    assert_eq!(
        Fixture::new("", "").with("a", row(99)).draw().cases.len(),
        1
    );
    Fixture::new("", "")
        .with("a", row(100))
        .fails_with(&["limit of 100"]);
}

#[test]
fn a_time_in_doubt_names_the_setting() {
    let fixture = |order| {
        Fixture::new(&format!("time = 'row.at'\n{order}"), "").with("a", "at,said\n02/01/1970,a\n")
    };
    fixture("").fails_with(&["logs/a:2", "02/01/1970", "date_order"]);
    assert_eq!(
        fixture("date_order = 'dmy'").draw().cases[0].time,
        Some(86_400.0)
    );
}

#[test]
fn prompts_that_a_gateway_cut_are_left_out() {
    let row = |messages| json!({"said": "a", "messages": messages});
    let user = |text| json!([{"role": "user", "content": text}]);
    let cut = user("a... (litellm_truncated skipped 9 chars) ...b");
    let rows = [
        row(user("whole")),
        row(json!({})),
        row(cut),
        row(json!("[]")),
    ];
    let log = Fixture::new("", "prompt = { messages = 'row.messages' }");
    let sample = log.with("a", lines(rows)).draw();
    assert_eq!((sample.cases.len(), sample.cases[0].left_out), (1, 0.75));
    assert_warns(&sample, "cut by the logger: 1, no logged prompt: 2");
}

#[test]
fn spreadsheet_numbers_in_doubt_are_named() {
    let fixture = |log| Fixture::new(log, "").with("a", "at;n;flag;said\n46023,5;1.234;f;a\n");
    assert_warns(
        &fixture("time = 'row.at'").draw(),
        "(row.FIELD - 25569) * 86400",
    );
    // `date -u -d '2026-01-01 12:00' +%s`
    let converted = fixture("time = '(row.at - 25569) * 86400'\nwhere = 'not row.flag'").draw();
    assert_eq!(converted.cases[0].time, Some(1_767_268_800.0));
    fixture("where = 'row.n > 2'").fails_with(&["logs/a:2", "\"1.234\""]);
}
