//! One request and its response, or the whole life of a stdio server: from events to the rules' hooks.

mod auditor;
mod client;
mod discovery;
mod effort;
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
use crate::protocol::{Party, headers, method::Method};

pub struct Exchange {
    auditor: Auditor,
    /// What the client sends, and what the server does.
    bodies: [Body; 2],
    is_over: bool,
}

impl Exchange {
    /// On stdio the head is the default one.
    pub fn open(engine: &Arc<Engine>, head: RequestHead, now: Time) -> Self {
        let mut exchange =
            Self { auditor: Auditor::new(engine, head, now), bodies: Default::default(), is_over: false };
        exchange.guarded(|exchange| exchange.bodies = exchange.auditor.open());
        exchange
    }

    /// The `exchange` of its violations.
    pub fn id(&self) -> u64 {
        self.auditor.facts.id
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.auditor.engine
    }

    /// Whether its audit may follow its bytes. A tool call of 2026-07-28 sets up no session or list that the client's
    /// next request needs. What it does show, such as a stale list, that request may miss, as a concurrent one would.
    pub fn stands_alone(&self) -> bool {
        let facts = &self.auditor.facts;
        facts.revision.is_modern()
            && facts.session_key.is_none()
            && facts.request.headers.get(headers::METHOD).is_some_and(|method| method == Method::CallTool.name())
    }

    /// Takes an event and does all the work that it brings.
    pub fn feed(&mut self, event: Event, now: Time) {
        (self.auditor.now, self.auditor.is_hurried) = (now, false);
        self.guarded(|exchange| exchange.dispatch(event));
        self.catch_up();
    }

    /// Whether this event may be too much work for a thread that carries traffic.
    pub fn is_heavy(&self, event: &Event) -> bool {
        let [request, response] = &self.bodies;
        let is_large = |body: &Body, more: usize| !body.is_ignored() && body.held() + more > LIGHT;
        match event {
            Event::RequestData(data) => is_large(request, data.len()),
            Event::RequestEnd => is_large(request, 0),
            Event::ResponseData(data) => {
                is_large(response, data.len())
                    || (response.may_end_message(data) && self.auditor.may_be_new_list(response, data))
            }
            Event::End(_) => {
                is_large(response, 0) || (response.held() > 0 && self.auditor.may_be_new_list(response, &[]))
            }
            _ => false,
        }
    }

    /// Takes an event, but leaves to `catch_up` heavy schemas and what a compressed chunk gives beyond a light load.
    pub fn step(&mut self, event: Event, now: Time) {
        (self.auditor.now, self.auditor.is_hurried) = (now, true);
        self.guarded(|exchange| exchange.dispatch(event));
    }

    pub fn is_behind(&self) -> bool {
        self.bodies.iter().any(Body::is_behind) || !self.auditor.uncompiled.is_empty()
    }

    pub fn catch_up(&mut self) {
        if self.is_behind() {
            self.guarded(|Self { auditor, bodies, .. }| {
                auditor.is_hurried = false;
                auditor.compile_postponed();
                let budget = auditor.engine.budget.clone();
                for (body, from) in bodies.iter_mut().zip([Party::Client, Party::Server]) {
                    body.decode(usize::MAX, &budget, &mut |piece| auditor.piece(from, piece));
                }
                auditor.facts.timeline.is_mid_event = bodies[1].is_mid_event();
            });
        }
    }

    /// Gives up its bodies and the work that it is behind with.
    pub fn shed(&mut self, now: Time) {
        self.auditor.forget_postponed();
        self.step(Event::Gap(Skip::Budget), now);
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
            self.auditor.forget_postponed();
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
            Event::Delayed => auditor.facts.timeline.last_item = auditor.now,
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
