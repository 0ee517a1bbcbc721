//! One request and its response, or the whole life of a stdio server: from events to the rules' hooks.
//!
//! Its state is in three parts. `Scope` holds what is known of the exchange as a whole and leads to the rules,
//! `Calls` holds the JSON-RPC requests in it, and each `Body` cuts bytes into messages. The other files are the
//! steps of its life, as functions over those parts.

mod admission;
mod attempts;
mod calls;
mod client;
mod client_limits;
mod cost;
mod discovery;
mod ending;
mod expectations;
mod health;
mod issuing;
mod learning;
mod list_digest;
mod listing;
mod messages;
mod offer;
mod opening;
mod relisting;
mod reply;
mod reporting;
mod scope;
mod server;
mod sign_in;
mod topics;
mod transcribing;
mod waiting;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use calls::Calls;
use scope::{Scope, Stage};

use super::{
    Budget, Ending, Engine, Event, Observation, RequestHead, Skip, Time,
    body::{Body, Decoding},
};
use crate::protocol::{Party, headers, method::Method};

pub struct Exchange {
    scope: Scope,
    calls: Calls,
    /// What the client sends, and what the server does.
    bodies: [Body; 2],
    budget: Budget,
}

impl Exchange {
    /// On stdio the head is the default one. It is boxed from the start, since it is too large to move about.
    pub fn open(engine: &Arc<Engine>, head: RequestHead, now: Time) -> Box<Self> {
        // With the room allocated first, the compiler can build it there instead of copying it from the stack.
        let mut exchange = Box::write(
            Box::new_uninit(),
            Self {
                scope: Scope::new(engine, head, now),
                calls: Calls::default(),
                bodies: Default::default(),
                budget: engine.budget.clone(),
            },
        );
        exchange.guarded(|exchange| exchange.bodies = opening::open(&mut exchange.scope, &mut exchange.calls));
        exchange
    }

    /// The `exchange` of its violations.
    pub fn id(&self) -> u64 {
        self.scope.facts.id
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Whether no later request depends on its audit. A tool call of 2026-07-28 sets up no session or list.
    /// What it does show, such as a stale list, the next request may miss, as a concurrent one would.
    pub fn stands_alone(&self) -> bool {
        let facts = &self.scope.facts;
        facts.revision.is_modern()
            && facts.caller.session().is_none()
            && facts.request.headers.get(headers::METHOD) == Some(Method::CallTool.name().as_bytes())
    }

    /// Takes an event and does all the work that it brings.
    pub fn feed(&mut self, event: Event, now: Time) {
        self.step(event, now);
        self.do_all_jobs();
    }

    /// Roughly how long `step` will take for this event.
    pub fn cost_of(&self, event: &Event) -> Duration {
        let [request, response] = &self.bodies;
        let (scope, calls) = (&self.scope, &self.calls);
        match event {
            Event::RequestData(data) => cost::of_chunk(scope, calls, Party::Client, request, data),
            Event::ResponseData(data) => cost::of_chunk(scope, calls, Party::Server, response, data),
            Event::RequestEnd => cost::of_end(scope, calls, Party::Client, request),
            Event::End(_) => cost::of_end(scope, calls, Party::Server, response),
            _ => Duration::ZERO,
        }
    }

    /// Takes an event, and leaves as jobs the work whose cost the event does not show: decoding a compressed chunk,
    /// and checking arguments against a new or costly schema. They must be done before the next event, except
    /// for `FellBehind` and for `Gap`, which drops them.
    pub fn step(&mut self, event: Event, now: Time) {
        self.scope.set_now(now);
        self.guarded(|exchange| exchange.dispatch(event));
    }

    /// Roughly how long `do_next_job` will take. `None` when no job is left.
    pub fn next_job_cost(&self) -> Option<Duration> {
        if let Some(job) = self.calls.next_job() {
            return Some(job.cost());
        }
        let from = self.decoding_party()?;
        let body = &self.bodies[from as usize];
        Some(match body.decoding()? {
            Decoding::Due => cost::DECODING_STEP,
            Decoding::Gave(plain) => cost::of_plain_chunk(&self.scope, &self.calls, from, body, plain),
        })
    }

    pub fn do_next_job(&mut self) {
        self.guarded(|exchange| {
            if let Some(job) = exchange.calls.take_job() {
                job.run(exchange.scope.memory(), exchange.scope.now());
            } else if let Some(from) = exchange.decoding_party() {
                let Self { scope, calls, bodies, budget } = exchange;
                bodies[from as usize].decode_step(budget, &mut |piece| messages::take(scope, calls, from, piece));
                scope.facts.timeline.is_mid_event = bodies[Party::Server as usize].is_mid_event();
            }
        });
    }

    pub fn do_all_jobs(&mut self) {
        while self.has_jobs() {
            self.do_next_job();
        }
    }

    fn has_jobs(&self) -> bool {
        self.calls.next_job().is_some() || self.decoding_party().is_some()
    }

    fn decoding_party(&self) -> Option<Party> {
        [Party::Client, Party::Server].into_iter().find(|from| self.bodies[*from as usize].decoding().is_some())
    }

    /// A panic ends the audit of this exchange, and nothing else.
    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if self.scope.stage() == Stage::Over {
            return;
        }
        let work = AssertUnwindSafe(|| {
            work(self);
            reporting::report(&mut self.scope, &mut self.calls);
        });
        let outcome = catch_unwind(work);
        self.scope.list_digest.forget();
        if outcome.is_err() {
            self.drop_work();
            self.scope.observe(Observation::Skipped(Skip::Panic));
            self.scope.finish(&Ending::Aborted);
        }
    }

    fn drop_work(&mut self) {
        self.bodies = Default::default();
        self.calls.drop_jobs();
    }

    fn dispatch(&mut self, event: Event) {
        let Self { scope, calls, bodies: [request, response], .. } = self;
        let now = scope.now();
        match event {
            Event::RequestData(data) => {
                scope.facts.request_bytes += data.len() as u64;
                self.push(Party::Client, data);
            }
            Event::RequestEnd => client::request_ended(scope, calls, &std::mem::take(request)),
            Event::ResponseHead { status, headers } => *response = reply::began(scope, calls, status, headers),
            Event::ResponseData(data) => {
                scope.facts.response_bytes += data.len() as u64;
                scope.facts.timeline.last_byte = now;
                self.push(Party::Server, data);
                self.scope.facts.timeline.is_mid_event = self.bodies[Party::Server as usize].is_mid_event();
            }
            Event::Tick => waiting::tick(scope, calls),
            Event::Paused => scope.facts.timeline.listening_since = now,
            Event::Delayed => scope.facts.timeline.last_item = now,
            Event::FellBehind => client::fell_behind(scope, calls),
            Event::Gap(why) => {
                if !request.is_ignored() || !response.is_ignored() || self.has_jobs() {
                    self.drop_work();
                    self.scope.facts.timeline.is_mid_event = false;
                    messages::skipped(&mut self.scope, &mut self.calls, Party::Server, why);
                }
            }
            Event::End(ending) => {
                transcribing::end(scope, &ending, response);
                ending::end(scope, calls, &ending, response);
                self.drop_work();
            }
        }
    }

    fn push(&mut self, from: Party, data: Bytes) {
        let Self { scope, calls, bodies, budget } = self;
        bodies[from as usize].push(data, budget, &mut |piece| messages::take(scope, calls, from, piece));
    }
}
