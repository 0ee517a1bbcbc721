//! A recording has each stream whole, but the events of a GET stream answer requests that came after it opened.
//! Each event is held back until the request that it speaks of has been sent.

use std::collections::VecDeque;
use std::rc::Rc;

use bytes::Bytes;
use foldhash::HashMap;
use http::Method;
use url::{Position, Url};

use super::entry::Entry;
use crate::protocol::headers;
use crate::protocol::json::{Document, Json};
use crate::protocol::jsonrpc::Id;
use crate::protocol::sse::{Framer, Item};

/// An `endpoint` event comes first, after comments at most.
const STREAM_START: usize = 16 << 10;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Cause {
    Request(Id),
    Progress(Id),
}

struct HeldEvent {
    bytes: Bytes,
    cause: Option<Cause>,
}

/// A cause within one conversation.
type Key = (Rc<str>, Cause);
/// The number of a stream's entry, and bytes for it.
type Due = Vec<(usize, Bytes)>;

#[derive(Default)]
pub struct StreamScheduler {
    /// With each request its progress token, which its response retires.
    sent: HashMap<Key, Option<Id>>,
    held: HashMap<usize, (Rc<str>, VecDeque<HeldEvent>)>,
    waiting: HashMap<Key, Vec<usize>>,
}

impl StreamScheduler {
    /// A GET stream has its head. Gives what can follow at once.
    pub fn open(&mut self, number: usize, entry: &Entry) -> Due {
        self.held.insert(number, (conversation(entry), pieces(&entry.response_body.bytes)));
        self.release(number)
    }

    /// Gives the events that were waiting for this request.
    pub fn sent(&mut self, entry: &Entry) -> Due {
        let Ok(document) = Document::parse(&entry.request_body.bytes) else { return Vec::new() };
        let conversation = conversation(entry);
        let mut woken = Vec::new();
        for request in document.root().one_or_many().filter(|message| message.get("method").exists()) {
            let token = Id::read(request.get("params").get("_meta").get("progressToken"));
            let causes = [Id::read(request.get("id")).map(Cause::Request), token.clone().map(Cause::Progress)];
            for key in causes.into_iter().flatten().map(|cause| (conversation.clone(), cause)) {
                woken.extend(self.waiting.remove(&key).unwrap_or_default());
                self.sent.insert(key, token.clone());
            }
        }
        woken.into_iter().flat_map(|number| self.release(number)).collect()
    }

    pub fn holds(&self, number: usize) -> bool {
        self.held.contains_key(&number)
    }

    /// Gives the rest, whose request the recording lacks.
    pub fn close(&mut self, number: usize) -> Due {
        let Some((_, pieces)) = self.held.remove(&number) else { return Vec::new() };
        pieces.into_iter().map(|piece| (number, piece.bytes)).collect()
    }

    fn release(&mut self, number: usize) -> Due {
        let mut due = Vec::new();
        let Some((conversation, mut pieces)) = self.held.remove(&number) else { return due };
        while let Some(piece) = pieces.pop_front() {
            match piece.cause.clone().map(|cause| (conversation.clone(), cause)) {
                Some(key) if !self.sent.contains_key(&key) => {
                    self.waiting.entry(key).or_default().push(number);
                    pieces.push_front(piece);
                    self.held.insert(number, (conversation, pieces));
                    break;
                }
                Some(key @ (_, Cause::Request(_))) => {
                    if let Some(Some(token)) = self.sent.remove(&key) {
                        self.sent.remove(&(key.0, Cause::Progress(token)));
                    }
                }
                _ => {}
            }
            due.push((number, piece.bytes));
        }
        due
    }
}

/// Where the client of an HTTP+SSE stream was told to send its messages.
pub fn message_address(entry: &Entry) -> Option<Url> {
    if !entry.is_shared_stream() {
        return None;
    }
    let stream = &entry.response_body.bytes;
    let mut address = None;
    Framer::new(STREAM_START).push(&stream[..stream.len().min(STREAM_START)], &mut |item| {
        if address.is_none()
            && let Item::Event { name: b"endpoint", data, .. } = item
        {
            address = entry.url.join(&String::from_utf8_lossy(data)).ok();
        }
    });
    address
}

/// Whether a request's own stream got as far as a response.
pub fn has_response(stream: &Bytes) -> bool {
    pieces(stream).iter().any(|piece| matches!(piece.cause, Some(Cause::Request(_))))
}

/// A session's id, else the address that its messages go to.
fn conversation(entry: &Entry) -> Rc<str> {
    let address = if entry.request.method == Method::GET { message_address(entry) } else { None };
    let target = &address.as_ref().unwrap_or(&entry.url)[Position::BeforePath..Position::AfterQuery];
    headers::text(&entry.request.headers, headers::SESSION).unwrap_or(target.into()).into()
}

/// The stream's bytes, cut after each event.
fn pieces(stream: &Bytes) -> VecDeque<HeldEvent> {
    let mut framer = Framer::new(stream.len());
    let mut pieces = VecDeque::new();
    let mut start = 0;
    let mut end = 0;
    for line in stream.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        end += line.len();
        framer.push(line, &mut |item| {
            if let Item::Event { data, .. } = item {
                let cause =
                    Document::parse(data).ok().and_then(|document| document.root().one_or_many().find_map(cause));
                pieces.push_back(HeldEvent { bytes: stream.slice(start..end), cause });
                start = end;
            }
        });
    }
    pieces.push_back(HeldEvent { bytes: stream.slice(start..), cause: None });
    pieces
}

fn cause(message: Json) -> Option<Cause> {
    if message.get("method").exists() {
        Id::read(message.get("params").get("progressToken")).map(Cause::Progress)
    } else {
        Id::read(message.get("id")).map(Cause::Request)
    }
}
