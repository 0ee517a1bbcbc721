//! A running proxy's admin port, from outside.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use tokio::time::timeout;
use url::Url;

use crate::config::parse;
use crate::net::client::{ClientResponse, HttpClient};
use crate::net::connect::RequestError;
use crate::net::tls;
use crate::protocol::headers::{self, Media};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Three of the live log's keep-alives.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
const LARGEST_DOCUMENT: usize = 256 << 20;
/// People paste whichever of these they have at hand.
const ROUTES: [&str; 6] = ["/api/report", "/api/calls", "/api/violations", "/metrics", "/healthz", "/readyz"];

pub struct AdminClient {
    client: HttpClient,
    /// Without credentials and final slash. It has a path where a gateway serves the port under one.
    pub url: String,
    prefix: String,
    authorization: Option<HeaderValue>,
}

pub enum FetchError {
    /// The proxy may be restarting.
    Transient(anyhow::Error),
    NotFound(anyhow::Error),
    Permanent(anyhow::Error),
}

impl From<FetchError> for anyhow::Error {
    fn from(trouble: FetchError) -> Self {
        let (FetchError::Transient(cause) | FetchError::NotFound(cause) | FetchError::Permanent(cause)) = trouble;
        cause
    }
}

impl AdminClient {
    /// A password in the URL is the token, as it is for a browser.
    pub fn new(url: &Url, token: Option<&str>, roots: Option<&Path>) -> Result<Self> {
        let password = url.password().map(|password| percent_decode_str(password).decode_utf8_lossy());
        let bearer = password.as_deref().or(token).map(|token| format!("Bearer {}", token.trim()).parse());
        let roots = roots.map(|path| tls::roots(path).with_context(|| format!("--ca: cannot use {}", path.display())));
        let path = url.path().trim_end_matches('/');
        let prefix = ROUTES.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path);
        Ok(Self {
            client: HttpClient::new(url, roots.transpose()?, CONNECT_TIMEOUT)?,
            url: format!("{}{prefix}", &parse::bare(url)[..url::Position::BeforePath]),
            prefix: prefix.to_owned(),
            authorization: bearer.transpose().ok().context("the admin token has a control character in it")?,
        })
    }

    pub async fn document(&self, route: &str) -> Result<Vec<u8>> {
        self.body(self.get(route, Media::Json).await?).await
    }

    pub async fn body(&self, mut reply: ClientResponse) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&mut reply).await? {
            ensure!(body.len() + chunk.len() <= LARGEST_DOCUMENT, "the answer of {} is over 256 MiB", self.url);
            body.extend(chunk);
        }
        Ok(body)
    }

    pub async fn get(&self, route: &str, media: Media) -> Result<ClientResponse, FetchError> {
        let accept = HeaderValue::from_static(if media == Media::Sse { headers::SSE } else { headers::JSON });
        let mut headers = HeaderMap::from_iter([(ACCEPT, accept)]);
        if let Some(value) = &self.authorization {
            headers.insert(AUTHORIZATION, value.clone());
        }
        let url = &self.url;
        let target = format!("{}{route}", self.prefix);
        let reply = match timeout(LONGEST_SILENCE, self.client.send(Method::GET, &target, headers, Bytes::new())).await
        {
            Err(_) => return Err(FetchError::Transient(self.silent())),
            Ok(Err(RequestError::TlsInvalid(cause))) => {
                return Err(FetchError::Permanent(anyhow!(
                    "cannot trust {url}: {cause} (a private root goes in --ca)"
                )));
            }
            Ok(Err(failure)) => {
                return Err(FetchError::Transient(anyhow!("no proxy answers at {url}: {}", failure.cause())));
            }
            Ok(Ok(reply)) => reply,
        };
        let status = reply.status;
        let hint = match status {
            StatusCode::OK if Media::of(&(&reply.headers).into()) == media => return Ok(reply),
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                return Err(FetchError::Transient(anyhow!("{url} answers {status}")));
            }
            StatusCode::UNAUTHORIZED if self.authorization.is_some() => "the admin token is wrong",
            StatusCode::UNAUTHORIZED => "give its token in MCP_LOOKOUT_ADMIN_TOKEN or --admin-token",
            StatusCode::FORBIDDEN => {
                "off loopback the proxy needs an `admin_token`, and on loopback the URL must name localhost"
            }
            StatusCode::NOT_FOUND if route.starts_with("/api/calls") => {
                "this is no admin port, or the proxy is of a release that records no calls"
            }
            _ => "this is not an admin port; give the proxy's --admin address, not the one that agents use",
        };
        let cause = anyhow!("{url}{route} answers {status}: {hint}");
        Err(if status == StatusCode::NOT_FOUND { FetchError::NotFound(cause) } else { FetchError::Permanent(cause) })
    }

    pub async fn chunk(&self, reply: &mut ClientResponse) -> Result<Option<Bytes>> {
        let chunk = timeout(LONGEST_SILENCE, reply.chunk()).await.map_err(|_| self.silent())?;
        chunk.with_context(|| format!("lost the connection to {}", self.url))
    }

    fn silent(&self) -> anyhow::Error {
        anyhow!("{} has been silent for {} s", self.url, LONGEST_SILENCE.as_secs())
    }
}
