//! What the exchanges of one legacy session need to know of each other. Each direction has its own ids.

use std::time::Duration;

use super::table::Weigh;
use crate::{
    audit::{Call, Outcome, Time},
    protocol::{jsonrpc::Id, method::Method},
};

/// Of each kind of thing in one dialog.
const MAX_ITEMS: usize = 256;
/// Progress on another stream may be read a little after the response that it preceded.
const PROGRESS_RACE: Duration = Duration::from_secs(2);
/// An allowance for each item's id.
const TEXT_BYTES: usize = 200;

/// What is known about a progress token.
#[derive(Clone, Copy)]
pub enum Standing {
    Active {
        previous: Option<f64>,
    },
    /// Its request was cancelled, has only just ended, or may not have been seen.
    Doubtful,
    Unknown,
}

struct Token {
    token: Id,
    /// `None` while its request or task may be running.
    ended: Option<Time>,
    value: Option<f64>,
    heard: Time,
}

#[derive(Default)]
pub struct Dialog {
    /// Every request since the handshake was seen, and none forgotten.
    pub is_complete: bool,
    in_flight: Vec<Id>,
    tokens: Vec<Token>,
    cancelled: Vec<(Id, Time)>,
    /// The server's requests that the client has yet to answer.
    asks: Vec<(Id, Method, Time)>,
    last_answer: Time,
    /// Calls whose response will come on another stream.
    pub parked: Vec<Call>,
}

impl Weigh for Dialog {
    fn heap_bytes(&self) -> usize {
        let small =
            self.in_flight.capacity() + self.tokens.capacity() + self.cancelled.capacity() + self.asks.capacity();
        small * (size_of::<Token>() + TEXT_BYTES) + self.parked.capacity() * Call::WEIGHT
    }
}

/// Drops the oldest item of a full list, and tells whether nothing was lost.
fn push_capped<T>(list: &mut Vec<T>, item: T) -> bool {
    let has_room = list.len() < MAX_ITEMS;
    if !has_room {
        list.remove(0);
    }
    list.push(item);
    has_room
}

impl Dialog {
    pub fn begin(&mut self, call: &mut Call) {
        call.reuses_id = Some(self.in_flight.contains(&call.id));
        call.is_tracked = true;
        push_capped(&mut self.in_flight, call.id.clone());
        if let Some(token) = &call.progress.token {
            let is_over = |known: &Token| known.ended.is_some_and(|ended| call.sent - ended > PROGRESS_RACE);
            self.tokens.retain(|known| known.token != *token && !is_over(known));
            let fresh = Token { token: token.clone(), ended: None, value: None, heard: call.sent };
            self.is_complete &= push_capped(&mut self.tokens, fresh);
        }
    }

    pub fn release(&mut self, id: &Id) {
        if let Some(index) = self.in_flight.iter().position(|known| known == id) {
            self.in_flight.remove(index);
        }
    }

    /// A task's token outlives its response, and a server may go on with what the client abandoned.
    pub fn end_token(&mut self, token: &Id, outcome: Outcome, now: Time) {
        if outcome.is_final() {
            self.tokens.iter_mut().filter(|known| known.token == *token).for_each(|known| known.ended = Some(now));
        }
    }

    pub fn cancel(&mut self, id: Id, now: Time) {
        self.release(&id);
        self.is_complete &= push_capped(&mut self.cancelled, (id, now));
    }

    pub fn was_cancelled(&self, id: &Id) -> bool {
        self.cancelled.iter().any(|(known, _)| known == id)
    }

    /// Notes progress that came on another stream than its request's.
    pub fn note_progress(&mut self, token: &Id, value: Option<f64>, now: Time) -> Standing {
        match self.tokens.iter_mut().find(|known| known.token == *token) {
            Some(known @ Token { ended: None, .. }) => {
                known.heard = now;
                Standing::Active { previous: std::mem::replace(&mut known.value, value) }
            }
            Some(Token { ended: Some(ended), .. }) if now - *ended <= PROGRESS_RACE => Standing::Doubtful,
            _ if self.is_complete => Standing::Unknown,
            _ => Standing::Doubtful,
        }
    }

    pub fn ask(&mut self, id: Id, method: Method, now: Time) {
        push_capped(&mut self.asks, (id, method, now));
    }

    /// The method of the server's request that this id answers or withdraws.
    pub fn answer(&mut self, id: &Id, now: Time) -> Option<Method> {
        let (_, method, _) = self.asks.remove(self.asks.iter().position(|(known, ..)| known == id)?);
        if method != Method::Ping {
            self.last_answer = now;
        }
        // Callers without a session may share this dialog, and then ids are ambiguous.
        Some(method).filter(|_| self.asks.iter().all(|(known, ..)| known != id))
    }

    pub fn park(&mut self, call: Call) {
        self.is_complete &= push_capped(&mut self.parked, call);
    }

    /// The client may never resume, so the id is free again.
    pub fn park_for_resumption(&mut self, call: Call) {
        self.release(&call.id);
        self.park(call);
    }

    pub fn unpark(&mut self, id: &Id) -> Option<Call> {
        Some(self.parked.remove(self.parked.iter().rposition(|call| call.id == *id)?))
    }

    /// Brings a call up to date with what other exchanges have seen.
    pub fn refresh(&self, call: &mut Call) {
        let cancellation = self.cancelled.iter().find(|(id, at)| *id == call.id && *at >= call.sent);
        call.cancelled = call.cancelled.or(cancellation.map(|(_, at)| *at));
        call.awaits_client = self.asks.iter().any(|(_, method, at)| *method != Method::Ping && *at >= call.sent);
        let token = self.tokens.iter().find(|known| Some(&known.token) == call.progress.token.as_ref());
        call.heard = call.heard.max(self.last_answer).max(token.map(|known| known.heard).unwrap_or_default());
    }
}
