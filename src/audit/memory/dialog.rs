//! What the exchanges of one agent need to know of each other. Each direction has its own ids.

use std::time::Duration;

use super::table::Weigh;
use crate::{
    audit::{Call, Key, Outcome, Skipped, Time},
    protocol::{jsonrpc::Id, method::Method},
};

/// Of each kind of thing in one dialog.
const MAX_ITEMS: usize = 256;
/// Progress on another stream may be read a little after the response that it preceded.
const PROGRESS_RACE: Duration = Duration::from_secs(2);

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

struct ProgressToken {
    token: Key,
    request: Key,
    /// `None` while its request or task may be running.
    ended: Option<Time>,
    value: Option<f64>,
    heard: Time,
}

struct Cancellation {
    id: Key,
    at: Time,
    /// Exactly one request in flight had this id.
    is_unambiguous: bool,
}

/// A request of the server that the client has yet to answer.
#[derive(Clone, Copy)]
pub struct Ask {
    id: Key,
    pub method: Method,
    pub at: Time,
    /// The one whose stream carried it.
    pub exchange: u64,
    /// The client has since cancelled a call, which may be the one that this was asked for.
    pub may_be_moot: bool,
}

impl Ask {
    pub fn has_id(&self, id: &Id) -> bool {
        self.id == key(id)
    }
}

/// How far the client has come with the legacy handshake.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Handshake {
    #[default]
    NotBegun,
    /// `notifications/initialized` is due.
    Begun,
    /// Or the client has gone on without it.
    Done,
}

#[derive(Default)]
pub struct Dialog {
    pub handshake: Handshake,
    /// Every request since the handshake was seen, and none forgotten.
    pub is_complete: bool,
    /// Since the handshake.
    pub has_called_tool: bool,
    in_flight: Vec<Key>,
    tokens: Vec<ProgressToken>,
    cancellations: Vec<Cancellation>,
    asks: Vec<Ask>,
    last_answer: Time,
    /// Calls whose response will come on another stream.
    parked: Vec<Call>,
}

impl Weigh for Dialog {
    fn heap_bytes(&self) -> usize {
        self.in_flight.capacity() * size_of::<Key>()
            + self.tokens.capacity() * size_of::<ProgressToken>()
            + self.cancellations.capacity() * size_of::<Cancellation>()
            + self.asks.capacity() * size_of::<Ask>()
            + self.parked.capacity() * Call::WEIGHT
            + self.parked.iter().flat_map(|call| &call.transcript).map(|said| said.held()).sum::<usize>()
    }
}

/// Ids and tokens are only compared, so their hashes will do, and take a fixed room.
fn key(id: &Id) -> Key {
    Key::default().with(id)
}

/// Drops the oldest item of a full list, and tells whether nothing was lost.
fn push_capped<T>(list: &mut Vec<T>, item: T) -> bool {
    let has_room = list.len() < MAX_ITEMS;
    if !has_room {
        list.remove(0);
    }
    // Most lists hold one item, and there are many dialogs.
    list.reserve_exact(1);
    list.push(item);
    has_room
}

impl Dialog {
    pub fn is_in_flight(&self, id: &Id) -> bool {
        self.in_flight.contains(&key(id))
    }

    pub fn begin(&mut self, id: &Id) {
        push_capped(&mut self.in_flight, key(id));
    }

    pub fn release(&mut self, id: &Id) {
        let id = key(id);
        if let Some(index) = self.in_flight.iter().position(|known| *known == id) {
            self.in_flight.remove(index);
        }
    }

    /// The step of the handshake that a request sent now has skipped. It is told only once.
    pub fn take_skipped_step(&mut self) -> Option<Skipped> {
        match std::mem::replace(&mut self.handshake, Handshake::Done) {
            Handshake::NotBegun if self.is_complete => Some(Skipped::Initialize),
            Handshake::Begun if self.is_complete => Some(Skipped::Initialized),
            _ => None,
        }
    }

    /// Tells whether a request in flight has the token already. The new request is not in flight yet.
    pub fn begin_token(&mut self, token: &Id, request: &Id, now: Time) -> bool {
        let token = key(token);
        let is_active = |known: &ProgressToken| known.ended.is_none() && self.in_flight.contains(&known.request);
        let is_taken = self.tokens.iter().any(|known| known.token == token && is_active(known));
        let is_over = |known: &ProgressToken| known.ended.is_some_and(|ended| now - ended > PROGRESS_RACE);
        self.tokens.retain(|known| known.token != token && !is_over(known));
        self.tokens.shrink_to(self.tokens.len() + 1);
        self.is_complete &= push_capped(
            &mut self.tokens,
            ProgressToken { token, request: key(request), ended: None, value: None, heard: now },
        );
        is_taken
    }

