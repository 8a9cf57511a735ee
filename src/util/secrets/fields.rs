//! Takes credentials and transport options out of a log row or a request.
//!
//! What a model read or wrote is never touched: a `password` among a tool call's arguments is part
//! of the answer.

use serde_json::{Map, Value};

use super::names::{
    ends_with_any, is_a_clients, is_credential, is_credential_among_headers, words,
};
use super::{Secrets, hide_labelled};

use crate::util::files::{parse_folded, unfolded};

/// The fields that hold what a model read or wrote, or what it may write, in any API.
const CONTENT: [&str; 20] = [
    "arguments",
    "chat_template_kwargs",
    "choices",
    "contents",
    "function_call",
    "functions",
    "guided_choice",
    "guided_json",
    "json_schema",
    "logprobs",
    "messages",
    "prediction",
    "response_format",
    "schema",
    "stop",
    "stop_sequences",
    "structured_outputs",
    "system",
    "tool_calls",
    "tools",
];

/// Arguments of client libraries that may hold a key under any name.
const CLIENT_OPTIONS: [&str; 4] = [
    "default_headers",
    "default_query",
    "extra_headers",
    "extra_query",
];

/// Further arguments that say where and how to send a request. A gateway obeys some of them, and
/// would then pass the request on to production. Outside a request they are ordinary fields.
const TRANSPORT: [&str; 17] = [
    "api_base",
    "api_version",
    "auth",
    "authorization",
    "azure_endpoint",
    "base_url",
    "client",
    "cookies",
    "custom_llm_provider",
    "headers",
    "http_client",
    "max_retries",
    "num_retries",
    "organization",
    "proxy",
    "request_timeout",
    "timeout",
];

/// The last words of names under which every field is like a header.
const HEADER_LISTS: [&str; 9] = [
    "auth",
    "authentication",
    "credentials",
    "env",
    "environ",
    "header",
    "headers",
    "query params",
    "secrets",
];

/// The last words of names whose text may quote a key.
const QUOTING: [&str; 20] = [
    "api base",
    "api url",
    "base url",
    "curl",
    "endpoint",
    "error",
    "exception",
    "http target",
    "http url",
    "original url",
    "path",
    "query string",
    "request line",
    "request url",
    "server url",
    "stacktrace",
    "traceback",
    "uri",
    "url full",
    "url query",
];

/// The last words of names at or under which a credential is no task's subject.
const PLAINLY_A_CLIENTS: [&str; 7] = [
    "api key",
    "apikey",
    "authorization",
    "cookie",
    "header",
    "headers",
    "request",
];

/// The wrappers of a value whose name stands beside it, as in HAR and OpenTelemetry.
const WRAPPERS: [&str; 4] = ["value", "values", "stringValue", "arrayValue"];

/// A shorter credential could be an ordinary word elsewhere in the row.
const SHORTEST_ECHO: usize = 12;

#[derive(Default)]
pub struct Removed {
    /// The fields that went or changed, as `request.api_key`.
    pub paths: Vec<String>,
    pub secrets: Secrets,
}

/// The paths in a row that a task needs, whatever they are called.
#[derive(Debug, Clone, Default)]
pub struct Needed {
    /// Answers, logged prompts and fields in `keep`, which stay as they are.
    pub whole: Vec<Vec<String>>,
    /// What a template shows. A client's key within it would go to the candidate, so that goes.
    pub shown: Vec<Vec<String>>,
    /// All that any expression or template reads.
    pub read: Vec<Vec<String>>,
}

pub fn remove_from_row(row: &mut Value, needed: &Needed) -> Removed {
    let mut walk = Walk::new(needed);
    walk.value(row, "", Context::default());
    if !walk.removed.secrets.is_empty() {
        // A key may stand again in a field that came before its own.
        walk.value(row, "", Context::default());
    }
    walk.removed
}

/// Leaves only what belongs in the body of a request to another server.
pub fn remove_from_request(request: &mut Map<String, Value>) {
    request.retain(|name, _| !TRANSPORT.contains(&name.as_str()));
    let context = Context {
        in_request: true,
        ..Context::default()
    };
    Walk::new(&Needed::default()).object(request, "", context);
}

