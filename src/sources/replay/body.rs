//! From the text that a recorder saved back to the bytes that were sent.

use anyhow::{Context, Result};
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use encoding_rs::WINDOWS_1252;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use serde::de::IgnoredAny;

use super::har::{Content, StreamEvent};
use crate::protocol::HeaderList;
use crate::protocol::headers::{self, Media};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// Recorders drop a byte order mark from the text, but count it.
const BOM_BYTES: usize = 3;

/// The default is a body that was not recorded.
#[derive(Default)]
pub struct RecordedBody {
    pub bytes: Bytes,
    /// Otherwise the bytes are only its start.
    pub is_whole: bool,
    /// It is as long as its `Content-Length` says.
    pub has_stated_length: bool,
}

impl RecordedBody {
    pub const EMPTY: Self = Self { bytes: Bytes::new(), is_whole: true, has_stated_length: true };

    /// Removes the `Content-Encoding` that the recorder has already undone.
    pub fn restore(content: Content, sent_size: Option<f64>, headers: &mut HeaderList) -> Result<Self> {
        let stated = headers::text(headers, CONTENT_LENGTH).and_then(|length| length.trim().parse::<usize>().ok());
        let Some(text) = content.text.map(|text| text.0) else {
            return Ok(if stated == Some(0) { Self::EMPTY } else { Self::default() });
        };
        let is_base64 = content.encoding.is_some_and(|name| name.eq_ignore_ascii_case("base64"));
        let saved_size = if is_base64 { 0 } else { text.len() };
        let bytes = if is_base64 {
            let unwrapped = Vec::from_iter(text.into_iter().filter(|byte| !byte.is_ascii_whitespace()));
            BASE64.decode(unwrapped).ok().context("a body is marked as base64 and is not")?.into()
        } else {
            misread_as_latin(&text, headers).map_or(text, Bytes::from)
        };

        let is_compressed = headers.has(CONTENT_ENCODING);
        if !is_base64 || str::from_utf8(&bytes).is_ok() {
            headers.remove(&CONTENT_ENCODING);
        }
        // mitmproxy gives the compressed size for both.
        let recorded_size = match content.size {
            Some(size) if is_compressed && Some(size) == sent_size => 0,
            Some(size) => size.max(0.0) as usize,
            None => 0,
        };
        let size = if is_compressed { recorded_size } else { recorded_size.max(stated.unwrap_or_default()) };
        let is_whole = if bytes.is_empty() {
            size == 0 && stated.is_none_or(|length| length == 0)
        } else {
            // People shorten the secrets in a file before they share it, which leaves it whole.
            bytes.len().max(saved_size) + BOM_BYTES >= size || ends_properly(&bytes)
        };
        let has_stated_length = stated.is_some_and(|length| length == 0 || (!is_compressed && bytes.len() >= length));
        Ok(Self { bytes, is_whole: is_whole && !content.is_cut, has_stated_length })
    }

    /// Whether it is empty, or the start of a JSON value.
    pub fn stops_early(&self) -> bool {
        serde_json::from_slice::<IgnoredAny>(&self.bytes).is_err_and(|error| error.is_eof())
    }

    /// A stream as far as Chromium had parsed it. `None` where the events' data was removed.
    pub fn from_events(events: Vec<StreamEvent>) -> Option<Self> {
        let mut stream = Vec::new();
        for event in events {
            for (field, value) in [("event", event.event_name), ("id", event.event_id)] {
                if let Some(value) = value.filter(|value| !value.is_empty()) {
                    stream.extend(format!("{field}: {value}\n").bytes());
                }
            }
            for line in event.data?.0.split(|byte| *byte == b'\n') {
                stream.extend([b"data: ", line, b"\n"].concat());
            }
            stream.push(b'\n');
        }
        Some(Self { bytes: stream.into(), is_whole: true, has_stated_length: false })
    }
}

fn ends_properly(bytes: &[u8]) -> bool {
    [&b"\n\n"[..], b"\r\n\r\n"].iter().any(|end| bytes.ends_with(end))
        || serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// With no charset in its label, Chromium reads an event stream as Windows-1252 and mitmproxy as Latin-1.
/// Text that was read correctly gives no UTF-8 this way.
fn misread_as_latin(text: &[u8], headers: &HeaderList) -> Option<Vec<u8>> {
    let has_charset =
        headers::text(headers, CONTENT_TYPE).is_some_and(|label| label.to_lowercase().contains("charset"));
    if text.is_ascii() || has_charset || Media::of(headers) == Media::Json {
        return None;
    }
    let byte = |character: char| {
        u8::try_from(character).ok().or_else(|| match *WINDOWS_1252.encode(character.encode_utf8(&mut [0; 4])).0 {
            [byte] => Some(byte),
            _ => None,
        })
    };
    let bytes: Vec<u8> = str::from_utf8(text).ok()?.chars().map(byte).collect::<Option<_>>()?;
    String::from_utf8(bytes).ok().map(String::into_bytes)
}
