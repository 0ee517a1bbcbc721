//! Streamable HTTP: sessions for legacy requests, headers and `_meta` for modern ones.

use http::header::ALLOW;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde_json::{Value, json};

use super::reply::{self, Reply, WithHeader};
use super::{Server, tools};
use crate::protocol::headers::{self, Media};
use crate::protocol::json::Document;
use crate::protocol::jsonrpc::{self, INVALID_PARAMS, Invocation, METHOD_NOT_FOUND, Message};
use crate::protocol::method::Method;
use crate::protocol::revision::Revision::{self, *};
use crate::protocol::{HeaderList, meta, mirror};
use crate::sources::demo::{LOCKED_OUT, random_id};

const SERVER_ERROR: i64 = -32000;
const MAX_BODY: usize = 1 << 20;
const SPOKEN: [Revision; 4] = [V2026_07_28, V2025_11_25, V2025_06_18, V2025_03_26];

/// A request that has been admitted.
pub struct Call<'a> {
    pub server: &'a Server,
    pub token: &'a str,
    pub revision: Revision,
    pub params: Value,
    id: Value,
}

pub async fn respond(server: &Server, token: &str, request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    let sent = HeaderList::from(&head.headers);
    let session = headers::text(&sent, headers::SESSION);
    match (head.method, session) {
        (http::Method::POST, _) => match Limited::new(body, MAX_BODY).collect().await {
            Ok(body) => post(server, token, &sent, &body.to_bytes()),
            Err(_) => reply::refusal(StatusCode::PAYLOAD_TOO_LARGE, "A message may have up to 1 MiB"),
        },
        (_, Some(id)) if !server.sessions.lock().contains(&*id) => reply::empty(StatusCode::NOT_FOUND),
        (http::Method::GET, Some(_)) => reply::endless(": open\n\n".into()),
        (http::Method::DELETE, Some(id)) => {
            server.sessions.lock().pop(&*id);
            reply::empty(StatusCode::NO_CONTENT)
        }
        _ => reply::refusal(StatusCode::METHOD_NOT_ALLOWED, "GET and DELETE need a session").with(ALLOW, "POST"),
    }
}

fn post(server: &Server, token: &str, sent: &HeaderList, body: &[u8]) -> Reply {
    if let Some(missing) = headers::unaccepted(sent).first() {
        return reply::refusal(StatusCode::NOT_ACCEPTABLE, &format!("Accept must include {missing}"));
    }
    if Media::of(sent) != Media::Json {
        return reply::refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json");
    }
    let Ok(document) = Document::parse(body) else {
        return reply::refusal(StatusCode::BAD_REQUEST, "The body is not JSON");
    };
    let request = match Message::read(document.root()) {
        Ok(Message::Invocation(request)) => request,
        Ok(Message::Response(_)) => return reply::empty(StatusCode::ACCEPTED),
        Err(why) => return reply::refusal(StatusCode::BAD_REQUEST, &format!("This is no JSON-RPC message: {why}")),
    };
    let (id, params) = (document.root().get("id").to_value(), request.params.to_value());
    let call = Call { server, token, revision: V2026_07_28, params, id };
    let header = headers::text(sent, headers::VERSION);
    if request.method == Method::Initialize {
        call.initialize()
    } else if call.params["_meta"].get(meta::VERSION).is_some() || header.as_deref() == Some(V2026_07_28.name()) {
        call.admit_modern(sent, &request)
    } else if let Some(version) = header.filter(|version| !SPOKEN.contains(&Revision::parse(version))) {
        call.unsupported(&version)
    } else {
        call.admit_legacy(sent, &request)
    }
}

