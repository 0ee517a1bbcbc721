//! Lets the exporters use our own HTTP client, and so the same TLS as everything else.

use std::{fmt, sync::Arc, time::Duration};

use anyhow::Result;
use bytes::Bytes;
use http::{Request, Response};
use opentelemetry_http::HttpError;
use rustls::RootCertStore;
use url::Url;

use crate::net::client::HttpClient;

pub struct Transport {
    client: HttpClient,
    timeout: Duration,
}

impl Transport {
    pub fn new(endpoint: &Url, roots: Option<Arc<RootCertStore>>, timeout: Duration) -> Result<Self> {
        Ok(Self { client: HttpClient::new(endpoint, roots, timeout)?, timeout })
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Transport")
    }
}

#[async_trait::async_trait]
impl opentelemetry_http::HttpClient for Transport {
    /// The status and `Retry-After` are all that decide what happens next, so the body is not read.
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = request.into_parts();
        let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
        let sent = tokio::time::timeout(self.timeout, self.client.send(head.method, target, head.headers, body));
        let answer = sent.await?.map_err(anyhow::Error::from)?;
        let mut response = Response::new(Bytes::new());
        *response.status_mut() = answer.status;
        *response.headers_mut() = answer.headers;
        Ok(response)
    }
}
