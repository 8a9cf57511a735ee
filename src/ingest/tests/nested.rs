//! Parquet's nested and annotated types.

use ::parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;

use super::*;

const SCHEMA: &str = "message log {
    required int64 at (TIMESTAMP(MILLIS,true));
    optional group usage { optional int64 cost (DECIMAL(9,2)); optional int64 tokens; }
    optional group messages (LIST) { repeated group list { optional group element {
        optional binary role (STRING);
    } } }
    optional group tags (MAP) { repeated group key_value {
        required binary key (STRING); optional int64 value;
    } }
}";

/// Three rows, with their levels worked out from the Parquet specification.
pub fn file() -> Vec<u8> {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    macro_rules! column {
        ($kind:ty, $values:expr, $definition:expr, $repetition:expr) => {
            let mut column = group.next_column().unwrap().unwrap();
            let typed = column.typed::<$kind>();
            typed
                .write_batch(&$values, Some(&$definition), Some(&$repetition))
                .unwrap();
            column.close().unwrap();
        };
    }
    column!(Int64Type, [0, 1500, 86_400_000], [0; 3], [0; 3]);
    column!(Int64Type, [150, -5], [2, 0, 2], [0; 3]);
    column!(Int64Type, [7], [2, 0, 1], [0; 3]);
    column!(
        ByteArrayType,
        ["a", "b"].map(ByteArray::from),
        [4, 3, 2, 4, 1, 0],
        [0, 1, 1, 1, 0, 0]
    );
    column!(
        ByteArrayType,
        ["k", "l"].map(ByteArray::from),
        [0, 2, 2, 1],
        [0, 0, 1, 0]
    );
    column!(Int64Type, [1], [0, 3, 2, 1], [0, 0, 1, 0]);
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn lists_maps_and_structs_come_back_as_json() {
    let (rows, _) = read(file(), &selecting(&["usage.tokens"]), |_| {}).unwrap();
    let whole: Vec<String> = rows.iter().map(|row| row.whole.to_string()).collect();
    let expected = [
        r#"{"at":"1970-01-01T00:00:00Z","usage":{"cost":1.50,"tokens":7},"messages":[{"role":"a"},{},null,{"role":"b"}],"tags":null}"#,
        r#"{"at":"1970-01-01T00:00:01.5Z","usage":null,"messages":[],"tags":{"k":1,"l":null}}"#,
        r#"{"at":"1970-01-02T00:00:00Z","usage":{"cost":-0.05},"messages":null,"tags":{}}"#,
    ];
    assert_eq!(whole, expected);
    assert_eq!(rows[0].wanted, json!({"usage": {"tokens": 7}}));
}
