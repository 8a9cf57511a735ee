//! Asks a judge how likely one path is to be right.

use serde_json::{Map, Value, json};

use super::request::RaceRequest;
use super::score;
use crate::chat::{Message, Request, Role};
use crate::config::Api;
use crate::endpoint::{Failure, Route};
use crate::prompts::for_endpoint;
use crate::records::{Judged, Note, Reply};
use crate::replay::arms::EndpointArm;

/// A change to either wording changes the scores, and so what a tuned `stop` means.
const INSTRUCTIONS: &str = "Is the final answer in `path` a correct and complete response to \
                            `problem`? Judge only whether it is right, not its length or style.";
const CHAT_SYSTEM: &str = "You check responses to problems. Judge only whether a response is \
                           right, not its length or style. Reply with one word: Yes or No.";
const CHAT_QUESTION: &str = "Is the final answer in this response correct? Reply Yes or No.";
/// The end of a longer path is kept, since its answer is there.
const LONGEST_PATH: usize = 24_000;
const TOP_LOGPROBS: u64 = 20;

/// The score, and what the report should say of how it was had. Paths with one text share a score.
pub async fn score(
    judge: &EndpointArm,
    request: &RaceRequest<'_>,
    path: &Reply,
) -> Result<(Judged, Vec<Note>), Failure> {
    let settings = judge.settings();
    let (problem, path) = (&request.problem, shown(path));
    let (fields, route) = match settings.api {
        Api::Systemone => (systemone(problem, &path), Route::Other("v1/systemone")),
        _ => (chat(problem, &path), Route::Chat),
    };
    let body = Value::Object(for_endpoint(fields, settings)).to_string();
    let call = request.call(&body, route);
    let reply = judge.ask(call).await?;
    let score = match settings.api {
        Api::Systemone => score::of_systemone(&reply),
        _ => score::of_chat(&reply),
    };
    if score.is_err() {
        judge.forget(call)?;
    }
    let notes = reply.notes.iter().map(|note| note.about(judge.name()));
    let (score, usage) = (score?, reply.usage.clone());
    Ok((Judged { score, usage }, notes.collect()))
}

fn systemone(problem: &str, path: &str) -> Map<String, Value> {
    let state = json!({"problem": problem, "path": path});
    let questions = json!({score::QUESTION: {"type": "noul", "instructions": INSTRUCTIONS}});
    Map::from_iter([
        ("state".to_owned(), state),
        ("questions".to_owned(), questions),
    ])
}

fn chat(problem: &str, path: &str) -> Map<String, Value> {
    let user = format!(
        "<problem>\n{problem}\n</problem>\n\n<response>\n{path}\n</response>\n\n{CHAT_QUESTION}"
    );
    let messages = vec![
        Message::text(Role::System, CHAT_SYSTEM),
        Message::text(Role::User, user),
    ];
    let request = Request::new(messages)
        .with("temperature", 0)
        .with("max_tokens", 1);
    request
        .with("logprobs", true)
        .with("top_logprobs", TOP_LOGPROBS)
        .write()
}

/// The reasoning, the text and the tool calls.
fn shown(reply: &Reply) -> String {
    let mut path = match &reply.reasoning {
        Some(reasoning) => format!("<think>\n{reasoning}\n</think>\n{}", reply.text),
        None => reply.text.clone(),
    };
    for call in &reply.tool_calls {
        path += &format!("\n{call}");
    }
    match path.char_indices().nth_back(LONGEST_PATH - 1) {
        Some((start, _)) if start > 0 => format!("…{}", &path[start..]),
        _ => path,
    }
}
