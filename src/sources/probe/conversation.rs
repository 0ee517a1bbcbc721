//! One handshake and the well-formed requests that may follow it.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use super::Era;
use super::answer::{Answer, NoAnswer};
use super::context::ProbeContext;
use super::request::{CredentialChoice, Request, SessionState};
use super::wire::{Channel, Endpoint, Transport};
use crate::protocol::json::Document;
use crate::protocol::method::Method;
use crate::protocol::revision::Revision;
use crate::protocol::{headers, meta, mirror};

/// So many things have gone unanswered that the rest would only add waiting.
const MAX_SHORTFALLS: usize = 3;

pub struct Conversation {
    pub channel: Channel,
    /// The one asked for, until the server has answered with its own.
    pub version: String,
    pub is_modern: bool,
    capabilities: Value,
    credential: CredentialChoice,
    pub session: SessionState,
}

impl Conversation {
    pub fn new(channel: Channel, revision: Revision, credential: CredentialChoice) -> Self {
        Self {
            channel,
            version: revision.name().to_owned(),
            is_modern: revision.is_modern(),
            capabilities: Value::Null,
            credential,
            session: SessionState::default(),
        }
    }

    pub fn greeting(&self) -> Request {
        if self.is_modern {
            return self.request(Method::Discover.name(), json!({}));
        }
        let params = json!({"protocolVersion": self.version, "capabilities": {}, "clientInfo": client_info()});
        self.request(Method::Initialize.name(), params).without(headers::VERSION)
    }

    /// Its answer is a result if the conversation can go on.
    pub async fn shake_hands(&mut self, patience: Duration) -> Answer {
        let greeting = self.greeting();
        let answer = self.channel.ask(&greeting, patience).await;
        let Some(result) = answer.result() else { return answer };
        self.capabilities = result["capabilities"].clone();
        if !self.is_modern {
            if let Some(version) = result["protocolVersion"].as_str() {
                self.version = version.to_owned();
            }
            self.session = SessionState { id: answer.session(), steps: vec![greeting] };
            let initialized = self.notification(Method::Initialized, json!({}));
            self.ask(&initialized).await;
            self.session.steps.push(initialized);
        }
        answer
    }

    pub fn context(&self) -> &Arc<ProbeContext> {
        &self.channel.context
    }

    /// The endpoint, where the rules of Streamable HTTP apply.
    pub fn streamable(&self) -> Option<Arc<Endpoint>> {
        match &self.channel.transport {
            Transport::Streamable(endpoint) => Some(endpoint.clone()),
            _ => None,
        }
    }

    pub fn capability(&self, name: &str) -> Option<&Value> {
        self.capabilities.get(name).filter(|capability| !capability.is_null())
    }

    fn era(&self) -> Era {
        if self.is_modern { Era::Modern } else { Era::Legacy }
    }

    pub fn step(&self, what: &str) {
        self.context().status_line.step(&format!("{what} ({})", self.era().name()));
    }

    /// Puts any request into this conversation.
    pub fn own(&self, request: Request) -> Request {
        let request = request.with(headers::VERSION, &self.version).by(self.credential);
        Request { session: self.session.clone(), era: Some(self.era()), ..request }
    }

    pub fn request(&self, method: &str, mut params: Value) -> Request {
        if self.is_modern {
            params["_meta"][meta::VERSION] = self.version.as_str().into();
            params["_meta"][meta::CLIENT_INFO] = client_info();
            params["_meta"][meta::CLIENT_CAPABILITIES] = json!({});
        }
        let id = self.context().next_id();
        let request = self.own(Request::post(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})));
        if self.is_modern { request.with(headers::METHOD, method) } else { request }
    }

    pub fn notification(&self, method: Method, params: Value) -> Request {
        self.own(Request::post(json!({"jsonrpc": "2.0", "method": method.name(), "params": params})))
    }

    /// A request that every server of the era serves, and that changes nothing.
    pub fn harmless(&self) -> Request {
        let method = if self.is_modern { Method::Discover } else { Method::Ping };
        self.request(method.name(), json!({}))
    }

    /// `schema` is the tool's `inputSchema`, which may ask for arguments to be mirrored in headers.
    pub fn call(&self, tool: &str, arguments: &Value, schema: &Value) -> Request {
        let token = format!("progress-{}", self.context().next_id());
        let params = json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": token}});
        let mut request = self.request(Method::CallTool.name(), params);
        if !self.is_modern {
            return request;
        }
        request = request.with(headers::NAME, &mirror::encode(tool));
        let schema = schema.to_string();
        let mirrored = Document::parse(schema.as_bytes()).map(|schema| mirror::mirrored_parameters(schema.root()));
        for parameter in mirrored.unwrap_or_default() {
            request = match parameter.path.iter().fold(arguments, |value, key| &value[key]) {
                Value::String(text) => request.with(parameter.header, &mirror::encode(text)),
                scalar @ (Value::Number(_) | Value::Bool(_)) => request.with(parameter.header, &scalar.to_string()),
                _ => request,
            };
        }
        request
    }

    /// For a request whose answer is due: without one, the probe has fallen short.
    pub async fn ask(&mut self, request: &Request) -> Answer {
        if self.has_given_up() {
            return Answer::missing(NoAnswer::Broken("the probe had given up and did not ask".into()));
        }
        let answer = self.channel.ask(request, self.context().timeout).await;
        let is_lost = matches!(answer.no_answer(), Some(NoAnswer::TimedOut | NoAnswer::TooLarge));
        if is_lost || answer.status() == Some(StatusCode::TOO_MANY_REQUESTS) {
            self.context().fall_short(&format!("{} got {answer}", request.name()));
        }
        answer
    }

    pub fn has_given_up(&self) -> bool {
        self.context().shortfalls().len() >= MAX_SHORTFALLS
    }

    /// Whether there was a session, and the server agreed to end it.
    pub async fn end_session(&mut self) -> bool {
        if self.session.id.is_none() {
            return false;
        }
        let delete = self.own(Request { method: http::Method::DELETE, ..Request::default() });
        let answer = self.ask(&delete).await;
        self.session.steps.push(delete);
        answer.status().is_some_and(|status| status.is_success())
    }

    pub async fn close(mut self) {
        if self.session.steps.last().is_some_and(|last| last.method != http::Method::DELETE) {
            self.end_session().await;
        }
        if let Transport::Stdio(process) = self.channel.transport {
            process.stop().await;
        }
    }
}

fn client_info() -> Value {
    json!({"name": "mcp-lookout-probe", "version": env!("CARGO_PKG_VERSION")})
}
