//! An HTTP client that adds nothing but Host, and never pools or retries.

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderName, Method, Request, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::{Authority, Body, whole, within};

pub fn request(method: Method, url: &str, body: Body) -> Request<Body> {
    Request::builder().method(method).uri(url).body(body).unwrap()
}

pub fn get(url: &str) -> Request<Body> {
    request(Method::GET, url, whole(""))
}

/// With the headers that MCP asks of a client.
pub fn post(url: &str, message: impl ToString) -> Request<Body> {
    request(Method::POST, url, whole(message.to_string()))
        .with(CONTENT_TYPE.as_str(), "application/json")
        .with(ACCEPT.as_str(), "application/json, text/event-stream")
}

/// Appends a header to a request or response.
pub trait With {
    fn with(self, name: &str, value: &str) -> Self;
}

impl With for Request<Body> {
    fn with(mut self, name: &str, value: &str) -> Self {
        self.headers_mut().append(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }
}

impl With for Response<Body> {
    fn with(mut self, name: &str, value: &str) -> Self {
        self.headers_mut().append(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }
}

/// One exchange on a new HTTP/1.1 connection to the address in the request's URL.
pub async fn send(request: Request<Body>) -> Reply {
    let address = request.uri().authority().unwrap().as_str().parse().unwrap();
    Connection::open(address, Http::One).await.send(request).await
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub trailers: Option<HeaderMap>,
}

impl Reply {
    pub async fn read(response: Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        let body = within("the response's end", body.collect()).await.unwrap();
        Self { status: head.status, headers: head.headers, trailers: body.trailers().cloned(), body: body.to_bytes() }
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Http {
    One,
    Two,
}

enum Sender {
    One(http1::SendRequest<Body>),
    Two(http2::SendRequest<Body>),
}

/// Dropping it, with any response that is still open, closes the socket.
pub struct Connection {
    sender: Sender,
    _task: JoinSet<hyper::Result<()>>,
}

impl Connection {
    pub async fn open(address: SocketAddr, http: Http) -> Self {
        Self::over(tcp(address).await, http).await
    }

    pub async fn open_tls(address: SocketAddr, http: Http, trusted: &Authority, name: &str) -> io::Result<Self> {
        let connector = trusted.connector(if http == Http::Two { "h2" } else { "http/1.1" });
        let stream = connector.connect(name.to_owned().try_into().unwrap(), tcp(address).await);
        Ok(Self::over(within("the TLS handshake", stream).await?, http).await)
    }

    async fn over(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, http: Http) -> Self {
        let (stream, mut task) = (TokioIo::new(stream), JoinSet::new());
        let sender = if http == Http::Two {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), stream).await.unwrap();
            task.spawn(connection);
            Sender::Two(sender)
        } else {
            let (sender, connection) = http1::handshake(stream).await.unwrap();
            task.spawn(connection);
            Sender::One(sender)
        };
        Self { sender, _task: task }
    }

    pub async fn send(&mut self, request: Request<Body>) -> Reply {
        Reply::read(self.start(request).await.unwrap()).await
    }

    /// Waits only for the response's head. The request's URL gives its Host, unless it has that header.
    pub async fn start(&mut self, mut request: Request<Body>) -> hyper::Result<Response<Incoming>> {
        within("a response's head", async {
            match &mut self.sender {
                Sender::Two(sender) => sender.send_request(request).await,
                Sender::One(sender) => {
                    let url = std::mem::take(request.uri_mut());
                    request.headers_mut().entry(HOST).or_insert(url.authority().unwrap().as_str().parse().unwrap());
                    *request.uri_mut() = Uri::from(url.path_and_query().unwrap().clone());
                    sender.ready().await?;
                    sender.send_request(request).await
                }
            }
        })
        .await
    }
}

pub(super) async fn tcp(address: SocketAddr) -> TcpStream {
    let stream = within("a connection", TcpStream::connect(address)).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}
