//! The HAR format, with the fields that browsers add. Every recorder leaves something out, so little is required.

use std::fmt;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use serde::de::{self, Deserializer};
use serde::{Deserialize, de::IgnoredAny};

use super::entry::Entry;
use crate::input;

#[derive(Deserialize)]
#[serde(expecting = "an object with a `log`")]
struct Har {
    log: Log,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `entries`")]
struct Log {
    creator: Option<Creator>,
    /// Each is reduced as it is read, so that unrelated bodies never add up.
    entries: Vec<Slot>,
}

#[derive(Deserialize)]
struct Creator {
    name: Option<String>,
}

/// `None` for what is not HTTP, such as a `data:` URL.
#[derive(Deserialize)]
#[serde(try_from = "RawEntry")]
struct Slot(Option<Box<Entry>>);

impl TryFrom<RawEntry> for Slot {
    type Error = anyhow::Error;

    fn try_from(raw: RawEntry) -> Result<Self> {
        Ok(Self(Entry::new(raw)?.map(Box::new)))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an entry")]
pub struct RawEntry {
    pub started_date_time: String,
    pub time: Option<f64>,
    pub timings: Option<Timings>,
    pub request: Request,
    pub response: Option<Response>,
    /// Chromium keeps these even where it drops the body of a stream that did not end cleanly.
    #[serde(rename = "_eventSourceMessages")]
    pub events: Option<Vec<StreamEvent>>,
}

/// Milliseconds, negative where they do not apply.
#[derive(Default, Deserialize)]
pub struct Timings {
    pub blocked: Option<f64>,
    pub dns: Option<f64>,
    pub connect: Option<f64>,
    pub ssl: Option<f64>,
    pub send: Option<f64>,
    pub wait: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a request")]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Option<Vec<Header>>,
    pub post_data: Option<Content>,
    pub body_size: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a response")]
pub struct Response {
    pub status: Option<f64>,
    pub headers: Option<Vec<Header>>,
    pub content: Option<Content>,
    pub body_size: Option<f64>,
    #[serde(rename = "_error")]
    pub error: Option<Failure>,
    #[serde(rename = "_failureText")]
    pub failure_text: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Failure {
    Text(String),
    Other(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(expecting = "a header's name and value")]
pub struct Header {
    pub name: Text,
    pub value: Option<Text>,
}

#[derive(Default, Deserialize)]
pub struct Content {
    pub size: Option<f64>,
    pub text: Option<Text>,
    pub encoding: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamEvent {
    pub event_name: Option<String>,
    pub event_id: Option<String>,
    /// A sanitized export has none.
    pub data: Option<Text>,
}

/// A string that need not be Unicode: mitmproxy writes a byte that is not UTF-8 as half a surrogate pair.
pub struct Text(pub Bytes);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(Bytes::copy_from_slice(bytes)))
            }
        }
        deserializer.deserialize_bytes(Visitor)
    }
}

/// The HTTP entries, in the order in which they began.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    parse(input::open(path)?, path)
}

pub(crate) fn parse(mut file: impl Read, path: &Path) -> Result<Vec<Entry>> {
    let (name, mut start) = (input::name(path), Vec::new());
    file.by_ref().take(64).read_to_end(&mut start).with_context(|| input::cannot_read(path))?;
    if let Some(cause) = other_format(&start) {
        bail!("{name} is not a HAR file: {cause}");
    }
    let Har { log } = serde_json::from_reader(BufReader::new(start.chain(file))).map_err(|error| {
        let mistake = input::json_mistake(&error);
        match error.classify() {
            serde_json::error::Category::Io => anyhow!("{}: {mistake}", input::cannot_read(path)),
            serde_json::error::Category::Eof => anyhow!("{name} is cut short at line {}; save it again", error.line()),
            serde_json::error::Category::Syntax => anyhow!("{name} is not a HAR file: it is not JSON: {mistake}"),
            serde_json::error::Category::Data => anyhow!("{name} is JSON, but not a HAR file: {mistake}"),
        }
    })?;
    let mut entries: Vec<_> = log.entries.into_iter().filter_map(|slot| Some(*slot.0?)).collect();
    if log.creator.and_then(|creator| creator.name).is_some_and(|name| name.starts_with("mitmproxy")) {
        entries.iter_mut().for_each(Entry::allow_for_mitmproxy);
    }
    entries.sort_by_key(|entry| entry.started);
    Ok(entries)
}

/// What people give in the place of a HAR file.
fn other_format(start: &[u8]) -> Option<&'static str> {
    let after_digits = start.iter().position(|byte| !byte.is_ascii_digit()).filter(|digits| *digits > 0);
    Some(match start {
        [] => "it is empty",
        [0x1f, 0x8b, ..] => "it is compressed; use `gunzip -c FILE | mcp-lookout replay -`",
        [b'P', b'K', 3, ..] => "it is a ZIP archive; save a .har file with the bodies embedded",
        [0x78, 0xda, ..] => "it is compressed, as mitmproxy's .zhar is; save it as .har",
        [0xd4, 0xc3, 0xb2, ..] | [0x0a, 0x0d, 0x0d, ..] => "it is a packet capture",
        _ if after_digits.is_some_and(|end| start[end] == b':') => {
            "it looks like mitmproxy's own format; convert it with `mitmdump -nr FILE --set hardump=FILE.har`"
        }
        _ if start.trim_ascii_start().starts_with(b"<") => "it is HTML or XML",
        _ => return None,
    })
}
