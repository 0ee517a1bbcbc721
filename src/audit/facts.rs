//! What is known about one exchange as a whole.

use std::{borrow::Cow, sync::Arc};

use http::{HeaderName, Method, StatusCode, header};
use url::Url;

use super::{
    CallNumber, Caller, Grant, Key, RequestHead, Settings, StreamKind, Time,
    memory::{Memory, Neighbour, Server, Session},
    timeline::Timeline,
};
use crate::protocol::{
    self, HeaderList,
    bystanders::names_bystander,
    headers::{self, Media},
    revision::Revision,
    trace::TraceContext,
};

const API_KEY: HeaderName = HeaderName::from_static("x-api-key");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    Mcp,
    Metadata(Metadata),
    /// An OAuth client registers itself.
    Registration,
    /// An OAuth authorization request, or a page or callback on its way back to the client.
    Authorization,
    /// A request for OAuth tokens.
    Token(Grant),
    /// Passed through and counted.
    #[default]
    Other,
}

/// An OAuth discovery document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    /// Protected resource metadata at the root address.
    Root,
    /// The same at the endpoint's own address, or where a challenge said.
    Endpoint,
    /// The same for another resource of that origin, or at an address that this endpoint's clients do not need.
    Neighbour,
    AuthorizationServer,
}

impl Kind {
    pub fn is_sign_in(self) -> bool {
        !matches!(self, Self::Mcp | Self::Other)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Metadata(_) => "metadata",
            Self::Registration | Self::Authorization | Self::Token(_) | Self::Other => "other",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Transport {
    #[default]
    Streamable,
    /// The HTTP+SSE transport of 2024-11-05.
    HttpSse,
    Stdio,
}

impl Transport {
    pub const ALL: [Self; 3] = [Self::Streamable, Self::HttpSse, Self::Stdio];
}

/// What a request's body held.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Content {
    /// No body, or one that was not read.
    #[default]
    Unknown,
    Malformed,
    /// Only notifications and responses.
    Notices,
    Requests,
}

pub struct ResponseHead {
    pub status: StatusCode,
    pub headers: HeaderList,
    pub media: Media,
    pub at: Time,
}

#[derive(Default)]
pub struct Facts {
    /// Zero outside any exchange.
    pub id: u64,
    pub opened: Time,
    pub request: RequestHead,
    pub kind: Kind,
    /// Its path is the endpoint's, with or without a final slash.
    pub is_endpoint: bool,
    /// The other server behind this upstream that its path belongs to.
    pub neighbour: Option<Arc<Neighbour>>,
    pub transport: Transport,
    pub content: Content,
    /// Of the first request or notification that the client sent in it.
    pub method: Option<protocol::method::Method>,
    /// The one that the client speaks.
    pub revision: Revision,
    /// A probe made the request wrong on purpose.
    pub is_deliberate: bool,
    pub caller: Caller,
    /// As it stood when the exchange began.
    pub session: Session,
    /// Where an HTTP+SSE stream told its client to POST.
    pub announced_target: Option<http::Uri>,
    pub response: Option<ResponseHead>,
    /// It was refused because the server does not know its session.
    pub is_session_disowned: bool,
    /// It was refused with a 4xx, and is not from an agent.
    pub is_refused_bystander: bool,
    pub stream: Option<StreamKind>,
    pub timeline: Timeline,
    /// The bytes of each body so far, as they were on the wire.
    pub request_bytes: u64,
    pub response_bytes: u64,
    /// A message was not read, so what seems missing may have been in it.
    pub has_gap: bool,
    /// The audit fell behind the traffic, so later exchanges may have been seen before this one.
    pub is_late: bool,
    /// The client cancelled a request of this exchange, or began to end its session.
    pub was_cancelled: bool,
    /// The request's target owns its bytes.
    pub is_detached: bool,
}

impl Facts {
    /// The target is a slice of the connection's buffer, which an exchange that stays open would pin.
    pub fn detach(&mut self) {
        if self.is_detached {
            return;
        }
        self.is_detached = true;
        if let Ok(copy) = self.request.uri.to_string().parse() {
            self.request.uri = copy;
        }
    }

