//! Asks a forward proxy for a tunnel. Clear text is tunnelled too, so that the forward proxy changes and buffers nothing.

use std::sync::Arc;

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use super::connect::RequestError;
use super::dial::Dialer;

const MAX_HEAD_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct ForwardProxy {
    /// Its host and port.
    pub address: String,
    dialer: Arc<Dialer>,
    /// The value of `Proxy-Authorization`.
    authorization: Option<String>,
}

impl ForwardProxy {
    /// No error repeats the URL, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        const EXPECTED: &str =
            "expected a forward proxy's http:// URL with no path, such as http://proxy.internal:3128";
        let url = Url::parse(text).map_err(|_| anyhow::anyhow!(EXPECTED))?;
        ensure!(url.scheme() == "http" && url.path() == "/" && url.query().is_none(), EXPECTED);
        let dialer = Dialer::to(&url)?;
        Ok(Self { address: dialer.authority(), dialer: dialer.into(), authorization: basic_authorization(&url) })
    }

    pub fn has_password(&self) -> bool {
        self.authorization.is_some()
    }

    /// `target` is a host and port, which the forward proxy resolves.
    pub(super) async fn tunnel_to(&self, target: &str) -> Result<TcpStream, RequestError> {
        let failed = |what: &str| RequestError::Unreachable(format!("the forward proxy {} {what}", self.address));
        let mut stream = self.dialer.connect().await.map_err(|failure| match failure {
            RequestError::Unreachable(cause) => failed(&format!("cannot be reached: {cause}")),
            other => other,
        })?;
        let head = self.ask(&mut stream, target).await.map_err(|error| failed(&format!("gave no answer: {error}")))?;
        let Some(status) = status_of(&head) else { return Err(failed("does not answer in HTTP/1")) };
        let advice = match status.as_u16() {
            200..=299 => return Ok(stream),
            401 | 407 if self.has_password() => "its user or password is wrong",
            401 | 407 => "give its user and password in its URL",
            500.. => "it cannot reach the server",
            _ => "it must allow CONNECT to this host and port",
        };
        Err(failed(&format!("answered {status} to CONNECT {target}; {advice}")))
    }

    /// Returns the head of the answer.
    async fn ask(&self, stream: &mut TcpStream, target: &str) -> std::io::Result<Vec<u8>> {
        let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
        if let Some(value) = &self.authorization {
            request += &format!("Proxy-Authorization: {value}\r\n");
        }
        stream.write_all((request + "\r\n").as_bytes()).await?;
        // Byte by byte, because what follows the head is the server's, and an HTTP/2 server speaks first.
        let mut head = Vec::new();
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
            if head.len() == MAX_HEAD_BYTES {
                return Err(std::io::Error::other("its head is over 16 KiB"));
            }
            head.push(stream.read_u8().await?);
        }
        Ok(head)
    }
}

fn status_of(head: &[u8]) -> Option<http::StatusCode> {
    let mut fields = [httparse::EMPTY_HEADER; 100];
    let mut response = httparse::Response::new(&mut fields);
    response.parse(head).ok()?;
    http::StatusCode::from_u16(response.code?).ok()
}

/// The value of an authorization header for the user and password in a URL.
pub fn basic_authorization(url: &Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    Some(format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>())))
}
