//! The HTTP headers that MCP gives a meaning.

use std::{
    borrow::{Borrow, Cow},
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use http::{HeaderName, header};
use mediatype::{MediaType, MediaTypeList, ReadParams, names};
use regex::bytes::Regex;

use super::{HeaderList, secrets::ascii_pattern};

pub const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
pub const ACCEL_BUFFERING: HeaderName = HeaderName::from_static("x-accel-buffering");
pub const TRACE_PARENT: HeaderName = HeaderName::from_static("traceparent");
pub const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
pub const PARAM_PREFIX: &str = "mcp-param-";

pub const JSON: &str = "application/json";
pub const SSE: &str = "text/event-stream";

/// `None` unless the value is visible ASCII, as a legal one is.
pub fn visible(value: &[u8]) -> Option<&str> {
    if !value.is_ascii() {
        return None;
    }
    str::from_utf8(value).ok()
}

pub fn text(headers: &HeaderList, name: impl Borrow<HeaderName>) -> Option<Cow<'_, str>> {
    headers.get(name).map(String::from_utf8_lossy)
}

/// The items of a comma-separated header, over all its lines.
pub fn list(headers: &HeaderList, name: impl Borrow<HeaderName>) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).filter_map(visible);
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    Json,
    Sse,
    Other,
    Unlabelled,
}

impl Media {
    pub fn of(headers: &HeaderList) -> Self {
        let Some(label) = headers.get(header::CONTENT_TYPE) else { return Self::Unlabelled };
        if label == JSON.as_bytes() {
            return Self::Json;
        }
        let essence = label.split(|byte| *byte == b';').next().unwrap_or_default().trim_ascii();
        if essence.eq_ignore_ascii_case(JSON.as_bytes()) {
            Self::Json
        } else if essence.eq_ignore_ascii_case(SSE.as_bytes()) {
            Self::Sse
        } else {
            Self::Other
        }
    }
}

/// Which of JSON and SSE the `Accept` header leaves out.
pub fn unaccepted(headers: &HeaderList) -> Vec<&'static str> {
    if headers.get(header::ACCEPT).is_some_and(|accept| accept == b"application/json, text/event-stream") {
        return Vec::new();
    }
    let ranges: Vec<MediaType> = list(headers, header::ACCEPT).flat_map(MediaTypeList::new).flatten().collect();
    let accepts = |wanted: &str| {
        let (kind, subtype) = wanted.split_once('/').unwrap_or_default();
        let covering = ranges
            .iter()
            .filter(|range| (range.ty == kind || range.ty == "*") && (range.subty == subtype || range.subty == "*"));
        let most_specific = covering.max_by_key(|range| (range.ty != "*", range.subty != "*"));
        most_specific.is_some_and(|range| range.get_param(names::Q).is_none_or(|q| q.as_str().parse() != Ok(0.0)))
    };
    [JSON, SSE].into_iter().filter(|wanted| !accepts(wanted)).collect()
}

/// How long a valid `Retry-After` asks to wait.
pub fn retry_after(headers: &HeaderList, now: SystemTime) -> Option<Duration> {
    let value = visible(headers.get(header::RETRY_AFTER)?)?.trim();
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return value.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    }
    // The sender's own clock, where it gives it, keeps clock skew out.
    let sent = text(headers, header::DATE).and_then(|date| httpdate::parse_http_date(&date).ok()).unwrap_or(now);
    Some(httpdate::parse_http_date(value).ok()?.duration_since(sent).unwrap_or_default())
}

/// The `resource_metadata` of a challenge, whatever else in the header is malformed.
pub fn resource_metadata(headers: &HeaderList) -> Option<String> {
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| ascii_pattern(r#"(?i)(?:^|[\s,])resource_metadata\s*=\s*"?([^\s",]+)"#));
    let found = headers.get_all(header::WWW_AUTHENTICATE).find_map(|value| PARAMETER.captures(value))?;
    Some(String::from_utf8_lossy(&found[1]).into_owned())
}
