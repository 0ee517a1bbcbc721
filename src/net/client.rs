//! The HTTP(S) client of our own commands. Each request gets a fresh connection, no redirect is followed,
//! and only connecting has a deadline.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http::header::HOST;
use http::{HeaderMap, Method, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::RootCertStore;
use tokio::task::JoinSet;
use url::{Position, Url};

use super::connect::{ConnectOptions, Connector, Protocol, RequestError, cause};

pub const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// Talks to one origin only, so what is meant for it cannot reach another.
pub struct HttpClient {
    connector: Connector,
    scheme: String,
    authority: String,
}

impl HttpClient {
    /// With no `roots`, an https server is verified against the system's.
    pub fn new(url: &Url, roots: Option<Arc<RootCertStore>>, connect_timeout: Duration) -> Result<Self> {
        Self::with_options(url, ConnectOptions { roots, ..ConnectOptions::default() }, connect_timeout)
    }

    pub fn with_options(url: &Url, options: ConnectOptions, connect_timeout: Duration) -> Result<Self> {
        Ok(Self {
            connector: Connector::new(url, options, Protocol::Auto, connect_timeout)?,
            scheme: url.scheme().to_owned(),
            authority: url[Position::BeforeHost..Position::AfterPort].to_owned(),
        })
    }

    /// `target` is a path with its query. Returns once the response's head has arrived.
    pub async fn send(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<ClientResponse, RequestError> {
        let connected = self.connector.connect().await?;
        let named = headers.remove(HOST);
        let authority = named.as_ref().and_then(|host| host.to_str().ok()).unwrap_or(&self.authority);
        let request = if connected.is_http2 {
            Request::builder().uri(format!("{}://{authority}{target}", self.scheme))
        } else {
            Request::builder().uri(target).header(HOST, authority)
        };
        let mut request = request
            .method(method)
            .body(Full::new(body))
            .map_err(|error| RequestError::Unreachable(format!("the URL cannot be requested: {error}")))?;
        request.headers_mut().extend(headers);
        request.headers_mut().entry(http::header::USER_AGENT).or_insert(http::HeaderValue::from_static(USER_AGENT));

        let mut connection = JoinSet::new();
        let socket = TokioIo::new(connected.socket);
        let response = async {
            if connected.is_http2 {
                let (mut sender, driver) = http2::handshake(TokioExecutor::new(), socket).await?;
                connection.spawn(driver);
                sender.send_request(request).await
            } else {
                let (mut sender, driver) = http1::handshake(socket).await?;
                connection.spawn(driver);
                sender.send_request(request).await
            }
        };
        let (head, body) = response.await.map_err(|error| RequestError::no_response(&error))?.into_parts();
        Ok(ClientResponse {
            status: head.status,
            headers: head.headers,
            not_after: connected.not_after,
            body,
            _connection: connection,
        })
    }
}

/// A response whose body is still arriving. Dropping it closes the connection.
pub struct ClientResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// When the server's verified certificate expires.
    pub not_after: Option<SystemTime>,
    body: Incoming,
    _connection: JoinSet<hyper::Result<()>>,
}

impl ClientResponse {
    /// The next piece of the body as it was sent, or `None` at its clean end. Safe to cancel.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        while let Some(frame) = self.body.frame().await {
            if let Ok(data) = frame.map_err(|error| anyhow!(cause(&error)))?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }
}

impl From<RequestError> for anyhow::Error {
    fn from(failure: RequestError) -> Self {
        anyhow!("{}", failure.cause())
    }
}
