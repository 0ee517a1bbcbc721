//! One exchange's way into the engine. Light events are audited at once; from a heavy one on, they queue for the pool.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Pool, TICK, allocator::return_freed_memory, now};
use crate::audit::{Budget, Engine, Event, Exchange, Lease, RequestHead, Skip, Time};

/// Waits for the client that add up to more mean that what we read next may have been ready for some time.
const NOTABLE_PAUSE: Duration = Duration::from_millis(20);
/// A tick this late means that the thread, or the whole process, was not running.
const NOTABLE_LATENESS: Duration = Duration::from_millis(250);
/// A quiet exchange's next tick comes after a tenth of its silence, but no later than this.
const SLOWEST_TICK: Duration = Duration::from_secs(1);
/// What a queued event costs beside its data.
const EVENT_BYTES: usize = 128;
/// What a queued exchange costs beside its events, so that the budget bounds the pool's queue too.
const EXCHANGE_BYTES: usize = 32 << 10;

/// One thread's open exchanges.
pub struct Taps {
    pool: Pool,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    slots: Vec<Weak<Mutex<State>>>,
    free: Vec<usize>,
    last_tick: Option<Time>,
}

impl Taps {
    pub fn new(pool: Pool) -> Arc<Self> {
        Arc::new(Self { pool, open: Mutex::default() })
    }

    pub fn open(self: &Arc<Self>, engine: &Arc<Engine>, head: RequestHead) -> Tap {
        let now = now();
        let exchange = Some(Box::new(Exchange::open(engine, head, now)));
        let state = Arc::new(Mutex::new(State {
            exchange,
            backlog: None,
            last_heard: now,
            last_event: now,
            next_tick: now,
            unread_since: None,
            unread_for: Duration::ZERO,
        }));
        let mut open = self.open.lock();
        let slot = open.free.pop().unwrap_or(open.slots.len());
        if slot == open.slots.len() {
            open.slots.push(Weak::new());
        }
        open.slots[slot] = Arc::downgrade(&state);
        Tap { state, taps: self.clone(), slot }
    }

    /// To be called every `TICK`.
    pub fn tick(&self) {
        let now = now();
        let (states, was_away) = {
            let mut open = self.open.lock();
            let was_away = open.last_tick.replace(now).is_some_and(|last| now - last > TICK + NOTABLE_LATENESS);
            (open.slots.iter().filter_map(Weak::upgrade).collect::<Vec<_>>(), was_away)
        };
        for state in states {
            let state = &mut *state.lock();
            let is_paused = was_away || state.unread_since.is_some_and(|since| now - since > NOTABLE_PAUSE);
            if let Some(exchange) = state.exchange.as_mut().filter(|_| is_paused || now >= state.next_tick) {
                exchange.step(if is_paused { Event::Paused } else { Event::Tick }, now);
                state.next_tick = now + ((now - state.last_event) / 10).min(SLOWEST_TICK);
            }
            state.last_heard = now;
        }
    }
}

struct State {
    /// `None` while the pool has it.
    exchange: Option<Box<Exchange>>,
    backlog: Option<Box<Backlog>>,
    /// The last event or tick.
    last_heard: Time,
    last_event: Time,
    next_tick: Time,
    /// When the last chunk of the response was handed on, until the next is asked for.
    unread_since: Option<Time>,
    /// The sum of those waits since the last pause.
    unread_for: Duration,
}

struct Backlog {
    events: VecDeque<(Event, Time)>,
    bytes: usize,
    budget: Budget,
    lease: Lease,
    has_gap: bool,
}

fn weight(event: &Event) -> usize {
    match event {
        Event::RequestData(data) | Event::ResponseData(data) => data.len() + EVENT_BYTES,
        _ => 0,
    }
}

impl Backlog {
    /// `None` when the budget is spent.
    fn start(budget: &Budget) -> Option<Box<Self>> {
        let (events, budget, mut lease) = (VecDeque::new(), budget.clone(), Lease::default());
        let is_granted = lease.resize(&budget, EXCHANGE_BYTES);
        is_granted.then(|| Box::new(Self { events, bytes: EXCHANGE_BYTES, budget, lease, has_gap: false }))
    }

