//! Copies what was said in a call on the thread that carries it, and masks it later on the record's own.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{Body, Captured, End, EndKind, Event, EventKind, Handshake, Header, Message};
use crate::{
    audit::{
        self, Ending, Excerpt, FinishedCall, Kind, Listed, MAX_BODY_BYTES, Secrets, Time, Transcript, tools::Tool,
    },
    protocol::{HeaderList, Implementation, capabilities::Capabilities, method::Method, revision::Revision},
    util::text::whole_words,
};

const MAX_HEADERS: usize = 100;
const MAX_HEADER_BYTES: usize = 2 << 10;
const MAX_URL_BYTES: usize = 4 << 10;

/// Nothing in it is masked yet.
pub struct RawCapture {
    started: Time,
    /// The origin, which is the operator's, and the target.
    url: Option<(String, String)>,
    /// The same of the endpoint, for a request to another path.
    endpoint: Option<(String, String)>,
    sends_host: bool,
    request_headers: HeaderList,
    response_headers: HeaderList,
    answered: Option<Time>,
    transcript: Transcript,
    tool: Option<Arc<Tool>>,
    is_unlisted: bool,
    session: Option<OpenedSession>,
}

struct OpenedSession {
    revision: Revision,
    client: Option<Implementation>,
    server: Option<Implementation>,
    client_capabilities: Option<Capabilities>,
    server_capabilities: Option<Capabilities>,
}

impl RawCapture {
    pub fn of(finished: &FinishedCall) -> Self {
        let (facts, settings) = (finished.facts, finished.settings);
        let mut transcript = finished.transcript.map(Transcript::copied).unwrap_or_default();
        if is_withheld(finished) {
            let ending = transcript.ending.take();
            transcript = Transcript::default();
            transcript.ending = ending;
            transcript.is_withheld = true;
        }
        let listed = finished.call.map(|call| &call.listed);
        let mut raw = Self {
            started: finished.started,
            url: None,
            endpoint: None,
            sends_host: settings.preserves_host && settings.public_url.is_none(),
            request_headers: HeaderList::default(),
            response_headers: HeaderList::default(),
            answered: None,
            transcript,
            tool: if let Some(Listed::Present(tool)) = listed { Some(tool.clone()) } else { None },
            is_unlisted: finished.call.is_some_and(|call| call.is_of_unknown_tool()),
            session: OpenedSession::of(finished),
        };
        if finished.has_own_heads() {
            let origin = settings.public_url.as_ref().or(settings.upstream_url.as_ref());
            let target = facts.request.uri.path_and_query().map_or("/", |target| target.as_str());
            raw.url = origin.map(|url| (url.origin().ascii_serialization(), target.to_owned()));
            if !facts.is_endpoint {
                raw.endpoint = origin.map(|url| (url.origin().ascii_serialization(), settings.endpoint.clone()));
            }
            raw.request_headers = facts.request.headers.clone();
            raw.response_headers = facts.response_headers().clone();
            raw.answered = facts.response.as_ref().map(|response| response.at);
        }
        raw
    }

    /// About how much text there would be to copy and mask.
    pub fn size_of(finished: &FinishedCall) -> usize {
        let headers = finished.facts.request.headers.iter().chain(finished.facts.response_headers().iter());
        let tool = finished.call.and_then(|call| call.listed_tool());
        headers.map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>()
            + finished.transcript.map_or(0, Transcript::held)
            + tool.map_or(0, |tool| tool.json().len().min(MAX_BODY_BYTES))
    }

    pub fn masked(self, secrets: &Secrets) -> Captured {
        let since_start = |at: Time| milliseconds(at - self.started);
        let message = |headers: &HeaderList, excerpt: &Option<Excerpt>| Message {
            headers: masked_headers(headers, secrets),
            body: excerpt.as_ref().map(|excerpt| body(excerpt, secrets)),
        };
        let transcript = &self.transcript;
        let mut events = Vec::new();
        for (index, event) in transcript.events.iter().enumerate() {
            let at_ms = since_start(event.at);
            if index == Transcript::OMITTED_AFTER && transcript.omitted_events > 0 {
                events.push(Event { at_ms, kind: EventKind::Omitted { count: transcript.omitted_events } });
            }
            events.push(Event { at_ms, kind: event_kind(event, secrets) });
        }
        let definition = self.tool.as_ref().map(|tool| tool.json()).filter(|json| json.len() <= MAX_BODY_BYTES);
        let url = |(origin, target): &(String, String)| {
            format!("{origin}{}", secrets.mask(&whole_words(target, MAX_URL_BYTES)))
        };
        Captured {
            url: self.url.as_ref().map(url),
            endpoint: self.endpoint.as_ref().map(url),
            sends_host: self.sends_host,
            request: message(&self.request_headers, &transcript.request),
            response: message(&self.response_headers, &transcript.response),
            response_ms: self.answered.map(since_start),
            events,
            ending: transcript.ending.as_ref().map(|ending| end(ending, secrets)),
            withheld: transcript.is_withheld,
            tool_definition: definition.and_then(|json| serde_json::from_str(&secrets.mask(json)).ok()),
            unlisted: self.is_unlisted,
            handshake: self.session.as_ref().map(|session| session.handshake(secrets)),
        }
    }
}

