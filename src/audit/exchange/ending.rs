//! Waiting, and the end of calls and of the exchange.

use std::time::Duration;

use super::Auditor;
use crate::{
    audit::rule::{Closed, Concluded},
    audit::{Ending, Observation, Outcome, Transport, body::Body},
    protocol::{Party, method::Method},
};

/// How long a cancelled call is kept, to see whether the server goes on with it.
const AFTER_CANCELLATION: Duration = Duration::from_secs(5);
/// How long a GET's stream may take to show that it is the 2024-11-05 transport.
const FIRST_EVENT_PATIENCE: Duration = Duration::from_secs(1);
/// An exchange that stays open counts as evidence this often.
const PASS_INTERVAL: Duration = Duration::from_secs(1);

impl Auditor {
    pub fn tick(&mut self) {
        self.facts.detach();
        if !self.is_mcp() {
            return;
        }
        if !std::sync::Arc::ptr_eq(&self.config, &self.engine.config.load()) {
            self.config = self.engine.config.load_full();
        }
        if self.facts.response.as_ref().is_some_and(|response| self.now - response.at >= FIRST_EVENT_PATIENCE) {
            self.settle_stream();
        }
        self.adopt_calls();
        for index in 0..self.calls.len() {
            if self.calls[index].is_open() {
                self.keep_waiting(index);
            }
        }
        if self.facts.stream.is_some() {
            self.judge(&self.engine.catalogue.hooks.tick, Party::Server, self.sole(), &());
        }
        self.report();
        if self.now - self.passes_reported >= PASS_INTERVAL {
            self.passes_reported = self.now;
            self.engine.sink.passed(&self.verdicts.get_mut().take_passes(), self.now);
        }
    }

    fn keep_waiting(&mut self, index: usize) {
        self.refresh(index);
        let call = &self.calls[index];
        if call.cancelled.is_some_and(|cancelled| self.now - cancelled >= AFTER_CANCELLATION) {
            return self.close(index, Outcome::Abandoned, None);
        }
        let scene = self.scene(Party::Server, Some(call));
        let fired = self.verdicts.borrow_mut().ask(&scene, &self.engine.catalogue.hooks.waiting, call);
        if !fired.is_empty() && call.overdue.is_empty() {
            self.judge(
                &self.engine.catalogue.hooks.concluded,
                Party::Server,
                Some(call),
                &Concluded { call, outcome: Outcome::Unanswered, is_throttled: false },
            );
        }
        self.calls[index].overdue.add_all(&fired);
    }

    /// Brings a call up to date with what other exchanges of its session have seen.
    pub fn refresh(&mut self, index: usize) {
        let call = &mut self.calls[index];
        self.engine.memory.dialogs.update(self.facts.dialog_key(), self.now, |dialog| dialog.refresh(call));
        self.facts.was_cancelled |= call.cancelled.is_some() && !self.facts.is_multiplexed();
    }

    /// `is_throttled` is `None` when no response came.
    pub fn close(&mut self, index: usize, outcome: Outcome, is_throttled: Option<bool>) {
        self.calls[index].outcome = Some(outcome);
        let call = &self.calls[index];
        if call.is_tracked {
            self.dialog(|dialog| {
                // A cancellation or a late audit has released the id already, and it may be in use again.
                if call.cancelled.is_none() && (!self.facts.is_late || self.facts.is_multiplexed()) {
                    dialog.release(&call.id);
                }
                call.progress.token.iter().for_each(|token| dialog.end_token(token, outcome, self.now));
            });
        }
        let has_response = is_throttled.is_some();
        self.judge(
            &self.engine.catalogue.hooks.closed,
            Party::Server,
            Some(call),
            &Closed { call, outcome, has_response },
        );
        if call.overdue.is_empty() {
            let is_throttled = is_throttled.unwrap_or(outcome == Outcome::Throttled);
            self.judge(
                &self.engine.catalogue.hooks.concluded,
                Party::Server,
                Some(call),
                &Concluded { call, outcome, is_throttled },
            );
        }
        self.observe(Observation::Call { call, outcome, took: self.now - call.sent, secrets: &|| self.secrets() });
    }