    fn push(&mut self, mut event: Event, now: Time) {
        let weight = weight(&event);
        if weight > 0 && (self.has_gap || !self.lease.resize(&self.budget, self.bytes + weight)) {
            if !std::mem::replace(&mut self.has_gap, true) {
                self.events.push_back((Event::Gap(Skip::Budget), now));
            }
            return;
        }
        if matches!((&event, self.events.back()), (Event::Paused, Some((Event::Paused, _)))) {
            self.events.pop_back();
        }
        // A response has a body of its own, which a gap in the request did not touch.
        self.has_gap &= !matches!(event, Event::ResponseHead { .. });
        // A chunk is a slice of the connection's buffer, all of which it would pin behind the budget's back.
        if let Event::RequestData(data) | Event::ResponseData(data) = &mut event {
            *data = Bytes::copy_from_slice(data);
        }
        self.bytes += weight;
        self.events.push_back((event, now));
    }

    fn pop(&mut self) -> Option<(Event, Time)> {
        let (event, at) = self.events.pop_front()?;
        self.bytes -= weight(&event);
        self.lease.resize(&self.budget, self.bytes);
        Some((event, at))
    }
}

pub struct Tap {
    state: Arc<Mutex<State>>,
    taps: Arc<Taps>,
    slot: usize,
}

impl Tap {
    pub fn observe(&self, event: Event) {
        let (now, state) = (now(), &mut *self.state.lock());
        if now - std::mem::replace(&mut state.last_heard, now) > TICK + NOTABLE_LATENESS {
            self.feed(state, Event::Paused, now);
        }
        (state.last_event, state.next_tick) = (now, now);
        if matches!(event, Event::ResponseData(_)) {
            state.unread_since = Some(now);
        }
        self.feed(state, event, now);
    }

    /// To be called before each read of the response: the time since its last chunk was spent waiting for the client.
    pub fn reading(&self) {
        let state = &mut *self.state.lock();
        let Some((since, now)) = state.unread_since.take().map(|since| (since, now())) else { return };
        state.unread_for += now - since;
        if state.unread_for > NOTABLE_PAUSE {
            state.unread_for = Duration::ZERO;
            self.feed(state, Event::Paused, now);
        }
    }

    fn feed(&self, state: &mut State, event: Event, now: Time) {
        let mut deferred = None;
        match &mut state.exchange {
            Some(exchange) if !exchange.is_heavy(&event) => exchange.step(event, now),
            _ => deferred = Some(event),
        }
        if let Some(mut exchange) = state.exchange.take_if(|exchange| deferred.is_some() || exchange.is_behind()) {
            state.backlog = Backlog::start(&exchange.engine().budget);
            if state.backlog.is_none() {
                exchange.shed(now);
                deferred.into_iter().for_each(|event| exchange.step(event, now));
                state.exchange = Some(exchange);
                return;
            }
            exchange.fall_behind();
            let shared = self.state.clone();
            self.taps.pool.run(move || catch_up(exchange, &shared));
        }
        if let Some((event, backlog)) = deferred.zip(state.backlog.as_mut()) {
            backlog.push(event, now);
        }
    }
}

/// Works off the backlog, then hands the exchange back.
fn catch_up(mut exchange: Box<Exchange>, shared: &Mutex<State>) {
    exchange.catch_up();
    loop {
        let mut state = shared.lock();
        let Some((event, at)) = state.backlog.as_mut().and_then(|backlog| backlog.pop()) else {
            (state.exchange, state.backlog) = (Some(exchange), None);
            return;
        };
        drop(state);
        exchange.feed(event, at);
        if exchange.engine().budget.is_strained() {
            return_freed_memory();
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let mut open = self.taps.open.lock();
        open.slots[self.slot] = Weak::new();
        open.free.push(self.slot);
    }
}
