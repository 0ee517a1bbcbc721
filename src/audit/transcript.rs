//! What was said in one exchange, held until its end shows whether the record wants it. Nothing here is redacted yet.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;

use super::{Budget, Ending, Lease, Secrets, Time};
use crate::protocol::{secrets::CutJson, sse::Item};

/// Of a request's body, a response's, and a stream's last event.
pub const MAX_BODY_BYTES: usize = 32 << 10;
/// Of each earlier event, and of anything at all once the budget is spent.
const SHORT_BYTES: usize = 1 << 10;
/// A longer stream loses events from its middle.
const MAX_EVENTS: usize = 64;
const FIRST_EVENTS: usize = 4;

/// Whose headers and bodies are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    Off,
    /// Those of calls that failed or drew a violation.
    Failures,
    All,
}

/// The start of a body or of an event's data.
#[derive(Clone, Default)]
pub struct Excerpt {
    bytes: Bytes,
    /// Of the whole, decoded.
    pub size: usize,
}

impl Excerpt {
    pub fn copy_of(whole: &[u8], limit: usize) -> Self {
        Self { bytes: Bytes::copy_from_slice(&whole[..whole.len().min(limit)]), size: whole.len() }
    }

    /// It shares the buffer, so it must be copied before it outlives its exchange.
    pub fn view_of(whole: &Bytes) -> Self {
        Self { bytes: whole.slice(..whole.len().min(MAX_BODY_BYTES)), size: whole.len() }
    }

    pub fn copied(&self, limit: usize) -> Self {
        Self { size: self.size, ..Self::copy_of(&self.bytes, limit) }
    }

    pub fn held(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_cut(&self) -> bool {
        self.held() < self.size
    }

    pub fn masked(&self, secrets: &Secrets) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        if self.is_cut() {
            CutJson::new(&text).mask(|whole| secrets.mask(whole).into_owned())
        } else {
            secrets.mask(&text).into()
        }
    }

    /// For a place where the secrets of its exchange are not known.
    pub fn masked_now(&self, secrets: &Secrets) -> Self {
        let masked = self.masked(secrets);
        let size = if self.is_cut() { self.size.max(masked.len() + 1) } else { masked.len() };
        Self { bytes: masked.into(), size }
    }
}

#[derive(Clone)]
pub struct StreamEvent {
    pub at: Time,
    pub kind: EventKind,
    pub data: Excerpt,
}

#[derive(Clone)]
pub enum EventKind {
    /// `name` is empty for the default type.
    Data {
        name: Box<[u8]>,
        has_id: bool,
    },
    Comment,
    Retry(Duration),
    /// It passed the audit's limit, and was not read.
    Oversized,
    /// The stream ended before its closing blank line.
    Unfinished,
}

#[derive(Default)]
pub struct Transcript {
    pub request: Option<Excerpt>,
    /// A body that is no stream.
    pub response: Option<Excerpt>,
    pub events: VecDeque<StreamEvent>,
    /// How many are missing after the first few.
    pub omitted_events: u64,
    pub ending: Option<Ending>,
    /// The bodies may hold secrets that nothing marks, so they are not shown.
    pub is_withheld: bool,
    held: usize,
    lease: Lease,
}

impl Transcript {
    pub const OMITTED_AFTER: usize = FIRST_EVENTS;

    pub fn of_request(request: Option<Excerpt>) -> Self {
        Self { held: request.as_ref().map_or(0, Excerpt::held), request, ..Self::default() }
    }

    pub fn held(&self) -> usize {
        self.held + self.response.as_ref().map_or(0, Excerpt::held)
    }

    /// A copy that shares no buffer with a connection.
    pub fn copied(&self) -> Self {
        Self {
            request: self.request.clone(),
            response: self.response.as_ref().map(|response| response.copied(MAX_BODY_BYTES)),
            events: self.events.clone(),
            ending: self.ending.clone(),
            lease: Lease::default(),
            ..*self
        }
    }

    pub fn note_request(&mut self, body: &[u8], budget: &Budget) {
        let limit = self.room_for(body.len(), budget).unwrap_or(SHORT_BYTES);
        self.held += self.request.insert(Excerpt::copy_of(body, limit)).held();
    }

    pub fn note_item(&mut self, item: &Item, at: Time, budget: &Budget) {
        match *item {
            Item::Event { name, data, id } => {
                self.note_event(EventKind::Data { name: name.into(), has_id: id.is_some() }, data, at, budget)
            }
            Item::Comment => self.note_event(EventKind::Comment, b"", at, budget),
            Item::Retry(delay) => self.note_event(EventKind::Retry(delay), b"", at, budget),
            Item::Oversized => self.note_event(EventKind::Oversized, b"", at, budget),
        }
    }

    pub fn note_event(&mut self, kind: EventKind, data: &[u8], at: Time, budget: &Budget) {
        if !data.is_empty() {
            self.shorten_last_message();
        }
        if self.events.len() >= MAX_EVENTS {
            self.omit_one();
        }
        let limit = self.room_for(data.len(), budget).unwrap_or_else(|| {
            self.omit_one();
            SHORT_BYTES
        });
        let data = Excerpt::copy_of(data, limit);
        self.held += data.held();
        // Most streams have one event.
        self.events.reserve_exact(usize::from(self.events.is_empty()));
        self.events.push_back(StreamEvent { at, kind, data });
    }

    /// Only a stream's last message is its result.
    fn shorten_last_message(&mut self) {
        if let Some(last) = self.events.iter_mut().rfind(|event| event.data.held() > 0)
            && last.data.held() > SHORT_BYTES
        {
            self.held -= last.data.held() - SHORT_BYTES;
            last.data = last.data.copied(SHORT_BYTES);
        }
    }

    fn omit_one(&mut self) {
        if let Some(omitted) = self.events.remove(FIRST_EVENTS) {
            self.held -= omitted.data.held();
            self.omitted_events += 1;
        }
    }

    /// How much of so many bytes may be kept. `None` when the budget is spent.
    fn room_for(&mut self, bytes: usize, budget: &Budget) -> Option<usize> {
        let wanted = bytes.min(MAX_BODY_BYTES);
        self.lease.resize(budget, self.held + wanted).then_some(wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream_of(events: usize, size: usize, budget: usize) -> Transcript {
        let (mut transcript, budget) = (Transcript::default(), Budget::new(budget));
        for number in 0..events {
            let data = format!("{number:<size$}");
            let item = Item::Event { name: b"", data: data.as_bytes(), id: None };
            transcript.note_item(&item, Time::default(), &budget);
        }
        transcript
    }

    #[test]
    fn a_long_stream_keeps_its_start_its_end_and_its_last_message_whole() {
        let transcript = stream_of(1000, 5000, 1 << 20);
        let number = |event: &StreamEvent| str::from_utf8(&event.data.bytes).unwrap().trim().parse::<usize>().unwrap();
        assert_eq!(Vec::from_iter(transcript.events.iter().map(number)), Vec::from_iter((0..4).chain(940..1000)));
        assert_eq!(transcript.omitted_events, 936);
        assert_eq!(transcript.held(), 63 * SHORT_BYTES + 5000);
    }

    #[test]
    fn without_a_budget_a_stream_stays_small() {
        assert!(stream_of(1000, 50_000, 0).held() <= 8 << 10);
    }
}