    pub fn lose_track_of_calls(&mut self) {
        self.adopt_calls();
        for index in 0..self.calls.len() {
            let call = &self.calls[index];
            if call.is_open() && call.method != Method::Listen {
                self.forget_list_fetched_by(call);
                self.close(index, Outcome::Unknown, None);
            }
        }
    }

    pub fn end(&mut self, ending: &Ending, body: &Body) {
        let is_complete = matches!(ending, Ending::Complete);
        if is_complete && body.is_undecoded() {
            self.undecodable(Party::Server);
        }
        let rest = body.rest().filter(|_| !body.is_undecoded());
        if !self.facts.is_http() {
            rest.filter(|line| is_complete && !line.trim_ascii().is_empty())
                .into_iter()
                .for_each(|line| self.read(Party::Server, line));
        } else if self.facts.response.is_some() {
            if rest.is_none() {
                self.settle_stream();
            }
            self.settle(rest.filter(|_| is_complete));
        } else {
            self.take_back_calls();
        }
        if self.is_mcp() || matches!(ending, Ending::Unreachable(_) | Ending::TlsInvalid(_)) {
            self.end_calls(ending);
        }
        self.report();
        self.engine.sink.passed(&self.verdicts.get_mut().take_passes(), self.now);
        self.count_end(ending);
    }

    fn end_calls(&mut self, ending: &Ending) {
        self.adopt_calls();
        let open: Vec<usize> = (0..self.calls.len()).filter(|index| self.calls[*index].is_open()).collect();
        open.iter().for_each(|index| self.refresh(*index));
        if !open.is_empty() || self.facts.is_long_lived() {
            let is_closing =
                self.facts.session_key.and_then(|key| self.memory().sessions.peek(key, |session| session.is_closing));
            self.facts.was_cancelled |= is_closing == Some(true);
        }
        let facts = &self.facts;
        let may_resume =
            facts.timeline.is_resumable && facts.revision.is_legacy() && facts.transport == Transport::Streamable;
        let unanswered =
            open.iter().map(|index| &self.calls[*index]).filter(|call| call.is_awaited() && !may_resume).collect();
        let ended = crate::audit::rule::Ended { ending, unanswered };
        self.judge(
            &self.engine.catalogue.hooks.end,
            Party::Server,
            self.sole().or(ended.unanswered.first().copied()),
            &ended,
        );

        if may_resume && !facts.was_cancelled && !open.is_empty() {
            self.report();
            let calls = std::mem::take(&mut self.calls).into_iter().filter(|call| call.is_open());
            return self.start_dialog(|dialog| calls.for_each(|call| dialog.park_for_resumption(call)));
        }
        for index in open {
            let outcome = self.outcome_without_response(index, ending);
            self.close(index, outcome, None);
        }
    }

    fn outcome_without_response(&self, index: usize, ending: &Ending) -> Outcome {
        let (facts, call) = (&self.facts, &self.calls[index]);
        match ending {
            _ if self.facts.is_throttled() => Outcome::Throttled,
            _ if facts.response.is_some() && !facts.is_served() => Outcome::HttpError,
            Ending::Complete | Ending::ClientGone if call.is_acknowledged => Outcome::Ok,
            Ending::Exited(_) if call.cancelled.is_none() => Outcome::Unanswered,
            _ if call.cancelled.is_some() || facts.was_cancelled => Outcome::Abandoned,
            Ending::ClientGone => Outcome::Abandoned,
            Ending::Aborted => Outcome::Unknown,
            Ending::Complete if facts.transport == Transport::HttpSse && facts.is_post() => Outcome::Unknown,
            _ => Outcome::Unanswered,
        }
    }

    pub fn count_end(&mut self, ending: &Ending) {
        if !std::mem::replace(&mut self.is_counted, true) {
            self.facts.stream.into_iter().for_each(|kind| self.observe(Observation::StreamClosed(kind, ending)));
            self.observe(Observation::Exchange {
                kind: self.facts.kind,
                status: self.facts.status().map(|status| status.as_u16()),
            });
        }
    }
}
