//! The review's page and its few routes, on loopback.
//!
//! Every route is under a random path, which other users of the machine cannot guess. A request
//! that names another host or comes from another page is refused even if it has the path.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::ReviewQueue;
use super::queue::{Choice, Content, Item};
use crate::project::LabelFile;
use crate::records::Labels;
use crate::report::web;
use crate::util::error::{Error, Result};
use crate::verdict::Standing;

const LONGEST_NOTE: usize = 10_000;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

struct Session {
    queue: ReviewQueue,
    file: LabelFile,
    labeller: String,
    /// Asks where the gates stand. The scores borrow from the project, so they stay with the caller.
    gates: mpsc::UnboundedSender<(Labels, oneshot::Sender<Standing>)>,
}

/// The reviewer's view of one label.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Submitted {
    choice: Option<Choice>,
    note: String,
    /// What the page showed before this change.
    #[serde(default)]
    was: Option<Box<Submitted>>,
}

type Reply<T> = Result<T, (StatusCode, String)>;

/// Serves until the process ends. `ready` gets the page's address; port 0 takes a free one.
pub fn serve(
    queue: ReviewQueue,
    file: LabelFile,
    labeller: String,
    port: u16,
    mut standing: impl FnMut(&Labels) -> Standing,
    ready: impl FnOnce(&str),
) -> Result<()> {
    let secret = format!("{:032x}", rand::random::<u128>());
    let (gates, mut questions) = mpsc::unbounded_channel();
    let app = routes(&secret).with_state(Arc::new(Session {
        gates,
        queue,
        file,
        labeller,
    }));
    let run = async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        ready(&format!("http://{}/{secret}/", listener.local_addr()?));
        let answer = async {
            while let Some((labels, reply)) = questions.recv().await {
                let _ = reply.send(standing(&labels));
            }
        };
        tokio::select! {
            served = axum::serve(listener, app).into_future() => served,
            () = answer => Ok(()),
        }
    };
    // One thread, so that labels reach the file in the order they came.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime
        .and_then(|runtime| runtime.block_on(run))
        .map_err(|error| {
            Error::input(format!(
                "cannot serve on port {port}: {error}; choose another with --port"
            ))
        })
}

fn routes(secret: &str) -> Router<Arc<Session>> {
    let asset = |kind: &'static str, parts: [&'static str; 2]| {
        get(move || async move { ([("content-type", kind)], parts.concat()) })
    };
    let style = asset(
        "text/css; charset=utf-8",
        [web::STYLE, include_str!("page.css")],
    );
    let script = asset(
        "text/javascript; charset=utf-8",
        [web::SCRIPT, include_str!("page.js")],
    );
    let not_found = || async {
        (
            StatusCode::NOT_FOUND,
            "Open the whole address that `understudy review` printed.",
        )
    };
    Router::new()
        .route(&format!("/{secret}/"), get(Html(include_str!("page.html"))))
        .route(&format!("/{secret}/page.css"), style)
        .route(&format!("/{secret}/page.js"), script)
        .route(&format!("/{secret}/cases"), get(list))
        .route(&format!("/{secret}/standing"), get(standing))
        .route(
            &format!("/{secret}/cases/{{answers}}"),
            get(show).post(save),
        )
        .fallback(not_found)
        .layer(middleware::from_fn(guard))
}

async fn guard(request: Request, next: Next) -> Response {
    let mut response = match is_from_own_page(request.headers()) {
        true => next.run(request).await,
        false => (
            StatusCode::FORBIDDEN,
            "Only the review's own page may ask this.",
        )
            .into_response(),
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port will do, since an SSH tunnel may change it.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    let header = |name: &str| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = header("host").unwrap_or_default();
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    // A link may lead here, as from a terminal in a browser; the page with the link learns nothing.
    let is_opened = header("sec-fetch-dest") == Some("document");
    matches!(name, "127.0.0.1" | "localhost")
        && header("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
        && (is_opened || header("sec-fetch-site").is_none_or(|site| site == "same-origin"))
}

/// Reads the file each time, so that a reload shows what an import or another review added.
async fn list(State(session): State<Arc<Session>>) -> Reply<Json<Value>> {
    let labels = session.file.read().map_err(our_fault)?;
    let case = |(answers, item): (&String, &Item)| {
        let label = labels.get(answers);
        json!({
            "answers": answers,
            "choice": label.and_then(|label| item.choice(label.ruling?)),
            "note": label.map_or("", |label| &label.note),
        })
    };
    let cases: Vec<Value> = session.queue.items.iter().map(case).collect();
    Ok(Json(
        json!({ "labeller": session.labeller, "strata": session.queue.strata, "cases": cases }),
    ))
}

async fn standing(State(session): State<Arc<Session>>) -> Reply<Json<Standing>> {
    let (reply, answer) = oneshot::channel();
    let _ = session
        .gates
        .send((session.file.read().map_err(our_fault)?, reply));
    Ok(Json(answer.await.unwrap_or_default()))
}

/// Leaves out the stratum and the weight, which would tell the reference's decision.
async fn show(
    State(session): State<Arc<Session>>,
    Path(answers): Path<String>,
) -> Reply<Json<Value>> {
    let item = session.item(&answers)?;
    let Content {
        question,
        answers: [a, b],
    } = item.blind().map_err(our_fault)?;
    Ok(Json(
        json!({ "task": item.task, "id": item.id, "question": question, "a": { "text": a }, "b": { "text": b } }),
    ))
}

async fn save(
    State(session): State<Arc<Session>>,
    Path(answers): Path<String>,
    Json(submitted): Json<Submitted>,
) -> Reply<Json<Value>> {
    let item = session.item(&answers)?;
    if submitted.note.chars().count() > LONGEST_NOTE {
        let limit = format!("a note may have at most {LONGEST_NOTE} characters");
        return Err((StatusCode::UNPROCESSABLE_ENTITY, limit));
    }
    let ruling = submitted.choice.map(|choice| item.ruling(choice));
    let (mut label, was) = (
        item.label(&answers, ruling, &submitted.note, &session.labeller),
        submitted.was.unwrap_or_default(),
    );
    if let Some(stored) = session.file.read().map_err(our_fault)?.get(&answers) {
        label = label.over(stored, (was.choice.map(|it| item.ruling(it)), &was.note));
    }
    let saved =
        json!({ "choice": label.ruling.and_then(|it| item.choice(it)), "note": label.note });
    session.file.append(&[label]).map_err(our_fault)?;
    Ok(Json(saved))
}

impl Session {
    fn item(&self, answers: &str) -> Reply<&Item> {
        let unknown = || (StatusCode::NOT_FOUND, "there is no such case".to_owned());
        self.queue.items.get(answers).ok_or_else(unknown)
    }
}

fn our_fault(error: impl ToString) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
