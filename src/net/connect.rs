//! Opens connections to one server: the link, TLS and the choice of HTTP version.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use rustls::RootCertStore;
use rustls::pki_types::ServerName;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use url::Url;

use super::dial::Dialer;
use super::identity::Identity;
use super::link::{self, Link};
use super::socket::{ByteStream, Socket};
use super::{tcp, tls};

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// By ALPN over TLS, else HTTP/1.1.
    Auto,
    Http1,
    /// In clear text, by prior knowledge.
    Http2,
}

/// Why a request got no response.
pub enum RequestError {
    Unreachable(String),
    TlsInvalid(String),
    /// This machine ran out of descriptors, ports or memory.
    Exhausted(String),
}

impl RequestError {
    /// The connection was there, and broke before the response's head.
    pub fn no_response(error: &hyper::Error) -> Self {
        if error.is_parse_too_large() {
            return Self::Unreachable("the response's head has too many fields or exceeds max_header_size".into());
        }
        let what =
            if error.is_parse() { "the response is not valid HTTP" } else { "the connection ended before a response" };
        Self::Unreachable(format!("{what}: {}", cause(error)))
    }

    pub fn cause(&self) -> &str {
        let (Self::Unreachable(cause) | Self::TlsInvalid(cause) | Self::Exhausted(cause)) = self;
        cause
    }

    pub(super) fn during(step: &str, error: &io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(fault)) => Self::TlsInvalid(tls::diagnose(fault)),
            Some(rustls::Error::InvalidMessage(_)) => {
                Self::Unreachable("the server does not speak TLS on this port; should the URL be http://?".into())
            }
            _ if tcp::is_out_of_resources(error) => Self::Exhausted(error.to_string()),
            _ => Self::Unreachable(format!("{step} failed: {error}")),
        }
    }
}

/// The innermost error, which says the most.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// An open connection on which nothing has been sent.
pub struct Connected {
    pub socket: Socket,
    pub is_http2: bool,
    /// When the server's verified certificate expires.
    pub not_after: Option<SystemTime>,
}

/// What a network may ask of those who connect, beyond the URL.
#[derive(Clone, Default)]
pub struct ConnectOptions {
    /// Without them, an https server is verified against the system's.
    pub roots: Option<Arc<RootCertStore>>,
    /// Shown to a server that asks for a client certificate.
    pub identity: Option<Identity>,
    pub link: Link,
}

#[derive(Clone)]
struct Tls {
    name: ServerName<'static>,
    usual: TlsConnector,
    http1: TlsConnector,
}

#[derive(Clone)]
pub struct Connector {
    dialer: Arc<Dialer>,
    pub link: Link,
    tls: Option<Tls>,
    protocol: Protocol,
    timeout: Duration,
    has_small_buffer: bool,
}

impl Connector {
    pub fn new(url: &Url, options: ConnectOptions, protocol: Protocol, timeout: Duration) -> anyhow::Result<Self> {
        let ConnectOptions { roots, identity, link } = options;
        let mut connector =
            Self { dialer: Arc::new(Dialer::to(url)?), link, tls: None, protocol, timeout, has_small_buffer: false };
        if url.scheme() == "https" {
            let roots = roots.map_or_else(tls::system_roots, Ok)?;
            let offered: &[&[u8]] = match protocol {
                Protocol::Auto => &[tls::HTTP2, tls::HTTP1],
                Protocol::Http1 => &[tls::HTTP1],
                Protocol::Http2 => &[tls::HTTP2],
            };
            connector.tls = Some(Tls {
                name: connector.dialer.host().to_owned().try_into().context("the URL's host cannot be named in TLS")?,
                usual: tls::connector(roots.clone(), identity.as_ref(), offered)?,
                http1: tls::connector(roots, identity.as_ref(), &[tls::HTTP1])?,
            });
        }
        Ok(connector)
    }

    pub fn with_small_buffer(self, has_small_buffer: bool) -> Self {
        Self { has_small_buffer, ..self }
    }

