//! A proxy between a client and an upstream that the test plays itself.

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;

use crate::support::*;

pub const EVENT: &str = "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n";
pub const GET: &str = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n";
pub const NO_CONTENT: &str = "HTTP/1.1 204 No Content\r\n\r\n";

#[derive(Clone, Copy, Debug)]
pub struct Hops {
    pub client: Http,
    pub upstream: Http,
    /// On both sides.
    pub tls: bool,
}

impl Hops {
    pub const PLAIN: Self = Self { client: Http::One, upstream: Http::One, tls: false };

    pub fn all() -> impl Iterator<Item = Self> {
        let http = |bit| if bit == 0 { Http::One } else { Http::Two };
        (0..8).map(move |bits| Self { client: http(bits & 1), upstream: http(bits & 2), tls: bits & 4 != 0 })
    }
}

pub struct Rig {
    pub proxy: Proxy,
    pub upstream: Upstream,
    pub calls: Calls,
    hops: Hops,
    authority: Authority,
}

impl Rig {
    pub async fn start(hops: Hops, flags: &[&str]) -> Self {
        // Shown if the test fails.
        println!("{hops:?}");
        let authority = Authority::new();
        let identity = authority.issue("127.0.0.1");
        let serving = Serving { tls: hops.tls.then_some(&identity), ..Serving::default() };
        let (upstream, calls) = Upstream::manual(serving).await;
        let mut flags = flags.to_vec();
        if hops.tls {
            flags.extend(["--tls-cert", &identity.certificate, "--tls-key", &identity.key]);
            flags.extend(["--upstream-ca", &authority.file]);
        }
        match (hops.upstream, hops.tls) {
            (Http::One, true) => flags.push("--upstream-protocol=http1"),
            (Http::Two, false) => flags.push("--upstream-protocol=http2"),
            _ => {}
        }
        Self { proxy: Proxy::start(&upstream.url, &flags).await, upstream, calls, hops, authority }
    }

    pub async fn connect(&self) -> Connection {
        if self.hops.tls {
            Connection::open_tls(self.proxy.address(), self.hops.client, &self.authority, "127.0.0.1").await.unwrap()
        } else {
            Connection::open(self.proxy.address(), self.hops.client).await
        }
    }

    /// One whole exchange: what the upstream received, and what the client did.
    pub async fn exchange(&mut self, request: Request<Body>, response: Response<Body>) -> (Received, Reply) {
        let mut connection = self.connect().await;
        let serve = async {
            let (request, answer) = self.calls.next().await;
            let (head, body) = request.into_parts();
            let body = within("the request's end", body.collect()).await.unwrap();
            answer.send(response);
            Received { head, trailers: body.trailers().cloned(), body: body.to_bytes() }
        };
        tokio::join!(serve, connection.send(request))
    }

    /// An event stream whose head has reached the client.
    pub async fn stream(&mut self) -> Stream {
        let connection = self.connect().await;
        Stream::open(connection, &self.proxy.url(), &mut self.calls).await
    }

    pub async fn assert_serves(&mut self) {
        let (_, reply) = self.exchange(get(&format!("{}/health", self.proxy.url())), response(200, whole("ok"))).await;
        assert_eq!(reply.text(), "ok");
    }
}

pub struct Received {
    pub head: http::request::Parts,
    pub body: bytes::Bytes,
    pub trailers: Option<http::HeaderMap>,
}

pub struct Stream {
    pub feed: Feed,
    pub body: Incoming,
    pub connection: Connection,
}

impl Stream {
    pub async fn open(mut connection: Connection, url: &str, calls: &mut Calls) -> Self {
        let (feed, events) = event_stream();
        let serve = async { calls.next().await.1.send(events) };
        let ((), response) = tokio::join!(serve, connection.start(get(url).with("accept", "text/event-stream")));
        Self { feed, body: response.unwrap().into_body(), connection }
    }

    pub async fn assert_flows(&mut self) {
        assert!(self.feed.send(EVENT).await);
        expect_next(&mut self.body, EVENT).await;
    }
}

pub async fn assert_cut(body: Incoming) {
    assert!(within("the cut", body.collect()).await.is_err(), "the body ended as if it were whole");
}

/// A proxy before an upstream that speaks raw TCP.
pub async fn raw(flags: &[&str]) -> (Proxy, RawUpstream) {
    let upstream = RawUpstream::start().await;
    (Proxy::start(&upstream.url, flags).await, upstream)
}

/// A new connection on which these bytes have been sent.
pub async fn sent(proxy: &Proxy, bytes: impl AsRef<[u8]>) -> Wire {
    let mut client = Wire::connect(proxy.address()).await;
    client.write(bytes).await;
    client
}

#[track_caller]
pub fn assert_status(response: &str, status: u16) {
    assert_eq!(response.split(' ').nth(1), Some(status.to_string().as_str()), "{response}");
}

/// Asserts that the proxy answered by itself, and gave this reason.
#[track_caller]
pub fn assert_own_error(reply: &Reply, status: u16, reason: &str) {
    assert_eq!(reply.status, status, "{reply:?}");
    assert_eq!(reply.headers["content-type"], "application/json");
    let message = reply.json()["error"]["message"].as_str().unwrap().to_owned();
    assert_has(&message, "mcp-lookout proxy: ");
    assert_has(&message, reason);
}

impl Proxy {
    pub async fn has_refused(&self, reason: &str, count: u32) {
        self.metric_becomes("connections_refused_total", &[("reason", reason)], count.into()).await;
    }

    pub async fn races(&self, result: &str) -> f64 {
        self.metric("upstream_races_total", &[("result", result)]).await
    }

    /// Starts it with this file, and flags for nothing but free ports.
    pub async fn with_config(file: &str) -> Self {
        Self::spawn(&mut lookout(&["proxy", "--config", file])).await
    }
}
