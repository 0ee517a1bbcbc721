//! Forwards one request and returns its response.

use std::rc::Rc;
use std::time::Duration;

use http::header::{CONNECTION, HOST};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Version};
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::body::{BodyError, Relay, RequestBody, ResponseBody};
use super::downstream::Downstream;
use super::exchange::ProxiedExchange;
use super::headers::{self, Hop};
use super::pool::{ConnectionPool, UpstreamConnection};
use super::refusal::{self, Reason};
use super::resend::UpstreamBody;
use super::routes::Unrouted;
use super::send::{SendError, send};
use super::{host, keep_alive};
use crate::audit::{Ending, Event, RequestHead};
use crate::config::HostHeader;
use crate::net::connect::RequestError;
use crate::protocol::HeaderList;

/// How much of an unsent request is read, and for how long, so that its failure can name it.
const UNSENT_BYTES: usize = 1 << 20;
const UNSENT_PATIENCE: Duration = Duration::from_secs(1);

/// A request that the proxy answers itself.
struct Refusal(Reason, StatusCode, &'static str);

/// What the response needs to know of its request.
struct Forwarding {
    exchange: Rc<ProxiedExchange>,
    pool: Rc<ConnectionPool>,
    client_version: Version,
    is_upgrade: bool,
    /// The client's scheme and Host, when the upstream sees another.
    replaced_origin: Option<(&'static str, Authority)>,
}

/// An error ends the client's connection, or its HTTP/2 stream, with no response.
pub fn forward(
    client: &Rc<Downstream>,
    request: Request<Incoming>,
) -> impl Future<Output = Result<Response<ResponseBody>, BodyError>> + use<> {
    client.request_arrived();
    let has_body = !request.body().is_end_stream();
    // Boxed because hyper keeps room for this future for as long as the connection lives.
    let prepared = prepare(client, request).map(|(forwarding, request)| Box::pin(forwarding.send(request)));
    if let Err(Refusal(reason, ..)) = &prepared {
        client.left_input_unread.set(has_body);
        client.refused(*reason);
    }
    async move {
        match prepared {
            Ok(sending) => sending.await,
            Err(Refusal(_, status, why)) => Ok(refusal::response(status, None, why)),
        }
    }
}

fn prepare(
    client: &Rc<Downstream>,
    request: Request<Incoming>,
) -> Result<(Forwarding, Box<Request<UpstreamBody>>), Refusal> {
    let (mut parts, incoming) = request.into_parts();
    if client.is_surplus {
        return Err(Refusal(
            Reason::ConnectionLimit,
            StatusCode::SERVICE_UNAVAILABLE,
            "too many open connections (max_connections)",
        ));
    }
    if parts.method == Method::CONNECT {
        return Err(Refusal(
            Reason::Malformed,
            StatusCode::METHOD_NOT_ALLOWED,
            "CONNECT is not served; this is a reverse proxy",
        ));
    }
    let host = host::normalise(&mut parts)
        .map_err(|_| Refusal(Reason::Malformed, StatusCode::BAD_REQUEST, "the Host header is repeated or invalid"))?;

    let routing = client.worker.routing();
    let pool = match routing.routes.choose(client.listener, host.as_ref(), parts.uri.path()) {
        Ok(chosen) => routing.pools[chosen].clone(),
        Err(Unrouted::Host) => {
            return Err(Refusal(
                Reason::Host,
                StatusCode::MISDIRECTED_REQUEST,
                "no upstream is configured for this Host",
            ));
        }
        // Clients that look for OAuth metadata try the next address after a 404.
        Err(Unrouted::Path) => {
            return Err(Refusal(Reason::Path, StatusCode::NOT_FOUND, "no upstream is configured for this path"));
        }
    };
    let route = &pool.route;
    if host.as_ref().is_some_and(|host| !route.admits(host)) {
        return Err(Refusal(
            Reason::Host,
            StatusCode::FORBIDDEN,
            "this Host header is refused, as a guard against DNS rebinding; use localhost or set --public-url",
        ));
    }

    let trusted = &routing.routes.trusted_proxies;
    let head = RequestHead {
        method: parts.method.clone(),
        uri: parts.uri.clone(),
        headers: HeaderList::from(&parts.headers),
        address: Some(client.peer.caller(&parts.headers, trusted)),
    };
    let mut hop = Hop::take(&mut parts.headers);
    // The upstream might frame such a body otherwise than we did.
    if hop.other_codings.is_some() {
        return Err(Refusal(
            Reason::Malformed,
            StatusCode::NOT_IMPLEMENTED,
            "the only Transfer-Encoding of a request is chunked",
        ));
    }
    let is_upgrade = hop.upgrade.is_some() && parts.version == Version::HTTP_11;
    if !is_upgrade {
        hop.upgrade = None;
    }
    hop.pass_on(&mut parts.headers);

    let mut replaced_host = None;
    let mut replaced_origin = None;
    if route.upstream.host_header == HostHeader::Upstream || host.is_none() {
        replaced_host = parts.headers.insert(HOST, route.authority.clone());
        replaced_origin = host.map(|host| (client.peer.scheme(&parts.headers, trusted), host));
    }
    if route.upstream.forwarded_headers {
        client.peer.announce(&mut parts.headers, replaced_host.as_ref());
    }

    let exchange = ProxiedExchange::open(client.worker.taps.open(&route.engine, head), client.clone());
    let body = UpstreamBody::Once(RequestBody::new(incoming, exchange.clone()));
    Ok((
        Forwarding { exchange, pool, client_version: parts.version, is_upgrade, replaced_origin },
        // Each future that it passes through would otherwise copy it, and keep room for it.
        Box::new(Request::from_parts(parts, body)),
    ))
}

impl Forwarding {
    async fn send(self, request: Box<Request<UpstreamBody>>) -> Result<Response<ResponseBody>, BodyError> {
        match send(&self.pool, &self.exchange.client, request, self.is_upgrade).await {
            Ok((response, upstream)) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                Ok(Box::pin(self.switch(response, upstream)).await)
            }
            Ok((response, upstream)) => Ok(self.relay(response, upstream)),
            Err(error) => Box::pin(self.fail(error)).await,
        }
    }

    fn observe_head(&self, head: &mut http::response::Parts) {
        if let Some((scheme, host)) = &self.replaced_origin {
            let route = &self.pool.route;
            host::map_location(&mut head.headers, &route.upstream.url, || route.client_origin(scheme, host));
        }
        self.exchange.forget_request();
        self.exchange.observe(Event::ResponseHead { status: head.status, headers: HeaderList::from(&head.headers) });
    }

    fn relay(self, response: Response<Incoming>, upstream: UpstreamConnection) -> Response<ResponseBody> {
        let (mut head, incoming) = response.into_parts();
        self.observe_head(&mut head);
        let Hop { other_codings, idle_timeout, closes, .. } = Hop::take(&mut head.headers);
        // An HTTP/2 server refuses the rest of an upload by a reset that comes after the head.
        if closes || head.version != Version::HTTP_11 {
            self.close_if_uploading(&mut head.headers);
        }
        let reuse_time = keep_alive::reuse_time(&self.pool.route, self.client_version, head.status, idle_timeout);
        Hop { other_codings, ..Hop::default() }.pass_on(&mut head.headers);
        if head.version == Version::HTTP_2 && self.client_version == Version::HTTP_11 {
            headers::frame_for_http1(&mut head.headers, &incoming);
        }
        // hyper lowers it for an HTTP/1.0 client; an HTTP/1.0 upstream must not.
        head.version = Version::HTTP_11;
        Response::from_parts(head, ResponseBody::Relayed(Relay::new(incoming, self.exchange, upstream, reuse_time)))
    }

    async fn switch(self, response: Response<Incoming>, upstream: UpstreamConnection) -> Response<ResponseBody> {
        let upstream = match upstream {
            UpstreamConnection::Http1(connection) if self.is_upgrade => connection.into_tunnel_end().await,
            _ => None,
        };
        let Some(upstream) = upstream else {
            return self.report(RequestError::Unreachable("it switched protocols without being asked".into()));
        };
        // Its Connection and Upgrade headers hold for the client's hop too.
        let (mut head, _) = response.into_parts();
        self.observe_head(&mut head);
        self.exchange.end(Ending::Complete);
        self.exchange.client.tunnel.set(Some(upstream));
        self.exchange.client.is_last_write.set(true);
        Response::from_parts(head, ResponseBody::Own(Default::default()))
    }

    async fn fail(self, error: SendError) -> Result<Response<ResponseBody>, BodyError> {
        let client = &self.exchange.client;
        match error {
            SendError::Upstream { failure, unsent } => {
                if let Some(body) = unsent {
                    let mut body = http_body_util::Limited::new(body, UNSENT_BYTES);
                    let read_all = async { while let Some(Ok(_)) = body.frame().await {} };
                    let _ = tokio::time::timeout(UNSENT_PATIENCE, read_all).await;
                }
                Ok(self.report(failure))
            }
            // Clients know what to do when a kept connection closes, and many repeat the request. None repeats on a 502.
            SendError::ReusedConnection { failure } => {
                self.exchange.end(failure.map_or(Ending::Aborted, ending));
                Err(BodyError)
            }
            SendError::HeadTooLarge(failure) => {
                client.refused(Reason::HeaderSize);
                Ok(self.answer(StatusCode::BAD_GATEWAY, failure.cause(), Ending::Aborted))
            }
            SendError::TooLargeToResend => {
                let why = "the upstream did not process this request, which is too large to be sent again; repeat it";
                Ok(self.answer(StatusCode::SERVICE_UNAVAILABLE, why, Ending::Aborted))
            }
            SendError::Client => {
                client.refused(Reason::Malformed);
                Ok(refusal::response(StatusCode::BAD_REQUEST, None, "the request's body is malformed or incomplete"))
            }
        }
    }

    fn report(&self, failure: RequestError) -> Response<ResponseBody> {
        let (status, what) = match failure {
            RequestError::Exhausted(_) => {
                self.exchange.client.refused(Reason::Descriptors);
                (StatusCode::SERVICE_UNAVAILABLE, "the proxy cannot open another connection")
            }
            _ => (StatusCode::BAD_GATEWAY, "no response from the upstream MCP server"),
        };
        self.answer(status, &format!("{what}: {}", failure.cause()), ending(failure))
    }

    /// Ends the exchange with a response of our own.
    fn answer(&self, status: StatusCode, why: &str, ending: Ending) -> Response<ResponseBody> {
        let mut response = refusal::response(status, self.exchange.request_id().as_deref(), why);
        self.close_if_uploading(response.headers_mut());
        self.exchange.end(ending);
        response
    }

    /// For when nobody may read the rest of the request. Its connection then closes, so the client must not keep it.
    fn close_if_uploading(&self, headers: &mut HeaderMap) {
        if self.client_version != Version::HTTP_2 && self.exchange.client.left_input_unread.get() {
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
    }
}

fn ending(failure: RequestError) -> Ending {
    match failure {
        RequestError::Unreachable(cause) => Ending::Unreachable(cause),
        RequestError::TlsInvalid(cause) => Ending::TlsInvalid(cause),
        RequestError::Exhausted(_) => Ending::Aborted,
    }
}
