//! Reads a HAR file one entry at a time, so that unrelated bodies never add up and a damaged entry spoils no other.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::damage::Damaged;
use super::entry::Entry;
use super::recorder::Recorder;
use crate::util::input;

pub struct Recording {
    /// The HTTP entries, in the order in which they began.
    pub entries: Vec<Entry>,
    pub damaged: Vec<Damaged>,
    /// In an export of our own record: the rules that fired on its calls.
    pub fired_live: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `log`")]
struct Har {
    log: Log,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `entries`")]
struct Log {
    #[serde(default)]
    creator: serde_json::Value,
    #[serde(rename = "_fired")]
    fired: Option<Vec<String>>,
    entries: Vec<ParsedEntry>,
}

#[derive(Deserialize)]
#[serde(from = "Box<RawValue>")]
enum ParsedEntry {
    Http(Box<Entry>),
    /// Such as a `data:` URL.
    NotHttp,
    Damaged(Box<Damaged>),
}

impl From<Box<RawValue>> for ParsedEntry {
    fn from(json: Box<RawValue>) -> Self {
        let raw = serde_json::from_str(json.get());
        match raw.map_err(|error| anyhow!("{} of the entry", input::json_mistake(&error))).and_then(Entry::new) {
            Ok(Some(entry)) => Self::Http(entry.into()),
            Ok(None) => Self::NotHttp,
            Err(cause) => Self::Damaged(Damaged::new(json.get(), cause.to_string()).into()),
        }
    }
}

pub fn read(path: &Path) -> Result<Recording> {
    parse(input::open(path)?, path)
}

pub fn parse(file: impl Read, path: &Path) -> Result<Recording> {
    let log = parse_log(file, path)?;
    let mut entries = Vec::new();
    let mut damaged = Vec::new();
    for (number, slot) in (1..).zip(log.entries) {
        match slot {
            ParsedEntry::Http(entry) => entries.push(*entry),
            ParsedEntry::NotHttp => {}
            ParsedEntry::Damaged(entry) => damaged.push(Damaged { number, ..*entry }),
        }
    }
    let recorder = Recorder::named(log.creator["name"].as_str().unwrap_or_default());
    for entry in &mut entries {
        match recorder {
            Recorder::Mitmproxy => entry.allow_for_mitmproxy(),
            Recorder::MarksFailures => {}
            Recorder::Plain => entry.doubt_clean_end(),
        }
    }
    for next in (1..entries.len()).rev() {
        if entries[next - 1].is_misdated_redirect() {
            entries[next - 1].started = entries[next].started;
        }
    }
    entries.sort_by_key(|entry| entry.started);
    Ok(Recording { entries, damaged, fired_live: log.fired })
}

fn parse_log(mut file: impl Read, path: &Path) -> Result<Log> {
    let name = input::name(path);
    let mut start = Vec::new();
    file.by_ref().take(64).read_to_end(&mut start).with_context(|| input::cannot_read(path))?;
    if let Some(cause) = other_format(&start) {
        bail!("{name} is not a HAR file: {cause}");
    }
    // A stray byte in some image's entry must not fail the file, so it becomes U+FFFD.
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).build(start.chain(file));
    let Har { log } = serde_json::from_reader(BufReader::new(text)).map_err(|error| {
        let mistake = input::json_mistake(&error);
        match error.classify() {
            Category::Io => anyhow!("{}: {mistake}", input::cannot_read(path)),
            Category::Eof => anyhow!("{name} is cut short at line {}; save it again", error.line()),
            Category::Syntax => anyhow!("{name} is not a HAR file: it is not JSON: {mistake}"),
            Category::Data => anyhow!("{name} is JSON, but not a HAR file: {mistake}"),
        }
    })?;
    Ok(log)
}

/// What people give in the place of a HAR file.
fn other_format(start: &[u8]) -> Option<&'static str> {
    let after_digits = start.iter().position(|byte| !byte.is_ascii_digit()).filter(|digits| *digits > 0);
    Some(match start {
        [] => "it is empty",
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
