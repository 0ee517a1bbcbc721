//! The few responses that the proxy writes itself.

use http::header::{CONNECTION, CONTENT_TYPE, DATE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use serde_json::value::RawValue;

use super::body::ResponseBody;
use crate::protocol::jsonrpc::{INTERNAL_ERROR, INVALID_REQUEST};

/// Something that the proxy turned away, for `connections_refused_total`.
#[derive(Clone, Copy)]
pub enum Reason {
    ConnectionLimit,
    Descriptors,
    HeaderSize,
    HeaderTimeout,
    TlsHandshake,
    Malformed,
    Flood,
    Host,
    Path,
}

impl Reason {
    pub const ALL: [Self; 9] = [
        Self::ConnectionLimit,
        Self::Descriptors,
        Self::HeaderSize,
        Self::HeaderTimeout,
        Self::TlsHandshake,
        Self::Malformed,
        Self::Flood,
        Self::Host,
        Self::Path,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::ConnectionLimit => "connection_limit",
            Self::Descriptors => "descriptors",
            Self::HeaderSize => "header_size",
            Self::HeaderTimeout => "header_timeout",
            Self::TlsHandshake => "tls_handshake",
            Self::Malformed => "malformed",
            Self::Flood => "flood",
            Self::Host => "host",
            Self::Path => "path",
        }
    }
}

/// A JSON-RPC error that says it comes from the proxy, and why.
pub fn response(status: StatusCode, id: Option<&RawValue>, why: &str) -> Response<ResponseBody> {
    let code = if status.is_server_error() { INTERNAL_ERROR } else { INVALID_REQUEST };
    let error = serde_json::json!({"code": code, "message": format!("mcp-lookout proxy: {why}"), "data": {"source": "mcp-lookout"}});
    let body = format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, id.map_or("null", RawValue::get));

    let mut response = Response::new(ResponseBody::Own(body.into()));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if let Ok(now) = HeaderValue::try_from(httpdate::fmt_http_date(std::time::SystemTime::now())) {
        headers.insert(DATE, now);
    }
    if status == StatusCode::SERVICE_UNAVAILABLE {
        headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    // Frees a descriptor, or drops a connection whose next bytes may not be a request.
    if status != StatusCode::BAD_GATEWAY {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
