//! Healthy JSON-RPC messages, for a case to spoil. Ids are 1 unless it says otherwise.

use base64::prelude::*;
use serde_json::{Value, json};

use super::player::START;

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";
pub const PUBLIC_URL: &str = "https://mcp.example.test/mcp";
pub const SESSION: &str = "c81d4e2e-bcf2-41e6-869b-7df92533d2db";
pub const TASK: &str = "6f1d0b52-93ac-4e07-b1c8-52a7e4d9f360";
/// Made up, as are all secrets in the cases.
pub const TOKEN: &str = "Vw4nK8rTz2QbX6mHs9LcY3dPf7GjA5uE";
pub const CLOUD_KEY: &str = concat!("AKIA", "R4ZT7NQ2MXW5KB3H");

/// Objects are merged at every depth; anything else in `change` replaces what was there.
pub fn with(mut value: Value, change: Value) -> Value {
    let (Some(members), Value::Object(changes)) = (value.as_object_mut(), &change) else { return change };
    for (key, change) in changes {
        let member = members.entry(key).or_insert(Value::Null);
        *member = with(member.take(), change.clone());
    }
    value
}

/// Without the member at a JSON pointer.
pub fn lacking(mut value: Value, pointer: &str) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(&key.replace("~1", "/")).unwrap();
    value
}

pub fn with_id(message: Value, id: impl Into<Value>) -> Value {
    with(message, json!({"id": id.into()}))
}

pub fn notice(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn request(method: &str, params: Value) -> Value {
    with_id(notice(method, params), 1)
}

pub fn ping() -> Value {
    request("ping", json!({}))
}

pub fn result(result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "result": result})
}

pub fn pong() -> Value {
    result(json!({}))
}

/// A modern result.
pub fn complete(fields: Value) -> Value {
    result(with(json!({"resultType": "complete"}), fields))
}

/// A modern result of a list, a read or a discovery.
pub fn cacheable(fields: Value) -> Value {
    complete(with(json!({"ttlMs": 0, "cacheScope": "private"}), fields))
}

pub fn error(code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}})
}

pub fn unsupported(supported: &[&str]) -> Value {
    with(error(-32022, "Unsupported version"), json!({"error": {"data": {"supported": supported, "requested": "?"}}}))
}

pub fn log(data: &str) -> Value {
    notice("notifications/message", json!({"level": "info", "data": data}))
}

/// It expires this many seconds after the scenario starts.
pub fn jwt(seconds_left: i64) -> String {
    jwt_with(json!({"sub": "u1", "exp": START.saturating_add_signed(seconds_left)}))
}

pub fn jwt_with(claims: Value) -> String {
    [json!({"alg": "HS256"}), claims, "a made-up signature".into()]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".")
}

pub fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// The modern result of `call`.
pub fn found() -> Value {
    complete(text("3 books"))
}

/// The legacy one.
pub fn done() -> Value {
    result(text("3 books"))
}

pub fn failed(message: &str) -> Value {
    complete(with(text(message), json!({"isError": true})))
}

/// For the token that `Request::tracked` gives.
pub fn progress(value: impl Into<Value>) -> Value {
    notice("notifications/progress", json!({"progressToken": "p", "progress": value.into()}))
}

pub fn cancelled() -> Value {
    notice("notifications/cancelled", json!({"requestId": 1}))
}

pub fn tools_changed() -> Value {
    notice("notifications/tools/list_changed", json!({}))
}

/// As it is sent on the stream that `listen` opens.
pub fn subscribed(notice: Value) -> Value {
    with(notice, json!({"params": {"_meta": {"io.modelcontextprotocol/subscriptionId": 1}}}))
}

pub fn acknowledged() -> Value {
    subscribed(notice("notifications/subscriptions/acknowledged", json!({"notifications": {"toolsListChanged": true}})))
}

pub fn elicitation() -> Value {
    let schema = json!({"type": "object", "properties": {"shelf": {"type": "string"}}});
    json!({"method": "elicitation/create", "params": {"message": "Which shelf?", "requestedSchema": schema}})
}

/// The same as a legacy server's own request.
pub fn ask() -> Value {
    with(ping(), elicitation())
}

pub fn input_required(request: Value) -> Value {
    result(json!({"resultType": "input_required", "requestState": "cm91bmQtMQ", "inputRequests": {"q": request}}))
}

/// A task handle of 2025-11-25.
pub fn task() -> Value {
    let time = "2026-08-01T00:00:00Z";
    json!({"taskId": TASK, "status": "working", "createdAt": time, "lastUpdatedAt": time, "ttl": 60000})
}

/// What `tasks/result` gives for it.
pub fn payload() -> Value {
    with(done(), json!({"result": {"_meta": {"io.modelcontextprotocol/related-task": {"taskId": TASK}}}}))
}

/// A task in the extension, with these changes.
pub fn modern_task(change: Value) -> Value {
    with(with(lacking(task(), "/ttl"), json!({"ttlMs": 60000})), change)
}

/// The modern result of `task_call`.
pub fn new_task() -> Value {
    result(modern_task(json!({"resultType": "task"})))
}

/// The tool that `call` calls, with these changes.
pub fn tool(change: Value) -> Value {
    let schema =
        json!({"type": "object", "properties": {"query": {"type": "string", "minLength": 1}}, "required": ["query"]});
    with(json!({"name": "search", "description": "Finds books by title.", "inputSchema": schema}), change)
}

pub fn search() -> Value {
    tool(json!({}))
}

pub fn named(name: &str) -> Value {
    tool(json!({"name": name}))
}

/// `search` with more parameters.
pub fn taking(properties: Value) -> Value {
    tool(json!({"inputSchema": {"properties": properties}}))
}

pub fn searching() -> Value {
    json!({"name": "search", "arguments": {"query": "rust"}})
}

pub fn hello(version: &str) -> Value {
    let client = json!({"name": "reader", "version": "1.0"});
    request("initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}))
}

pub fn welcome(version: &str) -> Value {
    let (server, capabilities) =
        (json!({"name": "library", "version": "1.0"}), json!({"tools": {"listChanged": true}}));
    result(json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": server}))
}

pub fn initialized() -> Value {
    notice("notifications/initialized", json!({}))
}
