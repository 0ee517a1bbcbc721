//! Just enough of an MCP client to play the demo's agents.

use std::sync::Arc;

use anyhow::{Context, Result};
use http::HeaderMap;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use serde_json::{Value, json};

use super::ENDPOINT;
use crate::net::client::{ClientResponse, HttpClient};
use crate::protocol::method::Method;
use crate::protocol::revision::Revision;
use crate::protocol::{headers, meta};

#[derive(Clone)]
pub struct Agent {
    pub token: String,
    /// Sent with every request, so changing them is how an agent misbehaves.
    pub headers: HeaderMap,
    client: Arc<HttpClient>,
    info: Value,
    revision: Revision,
    last_id: u64,
}

impl Agent {
    pub fn new(name: &str, version: &str, revision: Revision, token: String, client: Arc<HttpClient>) -> Result<Self> {
        let headers = HeaderMap::from_iter([
            (USER_AGENT, format!("{name}/{version}").parse()?),
            (AUTHORIZATION, format!("Bearer {token}").parse()?),
            (ACCEPT, format!("{}, {}", headers::JSON, headers::SSE).parse()?),
            (headers::VERSION, revision.name().parse()?),
        ]);
        Ok(Self { token, headers, client, info: json!({"name": name, "version": version}), revision, last_id: 0 })
    }

    /// The handshake of its era, then every page of tools.
    pub async fn connect(&mut self) -> Result<()> {
        if self.revision.is_legacy() {
            let params = json!({"protocolVersion": self.revision.name(), "capabilities": {}, "clientInfo": self.info});
            let mut reply = self.begin(Method::Initialize, params).await?;
            read(&mut reply).await?;
            let session = reply.headers.get(headers::SESSION).context("the demo's server opened no session")?;
            self.headers.insert(headers::SESSION, session.clone());
            self.post(&json!({"jsonrpc": "2.0", "method": Method::Initialized.name()})).await?;
        } else {
            self.request(Method::Discover, json!({})).await?;
        }
        let mut params = json!({});
        loop {
            let page: Value = serde_json::from_slice(&self.request(Method::ListTools, params).await?)?;
            let Some(cursor) = page["result"].get("nextCursor") else { return Ok(()) };
            params = json!({"cursor": cursor});
        }
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Result<()> {
        let params = json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": self.last_id}});
        self.request(Method::CallTool, params).await.map(drop)
    }

    pub async fn request(&mut self, method: Method, params: Value) -> Result<Vec<u8>> {
        read(&mut self.begin(method, params).await?).await
    }

    /// Opens its era's stream for notifications, which stays open until it is dropped.
    pub async fn listen(&mut self) -> Result<ClientResponse> {
        if self.revision.is_legacy() {
            self.send(http::Method::GET, ENDPOINT).await
        } else {
            self.begin(Method::Listen, json!({"notifications": {}})).await
        }
    }

    pub async fn fetch(&self, path: &str) -> Result<()> {
        read(&mut self.send(http::Method::GET, path).await?).await.map(drop)
    }

    pub async fn end_session(&self) -> Result<()> {
        self.send(http::Method::DELETE, ENDPOINT).await.map(drop)
    }

    async fn begin(&mut self, method: Method, mut params: Value) -> Result<ClientResponse> {
        if self.revision.is_modern() {
            params["_meta"][meta::VERSION] = self.revision.name().into();
            params["_meta"][meta::CLIENT_INFO] = self.info.clone();
            params["_meta"][meta::CLIENT_CAPABILITIES] = json!({});
        }
        self.last_id += 1;
        self.post(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method.name(), "params": params})).await
    }

    async fn post(&self, message: &Value) -> Result<ClientResponse> {
        let mut sent = self.headers.clone();
        sent.insert(CONTENT_TYPE, headers::JSON.parse()?);
        for (header, value) in [(headers::METHOD, &message["method"]), (headers::NAME, &message["params"]["name"])] {
            if let Some(value) = value.as_str()
                && self.revision.is_modern()
            {
                sent.insert(header, value.parse()?);
            }
        }
        Ok(self.client.send(http::Method::POST, ENDPOINT, sent, message.to_string().into()).await?)
    }

    async fn send(&self, method: http::Method, path: &str) -> Result<ClientResponse> {
        Ok(self.client.send(method, path, self.headers.clone(), Default::default()).await?)
    }
}

async fn read(reply: &mut ClientResponse) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
