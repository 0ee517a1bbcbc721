//! Forwards one request and returns its response.

use std::rc::Rc;
use std::time::Duration;

use http::header::HOST;
use http::uri::Authority;
use http::{Method, Request, Response, StatusCode, Version};
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::body::{Relay, RequestBody, ResponseBody};
use super::downstream::Downstream;
use super::exchange::Exchange;
use super::headers::{self, Hop};
use super::host;
use super::pool::{ConnectionPool, Lease, SendError};
use super::refusal::{self, Reason};
use crate::audit::{Ending, Event, RequestHead};
use crate::config::HostHeader;
use crate::net::connect::Failure;

/// How much of an unsent request is read, and for how long, so that its failure can name it.
const UNSENT_BYTES: usize = 1 << 20;
const UNSENT_PATIENCE: Duration = Duration::from_secs(1);

/// A request that the proxy answers itself.
struct Refusal(Reason, StatusCode, &'static str);

/// What the response needs to know of its request.
struct Forwarding {
    exchange: Rc<Exchange>,
    pool: Rc<ConnectionPool>,
    client_version: Version,
    is_upgrade: bool,
    /// The client's scheme and Host, when the upstream sees another.
    replaced_origin: Option<(&'static str, Authority)>,
}

pub fn forward(
    client: &Rc<Downstream>,
    request: Request<Incoming>,
) -> impl Future<Output = Result<Response<ResponseBody>, std::convert::Infallible>> + use<> {
    client.request_arrived();
    let has_body = !request.body().is_end_stream();
    // Boxed because hyper keeps room for this future for as long as the connection lives.
    let prepared = prepare(client, request).map(|(forwarding, request)| Box::pin(forwarding.send(request)));
    if let Err(Refusal(reason, ..)) = &prepared {
        client.left_input_unread.set(has_body);
        client.refused(*reason);
    }
    async move {
        Ok(match prepared {
            Ok(sending) => sending.await,
            Err(Refusal(_, status, why)) => refusal::response(status, None, why),
        })
    }
}

fn prepare(client: &Rc<Downstream>, request: Request<Incoming>) -> Result<(Forwarding, Request<RequestBody>), Refusal> {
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
    let host_name = host.as_ref().map(Authority::host);

    let view = client.worker.view();
    let chosen = view.routes.choose(client.listener, host_name);
    let pool = view.pools[chosen.ok_or(Refusal(
        Reason::Host,
        StatusCode::MISDIRECTED_REQUEST,
        "no upstream is configured for this Host",
    ))?]
    .clone();
    let route = &pool.route;
    if host_name.is_some_and(|name| !route.admits(name)) {
        return Err(Refusal(
            Reason::Host,
            StatusCode::FORBIDDEN,
            "this Host header is refused, as a guard against DNS rebinding; use localhost or set --public-url",
        ));
    }

    let trusted = &view.routes.trusted_proxies;
    let head = RequestHead {
        method: parts.method.clone(),
        uri: parts.uri.clone(),
        headers: parts.headers.clone(),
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
    hop.upgrade.take_if(|_| !is_upgrade);
    hop.pass_on(&mut parts.headers);

    let keeps_host = route.upstream.host_header == HostHeader::Preserve && host.is_some();
    let replaced_host = if keeps_host { None } else { parts.headers.insert(HOST, route.authority.clone()) };
    let replaced_origin = host.filter(|_| !keeps_host).map(|host| (client.peer.scheme(&parts.headers, trusted), host));
    if route.upstream.forwarded_headers {
        client.peer.announce(&mut parts.headers, replaced_host.as_ref());
    }

    let exchange = Exchange::open(client.worker.taps.open(&route.engine, head), client.clone());
    let body = RequestBody::new(incoming, exchange.clone());
    Ok((
        Forwarding { exchange, pool, client_version: parts.version, is_upgrade, replaced_origin },
        Request::from_parts(parts, body),
    ))
}

impl Forwarding {
    async fn send(self, request: Request<RequestBody>) -> Response<ResponseBody> {
        match self.pool.send(request, self.is_upgrade).await {
            Ok((response, lease)) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                Box::pin(self.switch(response, lease)).await
            }
            Ok((response, lease)) => self.relay(response, lease),
            Err(SendError::Upstream { failure, unsent }) => Box::pin(self.fail(failure, unsent)).await,
            Err(SendError::Client) => {
                self.exchange.client.refused(Reason::Malformed);
                refusal::response(StatusCode::BAD_REQUEST, None, "the request's body is malformed or incomplete")
            }
        }
    }

    fn observe_head(&self, head: &mut http::response::Parts) {
        if let Some((scheme, host)) = &self.replaced_origin {
            let route = &self.pool.route;
            host::map_location(&mut head.headers, &route.upstream.url, || route.client_origin(scheme, host));
        }
        self.exchange.forget_request();
        self.exchange.observe(Event::ResponseHead { status: head.status, headers: head.headers.clone() });
    }

    fn relay(self, response: Response<Incoming>, lease: Lease) -> Response<ResponseBody> {
        let (mut head, incoming) = response.into_parts();
        self.observe_head(&mut head);
        let Hop { other_codings, idle_timeout, .. } = Hop::take(&mut head.headers);
        Hop { other_codings, ..Hop::default() }.pass_on(&mut head.headers);
        if head.version == Version::HTTP_2 && self.client_version == Version::HTTP_11 {
            headers::frame_for_http1(&mut head.headers, &incoming);
        }
        // hyper lowers it for an HTTP/1.0 client; an HTTP/1.0 upstream must not.
        head.version = Version::HTTP_11;
        Response::from_parts(
            head,
            ResponseBody::Relayed(Relay::new(incoming, self.exchange, self.pool, lease, idle_timeout)),
        )
    }

    async fn switch(self, response: Response<Incoming>, lease: Lease) -> Response<ResponseBody> {
        let upstream = match lease {
            Lease::Http1(connection) if self.is_upgrade => connection.into_tunnel_end().await,
            _ => None,
        };
        let Some(upstream) = upstream else {
            return self.fail(Failure::Unreachable("it switched protocols without being asked".into()), None).await;
        };
        // Its Connection and Upgrade headers hold for the client's hop too.
        let (mut head, _) = response.into_parts();
        self.observe_head(&mut head);
        self.exchange.end(Ending::Complete);
        self.exchange.client.tunnel.set(Some(upstream));
        self.exchange.client.is_last_write.set(true);
        Response::from_parts(head, ResponseBody::Own(Default::default()))
    }

    async fn fail(self, failure: Failure, unsent: Option<RequestBody>) -> Response<ResponseBody> {
        if let Some(body) = unsent {
            let mut body = http_body_util::Limited::new(body, UNSENT_BYTES);
            let read_all = async { while let Some(Ok(_)) = body.frame().await {} };
            let _ = tokio::time::timeout(UNSENT_PATIENCE, read_all).await;
        }
        let (status, what) = match failure {
            Failure::Exhausted(_) => {
                self.exchange.client.refused(Reason::Descriptors);
                (StatusCode::SERVICE_UNAVAILABLE, "the proxy cannot open another connection")
            }
            _ => (StatusCode::BAD_GATEWAY, "no response from the upstream MCP server"),
        };
        let response =
            refusal::response(status, self.exchange.request_id().as_deref(), &format!("{what}: {}", failure.cause()));
        self.exchange.end(match failure {
            Failure::Unreachable(cause) => Ending::Unreachable(cause),
            Failure::TlsInvalid(cause) => Ending::TlsInvalid(cause),
            Failure::Exhausted(_) => Ending::Aborted,
        });
        response
    }
}
