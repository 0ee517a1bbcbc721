//! One recorded exchange, as a proxy would have seen it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, HOST};
use http::{HeaderName, HeaderValue, Method, StatusCode, Uri};
use url::{Position, Url};

use super::body::RecordedBody;
use super::har::{Failure, Header, RawEntry, Timings};
use super::streams;
use crate::audit::{Ending, RequestHead, Time};
use crate::output::{End, EndKind};
use crate::protocol::HeaderList;
use crate::protocol::headers::{self, Media};
use crate::protocol::json::Document;
use crate::protocol::method;

/// Browsers round start times down to a millisecond, and a response must not land after the request that it led to.
const ROUNDING: Duration = Duration::from_millis(2);
/// Of an entry that is not plainly MCP, no more is kept than an error or a discovery document needs.
const LARGEST_UNRELATED_BODY: usize = 64 << 10;

pub struct Entry {
    pub url: Url,
    pub request: RequestHead,
    pub request_body: RecordedBody,
    pub response: Option<(StatusCode, HeaderList)>,
    pub response_body: RecordedBody,
    pub ending: Ending,
    /// The request has a method or a header that only MCP has.
    pub is_mcp: bool,
    /// It stands for an exchange that was not kept, so it teaches the engine and is not reported on.
    pub is_rebuilt: bool,
    /// The MCP endpoint that it belongs to, where the recording says.
    pub endpoint: Option<Url>,
    /// The parts of the response's body, where the recording has their times.
    pub arrivals: Vec<(Duration, Bytes)>,
    pub started: Time,
    until_answer: Duration,
    until_end: Duration,
    timings: Timings,
}

impl Entry {
    pub fn new(raw: RawEntry) -> Result<Option<Self>> {
        let request_headers = header_list(raw.request.headers);
        let mut posted = raw.request.post_data.unwrap_or_default();
        let posted_text = posted.text.as_ref().map_or(&[][..], |text| &text.0);
        let (method, url, uri) = match request_line(&raw.request.method, &raw.request.url) {
            Ok(Some(line)) => line,
            Err(cause) if is_mcp(&Method::POST, &request_headers, posted_text) => return Err(cause),
            Ok(None) | Err(_) => return Ok(None),
        };
        let started = Time::from_iso8601(&raw.started_date_time.replacen(' ', "T", 1));
        let started = started.context("`startedDateTime` is not a date and time with its zone")?;

        let answer = raw.response.unwrap_or_default();
        let status = answer.status.and_then(|status| StatusCode::from_u16(status as u16).ok());
        let mut request = RequestHead { method, uri, headers: request_headers, address: None };
        // A browser lists only the page's own headers for a request that it did not get to send.
        if status.is_none() && !request.headers.has(HOST) && !request.headers.has(ACCEPT) {
            request.headers.append(ACCEPT, b"*/*");
        }
        if !request.headers.has(HOST) {
            request.headers.append(HOST, url[Position::BeforeHost..Position::AfterPort].as_bytes());
        }
        let mut request_body = RecordedBody::EMPTY;
        if request.method == Method::POST {
            posted.size = raw.request.body_size;
            request_body = RecordedBody::restore(posted, raw.request.body_size, &mut request.headers)?;
        }
        let endpoint = raw.endpoint.and_then(|url| Url::parse(&url).ok());
        let is_mcp = is_mcp(&request.method, &request.headers, &request_body.bytes);

        let failure = [answer.error, answer.failure_text].into_iter().flatten().find_map(|failure| match failure {
            Failure::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        });
        let mut response = status.map(|status| (status, header_list(answer.headers)));
        let mut response_body = RecordedBody::default();
        if let Some((status, headers)) = &mut response {
            let mut content = answer.content.unwrap_or_default();
            let media = Media::of(headers);
            let is_small = content.text.as_ref().is_some_and(|text| text.0.len() <= LARGEST_UNRELATED_BODY);
            let may_matter = media == Media::Sse || (is_small && (media == Media::Json || !status.is_success()));
            if !is_mcp && !may_matter && endpoint.is_none() {
                content.text = None;
            }
            let ended_before_any_byte = media == Media::Sse && failure.is_some() && content.size == Some(0.0);
            response_body = RecordedBody::restore(content, answer.body_size, headers)?;
            if response_body.bytes.is_empty() {
                if let Some(events) = raw.events.filter(|events| !events.is_empty()) {
                    response_body = RecordedBody::from_events(events).unwrap_or_default();
                } else if ended_before_any_byte || needs_no_body(&request.method, *status, headers) {
                    response_body = RecordedBody::EMPTY;
                }
            }
        }

        let timings = raw.timings.unwrap_or_default();
        let until_end = span(&[raw.time]);
        let waited = span(&[timings.blocked, timings.dns, timings.connect, timings.send, timings.wait]);
        Ok(Some(Self {
            ending: raw.ending.map_or_else(|| ending(failure, status.is_some()), own_ending),
            is_rebuilt: raw.is_rebuilt,
            endpoint,
            arrivals: parts(&response_body.bytes, &raw.arrivals),
            until_answer: if timings.wait.is_some() { waited.min(until_end) } else { until_end },
            url,
            request,
            request_body,
            response,
            response_body,
            is_mcp,
            started,
            until_end,
            timings,
        }))
    }

