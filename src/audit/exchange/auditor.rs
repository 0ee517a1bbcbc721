//! The state of one exchange, and its way to the rules and the outputs.

use std::{cell::RefCell, sync::Arc};

use smallvec::SmallVec;

use crate::{
    audit::rule::{Cx, Hooked, Verdict},
    audit::{
        Call, Engine, Facts, Kind, Lease, Observation, Secrets, Skip, Time,
        config::Config,
        judge::{Judge, Scene},
        memory::{Dialog, Memory},
        tools::Tool,
    },
    protocol::{Party, jsonrpc::Id},
};

pub struct Auditor {
    pub engine: Arc<Engine>,
    pub config: Arc<Config>,
    pub facts: Facts,
    /// They stay once closed, except on a channel that carries many.
    pub calls: SmallVec<[Call; 1]>,
    /// For the calls of a batch.
    pub lease: Lease,
    /// The event at hand came on a thread that carries traffic.
    pub is_hurried: bool,
    /// Tools whose schemas were too heavy for that thread.
    pub uncompiled: Vec<Arc<Tool>>,
    /// The calls that were handed to the HTTP+SSE stream that will answer them.
    pub handed_over: Vec<Id>,
    pub verdicts: RefCell<Judge>,
    /// Other exchanges' secrets, in the tool lists that its findings may quote.
    pub echoed: RefCell<Vec<Arc<Secrets>>>,
    /// That of the event at hand.
    pub now: Time,
    pub passes_reported: Time,
    /// The rules have seen the response's status and headers.
    pub is_settled: bool,
    pub is_counted: bool,
}

impl Auditor {
    pub fn memory(&self) -> &Memory {
        &self.engine.memory
    }

    pub fn is_mcp(&self) -> bool {
        self.facts.kind == Kind::Mcp
    }

    pub fn scene<'a>(&'a self, from: Party, call: Option<&'a Call>) -> Scene<'a> {
        Scene { engine: &self.engine, config: &self.config, facts: &self.facts, call, from, now: self.now }
    }

    pub fn judge<T>(
        &self,
        hooks: &[Hooked<impl Fn(&Cx, &T) -> Verdict>],
        from: Party,
        call: Option<&Call>,
        subject: &T,
    ) {
        self.verdicts.borrow_mut().ask(&self.scene(from, call), hooks, subject);
    }

    /// The one call that the whole exchange is about.
    pub fn sole(&self) -> Option<&Call> {
        self.calls.first().filter(|_| self.calls.len() == 1 && !self.facts.is_multiplexed())
    }

    pub fn dialog<R>(&self, change: impl FnOnce(&mut Dialog) -> R) -> Option<R> {
        self.memory().dialogs.update(self.facts.dialog_key(), self.now, change)
    }

    pub fn start_dialog<R>(&self, change: impl FnOnce(&mut Dialog) -> R) -> R {
        self.memory().dialogs.upsert(self.facts.dialog_key(), self.now, change)
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.engine.secrets(&self.facts.request);
        self.facts.response.iter().for_each(|response| secrets.add_headers(&response.headers));
        self.facts.announced_target.iter().for_each(|target| secrets.add_target(target));
        self.echoed.borrow().iter().for_each(|echoed| secrets.include(echoed));
        secrets
    }

    pub fn observe(&self, observation: Observation) {
        self.engine.sink.observed(observation);
    }

    pub fn report(&mut self) {
        for violation in self.verdicts.get_mut().take_violations(self.engine.catalogue) {
            self.engine.sink.violated(&violation, &|| self.secrets(), self.now);
        }
        if self.facts.is_multiplexed() {
            self.calls.retain(|call| call.is_open());
        }
    }

    /// On a channel that carries many conversations, one message's fault explains nothing about the next.
    pub fn report_message(&mut self) {
        self.report();
        if self.facts.is_multiplexed() {
            self.verdicts.get_mut().forget_findings();
        }
    }

    /// A message went by unread, so nothing follows from what seems to be missing.
    pub fn skipped(&mut self, from: Party, why: Skip) {
        if self.facts.kind == Kind::Other {
            return;
        }
        self.observe(Observation::Skipped(why));
        self.facts.has_gap = true;
        self.dialog(|dialog| dialog.is_complete = false);
        if from == Party::Server {
            self.lose_track_of_calls();
        }
    }

    pub fn fall_behind(&mut self) {
        if std::mem::replace(&mut self.facts.is_late, true) || self.facts.is_multiplexed() {
            return;
        }
        self.dialog(|dialog| {
            dialog.is_complete &= !self.calls.is_empty();
            self.calls.iter().filter(|call| call.is_open()).for_each(|call| dialog.release(&call.id));
        });
        self.calls.iter().for_each(|call| self.forget_list_fetched_by(call));
    }
}
