//! `mcp-lookout replay`, on files written here. tests/interop has those of real recorders.

mod files;
mod order;
mod recorders;

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::*;

const URL: &str = "https://mcp.example/mcp";
const SESSION: &str = "7c1f0e9b44d24a6f8a35be02d9c6f713";

fn headers(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn message(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn result(id: u32, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn tools(description: &str) -> Value {
    json!({"tools": [{"name": "add", "description": description, "inputSchema": {"type": "object", "properties": {}}}]})
}

fn events(messages: &[Value]) -> String {
    messages.iter().map(|message| format!("event: message\r\ndata: {message}\r\n\r\n")).collect()
}

/// A POST that begins in this second and is answered in 20 ms. A text is sent as events, anything else as JSON.
fn entry(second: u64, request: Value, answer: impl Into<Value>) -> Value {
    let (media, text) = match answer.into() {
        Value::String(stream) => ("text/event-stream", stream),
        message => ("application/json", message.to_string()),
    };
    let sent = [
        ("Content-Type", "application/json"),
        ("Accept", "application/json, text/event-stream"),
        ("MCP-Protocol-Version", "2025-06-18"),
    ];
    json!({
        "startedDateTime": humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(1_785_000_000 + second)).to_string(),
        "time": 20, "timings": {"blocked": -1, "send": 0, "wait": 15, "receive": 5},
        "request": {"method": "POST", "url": URL, "headers": headers(&sent), "postData": {"text": request.to_string()}},
        "response": {
            "status": 200, "headers": headers(&[("Content-Type", media), ("X-Accel-Buffering", "no")]),
            "content": {"size": text.len(), "text": text},
        },
    })
}

fn listing(second: u64, description: &str) -> Value {
    entry(second, message(1, "tools/list", json!({})), result(1, tools(description)))
}

/// Its answer has another id.
fn mismatched(second: u64) -> Value {
    entry(second, ping(1), result(2, json!({})))
}

trait Edit {
    /// `path` is a JSON pointer, whose last step need not exist.
    fn set(self, path: &str, value: impl Into<Value>) -> Self;
    fn header(self, side: &str, name: &str, value: &str) -> Self;
}

impl Edit for Value {
    fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path.split('/').skip(1).fold(&mut self, |place, key| &mut place[key]) = value.into();
        self
    }

    fn header(mut self, side: &str, name: &str, value: &str) -> Self {
        self[side]["headers"].as_array_mut().unwrap().push(json!({"name": name, "value": value}));
        self
    }
}

fn har(entries: &[Value]) -> Value {
    json!({"log": {"version": "1.2", "creator": {"name": "WebInspector"}, "entries": entries}})
}

async fn replay_file(content: impl AsRef<[u8]>, flags: &[&str]) -> Finished {
    let folder = Folder::new();
    run(&[&["replay", &folder.write("session.har", content)], flags].concat()).await
}

struct Replayed(Value);

impl Replayed {
    async fn of(har: Value, flags: &[&str]) -> Self {
        let finished = replay_file(har.to_string(), &[flags, &["--format", "json"]].concat()).await;
        Self(serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}")))
    }

    fn checks(&self) -> impl Iterator<Item = &Value> {
        self.0["checks"].as_array().unwrap().iter()
    }

    fn rules(&self) -> impl Iterator<Item = &Value> {
        self.checks().flat_map(|check| check["rules"].as_array().unwrap())
    }

    fn rule(&self, id: &str) -> &Value {
        self.rules().find(|rule| rule["rule"] == id).unwrap()
    }

    fn fired(&self) -> Vec<&str> {
        self.rules().filter(|rule| rule["violations"] != 0).map(|rule| rule["rule"].as_str().unwrap()).collect()
    }

    fn fingerprint(&self) -> &str {
        self.checks().find_map(|check| check["fingerprint"].as_str()).expect("no tool list was read")
    }
}

async fn replay(entries: &[Value]) -> Replayed {
    Replayed::of(har(entries), &[]).await
}