    /// What is known of the server that it is for.
    pub fn server<'a>(&'a self, memory: &'a Memory) -> &'a Server {
        self.neighbour.as_ref().map_or(&memory.server, |neighbour| &neighbour.server)
    }

    /// The masked name of its neighbour.
    pub fn endpoint(&self) -> Option<&Arc<str>> {
        self.neighbour.as_ref().map(|neighbour| &neighbour.name)
    }

    /// Differs between the servers behind one upstream.
    pub fn endpoint_key(&self) -> Key {
        self.neighbour.as_ref().map(|neighbour| neighbour.key).unwrap_or_default()
    }

    pub fn tool_key(&self, tool: &str) -> Key {
        self.endpoint_key().with(tool)
    }

    /// Whether the pin and the tables of tools are about its server. Where no URL names a path, they are about any.
    pub fn is_at_configured_server(&self, settings: &Settings) -> bool {
        self.neighbour.is_none() || settings.endpoints().all(|path| path == "/")
    }

    /// Of the request as a whole, or of its first call.
    pub fn call_number(&self) -> CallNumber {
        CallNumber { exchange: self.id, ordinal: 0 }
    }

    pub fn is_http(&self) -> bool {
        self.transport != Transport::Stdio
    }

    pub fn is_post(&self) -> bool {
        self.request.method == Method::POST
    }

    pub fn is_get(&self) -> bool {
        self.is_http() && self.request.method == Method::GET
    }

    /// A GET that asks for an event stream, as a browser's or a health check's does not.
    pub fn asks_for_stream(&self) -> bool {
        self.is_get() && self.accepts_stream()
    }

    pub fn is_preflight(&self) -> bool {
        self.request.method == Method::OPTIONS && self.request.headers.has(header::ACCESS_CONTROL_REQUEST_METHOD)
    }

    fn accepts_stream(&self) -> bool {
        let names_sse =
            |range: &str| range.get(..headers::SSE.len()).is_some_and(|start| start.eq_ignore_ascii_case(headers::SSE));
        headers::list(&self.request.headers, header::ACCEPT).any(names_sse)
    }

    /// A request of the transport itself, rather than a preflight, a visit, or a bystander's that was turned down.
    pub fn is_from_mcp_client(&self) -> bool {
        (self.is_post() || self.request.method == Method::DELETE || self.asks_for_stream())
            && !self.is_refused_bystander
    }

    /// Whether it is from a health checker, a monitor or a scanner: it says so, or has nothing of MCP in it.
    pub fn is_from_bystander(&self) -> bool {
        // Whatever calls tools is doing an agent's work.
        if !self.is_http() || self.id == 0 || self.method == Some(protocol::method::Method::CallTool) {
            return false;
        }
        if self.request.headers.get(header::USER_AGENT).is_some_and(names_bystander)
            || self.caller.is_named_as_bystander()
        {
            return true;
        }
        self.kind == Kind::Mcp && self.is_post() && !self.shows_mcp()
    }

    fn shows_mcp(&self) -> bool {
        self.method.is_some_and(|method| method != protocol::method::Method::Other)
            || self.caller.session().is_some()
            || self.request.headers.names().any(|name| name.as_str().starts_with("mcp-"))
            || self.accepts_stream()
    }

    /// One channel carries the responses to many requests.
    pub fn is_multiplexed(&self) -> bool {
        self.transport == Transport::Stdio || (self.transport == Transport::HttpSse && self.is_get())
    }

    pub fn is_long_lived(&self) -> bool {
        self.stream.is_some_and(|kind| kind != StreamKind::Request)
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.response.as_ref().map(|response| response.status)
    }

    /// Whether the status says that the request never reached the code that would have judged its content.
    pub fn was_turned_away(&self) -> bool {
        self.status().is_some_and(|status| {
            matches!(status.as_u16(), 300..=399 | 401 | 403 | 405..=408 | 411..=415 | 421 | 429 | 431 | 502..=504 | 520..)
        })
    }

