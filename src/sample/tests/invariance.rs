//! Where rows have ids, the sample depends on nothing but the rows.

use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::formats::gzip;
use super::*;
use crate::ingest::LogReader;
use crate::sample::{Partial, Window};

const LOG: &str = "id = 'row.id'\nprobability = 'row.p'\nwhere = 'row.id != 3'";

#[derive(Debug, Clone, serde::Serialize)]
struct Request {
    id: i64,
    said: String,
    p: f64,
    post: String,
}

/// Few ids, so that some repeat, with the same content or another.
fn requests() -> impl Strategy<Value = Vec<Request>> {
    let said = prop::sample::select(vec!["yes", "yes", "no", "maybe", ""]);
    let p = prop::sample::select(vec![1.0, 0.5, 0.1]);
    let request = (0..60_i64, said, p, "[ab\",;\t\n{}\\[\\]\\\\é😭 ]{0,12}");
    let request = request.prop_map(|(id, said, p, post)| Request {
        id,
        said: said.to_owned(),
        p,
        post: format!("<{post}>"),
    });
    prop::collection::vec(request, 20..80)
}

fn as_lines(rows: &[Request]) -> String {
    lines(rows.iter().map(|row| json!(row)))
}

fn as_table(rows: &[Request], delimiter: u8) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    rows.iter().for_each(|row| writer.serialize(row).unwrap());
    writer.into_inner().unwrap()
}

fn as_parquet(rows: &[Request]) -> Vec<u8> {
    let schema = "message m { required int64 id; required binary said (STRING); \
                  required double p; required binary post (STRING); }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    for rows in rows.chunks(7) {
        let mut group = writer.next_row_group().unwrap();
        macro_rules! column {
            ($kind:ty, $value:expr) => {
                let values: Vec<_> = rows.iter().map($value).collect();
                let mut column = group.next_column().unwrap().unwrap();
                column
                    .typed::<$kind>()
                    .write_batch(&values, None, None)
                    .unwrap();
                column.close().unwrap();
            };
        }
        column!(Int64Type, |row| row.id);
        column!(ByteArrayType, |row| ByteArray::from(row.said.as_str()));
        column!(DoubleType, |row| row.p);
        column!(ByteArrayType, |row| ByteArray::from(row.post.as_str()));
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn in_format(rows: &[Request], format: usize) -> Vec<u8> {
    match format % 8 {
        0 => as_lines(rows).into(),
        1 => json!(rows).to_string().into(),
        2 => rows
            .iter()
            .map(|row| format!("{:#}", json!(row)))
            .collect::<String>()
            .into(),
        3 => as_table(rows, b','),
        4 => gzip(as_table(rows, b'\t')),
        5 => zstd::encode_all(as_lines(rows).as_bytes(), 1).unwrap(),
        6 => as_parquet(rows),
        _ => gzip(as_parquet(rows)),
    }
}

fn fixture(take: usize) -> Fixture {
    Fixture::new(LOG, &format!("decision = 'text'\ntake = {take}"))
}

/// Each case with its text for its row, since a table's numbers are text; then all the counts.
fn essence(
    sample: Result<Sample>,
) -> Option<(Vec<crate::records::Case>, crate::records::Manifest)> {
    let Sample {
        mut cases,
        manifest,
    } = sample.ok()?;
    for case in &mut cases {
        (case.row, case.cells) = (
            crate::util::files::Spooled::new(case.load_row().unwrap().fields["post"].to_string()),
            Default::default(),
        );
    }
    Some((cases, manifest))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn order_splits_threads_and_formats_change_nothing(
        (rows, shuffled) in requests().prop_flat_map(|rows| (Just(rows.clone()), Just(rows).prop_shuffle())),
        per_file in 1..40_usize,
        format in 0..8_usize,
        threads in 1..5_usize,
        take in 4..12_usize,
    ) {
        let expected = essence(fixture(take).with("a", as_lines(&rows)).try_draw());
        prop_assume!(expected.is_some());

        let mut split = fixture(take);
        for (index, rows) in shuffled.chunks(per_file).enumerate() {
            split = split.with(&index.to_string(), in_format(rows, format + index));
        }
        let config = split.config();
        let reader = LogReader { threads, block_bytes: 16, ..crate::sample::reader(&config, &[]).unwrap() };
        let scan = |reader: &LogReader| Partial::scan(&config, reader, Window::default()).unwrap();
        prop_assert_eq!(&essence(scan(&reader).finish(&config)), &expected);

        // Each file on its own, through the line that a map step prints.
        let parts = reader.inputs.iter().rev().map(|input| {
            let part = scan(&LogReader { inputs: vec![input.clone()], ..reader.clone() });
            Partial::from_line(&part.into_line(&config).unwrap(), &config).unwrap()
        });
        let merged = parts.reduce(|mut all, part| {
            all.merge(part, &config).unwrap();
            all
        });
        prop_assert_eq!(&essence(merged.unwrap().finish(&config)), &expected);
    }
}

#[test]
fn a_larger_take_keeps_every_case() {
    let draw = |take| {
        Fixture::new(BY_ID, &format!("take = {take}"))
            .with("a", lines(numbered(99)))
            .draw()
    };
    assert_eq!(ids(&draw(30))[..10], ids(&draw(10)));
}

#[test]
fn a_part_drawn_with_other_rules_is_refused() {
    let (ours, theirs) = (fixture(5).config(), fixture(6).with("a", ""));
    let reader = crate::sample::reader(&theirs.config(), &[]).unwrap();
    let part = Partial::scan(&theirs.config(), &reader, Window::default()).unwrap();
    let line = part.into_line(&theirs.config()).unwrap();
    let error = Partial::from_line(&line, &ours).unwrap_err();
    assert!(error.to_string().contains("another seed"), "{error}");
}