    /// mitmproxy writes an empty text for a body that it streamed or lost, and counts connecting on top of waiting.
    pub fn allow_for_mitmproxy(&mut self) {
        self.until_answer = span(&[self.timings.send, self.timings.wait]);
        self.until_end = self.until_end.saturating_sub(span(&[self.timings.connect, self.timings.ssl]));
        if let Some((status, headers)) = &self.response
            && self.response_body.bytes.is_empty()
            && Media::of(headers) != Media::Unlabelled
            && !needs_no_body(&self.request.method, *status, headers)
        {
            self.response_body.is_whole = headers.get(CONTENT_LENGTH).is_some_and(|length| length == b"0");
        }
    }

    /// For a recorder that does not mark failures: a body that stops early may have been abandoned, or still be arriving.
    pub fn doubt_clean_end(&mut self) {
        let Some((_, headers)) = &self.response else { return };
        if !matches!(self.ending, Ending::Complete) || self.response_body.has_stated_length {
            return;
        }
        if self.is_shared_stream() {
            // It has no last message, so none is missing.
            self.ending = Ending::Aborted;
            return;
        }
        let stops_early = match Media::of(headers) {
            Media::Sse => !streams::has_response(&self.response_body.bytes),
            _ => self.response_body.stops_early(),
        };
        if stops_early {
            self.ending = Ending::Aborted;
            self.response_body.is_whole = false;
        }
    }

    /// WebKit dates a redirect from the inspector's start, which puts it in 1970. The request that follows it is next in the file.
    pub fn is_misdated_redirect(&self) -> bool {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        self.started.since_epoch() < YEAR && self.status().is_some_and(|status| status.is_redirection())
    }

    pub fn answered(&self) -> Time {
        self.started + self.until_answer.saturating_sub(ROUNDING)
    }

    pub fn arrived(&self, after: Duration) -> Time {
        (self.started + after.saturating_sub(ROUNDING)).min(self.ended()).max(self.answered())
    }

    pub fn ended(&self) -> Time {
        self.started + self.until_end.max(self.until_answer).saturating_sub(ROUNDING)
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.response.as_ref().map(|(status, _)| *status)
    }

    /// A stream that a GET opened, on which the server may speak of other requests.
    pub fn is_shared_stream(&self) -> bool {
        let is_stream = |(status, headers): &(StatusCode, _)| status.is_success() && Media::of(headers) == Media::Sse;
        self.request.method == Method::GET && self.response.as_ref().is_some_and(is_stream)
    }
}

/// `None` for what is no plain HTTP request, such as a `data:` URL or a tunnel.
fn request_line(method: &str, url: &str) -> Result<Option<(Method, Url, Uri)>> {
    // Some recorders save the method as the program spelled it, and not as it was sent.
    let method = method.trim().to_ascii_uppercase();
    ensure!(method.bytes().all(|byte| byte.is_ascii_uppercase()), "`method` is not an HTTP method");
    let method = method.parse::<Method>().context("`method` is not an HTTP method")?;
    let url = Url::parse(url).context("`url` is not a URL")?;
    if !matches!(url.scheme(), "http" | "https") || method == Method::CONNECT {
        return Ok(None);
    }
    let uri =
        url[Position::BeforePath..Position::AfterQuery].parse().context("`url` has a path that HTTP cannot send")?;
    Ok(Some((method, url, uri)))
}

