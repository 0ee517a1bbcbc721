//! One request and its response, as the audit and the client's connection see it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytes::Bytes;
use serde_json::value::RawValue;

use super::downstream::Downstream;
use super::turns;
use crate::audit::{Ending, Event, Time};
use crate::live::{self, Tap};

/// How much of a request is kept until its response starts, so that a 502 can carry its id.
pub const KEPT_REQUEST: usize = 64 << 10;

/// Shared by both bodies. It reports exactly one ending, at the latest when it is dropped.
pub struct ProxiedExchange {
    tap: Rc<Tap>,
    pub client: Rc<Downstream>,
    has_ended: Cell<bool>,
    request: RefCell<Option<Vec<u8>>>,
}

impl ProxiedExchange {
    pub fn open(tap: Tap, client: Rc<Downstream>) -> Rc<Self> {
        client.exchange_opened();
        Rc::new(Self {
            tap: Rc::new(tap),
            client,
            has_ended: Cell::new(false),
            request: RefCell::new(Some(Vec::new())),
        })
    }

    pub fn observe(&self, event: Event) {
        self.observe_at(event, live::now());
    }

    /// A body's last chunk and its end come at once, and so share one reading of the clock.
    pub fn observe_at(&self, event: Event, now: Time) {
        let postponed = &self.client.worker.postponed;
        postponed.observe(&self.tap, event, now);
        if !postponed.is_empty() {
            turns::ask_for_round();
        }
    }

    /// To be called before each read of the response.
    pub fn reading(&self) {
        if let Some(pause) = self.tap.pause_before_read() {
            self.observe(pause);
        }
    }

    pub fn request_data(&self, data: &Bytes, now: Time) {
        match &mut *self.request.borrow_mut() {
            Some(kept) if kept.len() + data.len() <= KEPT_REQUEST => kept.extend_from_slice(data),
            too_large => *too_large = None,
        }
        self.observe_at(Event::RequestData(data.clone()), now);
    }

    pub fn forget_request(&self) {
        self.request.take();
    }

    /// The JSON-RPC id, as the client wrote it.
    pub fn request_id(&self) -> Option<Box<RawValue>> {
        #[derive(serde::Deserialize)]
        struct IdOnly {
            id: Box<RawValue>,
            #[serde(rename = "method")]
            _method: serde::de::IgnoredAny,
        }
        let body = self.request.take()?;
        let request: IdOnly = serde_json::from_slice(&body).ok()?;
        let is_id = request.id.get().starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit());
        if is_id { Some(request.id) } else { None }
    }

    pub fn end(&self, ending: Ending) {
        if !self.has_ended.get() {
            self.end_at(ending, live::now());
        }
    }

    pub fn end_at(&self, ending: Ending, now: Time) {
        if !self.has_ended.replace(true) {
            self.observe_at(Event::End(ending), now);
        }
    }

    /// Ends an exchange that was dropped half-way.
    pub fn abandon(&self) {
        self.end(if self.client.is_cut_by_us() { Ending::Aborted } else { Ending::ClientGone });
    }
}

impl Drop for ProxiedExchange {
    fn drop(&mut self) {
        self.abandon();
        self.client.exchange_closed();
    }
}