/// Whether a field that was removed, as `vars.password`, could be part of what a task is about.
pub fn may_be_content(path: &str) -> bool {
    let is_clients = |step: &str| {
        CLIENT_OPTIONS.contains(&step)
            || TRANSPORT.contains(&step)
            || ends_with_any(&words(step), &PLAINLY_A_CLIENTS)
    };
    !path.split('.').any(is_clients)
}

/// Shows each credential among a request's parameters to `visit`, and removes none.
pub fn for_each_in_request(request: &mut Map<String, Value>, visit: &mut dyn FnMut(&mut String)) {
    fn within(fields: &mut Map<String, Value>, outer: Context, visit: &mut dyn FnMut(&mut String)) {
        for (name, value) in fields {
            match value {
                _ if CONTENT.contains(&name.as_str()) => {}
                Value::String(text) if outer.holds_a_credential(name, text) => visit(text),
                Value::Object(inner) => within(inner, outer.under(name), visit),
                _ => {}
            }
        }
    }
    within(request, Context::default(), visit);
}

#[derive(Clone, Copy, Default)]
struct Context {
    among_headers: bool,
    may_quote_a_key: bool,
    in_request: bool,
    is_content: bool,
    is_shown: bool,
}

impl Context {
    fn under(mut self, name: &str) -> Self {
        let name = words(name);
        self.among_headers |= ends_with_any(&name, &HEADER_LISTS) || name.contains(" header ");
        self.may_quote_a_key |=
            self.among_headers || name == " url" || ends_with_any(&name, &QUOTING);
        self
    }

    fn holds_a_credential(self, name: &str, value: &str) -> bool {
        is_credential(name, value)
            || self.among_headers && !value.is_empty() && is_credential_among_headers(name)
    }
}

struct Walk<'a> {
    needed: &'a Needed,
    path: Vec<String>,
    removed: Removed,
}

impl<'a> Walk<'a> {
    fn new(needed: &'a Needed) -> Self {
        Self {
            needed,
            path: Vec::new(),
            removed: Removed::default(),
        }
    }

    /// Returns whether the value may stay.
    fn value(&mut self, value: &mut Value, name: &str, context: Context) -> bool {
        match value {
            Value::String(text) => return self.text(text, name, context),
            Value::Object(fields) => self.object(fields, name, context),
            Value::Array(items) => return self.list(items, name, context),
            _ => {}
        }
        true
    }

    /// An item that goes leaves a null, so that the others keep their places.
    fn list(&mut self, items: &mut [Value], name: &str, context: Context) -> bool {
        // Headers come as pairs, or as one list of names and values in turn.
        let alternates = context.among_headers
            && items.len().is_multiple_of(2)
            && items.iter().all(Value::is_string)
            && !is_credential_among_headers(name);
        let mut any_stays = items.is_empty();
        let mut own_name = None;
        for (index, item) in items.iter_mut().enumerate() {
            let named = own_name.take();
            if alternates && index % 2 == 0 {
                own_name = item.as_str().map(str::to_owned);
            }
            let name = named.as_deref().unwrap_or(name);
            match self.step(index.to_string(), item, name, context) {
                true => any_stays = true,
                false => *item = Value::Null,
            }
        }
        any_stays
    }

    /// A tool that the provider calls by itself, as over MCP, comes with that server's key.
    fn remote_tools(&mut self, tools: &mut Value, context: Context) {
        for (index, tool) in tools.as_array_mut().into_iter().flatten().enumerate() {
            if tool.get("server_url").is_some() {
                self.step(format!("tools.{index}"), tool, "", context);
            }
        }
    }

