//! What the record keeps of some calls beyond their summaries. Its text is masked, but may hold any character.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CallSummary;
use crate::output::Record;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Detail {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Record>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<Captured>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Captured {
    /// Where the request can be sent again. Absent unless the call had an HTTP exchange to itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The MCP endpoint that it belongs to, where that has another path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The server at `url` saw the client's `Host`, and not its own name.
    pub sends_host: bool,
    pub request: Message,
    pub response: Message,
    /// From the start of the call to the response's head.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_ms: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<End>,
    /// The bodies may hold secrets that nothing marks, so they were not kept.
    pub withheld: bool,
    /// The called tool, as the caller's list defined it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_definition: Option<Value>,
    /// The caller's complete list lacked the called tool, and was not merely old.
    pub unlisted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handshake: Option<Handshake>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    pub headers: Vec<Header>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub text: String,
    /// Of the whole, decoded and before masking.
    pub bytes: usize,
    pub cut: bool,
}

/// One item of a stream, or a message about the call on a channel that it shares with others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Since the start of the call.
    pub at_ms: f64,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind {
    Data {
        name: String,
        has_id: bool,
        data: Body,
    },
    Comment,
    Retry {
        delay_ms: u64,
    },
    Oversized,
    Unfinished {
        data: Body,
    },
    /// Stands for so many events from the middle of a long stream.
    Omitted {
        count: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct End {
    pub kind: EndKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndKind {
    Complete,
    Cut,
    Unreachable,
    TlsInvalid,
    ClientGone,
    Aborted,
}

/// The `initialize` that opened the call's session, as far as the audit remembers it. For a modern call it is the
/// result of `server/discover`, with no `params`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handshake {
    pub params: Value,
    pub result: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedCall {
    #[serde(flatten)]
    pub summary: CallSummary,
    #[serde(flatten)]
    pub detail: Detail,
}

/// One call among its neighbours: those of its session, or else of its caller. Both lists have the oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallView {
    #[serde(flatten)]
    pub call: RecordedCall,
    pub before: Vec<CallSummary>,
    pub after: Vec<CallSummary>,
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.name == name).map(|header| &*header.value)
    }
}

impl Event {
    pub fn data(&self) -> Option<&Body> {
        match &self.kind {
            EventKind::Data { data, .. } | EventKind::Unfinished { data } => Some(data),
            _ => None,
        }
    }
}

impl Detail {
    /// What a search looks at.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = Vec::from_iter(self.violations.iter().map(|violation| &*violation.message));
        let Some(capture) = &self.capture else { return texts };
        for message in [&capture.request, &capture.response] {
            // `Keep-Alive: timeout=5` would make every call of a Node server match "timeout".
            let headers = message.headers.iter().filter(|header| header.name != "keep-alive");
            texts.extend(headers.map(|header| &*header.value));
            texts.extend(message.body.as_ref().map(|body| &*body.text));
        }
        texts.extend(capture.events.iter().filter_map(Event::data).map(|data| &*data.text));
        texts
    }
}
