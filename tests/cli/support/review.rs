//! A running `understudy review`, and projects with something to review.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::Project;

/// Judges the row's `shadow` answer against its `logged` one, with no server.
pub const SHADOW: &str = r#"
[log]
paths = ["log.jsonl"]
id = "row.id"

[arms.shadow]
recorded = "row.shadow"

[compare]
candidates = ["shadow"]

[tasks.triage]
logged = "row.logged"
decision = "text"
gates = []
"#;

/// Text that some output could take for markup, a formula or a command.
pub const HOSTILE: [&str; 9] = [
    "</script><script>window.ran=1</script>",
    "\"><img src=x onerror=window.ran=1>",
    "<!-- ]]> &amp; </svg>",
    "a | b `c` **d** [e](f) ![g](h)",
    "=1+1",
    "@SUM(A1:A2)",
    "\u{1b}[31mred\u{7}",
    "nul\0 and \u{ffff}",
    "\u{202e}turned",
];

/// Each hostile text is an id, an input and a decision on either side.
pub fn hostile_project() -> Project {
    let rows = HOSTILE.iter().zip(HOSTILE.iter().cycle().skip(1));
    let row = |(text, other)| json!({ "id": text, "post": text, "logged": text, "shadow": other });
    let gate =
        "[[tasks.triage.gates]]\nname = '<b>same</b> | x'\ncount = 'not agrees'\nat_most = 0";
    Project::new(&SHADOW.replace("gates = []", gate), rows.map(row))
}

pub struct Review {
    server: Child,
    pub url: String,
}

impl Review {
    pub fn start(project: &Project, labeller: &str) -> Self {
        let mut command = project.command(&["review", "--labeller", labeller]);
        let mut server = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let url = lines.find_map(|line| Some(line.unwrap().strip_prefix("Open ")?.to_owned()));
        Self {
            server,
            url: url.unwrap_or_default(),
        }
    }

    /// The host with its port, and the path.
    pub fn address(&self) -> (&str, &str) {
        let address = self
            .url
            .strip_prefix("http://")
            .expect("the review did not start");
        address.split_at(address.find('/').unwrap())
    }

    /// Sends a request line and headers as they are. Gives the status and the whole response.
    pub fn send(&self, head: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address().0).unwrap();
        let length = body.len();
        let request =
            format!("{head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    pub fn get(&self, route: &str) -> Value {
        let (host, path) = self.address();
        let (_, response) = self.send(&format!("GET {path}{route} HTTP/1.1\r\nHost: {host}"), "");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// Each case's route and what the page shows of it, in the page's order.
    pub fn cases(&self) -> Vec<(String, Value)> {
        let list = self.get("cases");
        let route = |case: &Value| format!("cases/{}", case["answers"].as_str().unwrap());
        let routes = list["cases"].as_array().unwrap().iter().map(route);
        routes
            .map(|route| (route.clone(), self.get(&route)))
            .collect()
    }

    pub fn label(&self, route: &str, choice: Option<&str>, note: &str) {
        let (host, path) = self.address();
        let head = format!(
            "POST {path}{route} HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json"
        );
        let list = self.get("cases");
        let shown = list["cases"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| route.ends_with(it["answers"].as_str().unwrap()))
            .unwrap();
        let was = json!({ "choice": shown["choice"], "note": shown["note"] });
        let (status, response) = self.send(
            &head,
            &json!({ "choice": choice, "note": note, "was": was }).to_string(),
        );
        assert_eq!(status, 200, "{response}");
    }
}

impl Drop for Review {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
