//! An arm as an OpenAI-compatible endpoint.

mod access;
mod chat;

mod refusal;
mod request;
mod response;
mod traffic;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::output::NamedFile;
use crate::replay::arms::Context;
use crate::tools::ask::{Choice, Direct};
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::Signals;
pub use access::Key;
use refusal::Refusal;
use traffic::Traffic;

/// After a signal, the requests that were taken get this long to finish.
const GRACE: Duration = Duration::from_secs(30);
/// Then their refusals get this long to reach the clients.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// Connections that the system holds until they are accepted. A burst must not overflow it.
const BACKLOG: u32 = 1024;

pub struct Options {
    pub address: SocketAddr,
    pub key: Option<Key>,
    pub queue: usize,
    pub max_body: usize,
    pub log: Option<NamedFile>,
}

struct Server {
    arm: Direct,
    options: Options,
    traffic: Option<Traffic>,
    /// One for each request that is taken, running or waiting. They bound the memory in use.
    places: Arc<Semaphore>,
    /// One for each running request, so that a race is not slowed by all that came after it.
    turns: Semaphore,
    /// Cancelled when the grace after a signal is over.
    closed: CancellationToken,
    started: i64,
}

/// Serves until a signal.
pub fn run(choice: Choice, mut options: Options) -> Result<()> {
    let abandoned = |error: std::io::Error| Error::abandoned(error.to_string());
    let runtime = tokio::runtime::Runtime::new().map_err(abandoned)?;
    let outcome = runtime.block_on(async {
        let mut signals = Signals::new().map_err(abandoned)?;
        // Slips come to light before a model is loaded.
        let socket = bind(options.address)?;
        let traffic = options.log.take().map(Traffic::open).transpose()?;
        let context = Context::live();
        let arm = tokio::select! {
            arm = choice.open(&context) => arm?,
            () = signals.next() => return Ok(()),
        };
        let address = options.address;
        let listener = socket.listen(BACKLOG).map_err(|e| unusable(address, e))?;
        let server = Arc::new(Server::new(arm, options, traffic));
        serve(server, listener, signals).await.map_err(abandoned)
    });
    // This drops the tasks, and with the last of them any server that `start` began.
    runtime.shutdown_timeout(GRACE);
    outcome
}

impl Server {
    fn new(arm: Direct, options: Options, traffic: Option<Traffic>) -> Self {
        Self {
            places: Arc::new(Semaphore::new(arm.concurrency() + options.queue)),
            turns: Semaphore::new(arm.concurrency()),
            closed: CancellationToken::new(),
            started: jiff::Timestamp::now().as_second(),
            arm,
            options,
            traffic,
        }
    }

    fn model(&self) -> Value {
        json!({"id": self.arm.name(), "object": "model", "created": self.started, "owned_by": "understudy"})
    }
}

fn bind(address: SocketAddr) -> Result<TcpSocket> {
    let bound = || {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4(),
            SocketAddr::V6(_) => TcpSocket::new_v6(),
        }?;
        // On Windows this would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address).map(|()| socket)
    };
    bound().map_err(|error| unusable(address, error))
}

fn unusable(address: SocketAddr, error: std::io::Error) -> Error {
    Error::input(format!(
        "cannot listen on {address}: {error}; choose another --port or --host"
    ))
}

async fn serve(
    server: Arc<Server>,
    listener: TcpListener,
    mut signals: Signals,
) -> std::io::Result<()> {
    let (name, address) = (server.arm.name(), listener.local_addr()?);
    console::print(format_args!("serving `{name}` at http://{address}/v1"))
        .unwrap_or_else(console::warn);
    let stopping = CancellationToken::new();
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let serving = axum::serve(listener, routes(server.clone()))
        .with_graceful_shutdown(stopping.clone().cancelled_owned());
    let closing = async {
        signals.next().await;
        stopping.cancel();
        console::note("finishing the requests that were taken; signal again to drop them");
        let _ = tokio::time::timeout(GRACE, signals.next()).await;
        server.closed.cancel();
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        served = serving.into_future() => served,
        () = closing => Ok(()),
    }
}

fn routes(server: Arc<Server>) -> Router {
    Router::new()
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/models", get(models))
        .route("/v1/models/{*name}", get(model))
        .fallback(async || Refusal::no_route())
        .method_not_allowed_fallback(async || Refusal::wrong_method())
        .layer(middleware::from_fn_with_state(
            server.clone(),
            access::guard,
        ))
        .route("/health", get(async || Json(json!({"status": "ok"}))))
        .with_state(server)
}

async fn models(State(server): State<Arc<Server>>) -> Json<Value> {
    Json(json!({"object": "list", "data": [server.model()]}))
}

async fn model(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
) -> Result<Json<Value>, Refusal> {
    match name == server.arm.name() {
        true => Ok(Json(server.model())),
        false => Err(Refusal::no_model(server.arm.name())),
    }
}
