//! Comparisons, and the reading of table cells as numbers and booleans.

use minijinja::Value;
use minijinja::value::ValueKind as Kind;

use super::Cells;
use super::json::{embedded_json, number_to_jinja, to_jinja};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
}

pub(super) fn compare(
    relation: Relation,
    left: &Value,
    right: &Value,
    cells: Cells,
) -> Result<bool, String> {
    let order = || order(left, right, cells);
    Ok(match relation {
        Relation::Equal => equal(left, right, cells)?,
        Relation::Less => order()?.is_lt(),
        Relation::LessOrEqual => order()?.is_le(),
        Relation::Greater => order()?.is_gt(),
        Relation::GreaterOrEqual => order()?.is_ge(),
        Relation::In => contains(&structured(right.clone(), cells), left, cells)?,
    })
}

/// What a cell stands for in a condition. Any other value is itself.
pub(super) fn typed(value: Value, cells: Cells) -> Value {
    let Some(text) = value.as_str().filter(|_| !cells.is_typed()) else {
        return value;
    };
    if text.is_empty() {
        Value::from(())
    } else if let Some(number) = cells.number(text) {
        number_to_jinja(&number)
    } else if let Some(flag) = Cells::boolean(text) {
        Value::from(flag)
    } else if text == "t" || text == "f" {
        // PostgreSQL's booleans. As text, both would be true.
        Value::from(text == "t")
    } else {
        structured(value, cells)
    }
}

/// The list or object that a cell holds as JSON. Any other value is itself.
pub(super) fn structured(value: Value, cells: Cells) -> Value {
    let text = value.as_str().filter(|_| !cells.is_typed());
    text.and_then(embedded_json)
        .map_or(value, |json| to_jinja(&json))
}

fn kind(value: &Value) -> Kind {
    match value.kind() {
        Kind::Undefined => Kind::None,
        Kind::Iterable => Kind::Seq,
        other => other,
    }
}

fn equal(left: &Value, right: &Value, cells: Cells) -> Result<bool, String> {
    if kind(left) == kind(right) {
        return Ok(kind(left) == Kind::None || left == right);
    }
    let (left, right) = (typed(left.clone(), cells), typed(right.clone(), cells));
    match (kind(&left), kind(&right)) {
        (Kind::None, Kind::None) => Ok(true),
        (Kind::None, _) | (_, Kind::None) => Ok(false),
        (one, other) if one == other => Ok(left == right),
        _ => Err(unlike(&left, &right)),
    }
}

fn order(left: &Value, right: &Value, cells: Cells) -> Result<std::cmp::Ordering, String> {
    let (read_left, read_right) = (typed(left.clone(), cells), typed(right.clone(), cells));
    match (kind(&read_left), kind(&read_right)) {
        (Kind::Number, Kind::Number) | (Kind::Seq, Kind::Seq) => Ok(read_left.cmp(&read_right)),
        (Kind::None, _) | (_, Kind::None) => Err(unlike(&read_left, &read_right)),
        _ if kind(left) == Kind::String && kind(right) == Kind::String => Ok(left.cmp(right)),
        _ => Err(unlike(&read_left, &read_right)),
    }
}

fn contains(container: &Value, item: &Value, cells: Cells) -> Result<bool, String> {
    match (container.as_str(), item.as_str()) {
        (Some(text), Some(part)) => return Ok(text.contains(part)),
        (None, _) if matches!(kind(container), Kind::Seq | Kind::Map) => {}
        _ => return Err(unlike(item, container)),
    }
    // A list of mixed types is fine as long as the item could have been one of its members.
    let mut mismatch = None;
    let mut comparable = false;
    for member in container.try_iter().map_err(|error| error.to_string())? {
        match equal(item, &member, cells) {
            Ok(true) => return Ok(true),
            Ok(false) => comparable |= kind(&member) != Kind::None,
            Err(cause) => mismatch = Some(cause),
        }
    }
    mismatch.filter(|_| !comparable).map_or(Ok(false), Err)
}

fn unlike(left: &Value, right: &Value) -> String {
    let advice = if kind(left) == Kind::None || kind(right) == Kind::None {
        "test for a missing value first (`x is not none and ...`) or give it a `default`"
    } else {
        "make both sides one type: mind the quotes, or convert with `| float` or `| string`"
    };
    format!(
        "it compares {} with {}; {advice}",
        describe(left),
        describe(right)
    )
}

fn describe(value: &Value) -> String {
    match kind(value) {
        Kind::None => "none".to_owned(),
        Kind::Bool => format!("the boolean {}", value.is_true()),
        Kind::Number => format!("the number {value}"),
        Kind::String => {
            let start: String = value.to_string().chars().take(40).collect();
            format!("the text {start:?}")
        }
        Kind::Seq => "a list".to_owned(),
        _ => "an object".to_owned(),
    }
}
