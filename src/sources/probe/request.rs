//! Something that the probe sends. Over stdio only its body counts.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::Value;
use url::Url;

use super::Era;
use crate::protocol::{headers, probing};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum CredentialChoice {
    /// The user's, if there is one.
    #[default]
    Given,
    Absent,
    Invalid,
}

/// What a request builds on.
#[derive(Clone, Default)]
pub struct SessionState {
    pub id: Option<HeaderValue>,
    /// The requests that brought it into its present state, for reproducing.
    pub steps: Vec<Request>,
}

#[derive(Clone, Default)]
pub struct Request {
    pub method: Method,
    /// `None` for the MCP endpoint.
    pub url: Option<Url>,
    pub headers: HeaderMap,
    pub body: Option<Value>,
    pub credential: CredentialChoice,
    pub session: SessionState,
    /// That of its conversation. A request for OAuth metadata has none.
    pub era: Option<Era>,
}

impl Request {
    pub fn post(message: Value) -> Self {
        Self { method: Method::POST, body: Some(message), ..Self::default() }
            .with(CONTENT_TYPE, headers::JSON)
            .with(ACCEPT, "application/json, text/event-stream")
    }

    pub fn get(accept: &str) -> Self {
        Self::default().with(ACCEPT, accept)
    }

    /// A value that no header can hold is left out.
    pub fn with(mut self, name: HeaderName, value: &str) -> Self {
        if let Ok(value) = value.parse() {
            self.headers.insert(name, value);
        }
        self
    }

    pub fn without(mut self, name: HeaderName) -> Self {
        self.headers.remove(name);
        self
    }

    pub fn without_session(self) -> Self {
        Self { session: SessionState::default(), ..self }
    }

    pub fn at(self, url: Url) -> Self {
        Self { url: Some(url), ..self }
    }

    pub fn by(self, credential: CredentialChoice) -> Self {
        let request = Self { credential, ..self };
        if credential == CredentialChoice::Given { request } else { request.deliberate() }
    }

    pub fn deliberate(self) -> Self {
        self.with(probing::DELIBERATE, "1")
    }

    /// Its message for stdio, where no header can mark it as deliberate.
    pub fn line(&self) -> Option<String> {
        let mut message = self.body.clone()?;
        if self.headers.contains_key(probing::DELIBERATE) && self.id().is_some() {
            message["params"]["_meta"][probing::DELIBERATE_META] = true.into();
        }
        Some(format!("{message}\n"))
    }

    /// `None` when no response is due.
    pub fn id(&self) -> Option<&Value> {
        self.body.as_ref().filter(|body| body.get("method").is_some())?.get("id")
    }

    /// For people: its JSON-RPC method, else its HTTP method.
    pub fn name(&self) -> &str {
        self.body.as_ref().and_then(|body| body["method"].as_str()).unwrap_or(self.method.as_str())
    }
}