    fn object(&mut self, fields: &mut Map<String, Value>, name: &str, mut context: Context) {
        if fields.contains_key("role") && fields.contains_key("content") && !self.path.is_empty() {
            return;
        }
        let is_request = fields.contains_key("messages")
            || fields.contains_key("model") && fields.contains_key("input");
        let first_choice = fields.get("choices").and_then(|choices| choices.get(0));
        let is_completion = first_choice.is_some_and(|choice| choice["message"].is_object());
        // What reads a whole request or completion wants its messages, and not its key.
        if is_request || is_completion {
            (context.is_content, context.is_shown) = (false, false);
        }
        // In a flat row, and in a preset's copy of one, `timeout` may be a fact about the call.
        let is_row = self.path.is_empty() || self.path == ["raw"];
        context.in_request |= is_request && !is_row;
        // A capture lists a request's cookies and its query again, under any names.
        let is_captured = fields.get("headers").is_some_and(Value::is_array) && !context.is_content;
        let own_name = ["key", "name"]
            .iter()
            .find_map(|key| fields.get(*key)?.as_str());
        let own_name = own_name.unwrap_or(name).to_owned();
        fields.retain(|key, value| {
            let key = key.as_str();
            let is_option = CLIENT_OPTIONS.contains(&key) && !context.is_content
                || TRANSPORT.contains(&key) && is_request && !is_row
                || is_captured
                    && ["cookies", "queryString"].contains(&key)
                    && value.get(0).is_some();
            if is_option && !value.is_null() {
                // The walk finds its keys, which may stand elsewhere in the row too.
                self.step(key.to_owned(), value, key, context);
                self.note(Some(key));
                return false;
            }
            let name = if WRAPPERS.contains(&key) {
                &own_name
            } else {
                key
            };
            if key == "tools" {
                self.remote_tools(value, context);
            }
            // The `arguments` of a traced function may be a whole request.
            let is_content = CONTENT.contains(&key) && value.get("messages").is_none();
            is_content || self.step(key.to_owned(), value, name, context)
        });
    }

    fn step(&mut self, step: String, value: &mut Value, name: &str, outer: Context) -> bool {
        if !(value.is_string() || value.is_object() || value.is_array()) {
            return true;
        }
        self.path.push(step);
        let mut context = outer.under(name);
        context.is_content |= self.needed.whole.contains(&self.path);
        context.is_shown |= self.needed.shown.contains(&self.path);
        let stays = self.value(value, name, context);
        self.path.pop();
        stays
    }

    fn text(&mut self, text: &mut String, name: &str, context: Context) -> bool {
        let start = text.trim_start();
        if start.starts_with(['{', '[', '"'])
            && !is_credential(name, text)
            && let Ok(mut held) = parse_folded(text)
        {
            let before = held.clone();
            let stays = self.value(&mut held, name, context);
            if held != before {
                *text = unfolded(held.to_string()).into_owned();
            }
            return stays;
        }
        if context.is_content || context.is_shown && !self.is_stray_key(text, name, context) {
            return true;
        }
        if context.holds_a_credential(name, text) {
            if text.len() >= SHORTEST_ECHO {
                self.removed.secrets.add(text);
            }
            self.note(None);
            return false;
        }
        // Python's own spelling of a dictionary, or JSON that was cut short.
        let is_object = start.starts_with("{'") || start.starts_with("{\"");
        // And of a client that was among the arguments, as `<OpenAI api_key='...'>`.
        let is_client = context.in_request && start.starts_with('<') && start.contains("key=");
        let mut shown = match context.may_quote_a_key || is_object || is_client {
            true => hide_labelled(text),
            false if self.removed.secrets.is_empty() => return true,
            false => text.clone(),
        };
        self.removed.secrets.hide_whole(&mut shown);
        if shown != *text {
            *text = shown;
            self.note(None);
        }
        true
    }

    /// A client's key inside what a template shows, unless the template names that very field.
    fn is_stray_key(&self, text: &str, name: &str, context: Context) -> bool {
        !self.needed.shown.contains(&self.path)
            && (context.among_headers || is_a_clients(name))
            && context.holds_a_credential(name, text)
    }

