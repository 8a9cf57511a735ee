//! Asks a judge how likely one path is to be right.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::request::RaceRequest;
use super::score;
use crate::chat::{Message, Request, Role};
use crate::config::Api;
use crate::endpoint::{Failure, Route};
use crate::prompts::for_endpoint;
use crate::records::{GREEDY, Judged, Note, Reply};
use crate::replay::arms::{Call, EndpointArm};

/// A change to either wording changes the scores, and so what a tuned `stop` means.
const INSTRUCTIONS: &str = "Is the final answer in `path` a correct and complete response to \
                            `problem`? Judge only whether it is right, not its length or style.";
const CHAT_SYSTEM: &str = "You check responses to problems. Judge only whether a response is \
                           right, not its length or style. Reply with one word: Yes or No.";
const CHAT_QUESTION: &str = "Is the final answer in this response correct? Reply Yes or No.";
/// The end of a longer path is kept, since its answer is there.
const LONGEST_PATH: usize = 24_000;
const TOP_LOGPROBS: u64 = 20;

pub struct Judge(Arc<EndpointArm>);

impl Judge {
    pub fn new(endpoint: Arc<EndpointArm>) -> Self {
        Self(endpoint)
    }

    pub fn endpoint(&self) -> &EndpointArm {
        &self.0
    }

    /// The score, and what the report should say of how it was had.
    pub async fn score(
        &self,
        brief: &RaceRequest<'_>,
        path: &Reply,
    ) -> Result<(Judged, Vec<Note>), Failure> {
        let settings = self.0.settings();
        let (problem, path) = (&brief.problem, shown(path));
        let (request, route) = match settings.api {
            Api::Systemone => (systemone(problem, &path), Route::Other("v1/systemone")),
            Api::Openai => (chat(problem, &path), Route::Chat),
        };
        let call = Call {
            body: &Value::Object(for_endpoint(request, settings)).to_string(),
            route,
            control: brief.control,
            // Paths with one text share a score.
            path: GREEDY,
        };
        let reply = self.0.ask(call).await?;
        let score = match settings.api {
            Api::Systemone => score::of_systemone(&reply),
            Api::Openai => score::of_chat(&reply),
        };
        if score.is_err() {
            self.0.forget(call).map_err(Failure::Stop)?;
        }
        let name = self.0.name();
        let notes = reply.notes.iter().map(|note| note.about(name));
        let judged = Judged {
            score: score?,
            usage: reply.usage.clone(),
        };
        Ok((judged, notes.collect()))
    }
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
