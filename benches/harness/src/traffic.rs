//! The requests and replies that are measured. All are valid MCP unless a measurement spoils them.

use serde_json::{Value, json};

use crate::{
    rig::Rig,
    upstream::{REPLY_HEADER, Reply},
};

/// Stands for the caller's number in a token or session id.
pub const CALLER: &str = "########";
const TOKEN: &str = "Zk3v9QwL2xT7bNc5RjY8uHd4MfA6sPe1GoVi0KqW########yB7nCt2E";
/// Prose with what makes real text costly to scan: escapes, a URL and letters outside ASCII.
const PARAGRAPH: &str = "The quarterly report lists open tasks by team, with the owner and due date of each. \
    Three of them are marked \"blocked\" because the supplier in Zürich has not yet confirmed delivery.\n\
    Details are at https://docs.example.com/reports/q3, along with the figures for the previous year.\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    /// 2026-07-28, which has no sessions.
    Modern,
    /// 2025-11-25, with a session for each caller.
    Legacy,
}

#[derive(Clone)]
pub struct Request {
    pub verb: &'static str,
    pub headers: Vec<String>,
    pub body: String,
}

impl Request {
    fn new(era: Era, verb: &'static str, body: String) -> Self {
        let mut headers = vec![
            "user-agent: benchmark/1.0".into(),
            "accept: application/json, text/event-stream".into(),
            format!("authorization: Bearer {TOKEN}"),
            format!("mcp-protocol-version: {}", if era == Era::Modern { "2026-07-28" } else { "2025-11-25" }),
        ];
        headers.extend((era == Era::Legacy).then(|| format!("mcp-session-id: {CALLER}-41d2-4b8e-9c63-d07be1a4f238")));
        headers.extend((!body.is_empty()).then(|| "content-type: application/json".into()));
        Self { verb, headers, body }
    }

    fn post(era: Era, method: &str, mut params: Value) -> Self {
        let mut mirrored = Vec::new();
        if era == Era::Modern {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "benchmark", "version": "1.0"});
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
            mirrored.push(format!("mcp-method: {method}"));
            mirrored.extend(params["name"].as_str().map(|name| format!("mcp-name: {name}")));
        }
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut request = Self::new(era, "POST", body.to_string());
        request.headers.extend(mirrored);
        request
    }

    pub fn call(era: Era) -> Self {
        Self::call_of(era, "search_0", json!({"query": "open tasks by team", "limit": 10, "order": "newest"}))
    }

    pub fn call_of(era: Era, tool: &str, arguments: Value) -> Self {
        Self::post(era, "tools/call", json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": 1}}))
    }

    /// Its `limit` is above the schema's maximum.
    pub fn invalid_call(era: Era) -> Self {
        let call = Self::call(era);
        Self { body: call.body.replace(r#""limit":10"#, r#""limit":99"#), ..call }
    }

    pub fn list(era: Era) -> Self {
        Self::post(era, "tools/list", json!({}))
    }

    pub fn listen() -> Self {
        Self::new(Era::Legacy, "GET", String::new())
    }

    pub fn answered(mut self, rig: &Rig, reply: Reply) -> Self {
        self.headers.push(format!("{REPLY_HEADER}{}", rig.upstream.learn(reply)));
        self
    }

    /// As HTTP/1.1, with `CALLER` still in it.
    pub fn template(&self) -> String {
        let Self { verb, headers, body } = self;
        let (headers, length) = (headers.join("\r\n"), body.len());
        format!("{verb} /mcp HTTP/1.1\r\nhost: localhost\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}")
    }

    pub fn from(&self, caller: usize) -> String {
        self.template().replace(CALLER, &format!("{caller:08}"))
    }
}

/// Text that takes about this many bytes as a JSON string, and never more.
pub fn prose(bytes: usize) -> String {
    let each = Value::from(PARAGRAPH).to_string().len() - 2;
    PARAGRAPH.repeat(bytes / each)
        + &PARAGRAPH[..(bytes % each).min(80)]
        + &".".repeat((bytes % each).saturating_sub(80))
}

fn response(mut result: Value) -> Value {
    result["resultType"] = "complete".into();
    json!({"jsonrpc": "2.0", "id": 1, "result": result})
}

pub fn text_result(text: &str) -> Value {
    response(json!({"content": [{"type": "text", "text": text}], "isError": false}))
}

/// A response of this many bytes.
pub fn result(bytes: usize) -> Value {
    text_result(&prose(bytes - text_result("").to_string().len()))
}

/// About a kilobyte for each tool. Lists of different editions share no definition.
pub fn tools(count: usize, edition: usize) -> Value {
    let tool = |number| {
        json!({
            "name": format!("search_{number}"),
            "description": format!("Searches archive {number}, edition {edition}. {}", prose(540)),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": {"type": "string", "minLength": 1, "maxLength": 200, "description": "Words to look for"},
                    "limit": {"type": "integer", "minimum": 1, "maximum": 50, "description": "Most results to give"},
                    "order": {"type": "string", "enum": ["newest", "oldest", "relevance"]},
                },
                "required": ["query"],
                "additionalProperties": false,
            },
            "annotations": {"readOnlyHint": true},
        })
    };
    response(json!({"tools": (0..count).map(tool).collect::<Value>(), "ttlMs": 0, "cacheScope": "private"}))
}

pub fn progress(step: usize) -> Value {
    let params = json!({"progressToken": 1, "progress": step, "message": "Searching the archive"});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

pub fn chunk(text: &str) -> Vec<u8> {
    format!("{:x}\r\n{text}\r\n", text.len()).into()
}

pub fn event(message: &Value) -> Vec<u8> {
    chunk(&format!("event: message\ndata: {message}\n\n"))
}

const HEAD: &str = "HTTP/1.1 200 OK\r\ndate: Mon, 03 Aug 2026 09:00:00 GMT\r\nserver: canned";

pub fn json_reply(message: &Value) -> Reply {
    let body = message.to_string();
    let whole = format!("{HEAD}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    Reply { pieces: vec![whole.into()], ..Reply::default() }
}

/// The head, then each chunk, in a write of its own.
pub fn stream_reply(chunks: impl IntoIterator<Item = Vec<u8>>) -> Reply {
    let head = format!(
        "{HEAD}\r\ncontent-type: text/event-stream\r\ncache-control: no-cache\r\nx-accel-buffering: no\r\n\
         transfer-encoding: chunked\r\n\r\n"
    );
    Reply { pieces: [head.into()].into_iter().chain(chunks).collect(), ..Reply::default() }
}

pub fn small_call(rig: &Rig, era: Era) -> Request {
    Request::call(era).answered(rig, json_reply(&result(400)))
}

/// A call whose stream has reported progress once, and stays open.
pub fn running_call(rig: &Rig, era: Era) -> Request {
    Request::call(era).answered(rig, Reply { stays_open: true, ..stream_reply([event(&progress(0))]) })
}
