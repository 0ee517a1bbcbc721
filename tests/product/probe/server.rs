//! A healthy legacy server with sessions and two pages of tools, into which a test puts its own faults.

use std::collections::HashSet;
use std::sync::Arc;

use http::{HeaderMap, Method, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::*;

const SPOKEN: [&str; 2] = ["2025-11-25", "2025-06-18"];

/// A request that the server got.
#[derive(Clone, Debug)]
pub struct Seen {
    pub verb: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    /// Null without a body.
    pub message: Value,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().unwrap())
    }

    pub fn is(&self, method: &str) -> bool {
        self.message["method"] == method
    }

    pub fn params(&self) -> &Value {
        &self.message["params"]
    }

    pub fn calls(&self, tool: &str) -> bool {
        self.is("tools/call") && self.params()["name"] == tool
    }

    pub fn response(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.message["id"], "result": result})
    }

    pub fn result(&self, result: Value) -> Response<Body> {
        json_response(self.response(result))
    }

    pub fn error(&self, status: u16, code: i64, message: &str) -> Response<Body> {
        let error = json!({"jsonrpc": "2.0", "id": self.message["id"], "error": {"code": code, "message": message}});
        response(status, whole(error.to_string())).with("content-type", "application/json")
    }
}

pub struct Server {
    pub url: String,
    pub origin: String,
    state: Arc<Mutex<State>>,
    _upstream: Upstream,
}

#[derive(Default)]
struct State {
    seen: Vec<Seen>,
    sessions: HashSet<String>,
}

impl Server {
    pub async fn healthy() -> Self {
        Self::with(|_| None).await
    }

    /// Where `quirk` gives a response, that replaces the healthy one.
    pub async fn with(quirk: impl Fn(&Seen) -> Option<Response<Body>> + Send + Sync + 'static) -> Self {
        Self::serving(Serving::default(), quirk).await
    }

    pub async fn serving(
        serving: Serving<'_>,
        quirk: impl Fn(&Seen) -> Option<Response<Body>> + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::new((state.clone(), quirk));
        let upstream = Upstream::start_with(serving, move |request: Request<Incoming>| {
            let shared = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let message = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
                let seen = Seen { verb: head.method, uri: head.uri, headers: head.headers, message };
                let mut state = shared.0.lock();
                state.seen.push(seen.clone());
                shared.1(&seen).unwrap_or_else(|| state.admit(&seen))
            }
        })
        .await;
        let (url, origin) = (upstream.url.clone(), upstream.url.trim_end_matches("/mcp").to_owned());
        Self { url, origin, state, _upstream: upstream }
    }

    pub fn seen(&self, wanted: impl Fn(&Seen) -> bool) -> Vec<Seen> {
        self.state.lock().seen.iter().filter(|seen| wanted(seen)).cloned().collect()
    }

    pub fn open_sessions(&self) -> usize {
        self.state.lock().sessions.len()
    }
}

impl State {
    fn admit(&mut self, seen: &Seen) -> Response<Body> {
        let accept = seen.header("accept").unwrap_or_default();
        let accepts_both = accept.contains("application/json") && accept.contains("text/event-stream");
        match seen.header("mcp-session-id") {
            _ if !seen.uri.path().starts_with("/mcp") => response(404, whole("")),
            _ if seen.header("origin").is_some() => seen.error(403, -32000, "Origin not allowed"),
            _ if seen.verb == Method::GET => response(405, whole("")),
            _ if seen.verb == Method::POST && !accepts_both => {
                seen.error(406, -32000, "Accept must have application/json and text/event-stream")
            }
            _ if seen.is("initialize") => self.initialize(seen),
            _ if seen.header("mcp-protocol-version").is_some_and(|version| !SPOKEN.contains(&version)) => {
                seen.error(400, -32000, "Unsupported protocol version")
            }
            None => seen.error(400, -32000, "Mcp-Session-Id is required"),
            Some(id) if !self.sessions.contains(id) => seen.error(404, -32001, "Session not found"),
            Some(id) if seen.verb == Method::DELETE => {
                self.sessions.remove(id);
                response(204, whole(""))
            }
            Some(_) => serve(seen),
        }
    }

    fn initialize(&mut self, seen: &Seen) -> Response<Body> {
        let version = SPOKEN.into_iter().find(|version| seen.params()["protocolVersion"] == *version);
        let id = format!("{:016x}{:016x}", getrandom::u64().unwrap(), getrandom::u64().unwrap());
        self.sessions.insert(id.clone());
        seen.result(greeting(version.unwrap_or(SPOKEN[0]))).with("mcp-session-id", &id)
    }
}

pub fn greeting(version: &str) -> Value {
    json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "calc", "version": "1"}})
}

pub fn tool(name: &str) -> Value {
    let properties = json!({"a": {"type": "integer", "minimum": 0}, "b": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["a", "b"]});
    json!({"name": name, "description": "Calculates with two numbers.", "inputSchema": schema})
}

pub fn content(text: impl ToString, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}], "isError": is_error})
}

fn serve(seen: &Seen) -> Response<Body> {
    let (params, Some(method)) = (seen.params(), seen.message["method"].as_str()) else {
        return response(202, whole(""));
    };
    match (method, params["cursor"].as_str()) {
        _ if seen.message["id"].is_null() => response(202, whole("")),
        ("ping", _) => seen.result(json!({})),
        ("tools/list", None) => seen.result(json!({"tools": [tool("divide")], "nextCursor": ""})),
        ("tools/list", Some("")) => seen.result(json!({"tools": [tool("add")]})),
        ("tools/list", Some(_)) => seen.error(200, -32602, "Invalid cursor"),
        ("tools/call", _) if seen.calls("add") || seen.calls("divide") => {
            seen.result(match (params["arguments"]["a"].as_i64(), params["arguments"]["b"].as_i64()) {
                (Some(a @ 0..), Some(b)) if seen.calls("add") => content(a + b, false),
                (Some(0..), Some(0)) => content("division by zero", true),
                (Some(a @ 0..), Some(b)) => content(a / b, false),
                _ => content("a and b are required, and a must not be negative", true),
            })
        }
        ("tools/call", _) => seen.error(200, -32602, "Unknown tool"),
        _ => seen.error(200, -32601, "Method not found"),
    }
}