fn header_list(saved: Option<Vec<Header>>) -> HeaderList {
    let mut headers = HeaderList::default();
    for Header { name, value } in saved.into_iter().flatten() {
        // The other pseudo-headers of HTTP/2 are no valid names, and repeat what the entry says anyway.
        let name = if name.0 == ":authority" { Ok(HOST) } else { HeaderName::from_bytes(&name.0) };
        let (Ok(name), Some(value)) = (name, value) else { continue };
        // Browsers join a repeated header with line feeds.
        for line in value.0.split(|byte| *byte == b'\n') {
            if HeaderValue::from_bytes(line).is_ok() {
                headers.append(name.clone(), line);
            }
        }
    }
    headers
}

fn is_mcp(verb: &Method, fields: &HeaderList, body: &[u8]) -> bool {
    let has_header = [headers::SESSION, headers::VERSION, headers::METHOD].iter().any(|name| fields.has(name));
    let has_method = |document: Document| {
        document.root().one_or_many().filter(|message| message.get("jsonrpc").exists()).any(|message| {
            message.get("method").str().is_some_and(|name| method::Method::parse(&name) != method::Method::Other)
        })
    };
    // A page's client may put its headers on discovery requests too.
    let asks_for_stream = headers::list(fields, ACCEPT).any(|range| range.starts_with(headers::SSE));
    let is_discovery = verb == Method::GET && !asks_for_stream;
    !is_discovery && (has_header || Document::parse(body).is_ok_and(has_method))
}

/// Clients do not read these bodies, so browsers do not save them.
fn needs_no_body(method: &Method, status: StatusCode, headers: &HeaderList) -> bool {
    let claims_one = headers.get(CONTENT_LENGTH).is_some_and(|length| length != b"0");
    [Method::OPTIONS, Method::HEAD].contains(method)
        || (method != Method::POST && status == StatusCode::METHOD_NOT_ALLOWED)
        || status.is_redirection()
        || (matches!(status.as_u16(), 202 | 204) && !claims_one)
}

/// None at all unless they make up the body, which an edit of the file may have changed.
fn parts(body: &Bytes, arrivals: &[(f64, usize)]) -> Vec<(Duration, Bytes)> {
    if !arrivals.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1)
        || arrivals.last().is_none_or(|last| last.1 != body.len())
    {
        return Vec::new();
    }
    let starts = [0].into_iter().chain(arrivals.iter().map(|(_, end)| *end));
    starts.zip(arrivals).map(|(start, (at, end))| (span(&[Some(*at)]), body.slice(start..*end))).collect()
}

fn own_ending(End { kind, cause }: End) -> Ending {
    let cause = cause.unwrap_or_default();
    match kind {
        EndKind::Complete => Ending::Complete,
        EndKind::Cut => Ending::Cut(cause),
        EndKind::Unreachable => Ending::Unreachable(cause),
        EndKind::TlsInvalid => Ending::TlsInvalid(cause),
        EndKind::ClientGone => Ending::ClientGone,
        EndKind::Aborted => Ending::Aborted,
    }
}

/// What Chromium's, WebKit's and mitmproxy's errors say about whose doing the end was.
fn ending(failure: Option<String>, has_head: bool) -> Ending {
    let Some(failure) = failure else { return if has_head { Ending::Complete } else { Ending::Aborted } };
    let text = failure.to_lowercase().replace('_', " ");
    let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let broke = [
        "connection refused",
        "connection reset",
        "connection closed",
        "connection timed out",
        "closed connection",
        "connect call failed",
        "empty response",
        "name not resolved",
        "address unreachable",
        "incomplete chunked",
        "content length mismatch",
        "http2 protocol error",
        "could not connect to the server",
        "hostname could not be found",
    ];
    if says(&["err aborted", "binding aborted", "client disconnected", "cancelled"]) {
        Ending::ClientGone
    } else if says(&["err cert ", "certificate verify failed", "certificate for this server is invalid"]) {
        Ending::TlsInvalid(failure)
    } else if !says(&broke) {
        // Blocked by an extension, by CORS, by going offline: not the server's doing.
        Ending::Aborted
    } else if has_head {
        Ending::Cut(failure)
    } else {
        Ending::Unreachable(failure)
    }
}

fn span(milliseconds: &[Option<f64>]) -> Duration {
    let sum: f64 = milliseconds.iter().flatten().filter(|part| **part > 0.0).sum();
    Duration::try_from_secs_f64(sum / 1000.0).unwrap_or_default()
}