    /// A task's token outlives its response, and a server may go on with what the client abandoned.
    pub fn end_token(&mut self, token: &Id, outcome: Outcome, now: Time) {
        let token = key(token);
        if outcome.is_final()
            && let Some(known) = self.tokens.iter_mut().find(|known| known.token == token)
        {
            known.ended = Some(now);
        }
    }

    /// `is_shared` says that several agents may be using the same ids.
    pub fn cancel(&mut self, id: &Id, is_shared: bool, now: Time) {
        let candidates = self.in_flight.iter().filter(|known| **known == key(id)).count();
        let is_unambiguous = candidates == 1 && self.in_flight.len() < MAX_ITEMS;
        if is_unambiguous || !is_shared {
            self.release(id);
        }
        for ask in &mut self.asks {
            ask.may_be_moot = true;
        }
        self.is_complete &= push_capped(&mut self.cancellations, Cancellation { id: key(id), at: now, is_unambiguous });
    }

    pub fn was_cancelled(&self, id: &Id) -> bool {
        let id = key(id);
        self.cancellations.iter().any(|cancellation| cancellation.id == id)
    }

    /// Notes progress that came on another stream than its request's.
    pub fn note_progress(&mut self, token: &Id, value: Option<f64>, now: Time) -> Standing {
        let token = key(token);
        match self.tokens.iter_mut().find(|known| known.token == token) {
            Some(known @ ProgressToken { ended: None, .. }) => {
                known.heard = now;
                Standing::Active { previous: std::mem::replace(&mut known.value, value) }
            }
            Some(ProgressToken { ended: Some(ended), .. }) if now - *ended <= PROGRESS_RACE => Standing::Doubtful,
            _ if self.is_complete => Standing::Unknown,
            _ => Standing::Doubtful,
        }
    }

    pub fn ask(&mut self, id: &Id, method: Method, exchange: u64, now: Time) {
        push_capped(&mut self.asks, Ask { id: key(id), method, at: now, exchange, may_be_moot: false });
    }

    /// The oldest first.
    pub fn asks(&self) -> impl Iterator<Item = &Ask> {
        self.asks.iter()
    }

    /// The method of the server's request that this id answers or withdraws.
    pub fn answer(&mut self, id: &Id, now: Time) -> Option<Method> {
        let id = key(id);
        let ask = self.asks.remove(self.asks.iter().position(|ask| ask.id == id)?);
        if ask.method != Method::Ping {
            self.last_answer = now;
        }
        // Agents without a session may share this dialog, and then ids are ambiguous.
        if self.asks.iter().any(|other| other.id == id) {
            return None;
        }
        Some(ask.method)
    }

    pub fn park(&mut self, call: Call) {
        self.is_complete &= push_capped(&mut self.parked, call);
    }

    pub fn unpark(&mut self, id: &Id) -> Option<Call> {
        let index = self.parked.iter().rposition(|call| call.id == *id)?;
        let call = self.parked.remove(index);
        self.parked.shrink_to_fit();
        Some(call)
    }

    pub fn unpark_all(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.parked)
    }

    /// Brings a call up to date with what other exchanges have seen.
    pub fn refresh(&self, call: &mut Call, is_shared: bool) {
        let id = key(&call.id);
        if let Some(cancellation) = self.cancellations.iter().find(|one| one.id == id && one.at >= call.sent) {
            if !is_shared || (cancellation.is_unambiguous && call.is_tracked) {
                call.cancelled.get_or_insert(cancellation.at);
            } else {
                call.may_be_cancelled = true;
            }
        }
        call.awaits_client = self.asks.iter().any(|ask| ask.method != Method::Ping && ask.at >= call.sent);
        call.has_awaited_client |= call.awaits_client || self.last_answer > call.sent;
        call.heard = call.heard.max(self.last_answer);
        let token = call.progress.token.as_ref().map(key);
        if let Some(known) = self.tokens.iter().find(|known| Some(known.token) == token) {
            call.heard = call.heard.max(known.heard);
        }
    }
}
