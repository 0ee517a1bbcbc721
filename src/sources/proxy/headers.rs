//! What differs between hops: connection headers, and how each HTTP version frames a message.

use std::time::Duration;

use http::header::{CONNECTION, CONTENT_LENGTH, COOKIE, HOST, TE, TRAILER, TRANSFER_ENCODING, UPGRADE};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Uri, Version};
use http_body::Body;

const KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");
const CHUNKED: HeaderValue = HeaderValue::from_static("chunked");

/// The comma-separated items of every header with this name.
pub fn items<'a>(headers: &'a HeaderMap, name: &HeaderName) -> impl DoubleEndedIterator<Item = &'a [u8]> + use<'a> {
    let values = headers.get_all(name).into_iter();
    values
        .flat_map(|value| value.as_bytes().split(|byte| *byte == b','))
        .map(<[u8]>::trim_ascii)
        .filter(|item| !item.is_empty())
}

fn has_item(headers: &HeaderMap, name: &HeaderName, wanted: &str) -> bool {
    items(headers, name).any(|item| item.eq_ignore_ascii_case(wanted.as_bytes()))
}

fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "keep-alive"
            | "transfer-encoding"
            | "te"
            | "upgrade"
            | "proxy-connection"
            | "proxy-authorization"
            | "proxy-authenticate"
    )
}

/// What a message's hop-by-hop headers said, as far as the next hop needs it.
#[derive(Default)]
pub struct Hop {
    /// The protocols of an upgrade.
    pub upgrade: Option<HeaderValue>,
    pub accepts_trailers: bool,
    /// A `Transfer-Encoding` with more than `chunked`. hyper undoes only that one.
    pub other_codings: Option<HeaderValue>,
    /// From `Connection: close`.
    pub closes: bool,
    /// From `Keep-Alive: timeout=5`.
    pub idle_timeout: Option<Duration>,
}

impl Hop {
    /// Removes the hop-by-hop headers.
    pub fn take(headers: &mut HeaderMap) -> Self {
        if !headers.keys().any(is_hop_by_hop) {
            return Self::default();
        }
        let mut doomed: smallvec::SmallVec<[HeaderName; 4]> =
            headers.keys().filter(|name| is_hop_by_hop(name)).cloned().collect();
        let mut hop = Self::default();
        for name in &doomed {
            match name.as_str() {
                // An h2c tunnel would carry MCP past the audit; without it the client stays on HTTP/1.1.
                "upgrade" if has_item(headers, &CONNECTION, "upgrade") && !has_item(headers, name, "h2c") => {
                    hop.upgrade = joined(headers, name, b", ")
                }
                "te" => hop.accepts_trailers = has_item(headers, name, "trailers"),
                "transfer-encoding" => {
                    hop.other_codings = joined(headers, name, b", ")
                        .filter(|codings| !codings.as_bytes().eq_ignore_ascii_case(b"chunked"))
                }
                "keep-alive" => hop.idle_timeout = announced_timeout(headers),
                _ => {}
            }
        }
        if doomed.contains(&CONNECTION) {
            for item in items(headers, &CONNECTION) {
                hop.closes |= item.eq_ignore_ascii_case(b"close");
                if !item.eq_ignore_ascii_case(b"keep-alive")
                    && let Ok(name) = HeaderName::from_bytes(item)
                    && name != HOST
                {
                    doomed.push(name);
                }
            }
        }
        for name in doomed {
            headers.remove(name);
        }
        hop
    }

    /// Says it again, in the next hop's headers.
    pub fn pass_on(self, headers: &mut HeaderMap) {
        if let Some(protocols) = self.upgrade {
            headers.insert(UPGRADE, protocols);
            headers.append(CONNECTION, HeaderValue::from_static("upgrade"));
        }
        if self.accepts_trailers {
            headers.insert(TE, HeaderValue::from_static("trailers"));
        }
        if let Some(codings) = self.other_codings {
            headers.insert(TRANSFER_ENCODING, codings);
        }
    }
}

fn announced_timeout(headers: &HeaderMap) -> Option<Duration> {
    let seconds = items(headers, &KEEP_ALIVE).find_map(|item| item.strip_prefix(b"timeout="))?;
    Some(Duration::from_secs(str::from_utf8(seconds).ok()?.parse::<u32>().ok()?.into()))
}

/// All values of a header as one.
pub fn joined(headers: &HeaderMap, name: &HeaderName, separator: &[u8]) -> Option<HeaderValue> {
    let mut values = headers.get_all(name).into_iter().peekable();
    let first = values.next()?;
    if values.peek().is_none() {
        return Some(first.clone());
    }
    let parts: Vec<_> = [first].into_iter().chain(values).map(HeaderValue::as_bytes).collect();
    HeaderValue::from_bytes(&parts.join(separator)).ok()
}

/// Frames a body that came over HTTP/2 for HTTP/1.1, where trailers need chunks.
pub fn frame_for_http1(headers: &mut HeaderMap, body: &impl Body) {
    // HTTP/2 framed the body itself, so the lengths that it states may disagree with each other.
    if headers.get_all(CONTENT_LENGTH).iter().nth(1).is_some() {
        headers.remove(CONTENT_LENGTH);
    }
    if !body.is_end_stream() && headers.contains_key(TRAILER) {
        headers.remove(CONTENT_LENGTH);
        headers.insert(TRANSFER_ENCODING, CHUNKED);
    }
}

pub fn origin_form(uri: &Uri) -> Uri {
    uri.path_and_query().cloned().map_or_else(Uri::default, Uri::from)
}

pub fn for_http1(request: &mut Request<impl Body>) {
    // An HTTP/2 connection handed this request back.
    if let Some(host) = request.uri().authority().and_then(|authority| HeaderValue::from_str(authority.as_str()).ok()) {
        request.headers_mut().insert(HOST, host);
        *request.uri_mut() = origin_form(request.uri());
    }
    if request.version() == Version::HTTP_2 {
        let mut headers = std::mem::take(request.headers_mut());
        frame_for_http1(&mut headers, request.body());
        if let Some(cookies) = joined(&headers, &COOKIE, b"; ") {
            headers.insert(COOKIE, cookies);
        }
        *request.headers_mut() = headers;
    }
    // Left to itself, hyper drops a GET's body of unknown length.
    if !request.body().is_end_stream() && request.body().size_hint().exact().is_none() {
        request.headers_mut().insert(TRANSFER_ENCODING, CHUNKED);
    }
    *request.version_mut() = Version::HTTP_11;
}

pub fn for_http2<B>(request: &mut Request<B>, scheme: &Scheme) {
    if let Some(authority) =
        request.headers_mut().remove(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok())
    {
        let target = request.uri().path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
        if let Ok(uri) = Uri::builder().scheme(scheme.clone()).authority(authority).path_and_query(target).build() {
            *request.uri_mut() = uri;
        }
    }
    *request.version_mut() = Version::HTTP_2;
}
