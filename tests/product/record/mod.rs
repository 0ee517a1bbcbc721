//! The record of calls, from traffic to `calls`, `show`, the API and the data folder.

mod finding;
mod folder;
mod otlp;
mod showing;

use serde_json::{Value, json};

use crate::support::*;

const TOKEN: &str = "q7Lw2mZx9RtYb4Kd8sVn";
const SESSION: &str = "5c1d0b7e93a44f62b8d07e1f6a2c9d35";

/// A server with one session and a tool, `stock`, whose `amount` has this maximum. It fails for the item `lost`.
async fn shop(maximum: u32) -> Upstream {
    Upstream::start(move |request| async move {
        let has_session = request.headers().get("mcp-session-id").is_some_and(|id| id == SESSION);
        let is_signed_in =
            request.headers().get("authorization").is_some_and(|value| *value == format!("Bearer {TOKEN}"));
        let asked = read_json(request).await;
        let text =
            |text: &str, is_error: bool| json!({"content": [{"type": "text", "text": text}], "isError": is_error});
        let result = match asked["method"].as_str().unwrap() {
            _ if !is_signed_in => return response(403, whole("<h1>Not on the guest list</h1>")),
            "initialize" => {
                let server = json!({"name": "shop", "version": "1.0"});
                let result =
                    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server});
                return json_response(json!({"jsonrpc": "2.0", "id": asked["id"], "result": result}))
                    .with("mcp-session-id", SESSION);
            }
            _ if !has_session => return response(400, whole("No session")),
            "notifications/initialized" => return response(202, whole("")),
            "tools/list" => {
                let schema =
                    json!({"type": "object", "properties": {"amount": {"type": "integer", "maximum": maximum}}});
                json!({"tools": [{"name": "stock", "description": "Counts stock.", "inputSchema": schema}]})
            }
            _ if asked["params"]["arguments"]["item"] == "lost" => text("KeyError: 'warehouse_id'", true),
            _ => text("12 in stock", false),
        };
        json_response(json!({"jsonrpc": "2.0", "id": asked["id"], "result": result}))
    })
    .await
}

async fn ask(proxy: &Proxy, mut message: Value) -> Reply {
    message["jsonrpc"] = json!("2.0");
    let request = post(&proxy.url(), &message).with("authorization", &format!("Bearer {TOKEN}"));
    if message["method"] == "initialize" {
        return send(request).await;
    }
    send(request.with("mcp-session-id", SESSION).with("mcp-protocol-version", "2025-11-25")).await
}

/// Two calls: the handshake and the list.
async fn connect(proxy: &Proxy) {
    let client = json!({"name": "acme", "version": "2.1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    ask(proxy, json!({"id": 0, "method": "initialize", "params": params})).await;
    ask(proxy, json!({"method": "notifications/initialized"})).await;
    ask(proxy, json!({"id": 1, "method": "tools/list"})).await;
}

async fn stock(proxy: &Proxy, id: u32, arguments: Value) {
    ask(proxy, json!({"id": id, "method": "tools/call", "params": {"name": "stock", "arguments": arguments}})).await;
}

async fn calls(source: &str, flags: &[&str]) -> Vec<Value> {
    let listed = run(&[&["calls", source, "--json"], flags].concat()).await;
    assert_eq!(listed.code, 0, "{}", listed.stderr);
    listed.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// An agent may have its answer a moment before the record has the call.
async fn calls_become(source: &str, flags: &[&str], count: usize) -> Vec<Value> {
    eventually(&format!("{count} calls"), async || Some(calls(source, flags).await).filter(|all| all.len() == count))
        .await
}

async fn show(id: &Value, source: &str, format: &str) -> String {
    let shown = run(&["show", id.as_str().unwrap(), source, "--format", format]).await;
    assert_eq!(shown.code, 0, "{}", shown.stderr);
    shown.stdout
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}
