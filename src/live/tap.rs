//! One exchange's way into the engine. An event is audited at once if that takes no more than about a millisecond.
//! From a costlier one on, the exchange's events queue for the pool.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;

use super::{BEAT, Heartbeat, Pool, TICK, allocator::return_freed_memory, backlog::Backlog, heartbeat::Stall, now};
use crate::audit::{Engine, Event, Exchange, RequestHead, Skip, Time};

/// The longest that the audit of one event may hold a thread that carries traffic, by the engine's estimate.
const ALLOWANCE: Duration = Duration::from_millis(1);
/// Waits for the client that add up to more mean that what we read next may have been ready for some time.
const NOTABLE_PAUSE: Duration = Duration::from_millis(20);
/// A quiet exchange's next tick comes after a tenth of its silence, but no later than this.
const SLOWEST_TICK: Duration = Duration::from_secs(1);

/// One thread's open exchanges.
pub struct Taps {
    pool: Pool,
    open: Mutex<Open>,
    heartbeat: Mutex<Heartbeat>,
}

#[derive(Default)]
struct Open {
    slots: Vec<Weak<Mutex<State>>>,
    free: Vec<usize>,
    next_tick: Time,
}

impl Taps {
    pub fn new(pool: Pool) -> Arc<Self> {
        Arc::new(Self { pool, open: Mutex::default(), heartbeat: Mutex::default() })
    }

    pub fn open(self: &Arc<Self>, engine: &Arc<Engine>, head: RequestHead) -> Tap {
        let now = now();
        let exchange = Exchange::open(engine, head, now);
        let stands_alone = exchange.stands_alone();
        let state = Arc::new(Mutex::new(State {
            exchange: Some(exchange),
            backlog: None,
            last_event: now,
            next_tick: now + TICK,
            first_tick: now + TICK,
            unread_since: None,
            unread_for: Duration::ZERO,
        }));
        let mut open = self.open.lock();
        let slot = open.free.pop().unwrap_or(open.slots.len());
        if slot == open.slots.len() {
            open.slots.push(Weak::new());
        }
        open.slots[slot] = Arc::downgrade(&state);
        Tap { state, taps: self.clone(), slot, stands_alone }
    }

    /// Tells the open exchanges that time has passed. Returns how soon it is to be called again.
    pub fn tick(&self) -> Duration {
        let now = now();
        let mut open = self.open.lock();
        let interval = if open.free.len() == open.slots.len() { TICK } else { BEAT };
        let was_away = {
            let mut heartbeat = self.heartbeat.lock();
            heartbeat.beat(now, interval);
            heartbeat.doubt(&Event::Tick, now).is_some()
        };
        if now < open.next_tick {
            return interval;
        }
        open.next_tick = now + TICK;
        let states: Vec<_> = open.slots.iter().filter_map(Weak::upgrade).collect();
        drop(open);
        for state in states {
            let state = &mut *state.lock();
            let is_paused = was_away || state.unread_since.is_some_and(|since| now - since > NOTABLE_PAUSE);
            if let Some(exchange) = &mut state.exchange
                && (is_paused || now >= state.next_tick)
            {
                exchange.step(if is_paused { Event::Paused } else { Event::Tick }, now);
                state.next_tick = now + ((now - state.last_event) / 10).min(SLOWEST_TICK);
            }
        }
        interval
    }
}

struct State {
    /// `None` while the pool has it.
    exchange: Option<Box<Exchange>>,
    backlog: Option<Box<Backlog>>,
    last_event: Time,
    next_tick: Time,
    /// Many exchanges end sooner than this, and need none.
    first_tick: Time,
    /// When the last chunk of the response was handed on, until the next is asked for.
    unread_since: Option<Time>,
    /// The sum of those waits since the last pause.
    unread_for: Duration,
}

pub struct Tap {
    state: Arc<Mutex<State>>,
    taps: Arc<Taps>,
    slot: usize,
    stands_alone: bool,
}

/// An event with its time.
pub(super) struct Stamped {
    event: Event,
    at: Time,
    /// A stall of ours puts that time in doubt.
    doubt: Option<Stall>,
}

impl Tap {
    pub fn observe(&self, event: Event) {
        self.audit(self.stamp(event, now()));
    }

    /// Whether no later request depends on the audit of this exchange.
    pub(super) fn stands_alone(&self) -> bool {
        self.stands_alone
    }

    /// The first half of `observe`, which must not wait.
    pub(super) fn stamp(&self, event: Event, now: Time) -> Stamped {
        let doubt = self.taps.heartbeat.lock().doubt(&event, now);
        let mut state = self.state.lock();
        state.last_event = now;
        state.next_tick = now.max(state.first_tick);
        if matches!(event, Event::ResponseData(_)) {
            state.unread_since = Some(now);
        }
        Stamped { event, at: now, doubt }
    }

    pub(super) fn audit(&self, Stamped { event, at, doubt }: Stamped) {
        let state = &mut *self.state.lock();
        if let Some(stall) = doubt {
            self.feed(state, stall.event(), at);
        }
        self.feed(state, event, at);
    }

    /// To be called before each read of the response: the time since its last chunk was spent waiting for the client.
    #[must_use = "the pause is to be observed"]
    pub fn pause_before_read(&self) -> Option<Event> {
        let state = &mut *self.state.lock();
        let since = state.unread_since.take()?;
        state.unread_for += now() - since;
        if state.unread_for <= NOTABLE_PAUSE {
            return None;
        }
        state.unread_for = Duration::ZERO;
        Some(Event::Paused)
    }

    fn feed(&self, state: &mut State, event: Event, now: Time) {
        let mut waiting = Some(event);
        if let Some(exchange) = &mut state.exchange {
            if audit_within_allowance(exchange, &mut waiting, now) {
                return;
            }
            state.backlog = Backlog::start(exchange.budget());
            if state.backlog.is_none() {
                // The pool has too much to do. Without its bodies, the exchange costs next to nothing.
                exchange.step(Event::Gap(Skip::Budget), now);
                if let Some(event) = waiting {
                    exchange.feed(event, now);
                }
                return;
            }
            exchange.step(Event::FellBehind, now);
        }
        if let Some(exchange) = state.exchange.take() {
            let shared = self.state.clone();
            self.taps.pool.run(move || catch_up(exchange, &shared));
        }
        if let Some(event) = waiting
            && let Some(backlog) = &mut state.backlog
        {
            backlog.push(event, now);
        }
    }
}

/// Tells whether all was done. Otherwise the event is still there, or some of the jobs that it brought are.
fn audit_within_allowance(exchange: &mut Exchange, event: &mut Option<Event>, now: Time) -> bool {
    let mut spent = event.as_ref().map_or(Duration::ZERO, |event| exchange.cost_of(event));
    if spent > ALLOWANCE {
        return false;
    }
    if let Some(event) = event.take() {
        exchange.step(event, now);
    }
    while let Some(cost) = exchange.next_job_cost() {
        spent += cost;
        if spent > ALLOWANCE {
            return false;
        }
        exchange.do_next_job();
    }
    true
}

/// Works off the backlog, then hands the exchange back.
fn catch_up(mut exchange: Box<Exchange>, shared: &Mutex<State>) {
    exchange.do_all_jobs();
    loop {
        let mut state = shared.lock();
        let Some((event, at)) = state.backlog.as_mut().and_then(|backlog| backlog.pop()) else {
            state.exchange = Some(exchange);
            state.backlog = None;
            return;
        };
        drop(state);
        exchange.feed(event, at);
        if exchange.budget().is_strained() {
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
