//! The events of an exchange that wait for the pool, within the budget.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::audit::{Budget, Event, Lease, Skip, Time};

/// What a queued event costs beside its data.
const EVENT_BYTES: usize = 128;
/// What a queued exchange costs beside its events, so that the budget bounds the pool's queue too.
const EXCHANGE_BYTES: usize = 32 << 10;

pub struct Backlog {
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
    pub fn start(budget: &Budget) -> Option<Box<Self>> {
        let (events, budget, mut lease) = (VecDeque::new(), budget.clone(), Lease::default());
        let is_granted = lease.resize(&budget, EXCHANGE_BYTES);
        is_granted.then(|| Box::new(Self { events, bytes: EXCHANGE_BYTES, budget, lease, has_gap: false }))
    }

    pub fn push(&mut self, mut event: Event, now: Time) {
        let weight = weight(&event);
        if weight > 0 && (self.has_gap || !self.lease.resize(&self.budget, self.bytes + weight)) {
            if !std::mem::replace(&mut self.has_gap, true) {
                self.events.push_back((Event::Gap(Skip::Budget), now));
            }
            return;
        }
        if matches!(
            (&event, self.events.back()),
            (Event::Paused, Some((Event::Paused, _))) | (Event::Delayed, Some((Event::Delayed, _)))
        ) {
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

    pub fn pop(&mut self) -> Option<(Event, Time)> {
        let (event, at) = self.events.pop_front()?;
        self.bytes -= weight(&event);
        self.lease.resize(&self.budget, self.bytes);
        Some((event, at))
    }
}