impl OpenedSession {
    fn of(finished: &FinishedCall) -> Option<Self> {
        let session = &finished.facts.session;
        if matches!(finished.facts.method, Some(Method::Initialize | Method::Discover)) {
            return None;
        }
        let discovered = finished.call.filter(|call| call.revision.is_modern() && call.server_capabilities.is_some());
        Some(Self {
            revision: discovered.map(|call| call.revision).or(session.revision)?,
            client: session.client.clone(),
            server: session.server.clone(),
            client_capabilities: session.client_capabilities,
            server_capabilities: finished.call.and_then(|call| call.server_capabilities),
        })
    }

    fn handshake(&self, secrets: &Secrets) -> Handshake {
        let info = |party: &Option<Implementation>| -> Value {
            let (name, version) = party.as_ref().map_or(("unknown", ""), |party| (party.name(), party.version()));
            json!({"name": secrets.mask(name), "version": secrets.mask(version)})
        };
        // What was not seen must not be held against either side.
        let declared = |known: Option<Capabilities>| known.unwrap_or(Capabilities::ALL).to_json();
        let version = self.revision.name();
        let (client, server) = (declared(self.client_capabilities), declared(self.server_capabilities));
        if self.revision.is_modern() {
            return Handshake {
                params: Value::Null,
                result: json!({"supportedVersions": [version], "capabilities": server}),
            };
        }
        Handshake {
            params: json!({"protocolVersion": version, "capabilities": client, "clientInfo": info(&self.client)}),
            result: json!({"protocolVersion": version, "capabilities": server, "serverInfo": info(&self.server)}),
        }
    }
}

/// What is posted to the rest of a site, such as a login form, follows no convention that masking knows. The answer
/// may repeat it.
pub fn is_withheld(finished: &FinishedCall) -> bool {
    finished.transcript.is_some_and(|transcript| transcript.is_withheld)
        || (finished.facts.kind == Kind::Other && finished.facts.request_bytes > 0)
}

pub fn milliseconds(span: Duration) -> f64 {
    span.as_micros() as f64 / 1000.0
}

fn masked_headers(headers: &HeaderList, secrets: &Secrets) -> Vec<Header> {
    let mut masked = Vec::new();
    for (name, value) in headers.iter().take(MAX_HEADERS) {
        let value = String::from_utf8_lossy(value);
        masked.push(Header {
            name: secrets.mask(name.as_str()).into_owned(),
            value: secrets.mask_header(name, whole_words(&value, MAX_HEADER_BYTES).as_bytes()),
        });
    }
    masked
}

fn body(excerpt: &Excerpt, secrets: &Secrets) -> Body {
    Body { text: excerpt.masked(secrets), bytes: excerpt.size, cut: excerpt.is_cut() }
}

fn event_kind(event: &audit::StreamEvent, secrets: &Secrets) -> EventKind {
    match &event.kind {
        audit::EventKind::Data { name, has_id } => {
            let name = secrets.mask(&String::from_utf8_lossy(name)).into_owned();
            EventKind::Data { name, has_id: *has_id, data: body(&event.data, secrets) }
        }
        audit::EventKind::Comment => EventKind::Comment,
        audit::EventKind::Retry(delay) => EventKind::Retry { delay_ms: delay.as_millis() as u64 },
        audit::EventKind::Oversized => EventKind::Oversized,
        audit::EventKind::Unfinished => EventKind::Unfinished { data: body(&event.data, secrets) },
    }
}

fn end(ending: &Ending, secrets: &Secrets) -> End {
    let kind = match ending {
        Ending::Complete => EndKind::Complete,
        Ending::Cut(_) | Ending::Exited(_) => EndKind::Cut,
        Ending::Unreachable(_) => EndKind::Unreachable,
        Ending::TlsInvalid(_) => EndKind::TlsInvalid,
        Ending::ClientGone => EndKind::ClientGone,
        Ending::Aborted => EndKind::Aborted,
    };
    End { kind, cause: ending.cause().map(|cause| secrets.mask(cause).into_owned()) }
}