    fn note(&mut self, last: Option<&str>) {
        let steps = self.path.iter().map(String::as_str).chain(last);
        let path = Vec::from_iter(steps).join(".");
        if !self.removed.paths.contains(&path) {
            self.removed.paths.push(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &str = "MARK0123456789";

    fn whole(names: &[&str]) -> Needed {
        Needed {
            whole: names.iter().map(|name| vec![name.to_string()]).collect(),
            shown: Vec::new(),
            read: Vec::new(),
        }
    }

    #[test]
    fn a_key_goes_wherever_a_logger_keeps_it() {
        let bearer = format!("Bearer {KEY}");
        let request = json!({"messages": [], "api_key": KEY});
        for mut row in [
            json!({"authorization": bearer}),
            json!({"request": request}),
            json!({"request": request.to_string()}),
            json!({"request": Value::from(request.to_string()).to_string()}),
            json!({"request": format!("{{'api_key': '{KEY}', 'n': None}}")}),
            json!({"http": {"content": request.to_string()}}),
            json!({"function": "chat", "arguments": request}),
            json!({"kwargs": {"extra_headers": {"X-Anything": KEY}}}),
            json!({"http": {"headers": {"Ocp-Apim-Key": KEY, "Cookie": format!("a=1; b={KEY}")}}}),
            json!({"headers": [["Accept", "*"], ["X-Auth", KEY]]}),
            json!({"headers": [{"name": "x-key", "value": KEY}]}),
            json!({"headers": format!("Host: h\r\nAuthorization: {bearer}")}),
            json!({"attributes": [{"key": "llm.api_key", "value": {"stringValue": KEY}}]}),
            json!({"http.request.header.authorization": [bearer]}),
            json!({"api_base": format!("https://me:{KEY}@host/v1")}),
            json!({"url": format!("https://host/v1?alt=sse&key={KEY}")}),
            json!({"note": format!("called with {KEY}"), "apiKey": KEY}),
            json!({"rawHeaders": ["Host", "h", "X-Api-Key", KEY]}),
            json!({"headers": format!("[(b'host', b'h'), (b'x-api-key', b'{KEY}')]")}),
            json!({"request_line": format!("POST /v1/chat?key={KEY} HTTP/1.1")}),
            json!({"query_string": format!("a=1&api_key={KEY}")}),
            json!({"api_keys": [KEY, KEY], "virtual_key": KEY}),
            json!({"request": {"messages": [], "llm": format!("<OpenAI api_key='{KEY}'>")}}),
            json!({"data_sources": [{"parameters": {"authentication": {"key": KEY}}}]}),
            json!({"tools": [{"server_url": "u", "authorization": KEY, "headers": {"X-Key": KEY}}]}),
            json!({"error": {"message": format!("bad header Authorization: {bearer}")}}),
        ] {
            let logged = row.to_string();
            let removed = remove_from_row(&mut row, &Needed::default());
            assert!(!row.to_string().contains(KEY), "{logged}");
            assert!(!removed.paths.is_empty(), "{logged}");
            assert_eq!(
                remove_from_row(&mut row, &Needed::default()).paths,
                [""; 0],
                "{logged}"
            );
        }
    }

    #[test]
    fn what_a_model_read_or_wrote_stays_as_it_is() {
        let login = json!({"password": KEY});
        let logged = json!({
            "request": {
                "messages": [{"role": "user", "content": login.to_string()}],
                "tools": [{"function": {"parameters": {"default": login}}}],
                "guided_json": {"default": login},
                "stop": ["sk-0123456789abcdefghij"],
                "max_tokens": 5,
            },
            "response": {"tool_calls": [{"function": {"arguments": login.to_string()}}]},
            "extracted": format!("{{ \"api_key\" : \"{KEY}\" }}"),
            "ticket": login,
            "spaced": "{ \"a\" : 1.50 }",
            "image_url": "https://host/a.png?sig=0123456789",
            "headers": {"x-team": "safety"},
            "timeout": true,
            "authorization": "approved",
        });
        let mut row = logged.clone();
        let content = whole(&["extracted", "ticket"]);
        assert_eq!(remove_from_row(&mut row, &content).paths, [""; 0]);
        assert_eq!(row.to_string(), logged.to_string());
    }

    #[test]
    fn a_whole_completion_is_read_for_its_answer_alone() {
        let choices = json!([{"message": {"content": "hi"}}]);
        let mut row = json!({"response": {"choices": choices, "_hidden_params": {"api_key": KEY}}});
        remove_from_row(&mut row, &whole(&["response"]));
        assert_eq!(
            row,
            json!({"response": {"choices": choices, "_hidden_params": {}}})
        );
    }

    #[test]
    fn a_request_loses_its_transport_options_even_where_a_template_reads_it() {
        let mut row = json!({"request": {
            "model": "m", "api_base": "https://host", "messages": [], "api_key": KEY, "seed": 1,
        }});
        let removed = remove_from_row(&mut row, &whole(&["request"]));
        assert_eq!(removed.paths, ["request.api_base", "request.api_key"]);
        assert_eq!(
            row.to_string(),
            r#"{"request":{"model":"m","messages":[],"seed":1}}"#
        );
    }
}
