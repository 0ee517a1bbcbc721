//! A shop's MCP server, in both eras. It follows the specification except where a comment says `Flaw:`.

mod endpoint;
mod reply;
mod tools;

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;

use super::{ENDPOINT, ISSUER_METADATA, RESOURCE_METADATA, random_id};
use crate::protocol::revision::Revision;
use reply::{Reply, WithHeader};

/// The one web page that may call the server.
pub const ALLOWED_ORIGIN: &str = "https://shop.example";
const MAX_SESSIONS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// What the server knows of a token's holder.
#[derive(Default)]
struct Account {
    /// Which release of the tools it is served.
    release: u32,
    last_receipt: Option<Instant>,
}

pub struct Server {
    pub address: SocketAddr,
    accounts: Mutex<HashMap<String, Account>>,
    sessions: Mutex<LruCache<String, Revision>>,
}

impl Server {
    /// Serves on a free loopback port for as long as the runtime lives.
    pub fn start() -> Result<Arc<Self>> {
        let socket = crate::net::tcp::listen((Ipv4Addr::LOCALHOST, 0).into());
        let listener = socket.and_then(TcpListener::from_std).context("cannot start the demo's server")?;
        let server = Arc::new(Self {
            address: listener.local_addr()?,
            accounts: Mutex::default(),
            sessions: Mutex::new(LruCache::new(MAX_SESSIONS)),
        });
        tokio::spawn(server.clone().accept(listener));
        Ok(server)
    }

    pub fn issue_token(&self) -> Result<String> {
        let token = random_id()?;
        self.accounts.lock().insert(token.clone(), Account::default());
        Ok(token)
    }

    /// Moves one account to the next release. The others' tools stay as they are, so they can be pinned.
    pub fn upgrade(&self, token: &str) {
        self.account(token, |account| account.release += 1);
    }

    fn account<T>(&self, token: &str, use_it: impl FnOnce(&mut Account) -> T) -> Option<T> {
        self.accounts.lock().get_mut(token).map(use_it)
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            };
            let server = self.clone();
            tokio::spawn(async move {
                let service = service_fn(|request| async { Ok::<_, Infallible>(server.respond(request).await) });
                let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            });
        }
    }

    async fn respond(&self, request: Request<Incoming>) -> Reply {
        // The metadata must name the address that the client used, be it the proxy's or our own.
        let host = request.headers().get(HOST).map(|host| String::from_utf8_lossy(host.as_bytes()));
        let origin = format!("http://{}", host.unwrap_or_else(|| self.address.to_string().into()));
        match request.uri().path() {
            ENDPOINT if request.headers().get(ORIGIN).is_some_and(|origin| origin != ALLOWED_ORIGIN) => {
                reply::refusal(StatusCode::FORBIDDEN, "This Origin is not allowed")
            }
            ENDPOINT => match bearer_token(&request).filter(|token| self.accounts.lock().contains_key(token)) {
                Some(token) => endpoint::respond(self, &token, request).await,
                None => reply::refusal(StatusCode::UNAUTHORIZED, "Send the bearer token that the demo printed")
                    .with(WWW_AUTHENTICATE, &format!("Bearer resource_metadata=\"{origin}{RESOURCE_METADATA}\"")),
            },
            RESOURCE_METADATA => reply::json(
                StatusCode::OK,
                &json!({"resource": format!("{origin}{ENDPOINT}"), "authorization_servers": [origin]}),
            ),
            // Discovery ends here: the demo hands out its tokens itself, and nobody can sign in.
            ISSUER_METADATA => reply::json(
                StatusCode::OK,
                &json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }),
            ),
            _ => reply::refusal(StatusCode::NOT_FOUND, "The MCP endpoint is /mcp"),
        }
    }
}

fn bearer_token(request: &Request<Incoming>) -> Option<String> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}
