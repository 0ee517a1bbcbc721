//! The JSON-RPC requests of one exchange, and their way to another exchange where the response comes on that.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
};

use super::Scope;
use crate::{
    audit::{Call, Lease, Transport, tools::ArgumentJob},
    protocol::jsonrpc::Id,
};

/// Messages in one batch, and requests open on one channel.
pub const MAX_CALLS: usize = 1024;

/// It reads as a slice. Only its own methods add and remove calls.
#[derive(Default)]
pub struct Calls {
    /// They stay once closed, except on a channel that carries many.
    list: Vec<Call>,
    /// For the calls of a batch.
    lease: Lease,
    /// Those that were handed to the HTTP+SSE stream that will answer them.
    handed_over: Vec<Id>,
    jobs: VecDeque<ArgumentJob>,
    /// How many have begun here.
    begun: u32,
}

impl Deref for Calls {
    type Target = [Call];

    fn deref(&self) -> &[Call] {
        &self.list
    }
}

impl DerefMut for Calls {
    fn deref_mut(&mut self) -> &mut [Call] {
        &mut self.list
    }
}

impl Calls {
    pub fn next_ordinal(&mut self) -> u32 {
        self.begun = self.begun.wrapping_add(1);
        self.begun.wrapping_sub(1)
    }

    /// Returns its index.
    pub fn add(&mut self, call: Call) -> usize {
        // Most exchanges have one.
        self.list.reserve_exact(usize::from(self.list.is_empty()));
        self.list.push(call);
        self.list.len() - 1
    }

    /// The index of the one call that the whole exchange is about.
    pub fn sole_index(&self, scope: &Scope) -> Option<usize> {
        (self.len() == 1 && !scope.facts.is_multiplexed()).then_some(0)
    }

    pub fn sole(&self, scope: &Scope) -> Option<&Call> {
        self.get(self.sole_index(scope)?)
    }

    pub fn find_open(&self, is_wanted: impl Fn(&Call) -> bool) -> Option<usize> {
        self.iter().position(|call| call.is_open() && is_wanted(call))
    }

    pub fn any_open(&self) -> bool {
        self.iter().any(Call::is_open)
    }

    /// Whether the budget has room for a batch. A call takes many times the memory of its text.
    pub fn reserve(&mut self, scope: &Scope, batched: usize) -> bool {
        batched == 0 || self.lease.resize(&scope.engine().budget, (self.list.len() + batched) * Call::WEIGHT)
    }

    pub fn drop_reported(&mut self) {
        self.list.retain(|call| call.reported.is_none());
    }

    /// Brings a call up to date with what the agent's other exchanges have seen.
    pub fn refresh(&mut self, scope: &mut Scope, index: usize) {
        let call = &mut self[index];
        scope.dialog(|dialog| dialog.refresh(call, scope.facts.caller.is_shared()));
        if (call.cancelled.is_some() || call.may_be_cancelled) && !scope.facts.is_multiplexed() {
            scope.facts.was_cancelled = true;
        }
    }

    /// On HTTP+SSE the response comes on the session's stream, perhaps before this POST is accepted.
    pub fn hand_over(&mut self, scope: &Scope) {
        self.handed_over = self.iter().map(|call| call.id.clone()).collect();
        scope.start_dialog(|dialog| {
            for call in self.list.drain(..) {
                dialog.park(call);
            }
        });
    }

    /// A POST that failed will get no response on the stream.
    pub fn take_back(&mut self, scope: &Scope) {
        for id in std::mem::take(&mut self.handed_over) {
            scope.dialog(|dialog| match dialog.unpark(&id) {
                Some(mut call) => {
                    call.transcript = None;
                    self.list.push(call);
                }
                // The stream has it already, and must stop waiting.
                None => dialog.cancel(&id, false, scope.now()),
            });
        }
    }

    /// An HTTP+SSE stream takes over the calls that were POSTed to its session.
    pub fn adopt(&mut self, scope: &mut Scope) {
        if scope.facts.transport != Transport::HttpSse || !scope.facts.is_get() {
            return;
        }
        let parked = scope.dialog(|dialog| dialog.unpark_all()).unwrap_or_default();
        let room = MAX_CALLS.saturating_sub(self.len());
        scope.facts.has_gap |= parked.len() > room;
        self.list.extend(parked.into_iter().take(room));
    }

    /// Leaves the open calls for a GET that resumes this stream. The client may never send it, so their ids are free.
    pub fn park_for_resumption(&mut self, scope: &Scope) {
        scope.start_dialog(|dialog| {
            for mut call in self.list.drain(..).filter(|call| call.is_open()) {
                dialog.release(&call.id);
                // Without a session, the same id may by then be another agent's.
                call.is_tracked &= !scope.facts.caller.is_shared();
                dialog.park(call);
            }
        });
    }

    /// Takes over such a call, and returns its index.
    pub fn resume(&mut self, scope: &Scope, id: &Id) -> Option<usize> {
        let call = scope.dialog(|dialog| dialog.unpark(id))??;
        self.drop_reported();
        Some(self.add(call))
    }

    pub fn add_job(&mut self, job: ArgumentJob) {
        self.jobs.push_back(job);
    }

    pub fn next_job(&self) -> Option<&ArgumentJob> {
        self.jobs.front()
    }

    pub fn take_job(&mut self) -> Option<ArgumentJob> {
        self.jobs.pop_front()
    }

    pub fn drop_jobs(&mut self) {
        self.jobs = VecDeque::new();
    }
}
