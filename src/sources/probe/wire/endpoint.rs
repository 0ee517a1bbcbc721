//! The server's URL, and the one place that decides which headers go to which origin.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, HOST, USER_AGENT};
use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use url::{Origin, Position, Url};

use super::http_exchange::{HttpExchange, Sending};
use crate::audit::{Event, RequestHead};
use crate::net::client::{self, HttpClient};
use crate::net::connect::RequestError;
use crate::protocol::HeaderList;
use crate::protocol::{headers, probing};
use crate::sources::probe::answer::Head;
use crate::sources::probe::context::ProbeContext;
use crate::sources::probe::network::Network;
use crate::sources::probe::request::{CredentialChoice, Request};

const PEEK_PATIENCE: Duration = Duration::from_secs(5);

/// An HTTP server as the user named it.
pub struct HttpTarget {
    pub url: Url,
    pub network: Network,
    /// From `--header`, without credentials.
    pub headers: HeaderMap,
    pub credentials: HeaderMap,
    /// Where metadata may be read, besides the server's own origin.
    pub other_origins: Vec<Url>,
}

impl HttpTarget {
    /// `timeout` is that of a whole request.
    pub fn client_for(&self, url: &Url, timeout: Duration) -> Result<HttpClient> {
        let options = if url.origin() == self.url.origin() { &self.network.to_server } else { &self.network.to_others };
        // Short of the request's own deadline, so that a silent address is called unreachable and not slow.
        HttpClient::with_options(url, options.clone(), timeout.mul_f32(0.75))
    }
}

pub struct Endpoint {
    pub remote: HttpTarget,
    /// Differs from the remote's after a redirect within its origin.
    url: Mutex<Url>,
    clients: Vec<(Origin, Arc<HttpClient>)>,
    pub invalid_token: String,
}

impl Endpoint {
    pub fn new(remote: HttpTarget, timeout: Duration) -> Result<Self> {
        let client = |url: &Url| Ok((url.origin(), Arc::new(remote.client_for(url, timeout)?)));
        let clients = [&remote.url].into_iter().chain(&remote.other_origins).map(client).collect::<Result<_>>()?;
        let unique = getrandom::u64().ok().context("this system gives no random numbers")?;
        let invalid_token = format!("{}-{unique:016x}", probing::INVALID_TOKEN);
        Ok(Self { url: Mutex::new(remote.url.clone()), remote, clients, invalid_token })
    }

    pub fn url(&self) -> Url {
        self.url.lock().clone()
    }

    pub fn move_to(&self, url: Url) {
        *self.url.lock() = url;
    }

    pub fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.remote.url.origin()
    }

    pub fn may_ask(&self, url: &Url) -> bool {
        self.client(url).is_some()
    }

    fn client(&self, url: &Url) -> Option<Arc<HttpClient>> {
        self.clients.iter().find(|(origin, _)| *origin == url.origin()).map(|(_, client)| client.clone())
    }

    pub fn url_of(&self, request: &Request) -> Url {
        request.url.clone().unwrap_or_else(|| self.url())
    }

    /// The user's headers that go with this request: none to another origin.
    pub fn user_headers(&self, request: &Request) -> HeaderMap {
        if !self.is_own(&self.url_of(request)) {
            return HeaderMap::new();
        }
        let mut headers = self.remote.headers.clone();
        if request.credential == CredentialChoice::Given {
            headers.extend(self.remote.credentials.clone());
        }
        for name in request.headers.keys() {
            headers.remove(name);
        }
        headers
    }

    /// The request's own headers, with the invalid token wherever the user's credential would go.
    pub fn own_headers(&self, request: &Request) -> HeaderMap {
        let mut headers = request.headers.clone();
        if request.credential == CredentialChoice::Invalid {
            let usual = self.remote.credentials.is_empty().then_some(&AUTHORIZATION);
            for name in self.remote.credentials.keys().chain(usual) {
                let scheme = if name == AUTHORIZATION { "Bearer " } else { "" };
                if let Ok(value) = format!("{scheme}{}", self.invalid_token).parse() {
                    headers.insert(name.clone(), value);
                }
            }
        }
        headers
    }

    pub fn start(&self, context: &Arc<ProbeContext>, request: &Request) -> HttpExchange {
        let (head, body, sending) = self.prepare(request);
        let mut audited = context.audited(head);
        // A redirect may yet move the endpoint.
        context.remember(&audited, &request.clone().at(self.url_of(request)));
        if !body.is_empty() {
            audited.feed(Event::RequestData(body));
        }
        audited.feed(Event::RequestEnd);
        HttpExchange::new(context.clone(), audited, sending)
    }

    /// Asks without the engine watching, where most answers say nothing about the server.
    pub async fn peek(&self, context: &ProbeContext, request: &Request) -> Result<Head> {
        let (_, _, sending) = self.prepare(request);
        let reply = tokio::time::timeout(context.timeout.min(PEEK_PATIENCE), sending).await;
        let reply = reply.ok().context("no response in time")??;
        Ok(Head { status: reply.status, headers: HeaderList::from(&reply.headers) })
    }

    fn prepare(&self, request: &Request) -> (RequestHead, Bytes, Sending) {
        let url = self.url_of(request);
        let mut headers = self.user_headers(request);
        headers.extend(self.own_headers(request));
        if let Some(id) = &request.session.id {
            headers.insert(headers::SESSION, id.clone());
        }
        if let Ok(host) = url[Position::BeforeHost..Position::AfterPort].parse() {
            headers.entry(HOST).or_insert(host);
        }
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(client::USER_AGENT));
        // Real clients offer it, and a gateway that compresses often buffers.
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));

        let target = url[Position::BeforePath..Position::AfterQuery].to_owned();
        let head = RequestHead {
            method: request.method.clone(),
            uri: target.parse().unwrap_or_default(),
            headers: HeaderList::from(&headers),
            // Any constant will do: all of the probe's requests come from one caller.
            address: Some(Ipv4Addr::UNSPECIFIED.into()),
        };
        let body = request.body.as_ref().map_or_else(Bytes::new, |body| body.to_string().into());
        let client = self.client(&url);
        let method = request.method.clone();
        let sent = body.clone();
        let sending = async move {
            let client = client.ok_or_else(|| RequestError::Unreachable("the address is on another origin".into()))?;
            client.send(method, &target, headers, sent).await
        };
        (head, body, Box::pin(sending))
    }
}
