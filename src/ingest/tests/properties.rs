//! The fast scan sees what a full parse sees.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::expr::walk;

const TEXT: &str = "[ab\",;\t\r\n{}\\[\\]\\\\é😭 ]{0,8}";

fn object(field: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec(("[abc\"]", field), 0..5).prop_map(Value::from_iter)
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        TEXT.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            object(inner.clone()),
            object(inner).prop_map(|held| held.to_string().into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn selected_json_fields_are_those_of_the_whole_row(
        rows in prop::collection::vec(object(value()), 1..6),
        paths in prop::collection::vec("[abc](\\.[abc0]){0,2}", 1..4),
        framing in 0..3_usize,
    ) {
        let text = match framing {
            0 => lines(&rows),
            1 => format!("{:#}", json!(rows)),
            _ => rows.iter().map(|row| format!("{row:#}")).collect(),
        };
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let (seen, _) = read(text, &selecting(&paths), |reader| reader.block_bytes = 8).unwrap();
        prop_assert_eq!(seen.len(), rows.len());
        for (seen, row) in seen.iter().zip(&rows) {
            prop_assert_eq!(&seen.whole, row);
            for path in &paths {
                let path: Vec<String> = path.split('.').map(str::to_owned).collect();
                prop_assert_eq!(walk(&seen.wanted, &path), walk(row, &path));
            }
        }
    }

    #[test]
    fn cells_are_those_that_the_csv_crate_wrote(
        rows in prop::collection::vec([TEXT, TEXT], 1..6),
        delimiter in prop::sample::select(&b",;\t"[..]),
        crlf: bool,
    ) {
        let mut writer = csv::WriterBuilder::new();
        let terminator = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut writer = writer.delimiter(delimiter).terminator(terminator).from_writer(Vec::new());
        writer.write_record(["left", "id", "right"]).unwrap();
        for [left, right] in &rows {
            writer.write_record([left, "1", right]).unwrap();
        }
        let (seen, _) = read(writer.into_inner().unwrap(), &selecting(&["right"]), |_| {}).unwrap();
        prop_assert_eq!(seen.len(), rows.len());
        for (seen, [left, right]) in seen.iter().zip(&rows) {
            prop_assert_eq!(&seen.wanted, &json!({"right": right}));
            prop_assert_eq!(&seen.whole, &json!({"left": left, "id": "1", "right": right}));
        }
    }
}
