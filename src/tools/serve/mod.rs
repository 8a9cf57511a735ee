//! An arm as an OpenAI-compatible endpoint.

mod access;
mod chat;

mod error;
mod request;
mod response;
mod traffic;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Path;
use axum::routing::{get, post};
use axum::serve::Listener;
use axum::{Json, Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};

use tokio_util::sync::CancellationToken;

use crate::output::NamedFile;
use crate::replay::arms::Context;
use crate::tools::ask::Choice;
use crate::util::console;
use crate::util::error::{Error, Result};
use crate::util::system::Signals;
pub use access::Key;
use chat::Server;
use error::ApiError;
use traffic::Traffic;

/// After a signal, the requests that were taken get this long to finish.
const GRACE: Duration = Duration::from_secs(30);
/// Then their errors get this long to reach the clients.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// It also ends a connection that is idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// Connections that the system holds until they are accepted. A burst must not overflow it.
const BACKLOG: u32 = 1024;

pub struct Options {
    pub address: SocketAddr,
    pub key: Option<Key>,
    pub queue: usize,
    pub max_body: usize,
    pub log: Option<NamedFile>,
}

/// Serves until a signal.
pub fn run(choice: Choice, options: Options) -> Result<()> {
    let abandoned = |error: std::io::Error| Error::abandoned(error.to_string());
    let runtime = tokio::runtime::Runtime::new().map_err(abandoned)?;
    let outcome = runtime.block_on(async {
        let mut signals = Signals::new().map_err(abandoned)?;
        // Mistakes come to light before a model is loaded.
        let socket = bind(options.address)?;
        let traffic = options.log.map(Traffic::open).transpose()?;
        let context = Context::live();
        let arm = tokio::select! {
            arm = choice.open(&context) => arm?,
            () = signals.next() => return Ok(()),
        };
        let address = options.address;
        let listener = socket.listen(BACKLOG).map_err(|e| unusable(address, e))?;
        let server = Arc::new(Server::new(arm, options.queue, options.max_body, traffic));
        serve(server, options.key, listener, signals)
            .await
            .map_err(abandoned)
    });
    // This drops the tasks, and with the last of them any server that `start` began.
    runtime.shutdown_timeout(GRACE);
    outcome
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
    key: Option<Key>,
    listener: TcpListener,
    mut signals: Signals,
) -> std::io::Result<()> {
    let (name, address) = (server.arm.name(), listener.local_addr()?);
    console::print(format_args!("serving `{name}` at http://{address}/v1"))
        .unwrap_or_else(console::warn);
    let stopping = CancellationToken::new();
    let serving = accept(listener, routes(server.clone(), key), &stopping);
    let closing = async {
        signals.next().await;
        stopping.cancel();
        console::note("finishing the requests that were taken; signal again to drop them");
        let _ = tokio::time::timeout(GRACE, signals.next()).await;
        server.closed.cancel();
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        () = serving => Ok(()),
        () = closing => Ok(()),
    }
}

/// `axum::serve` has no time-out for a request's headers.
async fn accept(mut listener: TcpListener, routes: Router, stopping: &CancellationToken) {
    let (connections, mut http) = (GracefulShutdown::new(), http1::Builder::new());
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT);
    while let Some((connection, _)) = stopping
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        let _ = connection.set_nodelay(true);
        tokio::spawn(connections.watch(http.serve_connection(
            TokioIo::new(connection),
            TowerToHyperService::new(routes.clone()),
        )));
    }
    drop(listener);
    connections.shutdown().await;
}

fn routes(server: Arc<Server>, key: Option<Key>) -> Router {
    let (name, started) = (
        server.arm.name().to_owned(),
        jiff::Timestamp::now().as_second(),
    );
    let model =
        json!({"id": name, "object": "model", "created": started, "owned_by": "understudy"});
    let list = Json(json!({"object": "list", "data": [model]}));
    let by_name = move |Path(asked): Path<String>| async move {
        (asked == name)
            .then_some(Json(model))
            .ok_or(ApiError::NoModel(name))
    };
    Router::new()
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/models", get(list))
        .route("/v1/models/{*name}", get(by_name))
        .fallback(async || ApiError::NoRoute)
        .method_not_allowed_fallback(async || ApiError::WrongMethod)
        .layer(middleware::from_fn_with_state(key, access::guard))
        .route("/health", get(Json(json!({"status": "ok"}))))
        .with_state(server)
}
