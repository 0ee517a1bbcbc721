//! The requests that came before a recorded call, made again from what the audit remembered of them.

use serde_json::{Value, json};

use crate::output::{Captured, Handshake, Header};
use crate::protocol::headers::{JSON, LAST_EVENT_ID, METHOD, NAME, PARAM_PREFIX, SESSION, SSE, VERSION};

pub fn initialize(handshake: &Handshake) -> Value {
    json!({"jsonrpc": "2.0", "id": "rebuilt-initialize", "method": "initialize", "params": handshake.params})
}

pub fn initialized() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
}

pub fn header(name: &str, value: &str) -> Header {
    Header { name: name.into(), value: value.into() }
}

/// Those of a sound POST from the same client, with its credentials and its session.
pub fn request_headers(capture: &Captured) -> Vec<Header> {
    let is_of_one_request = |name: &str| {
        name.starts_with("content-")
            || name.starts_with(PARAM_PREFIX)
            || ["accept", "accept-encoding", METHOD.as_str(), NAME.as_str(), LAST_EVENT_ID.as_str()].contains(&name)
    };
    let mut headers = capture.request.headers.clone();
    headers.retain(|header| !is_of_one_request(&header.name));
    headers.extend([header("accept", &format!("{JSON}, {SSE}")), header("content-type", JSON)]);
    headers
}

/// Those of the `initialize` that comes before a request with these headers.
pub fn handshake_headers(headers: &[Header]) -> Vec<Header> {
    headers
        .iter()
        .filter(|header| header.name != SESSION.as_str() && header.name != VERSION.as_str())
        .cloned()
        .collect()
}
