//! Healthy requests and whole exchanges, for a case to spoil.

use http::Method;

use super::*;
use crate::audit::RequestHead;
use crate::protocol::HeaderList;

#[derive(Clone)]
pub struct Request {
    pub head: RequestHead,
    pub body: Step,
}

impl Headers for Request {
    fn headers(&mut self) -> &mut HeaderList {
        &mut self.head.headers
    }
}

impl Request {
    pub fn gets(self, reply: impl Into<Reply>) -> Step {
        Step::Exchange(Box::new((self, reply.into())))
    }

    pub fn at(mut self, target: &str) -> Self {
        self.head.uri = target.parse().unwrap();
        self
    }

    pub fn sent_from(mut self, address: &str) -> Self {
        self.head.address = address.parse().ok();
        self
    }

    pub fn message(&self) -> Value {
        let Step::Message(message) = &self.body else { panic!("the body is not a message") };
        message.clone()
    }

    /// Changes the message, and no header.
    pub fn edit(self, change: impl FnOnce(Value) -> Value) -> Self {
        Self { body: change(self.message()).into(), ..self }
    }

    pub fn id(self, id: impl Into<Value>) -> Self {
        self.edit(|message| with_id(message, id))
    }

    pub fn params(self, change: Value) -> Self {
        self.edit(|message| with(message, json!({"params": change})))
    }

    pub fn tracked(self) -> Self {
        self.params(json!({"_meta": {"progressToken": "p"}}))
    }

    /// Sets one of the protocol's own `_meta` keys.
    pub fn meta(self, key: &str, value: Value) -> Self {
        self.params(json!({"_meta": {format!("io.modelcontextprotocol/{key}"): value}}))
    }

    /// Of a modern request, in the body and the header.
    pub fn version(self, version: &str) -> Self {
        self.meta("protocolVersion", version.into()).header("mcp-protocol-version", version)
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn in_session(self) -> Self {
        self.header("mcp-session-id", SESSION).header("mcp-protocol-version", LEGACY)
    }

    /// As the probe marks a request that is wrong on purpose.
    pub fn deliberate(self) -> Self {
        self.header(crate::protocol::probing::DELIBERATE.as_str(), "1")
    }
}

pub fn http(method: Method, body: impl Into<Step>) -> Request {
    let request = Request { head: RequestHead { method, ..RequestHead::default() }, body: body.into() };
    request.at("/mcp").header("host", "mcp.example.test").sent_from("192.0.2.1")
}

pub fn post(body: impl Into<Step>) -> Request {
    let request = http(Method::POST, body).header("content-type", "application/json");
    request.header("accept", "application/json, text/event-stream")
}

pub fn get() -> Request {
    http(Method::GET, "").header("accept", "text/event-stream")
}

pub fn delete() -> Request {
    http(Method::DELETE, "").in_session()
}

/// A message in the session that `handshake` opens.
pub fn legacy(message: Value) -> Request {
    post(message).in_session()
}

pub fn legacy_call() -> Request {
    legacy(request("tools/call", searching()))
}

pub fn modern(method: &str, params: Value) -> Request {
    let name = params["name"].as_str().or(params["uri"].as_str()).map(str::to_owned);
    let request = post(request(method, params)).version(MODERN).header("mcp-method", method);
    let request = name.iter().fold(request, |request, name| request.header("mcp-name", name));
    request.meta("clientCapabilities", json!({})).meta("clientInfo", json!({"name": "reader", "version": "2.0"}))
}

pub fn call() -> Request {
    modern("tools/call", searching())
}

/// From a client that can take a task.
pub fn task_call() -> Request {
    call().meta("clientCapabilities", json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}))
}

pub fn call_with(arguments: Value) -> Request {
    modern("tools/call", json!({"name": "search", "arguments": arguments}))
}

pub fn discover() -> Request {
    modern("server/discover", json!({}))
}

pub fn list() -> Request {
    modern("tools/list", json!({}))
}

pub fn listen() -> Request {
    modern("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}))
}

pub fn discovered(capabilities: Value) -> Value {
    cacheable(json!({"supportedVersions": [MODERN], "capabilities": capabilities}))
}

/// The server shows that it is modern, and declares tools.
pub fn discovery() -> Step {
    discover().gets(discovered(json!({"tools": {"listChanged": true}})))
}

pub fn listing(tools: &[Value]) -> Step {
    list().gets(cacheable(json!({"tools": tools})))
}

pub fn legacy_listing(tools: &[Value]) -> Step {
    legacy(request("tools/list", json!({}))).gets(result(json!({"tools": tools})))
}

pub fn handshake() -> Step {
    handshake_in(LEGACY)
}

/// A handshake in which the server declares these capabilities too.
pub fn offering(capabilities: Value) -> Step {
    let welcome = reply(with(welcome(LEGACY), json!({"result": {"capabilities": capabilities}})));
    steps![post(hello(LEGACY)).gets(welcome.header("mcp-session-id", SESSION)), legacy(initialized()).gets(status(202))]
        .into()
}

/// The last step of the handshake of another session than `SESSION`.
pub fn ready(session: &str) -> Step {
    legacy(initialized()).header("mcp-session-id", session).gets(status(202))
}

pub fn handshake_in(version: &str) -> Step {
    let opened = post(hello(version)).gets(reply(welcome(version)).header("mcp-session-id", SESSION));
    steps![opened, legacy(initialized()).header("mcp-protocol-version", version).gets(status(202))].into()
}

/// The 2024-11-05 transport: these steps happen on and beside its stream. It raises `deprecated-transport`.
pub fn http_sse(steps: Vec<Step>) -> Step {
    get().at("/sse").gets(stream![format!("event: endpoint\ndata: /messages?sessionId={SESSION}\n\n"), steps])
}

/// A message POSTed to that stream's session.
pub fn posted(message: Value) -> Step {
    let request = post(message).at(&format!("/messages?sessionId={SESSION}")).header("accept", "*/*");
    request.gets(reply("Accepted").status(202).without("content-type"))
}
