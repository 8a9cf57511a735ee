//! A real llama-server for the length of a test.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::support::wait_until;
use crate::variable;

/// Killed when dropped.
pub struct Process(pub Child);

pub struct Llama {
    _process: Process,
    port: u16,
}

impl Llama {
    /// Serves the model whose path is in the variable `model`, and returns once it is loaded.
    pub fn start(model: &str, options: &str) -> Self {
        let server = Self::loading(model, free_port(), options);
        wait_until(|| server.is_healthy().unwrap_or(false));
        server
    }

    /// Returns once it listens, which is before its model is loaded.
    pub fn loading(model: &str, port: u16, options: &str) -> Self {
        let words = Self::command(model, port, options);
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Self {
            _process: Process(command.spawn().unwrap()),
            port,
        };
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }

    pub fn command(model: &str, port: u16, options: &str) -> Vec<String> {
        let options = format!("--host 127.0.0.1 --port {port} -t 1 {options}");
        let head = [variable("LLAMA_SERVER"), "-m".to_owned(), variable(model)];
        head.into_iter()
            .chain(options.split_whitespace().map(str::to_owned))
            .collect()
    }

    pub fn url(&self) -> String {
        local(self.port)
    }

    /// The server's own count of the tokens that it has written. It needs `--metrics`.
    pub fn tokens_written(&self) -> u64 {
        let mut connection = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let request = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
        connection.write_all(request).unwrap();
        let page = std::io::read_to_string(connection).unwrap();
        let count = page
            .lines()
            .find_map(|it| it.strip_prefix("llamacpp:tokens_predicted_total "));
        count.unwrap().parse().unwrap()
    }

    fn is_healthy(&self) -> std::io::Result<bool> {
        let mut connection = TcpStream::connect(("127.0.0.1", self.port))?;
        connection
            .write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        let mut status = [0; 12];
        connection.read_exact(&mut status)?;
        Ok(status.ends_with(b"200"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn local(port: u16) -> String {
    format!("http://127.0.0.1:{port}/v1")
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}
