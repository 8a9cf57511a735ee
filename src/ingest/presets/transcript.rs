//! A whole conversation in one row, as in fine-tuning files, ShareGPT and agents' traces.

use serde_json::{Map, Value};

use super::messages::{self, LoggedAnswer};
use super::values::{decoded, first, items, label, take, time};
use super::{Call, Piece, parameters};
use crate::chat::{Message, Role};

const KEYS: [&str; 8] = [
    "messages",
    "conversations",
    "conversation",
    "contents",
    "trajectory",
    "traj",
    "transcript",
    "input",
];

/// The field that holds the turns.
pub fn key_in(record: &Value) -> Option<&'static str> {
    let is_turn = |turn: &Value| first(turn, &["role", "from"]).is_string();
    KEYS.into_iter()
        .find(|key| items(&decoded(&record[key])).iter().any(is_turn))
}

/// The messages of a record that is a transcript.
pub fn turns_in(record: &Value) -> Option<Vec<Message>> {
    Some(messages::conversation(record[key_in(record)?].clone(), None, &mut Map::new()).messages)
}

/// A call for each of the assistant's turns. `place` stands in where the row has no id.
pub fn split(mut record: Value, place: &str) -> Vec<Piece> {
    let logged = key_in(&record)
        .map(|key| take(&mut record, key))
        .unwrap_or_default();
    let mut parameters = parameters::known(&record);
    let system = first(
        &record,
        &["system_prompt", "systemPrompt", "system_message"],
    );
    if system.is_string() {
        parameters.entry("system").or_insert(system.clone());
    }
    let reading = messages::conversation(logged, None, &mut parameters);
    let session = label(first(
        &record,
        &["id", "conversation_id", "session_id", "uuid", "span_id"],
    ))
    .unwrap_or(place.to_owned());
    let (gap, turns) = (reading.gap, reading.into_request().messages);
    let call = |number: usize| Call {
        id: Some(format!("{session}:{number}")),
        time: time(first(
            &record,
            &["time", "timestamp", "ts", "created", "created_at"],
        )),
        requested_model: label(&record["model"]),
        session: Some(session.clone()),
        damage: gap,
        raw: record.clone(),
        ..Call::default()
    };
    // A greeting that opens the chat was no call, and fine-tuning skips a turn of weight 0.
    let opening = turns
        .iter()
        .position(|it| it.role() == Some(Role::User))
        .unwrap_or(turns.len());
    let answers = turns
        .iter()
        .enumerate()
        .skip(opening)
        .filter(|(_, it)| it.role() == Some(Role::Assistant) && it.json()["weight"] != 0);
    let as_sent = |turn: &Message| {
        let mut json = turn.json().clone();
        json.as_object_mut().map(|it| it.shift_remove("weight"));
        json
    };
    let calls = answers.map(|(at, answer)| Call {
        messages: turns[..at].iter().map(as_sent).collect(),
        parameters: parameters.clone(),
        answer: LoggedAnswer::Message(answer.json().clone()),
        ..call(at)
    });
    match Vec::from_iter(calls.map(Piece::from)) {
        none if none.is_empty() => vec![
            Call {
                messages: turns.iter().map(as_sent).collect(),
                ..call(0)
            }
            .into(),
        ],
        calls => calls,
    }
}
