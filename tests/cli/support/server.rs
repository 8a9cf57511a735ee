//! A scriptable OpenAI-compatible server on loopback, written on bare sockets so that it can
//! misbehave in ways that an HTTP library would not allow.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use super::response::Response;
use super::wait_until;

/// A POST or a PATCH as it arrived.
#[derive(Debug, Clone)]
pub struct Received {
    pub method: String,
    /// With any query.
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub at: Instant,
}

/// The content of a request's last message.
pub fn last_message(request: &Value) -> &str {
    let last = request["messages"].as_array().and_then(|all| all.last());
    last.and_then(|message| message["content"].as_str())
        .unwrap_or_default()
}

struct Shared {
    script: Box<dyn Fn(&Value) -> Response + Send + Sync>,
    received: Mutex<Vec<Received>>,
    pages: Mutex<HashMap<String, Value>>,
    connections: Mutex<Vec<TcpStream>>,
    listening: AtomicBool,
    hangs_up_on_pages: AtomicBool,
    busy: AtomicUsize,
    most_busy: AtomicUsize,
    abandoned: AtomicUsize,
}

/// Answers each POST by its script, and a GET with 404 unless a page was set. Stops when dropped.
pub struct FakeServer {
    address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Mutex<Option<JoinHandle<()>>>,
}

impl FakeServer {
    pub fn start(script: impl Fn(&Value) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            shared: Arc::new(Shared {
                script: Box::new(script),
                received: Mutex::default(),
                pages: Mutex::default(),
                connections: Mutex::default(),
                listening: AtomicBool::new(false),
                hangs_up_on_pages: AtomicBool::new(false),
                busy: AtomicUsize::new(0),
                most_busy: AtomicUsize::new(0),
                abandoned: AtomicUsize::new(0),
            }),
            acceptor: Mutex::default(),
        };
        server.listen(listener);
        server
    }

    /// The base URL, ending in `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The body of every POST so far, in order of arrival.
    pub fn requests(&self) -> Vec<Value> {
        self.received().into_iter().map(|post| post.body).collect()
    }

    pub fn received(&self) -> Vec<Received> {
        self.shared.received.lock().unwrap().clone()
    }

    pub fn request_count(&self) -> usize {
        self.shared.received.lock().unwrap().len()
    }

    /// The most POSTs that were ever being answered at once.
    pub fn most_at_once(&self) -> usize {
        self.shared.most_busy.load(SeqCst)
    }

    /// Delayed replies whose client left before they were due.
    pub fn abandoned(&self) -> usize {
        self.shared.abandoned.load(SeqCst)
    }

    /// Answers a GET of `path` with `body`.
    pub fn set_page(&self, path: &str, body: Value) {
        let mut pages = self.shared.pages.lock().unwrap();
        pages.insert(path.to_owned(), body);
    }

    /// From now on, no GET is answered.
    pub fn hang_up_on_pages(&self) {
        self.shared.hangs_up_on_pages.store(true, SeqCst);
    }

    /// Gives an account of a loaded model as llama.cpp does, always under the alias `prod`.
    pub fn load_gguf(&self, path: &str, size: u64, slots: usize) {
        let meta = json!({"size": size, "n_params": 135_000_000, "n_ctx": 2048});
        let model = json!({"id": "prod", "owned_by": "llamacpp", "meta": meta});
        self.set_page("/v1/models", json!({"data": [model]}));
        self.set_page("/props", json!({"model_path": path, "total_slots": slots}));
    }

    /// Closes every connection and refuses new ones, like a server that was killed.
    pub fn stop(&self) {
        let Some(acceptor) = self.acceptor.lock().unwrap().take() else {
            return;
        };
        self.shared.listening.store(false, SeqCst);
        // Wakes the acceptor, which then sees the flag.
        let _ = TcpStream::connect(self.address);
        acceptor.join().unwrap();
        for connection in self.shared.connections.lock().unwrap().drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// Comes back on the same port after `stop`.
    pub fn restart(&self) {
        self.stop();
        // A child that another test is starting holds the old socket until its `exec`.
        wait_until(|| {
            let bound = TcpListener::bind(self.address);
            bound.map(|listener| self.listen(listener)).is_ok()
        });
    }

    fn listen(&self, listener: TcpListener) {
        let shared = self.shared.clone();
        shared.listening.store(true, SeqCst);
        let acceptor = thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if !shared.listening.load(SeqCst) {
                    return;
                }
                let handle = stream.try_clone().unwrap();
                shared.connections.lock().unwrap().push(handle);
                let shared = shared.clone();
                thread::spawn(move || {
                    let _ = shared.converse(&stream);
                    shared.close(&stream);
                });
            }
        });
        *self.acceptor.lock().unwrap() = Some(acceptor);
    }
}

impl Drop for FakeServer {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Shared {
    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        loop {
            let (method, request) = read_request(&mut reader)?;
            let response = match method.as_str() {
                "POST" | "PATCH" => self.answer(&request, stream)?,
                _ if self.hangs_up_on_pages.load(SeqCst) => Response::hang_up(),
                _ => match self.pages.lock().unwrap().get(&request.path) {
                    Some(page) => Response::json(200, page.clone()),
                    None => Response::status(404, "File Not Found"),
                },
            };
            let (bytes, stays_open) = response.on_the_wire(&request.body);
            stream.write_all(&bytes)?;
            if !stays_open {
                return Ok(());
            }
        }
    }

    fn answer(&self, request: &Received, stream: &TcpStream) -> io::Result<Response> {
        self.received.lock().unwrap().push(request.clone());
        let busy = self.busy.fetch_add(1, SeqCst) + 1;
        self.most_busy.fetch_max(busy, SeqCst);
        let response = (self.script)(&request.body);
        let left = !response.delay.is_zero() && leaves_within(stream, response.delay);
        self.busy.fetch_sub(1, SeqCst);
        if left {
            self.abandoned.fetch_add(1, SeqCst);
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(response)
    }

    fn close(&self, stream: &TcpStream) {
        let _ = stream.shutdown(Shutdown::Both);
        let mut connections = self.connections.lock().unwrap();
        connections.retain(|other| other.peer_addr().is_ok());
    }
}

/// Waits for `delay`, or until the client closes its connection.
fn leaves_within(stream: &TcpStream, delay: Duration) -> bool {
    stream.set_read_timeout(Some(delay)).unwrap();
    let waited = stream.peek(&mut [0]).is_err_and(|error| {
        matches!(
            error.kind(),
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
        )
    });
    let _ = stream.set_read_timeout(None);
    !waited
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> io::Result<(String, Received)> {
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut words = first.split(' ').map(str::to_owned);
    let method = words.next().unwrap_or_default();
    let path = words.next().unwrap_or_default();
    let mut headers = HashMap::new();
    for line in lines {
        let line = line?;
        let Some((name, value)) = line.split_once(':') else {
            break;
        };
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let length = headers.get("content-length").and_then(|n| n.parse().ok());
    let mut bytes = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let request = Received {
        method: method.clone(),
        path,
        headers,
        body: serde_json::from_str(&text).unwrap_or_default(),
        at: Instant::now(),
    };
    Ok((method, request))
}