impl Call<'_> {
    fn initialize(mut self) -> Reply {
        // Flaw: a customer's plug-in is locked out, and nobody has noticed.
        if self.params["clientInfo"]["name"] == LOCKED_OUT {
            return self.error(
                StatusCode::FORBIDDEN,
                SERVER_ERROR,
                "This plug-in is not on the list of approved clients",
            );
        }
        let asked = self.params["protocolVersion"].as_str().map(Revision::parse);
        self.revision = asked.filter(|asked| asked.is_legacy() && SPOKEN.contains(asked)).unwrap_or(V2025_11_25);
        let Ok(session) = random_id() else { return reply::empty(StatusCode::INTERNAL_SERVER_ERROR) };
        self.server.sessions.lock().put(session.clone(), self.revision);
        self.result(
            json!({"protocolVersion": self.revision.name(), "capabilities": {"tools": {}}, "serverInfo": info()}),
        )
        .with(headers::SESSION, &session)
    }

    fn admit_legacy(self, sent: &HeaderList, request: &Invocation) -> Reply {
        // Flaw: neither refusal has a body that says why.
        let Some(session) = headers::text(sent, headers::SESSION) else { return reply::empty(StatusCode::BAD_REQUEST) };
        let known = self.server.sessions.lock().get(&*session).copied();
        let Some(revision) = known else { return reply::empty(StatusCode::NOT_FOUND) };
        Self { revision, ..self }.serve(request)
    }

    fn admit_modern(self, sent: &HeaderList, request: &Invocation) -> Reply {
        if request.id.is_none() {
            return self.serve(request);
        }
        if let Some(mismatch) = mirror::mismatch(sent, request) {
            return self.error(StatusCode::BAD_REQUEST, jsonrpc::HEADER_MISMATCH, &mismatch);
        }
        let meta = &self.params["_meta"];
        match meta[meta::VERSION].as_str() {
            Some(version) if version != self.revision.name() => self.unsupported(version),
            Some(_) if meta[meta::CLIENT_CAPABILITIES].is_object() => self.serve(request),
            _ => self.error(StatusCode::BAD_REQUEST, INVALID_PARAMS, "_meta needs a version and client capabilities"),
        }
    }

    fn serve(&self, request: &Invocation) -> Reply {
        match (request.method, self.revision.is_modern()) {
            _ if request.id.is_none() => reply::empty(StatusCode::ACCEPTED),
            (Method::ListTools, _) => tools::list(self),
            (Method::CallTool, _) => tools::call(self),
            (Method::Ping, false) => self.result(json!({})),
            (Method::Discover, true) => self.cacheable(json!({
                "supportedVersions": SPOKEN.map(Revision::name),
                "capabilities": {"tools": {}},
            })),
            (Method::Listen, true) => reply::endless(reply::event(&json!({
                "jsonrpc": "2.0",
                "method": Method::Acknowledged.name(),
                "params": {"_meta": {meta::SUBSCRIPTION: self.id}, "notifications": {}},
            }))),
            (_, true) => self.error(StatusCode::NOT_FOUND, METHOD_NOT_FOUND, "Method not found"),
            (_, false) => self.error(StatusCode::OK, METHOD_NOT_FOUND, "Method not found"),
        }
    }

    pub fn response(&self, mut result: Value) -> Value {
        if self.revision.is_modern() {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({meta::SERVER_INFO: info()});
        }
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    pub fn result(&self, result: Value) -> Reply {
        reply::json(StatusCode::OK, &self.response(result))
    }

    pub fn cacheable(&self, mut result: Value) -> Reply {
        if self.revision.is_modern() {
            result["ttlMs"] = 60_000.into();
            result["cacheScope"] = "private".into();
        }
        self.result(result)
    }

    pub fn error(&self, status: StatusCode, code: i64, message: &str) -> Reply {
        reply::json(status, &json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": code, "message": message}}))
    }

    fn unsupported(&self, requested: &str) -> Reply {
        let data = json!({"supported": SPOKEN.map(Revision::name), "requested": requested});
        let error = json!({"code": jsonrpc::UNSUPPORTED_VERSION, "message": "Unsupported version", "data": data});
        reply::json(StatusCode::BAD_REQUEST, &json!({"jsonrpc": "2.0", "id": self.id, "error": error}))
    }
}

fn info() -> Value {
    json!({"name": "demo-shop", "version": env!("CARGO_PKG_VERSION")})
}
