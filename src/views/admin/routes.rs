//! What each admin path answers.

use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use http::header::{
    ACCEPT, ALLOW, CACHE_CONTROL, CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Incoming;

use super::access::Denial;
use super::connections::{MAX_STREAMS, Slot};
use super::live_log::LiveLog;
use super::{AdminState, api};
use crate::live;
use crate::output::Filter;

pub type Response = http::Response<Either<Full<Bytes>, LiveLog>>;

pub async fn respond(state: &AdminState, slot: &Slot, request: &Request<Incoming>) -> Response {
    let mut response = match (request.method(), request.uri().path()) {
        (method, _) if method != Method::GET && method != Method::HEAD => {
            let mut response = plain(
                StatusCode::METHOD_NOT_ALLOWED,
                "This is mcp-lookout's admin port, which only answers GET. Agents connect to the --listen address.",
            );
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            response
        }
        (_, "/metrics") => whole("text/plain; version=0.0.4; charset=utf-8", state.output.metrics(live::now())),
        (_, "/healthz") => plain(StatusCode::OK, "ok"),
        (_, "/readyz") if state.is_ready.load(Relaxed) => plain(StatusCode::OK, "ready"),
        (_, "/readyz") => plain(StatusCode::SERVICE_UNAVAILABLE, "not ready: starting or draining"),
        _ => match state.access.check(request.headers()) {
            Ok(()) => guarded(state, slot, request).await.unwrap_or_else(|cause| api::bad_request(&cause)),
            Err(denial) => denied(denial),
        },
    };
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// The routes that show traffic. An error is a mistake in the request.
async fn guarded(state: &AdminState, slot: &Slot, request: &Request<Incoming>) -> anyhow::Result<Response> {
    let wants_stream = || {
        request
            .headers()
            .get_all(ACCEPT)
            .iter()
            .any(|types| types.to_str().is_ok_and(|types| types.contains("text/event-stream")))
    };
    let (output, path, query) = (&state.output, request.uri().path(), request.uri().query().unwrap_or_default());
    if let Some(id) = path.strip_prefix("/api/calls/") {
        return api::call(output, id, query).await;
    }
    Ok(match path {
        "/" => super::page::respond(),
        "/api/report" => api::report(output, query)?,
        "/api/violations" if wants_stream() => stream(state, slot, request, api::violation_filter(query)?),
        "/api/violations" => {
            let (filter, mut recent) = (api::violation_filter(query)?, output.recent());
            recent.retain(|record| filter.admits(record));
            json(&recent)
        }
        "/api/findings" => api::findings(output, query)?,
        "/api/calls" => api::calls(output, query).await?,
        "/api/traffic" => api::traffic(output),
        _ => plain(
            StatusCode::NOT_FOUND,
            "Not found. Try /, /metrics, /healthz, /readyz, /api/report, /api/violations or /api/calls.",
        ),
    })
}

fn stream(state: &AdminState, slot: &Slot, request: &Request<Incoming>, filter: Filter) -> Response {
    let mut response = if !slot.become_stream() {
        let text =
            format!("{MAX_STREAMS} streams of violations are open, which is the limit. Close one, or try later.");
        let mut refusal = plain(StatusCode::SERVICE_UNAVAILABLE, &text);
        refusal.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
        refusal
    } else if let Err(denial) = state.access.check(request.headers()) {
        // The token was replaced just now, before this connection counted as a stream to close.
        denied(denial)
    } else {
        let mut events = labelled("text/event-stream", Either::Right(LiveLog::new(&state.output, filter)));
        events.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        events
    };
    // A connection that has counted as a stream is not used for anything else.
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

fn denied(denial: Denial) -> Response {
    match denial {
        Denial::ForeignHost => plain(
            StatusCode::FORBIDDEN,
            "This Host header is refused, as a guard against DNS rebinding. Use localhost or 127.0.0.1.",
        ),
        Denial::NoTokenConfigured => plain(
            StatusCode::FORBIDDEN,
            "The admin port is not on loopback, so the status page and API need a token. Start the proxy with MCP_LOOKOUT_ADMIN_TOKEN (admin_token). Metrics and health need none.",
        ),
        Denial::WrongToken => {
            let mut response = plain(
                StatusCode::UNAUTHORIZED,
                "Send the admin token as `Authorization: Bearer TOKEN`, or in a browser as the password, with any user name.",
            );
            for challenge in [r#"Bearer realm="mcp-lookout""#, r#"Basic realm="mcp-lookout", charset="UTF-8""#] {
                response.headers_mut().append(WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
            }
            response
        }
    }
}

fn labelled(content_type: &'static str, body: Either<Full<Bytes>, LiveLog>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn whole(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    labelled(content_type, Either::Left(Full::new(body.into())))
}

pub fn plain(status: StatusCode, text: &str) -> Response {
    let mut response = whole("text/plain; charset=utf-8", format!("{text}\n"));
    *response.status_mut() = status;
    response
}

pub fn json(value: &impl serde::Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => whole("application/json", body),
        Err(error) => plain(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
    }
}