    pub async fn connect(&self) -> Result<Connected, RequestError> {
        self.in_time(self.open(false)).await
    }

    /// Opens the link and closes it again, to learn whether the server still listens.
    pub async fn check(&self) -> Result<(), RequestError> {
        match &self.link {
            Link::Direct => self.in_time(self.dialer.connect()).await.map(drop),
            Link::Proxy(proxy) => self.in_time(proxy.tunnel_to(&self.dialer.authority())).await.map(drop),
            Link::Socket(path) => self.in_time(link::connect_unix(path)).await.map(drop),
        }
    }

    pub async fn in_time<T>(&self, step: impl Future<Output = Result<T, RequestError>>) -> Result<T, RequestError> {
        timeout(self.timeout, step).await.unwrap_or_else(|_| Err(self.timed_out()))
    }

    pub fn offers_http2(&self) -> bool {
        self.protocol == Protocol::Http2 || (self.protocol == Protocol::Auto && self.tls.is_some())
    }

    fn timed_out(&self) -> RequestError {
        let (link, waited) = (self.link.describe(), humantime::format_duration(self.timeout));
        RequestError::Unreachable(format!("connecting{link} timed out after {waited}"))
    }

    /// `connect` without its deadline. `needs_http1` is for upgrades, which HTTP/2 cannot carry.
    pub async fn open(&self, needs_http1: bool) -> Result<Connected, RequestError> {
        match &self.link {
            Link::Direct => self.start(self.dialer.connect().await?, needs_http1).await,
            Link::Proxy(proxy) => self.start(proxy.tunnel_to(&self.dialer.authority()).await?, needs_http1).await,
            Link::Socket(path) => self.start(link::connect_unix(path).await?, needs_http1).await,
        }
    }

    /// Shakes hands for TLS, if the URL asks for it.
    async fn start(&self, stream: impl ByteStream, needs_http1: bool) -> Result<Connected, RequestError> {
        let insists_on_http2 = self.protocol == Protocol::Http2 && !needs_http1;
        let Some(tls) = &self.tls else {
            self.limit_buffer(&stream, insists_on_http2)?;
            return Ok(Connected { socket: Socket::new(stream), is_http2: insists_on_http2, not_after: None });
        };
        let connector = if needs_http1 { &tls.http1 } else { &tls.usual };
        let stream = connector
            .connect(tls.name.clone(), stream)
            .await
            .map_err(|error| RequestError::during("the TLS handshake", &error))?;
        let (inner, session) = stream.get_ref();
        let is_http2 = insists_on_http2 || session.alpn_protocol() == Some(tls::HTTP2);
        self.limit_buffer(inner, is_http2)?;
        Ok(Connected {
            is_http2,
            not_after: session.peer_certificates().and_then(<[_]>::first).and_then(tls::not_after),
            socket: Socket::new(stream),
        })
    }

    /// HTTP/2 is bounded by its streams' windows, and one limit for all of them would let a large result delay the rest.
    fn limit_buffer(&self, stream: &impl ByteStream, is_http2: bool) -> Result<(), RequestError> {
        if is_http2 || !self.has_small_buffer {
            return Ok(());
        }
        tcp::limit_receiving(&*stream.socket()).map_err(|error| RequestError::during("connecting", &error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_an_http1_connection_gets_the_small_buffer_and_only_if_asked() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.local_addr().unwrap()).parse().unwrap();
        for (is_asked, is_http2, is_limited) in [(true, false, true), (true, true, false), (false, false, false)] {
            let connector =
                Connector::new(&url, ConnectOptions::default(), Protocol::Auto, Duration::from_secs(60)).unwrap();
            let stream = connector.dialer.connect().await.ok().unwrap();
            let size = || socket2::SockRef::from(&stream).recv_buffer_size().unwrap();
            let system = size();
            assert!(connector.with_small_buffer(is_asked).limit_buffer(&stream, is_http2).is_ok());
            assert_eq!(size() != system, is_limited);
        }
    }
}
