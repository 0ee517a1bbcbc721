//! Scripted upstreams. Each speaks HTTP/1.1 and HTTP/2, and closes every connection when dropped.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::{Body, Feed, Identity, With, fed, whole, within};

pub fn response(status: u16, body: Body) -> Response<Body> {
    Response::builder().status(status).body(body).unwrap()
}

pub fn json_response(message: impl ToString) -> Response<Body> {
    response(200, whole(message.to_string())).with("content-type", "application/json")
}

/// A healthy SSE response, and the feed for its events.
pub fn event_stream() -> (Feed, Response<Body>) {
    let (feed, body) = fed();
    (feed, response(200, body).with("content-type", "text/event-stream").with("x-accel-buffering", "no"))
}

pub async fn read_json(request: Request<Incoming>) -> Value {
    serde_json::from_slice(&request.into_body().collect().await.unwrap().to_bytes()).unwrap()
}

pub fn ping(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "ping"})
}

/// A handler that answers any request with an empty result.
pub async fn pong(request: Request<Incoming>) -> Response<Body> {
    json_response(json!({"jsonrpc": "2.0", "id": read_json(request).await["id"], "result": {}}))
}

#[derive(Default)]
pub struct Serving<'a> {
    pub tls: Option<&'a Identity>,
    /// Its SETTINGS_MAX_CONCURRENT_STREAMS.
    pub max_streams: Option<u32>,
}

pub struct Upstream {
    pub address: SocketAddr,
    /// Its MCP endpoint.
    pub url: String,
    connections: Arc<AtomicUsize>,
    _task: JoinSet<()>,
}

impl Upstream {
    pub async fn start<F>(handler: impl Fn(Request<Incoming>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        Self::start_with(Serving::default(), handler).await
    }

    pub async fn start_with<F>(
        serving: Serving<'_>,
        handler: impl Fn(Request<Incoming>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, tls) = (listener.local_addr().unwrap(), serving.tls.map(Identity::acceptor));
        let url = format!("{}://{address}/mcp", if tls.is_some() { "https" } else { "http" });
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().auto_date_header(false);
        builder.http2().auto_date_header(false).max_concurrent_streams(serving.max_streams);
        let handler = Arc::new(handler);
        let service = service_fn(move |request| {
            let response = handler(request);
            async { Ok::<_, Infallible>(response.await) }
        });

        let (connections, mut task) = (Arc::<AtomicUsize>::default(), JoinSet::new());
        let accepted = connections.clone();
        task.spawn(async move {
            let mut open = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                accepted.fetch_add(1, Relaxed);
                stream.set_nodelay(true).unwrap();
                let (builder, service, tls) = (builder.clone(), service.clone(), tls.clone());
                open.spawn(async move {
                    match tls {
                        Some(tls) => builder.serve_connection(TokioIo::new(tls.accept(stream).await?), service).await,
                        None => builder.serve_connection(TokioIo::new(stream), service).await,
                    }
                });
            }
        });
        Self { address, url, connections, _task: task }
    }

    /// An upstream whose requests the test answers itself, one by one.
    pub async fn manual(serving: Serving<'_>) -> (Self, Calls) {
        let (calls, receiver) = mpsc::unbounded_channel();
        let upstream = Self::start_with(serving, move |request| {
            let (answer, answered) = oneshot::channel();
            let _ = calls.send((request, Answer(answer)));
            async { answered.await.unwrap_or_else(|_| response(500, whole("the test gave no answer"))) }
        });
        (upstream.await, Calls(receiver))
    }

    /// How many it has accepted.
    pub fn connections(&self) -> usize {
        self.connections.load(Relaxed)
    }
}

pub struct Calls(mpsc::UnboundedReceiver<(Request<Incoming>, Answer)>);

impl Calls {
    pub async fn next(&mut self) -> (Request<Incoming>, Answer) {
        within("a request at the upstream", self.0.recv()).await.unwrap()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub struct Answer(oneshot::Sender<Response<Body>>);

impl Answer {
    pub fn send(self, response: Response<Body>) {
        self.0.send(response).expect("the caller has gone");
    }

    pub async fn caller_gone(&mut self) {
        within("the caller to go", self.0.closed()).await;
    }
}