    pub fn header(&self, name: HeaderName) -> Option<Cow<'_, str>> {
        headers::text(&self.request.headers, name)
    }

    /// Empty until the response begins.
    pub fn response_headers(&self) -> &HeaderList {
        self.response.as_ref().map_or(HeaderList::EMPTY, |response| &response.headers)
    }

    pub fn response_header(&self, name: HeaderName) -> Option<Cow<'_, str>> {
        headers::text(&self.response.as_ref()?.headers, name)
    }

    /// The key of what the server has offered to this caller.
    pub fn view_key(&self, revision: Revision) -> Key {
        self.caller.session().unwrap_or(self.caller.audience()).with(revision.is_legacy())
    }

    /// The same for all callers that may well be offered the same tools, though they are different people.
    pub fn lineup_key(&self, revision: Revision) -> Key {
        let (uri, is_anonymous) = (&self.request.uri, self.caller.access() == super::Access::Anonymous);
        self.caller.rights().with((is_anonymous, uri.path().trim_end_matches('/'), uri.query(), revision.is_legacy()))
    }

    /// Whether its session has had a 404 before.
    pub fn ignores_session_end(&self) -> bool {
        self.session.refused.is_some_and(|(_, is_404)| is_404)
    }

    /// A GET that continues an earlier stream.
    pub fn is_resumption(&self) -> bool {
        self.is_get() && self.request.headers.has(headers::LAST_EVENT_ID)
    }

    pub fn is_throttled(&self) -> bool {
        self.response.as_ref().is_some_and(|response| {
            response.status == StatusCode::TOO_MANY_REQUESTS
                || (response.status == StatusCode::SERVICE_UNAVAILABLE && response.headers.has(header::RETRY_AFTER))
        })
    }

    pub fn host(&self) -> Option<Cow<'_, str>> {
        self.request.uri.authority().map(|authority| authority.as_str().into()).or_else(|| self.header(header::HOST))
    }

    /// What the client asked for, without the query, as far as a gateway in front of us lets that be known.
    pub fn url(&self, settings: &Settings) -> Option<Url> {
        let host = self.host()?;
        let public = settings.public_url.as_ref().filter(|public| public.authority().eq_ignore_ascii_case(&host));
        let is_secure = public.is_some_and(|public| public.scheme() == "https")
            || settings.listener_tls
            || self.request.uri.scheme_str() == Some("https")
            || self.header(headers::FORWARDED_PROTO).is_some_and(|scheme| scheme.starts_with("https"));
        Url::parse(&format!("{}://{host}{}", if is_secure { "https" } else { "http" }, self.request.uri.path())).ok()
    }

    pub fn is_served(&self) -> bool {
        self.status().is_some_and(|status| status.is_success())
    }
}

pub(super) fn is_credential_header(name: &HeaderName, settings: &Settings) -> bool {
    name == header::AUTHORIZATION || name == API_KEY || settings.credential_headers.contains(name)
}

impl RequestHead {
    /// The credentials that it carries, each with its header's name and without its scheme.
    pub fn credentials<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = (&'a HeaderName, &'a [u8])> {
        let headers = self.headers.filter(|name| is_credential_header(name, settings));
        let credentials = headers.map(|(name, value)| (name, without_scheme(value)));
        credentials.filter(|(_, credential)| !credential.is_empty())
    }

    pub fn trace(&self) -> Option<TraceContext> {
        TraceContext::parse(&headers::text(&self.headers, headers::TRACE_PARENT)?)
    }
}

fn without_scheme(value: &[u8]) -> &[u8] {
    let value = value.trim_ascii();
    let word = value.iter().position(|byte| !byte.is_ascii_alphabetic() && *byte != b'-').unwrap_or(value.len());
    let (scheme, rest) = value.split_at(word);
    let is_scheme = rest.starts_with(b" ") || (rest.is_empty() && scheme.eq_ignore_ascii_case(b"bearer"));
    if is_scheme { rest.trim_ascii() } else { value }
}
