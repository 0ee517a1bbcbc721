//! One request and its response, or the whole life of a stdio server: from events to the rules' hooks.

mod auditor;
mod client;
mod discovery;
mod ending;
mod learning;
mod listing;
mod messages;
mod opening;
mod reply;
mod server;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use auditor::Auditor;

use super::{
    Engine, Event, Observation, RequestHead, Skip, Time,
    body::{Body, LIGHT},
};
use crate::protocol::Party;

pub struct Exchange {
    auditor: Auditor,
    /// What the client sends, and what the server does.
    bodies: [Body; 2],
    is_over: bool,
}

impl Exchange {
    /// On stdio the head is the default one.
    pub fn open(engine: &Arc<Engine>, head: RequestHead, now: Time) -> Self {
        let mut auditor = Auditor::open(engine, head, now);
        Self { bodies: auditor.first_bodies(), auditor, is_over: false }
    }

    /// The `exchange` of its violations.
    pub fn id(&self) -> u64 {
        self.auditor.facts.id
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.auditor.engine
    }

    /// Takes an event and does all the work that it brings.
    pub fn feed(&mut self, event: Event, now: Time) {
        self.step(event, now);
        self.catch_up();
    }

    /// Whether this event may be too much work for a thread that carries traffic.
    pub fn is_heavy(&self, event: &Event) -> bool {
        let weight = |from: Party, more: usize| {
            let body = &self.bodies[from as usize];
            if body.is_ignored() { 0 } else { body.held() + more }
        };
        LIGHT
            < match event {
                Event::RequestData(data) => weight(Party::Client, data.len()),
                Event::ResponseData(data) => weight(Party::Server, data.len()),
                Event::RequestEnd => weight(Party::Client, 0),
                Event::End(_) => weight(Party::Server, 0),
                _ => 0,
            }
    }

    /// Takes an event, but leaves to `catch_up` what a compressed chunk gives beyond a light load.
    pub fn step(&mut self, event: Event, now: Time) {
        self.auditor.now = now;
        self.guarded(|exchange| exchange.dispatch(event));
    }

    pub fn is_behind(&self) -> bool {
        self.bodies.iter().any(Body::is_behind)
    }

    pub fn catch_up(&mut self) {
        if self.is_behind() {
            self.guarded(|Self { auditor, bodies, .. }| {
                let budget = auditor.engine.budget.clone();
                for (body, from) in bodies.iter_mut().zip([Party::Client, Party::Server]) {
                    body.decode(usize::MAX, &budget, &mut |piece| auditor.piece(from, piece));
                }
            });
        }
    }

    /// From now on its events may be audited after those of later exchanges.
    pub fn fall_behind(&mut self) {
        self.guarded(|exchange| exchange.auditor.fall_behind());
    }

    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if self.is_over {
            return;
        }
        let work = AssertUnwindSafe(|| {
            work(self);
            self.auditor.report();
        });
        if catch_unwind(work).is_err() {
            (self.is_over, self.bodies) = (true, Default::default());
            self.auditor.engine.sink.observed(Observation::Skipped(Skip::Panic));
            self.auditor.count_end(&super::Ending::Aborted);
        }
    }

    fn dispatch(&mut self, event: Event) {
        let Self { auditor, bodies: [request, response], .. } = self;
        match event {
            Event::RequestData(data) => auditor.push(Party::Client, request, data),
            Event::RequestEnd => auditor.request_ended(&std::mem::take(request)),
            Event::ResponseHead { status, headers } => *response = auditor.response_began(status, headers),
            Event::ResponseData(data) => {
                auditor.facts.timeline.last_byte = auditor.now;
                auditor.push(Party::Server, response, data);
                auditor.facts.timeline.is_mid_event = response.is_mid_event();
            }
            Event::Tick => auditor.tick(),
            Event::Paused => auditor.facts.timeline.listening_since = auditor.now,
            Event::Gap(why) => {
                if !request.is_ignored() || !response.is_ignored() {
                    (*request, *response) = Default::default();
                    auditor.facts.timeline.is_mid_event = false;
                    auditor.skipped(Party::Server, why);
                }
            }
            Event::End(ending) => {
                auditor.end(&ending, &std::mem::take(response));
                *request = Body::default();
                self.is_over = true;
            }
        }
    }
}
