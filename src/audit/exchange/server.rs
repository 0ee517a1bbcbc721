//! What the server sends.

use std::sync::Arc;

use super::Auditor;
use crate::{
    audit::rule::{Answer, Pairing, Progress, Responded, Sent},
    audit::{Call, Content, Outcome, StreamKind, Transport, memory::Standing, tools::Page},
    protocol::{
        Party,
        jsonrpc::{Id, Invocation, Response},
        meta,
        method::Method,
        refusal,
        secrets::Prescan,
    },
};

impl Auditor {
    /// Takes over the calls that were POSTed to this HTTP+SSE session.
    pub fn adopt_calls(&mut self) {
        if self.facts.transport != Transport::HttpSse || !self.facts.is_get() {
            return;
        }
        let parked = self.dialog(|dialog| std::mem::take(&mut dialog.parked)).unwrap_or_default();
        let room = super::messages::MAX_CALLS.saturating_sub(self.calls.len());
        self.facts.has_gap |= parked.len() > room;
        self.calls.extend(parked.into_iter().take(room));
    }

    fn find_call(&self, is_wanted: impl Fn(&Call) -> bool) -> Option<usize> {
        self.calls.iter().position(|call| call.is_open() && is_wanted(call))
    }

    /// The index of the call that it belongs to, where that is known.
    pub fn server_invocation(&mut self, message: &Invocation) -> Option<usize> {
        self.adopt_calls();
        let token =
            (message.method == Method::Progress).then(|| Id::read(message.params.get("progressToken"))).flatten();
        let reporting =
            token.as_ref().and_then(|token| self.find_call(|call| call.progress.token.as_ref() == Some(token)));
        let owner = reporting.or(self.sole().map(|_| 0)).or_else(|| {
            let subscription = Id::read(message.params.get("_meta").get(meta::SUBSCRIPTION))?;
            self.find_call(|call| call.method == Method::Listen && call.id == subscription)
        });
        // On stdio a modern log message does not name its request, so any that asked for logs will do.
        let owner = owner.or_else(|| {
            let is_traceable = message.method == Method::Log && self.facts.revision.is_modern() && !self.facts.has_gap;
            let asking = is_traceable.then(|| self.find_call(|call| call.wants_logs))?;
            asking.or_else(|| self.find_call(|call| call.method != Method::Listen))
        });
        if message.method == Method::Acknowledged && self.facts.revision.is_modern() {
            self.memory().server.proved_modern(self.now);
        }
        let call = owner.map(|index| &self.calls[index]);
        self.judge(&self.engine.catalogue.hooks.sent, Party::Server, call, &Sent { from: Party::Server, message });
        if let Some(token) = token {
            let value = message.params.get("progress").float();
            let standing = match reporting {
                Some(index) => Standing::Active { previous: self.calls[index].progress.value },
                None => self.standing_elsewhere(&token, value),
            };
            self.judge(
                &self.engine.catalogue.hooks.progress,
                Party::Server,
                call,
                &Progress { token, value, standing },
            );
            reporting.into_iter().for_each(|index| self.calls[index].note_progress(value, self.now));
        }
        self.learn_from_invocation(message, owner);
        owner
    }

    /// Of a token that no open call of this exchange gave.
    fn standing_elsewhere(&self, token: &Id, value: Option<f64>) -> Standing {
        let facts = &self.facts;
        let ended =
            self.calls.iter().find(|call| call.progress.token.as_ref() == Some(token)).and_then(|call| call.outcome);
        if facts.has_gap || facts.is_resumption() || ended.is_some_and(|outcome| !outcome.is_final()) {
            return Standing::Doubtful;
        }
        if ended.is_some() {
            return Standing::Unknown;
        }
        if facts.session_key.is_some() {
            return self.dialog(|dialog| dialog.note_progress(token, value, self.now)).unwrap_or(Standing::Doubtful);
        }
        // Polling a task may bring the progress of the request that began it.
        let is_own_stream = facts.stream != Some(StreamKind::Subscription) && facts.content == Content::Requests;
        if is_own_stream && !self.calls.iter().any(|call| call.method.polls_task()) {
            Standing::Unknown
        } else {
            Standing::Doubtful
        }
    }

    /// `page` is the tool list that was cut out of the response, because it is known.
    pub fn server_response(
        &mut self,
        response: &Response,
        raw: &[u8],
        prescan: Prescan,
        page: Option<Arc<Page>>,
    ) -> Option<usize> {
        let (index, pairing) = self.pair(response);
        index.into_iter().for_each(|index| self.learn_revision(index, response));
        let call = index.map(|index| &self.calls[index]);
        let responded = Responded { from: Party::Server, response, method: call.map(|call| call.method), pairing };
        self.judge(&self.engine.catalogue.hooks.response, Party::Server, call.or(self.sole()), &responded);
        if index.is_none() && response.id.is_none() && self.facts.is_post() && self.facts.is_served() {
            // It refuses a batch, or a part that it does not name.
            self.lose_track_of_calls();
        }
        let index = index?;

        self.refresh(index);
        let (mut outcome, is_throttled) = self.outcome_of(&self.calls[index], response);
        if self.calls[index].cancelled.is_some() {
            outcome = Outcome::Abandoned;
        } else {
            if let Ok(result) = response.body {
                self.learn_from_result(index, result, outcome);
                self.read_list(&self.calls[index], result, raw, prescan, page);
            }
            let call = &self.calls[index];
            self.judge(
                &self.engine.catalogue.hooks.answer,
                Party::Server,
                Some(call),
                &Answer { call, body: response.body, outcome, size: raw.len() },
            );
        }
        self.close(index, outcome, Some(is_throttled));
        if (self.facts.content == Content::Requests || self.facts.is_resumption()) && self.find_call(|_| true).is_none()
        {
            self.facts.timeline.answered = Some(self.now);
        }
        Some(index)
    }

    fn pair(&mut self, response: &Response) -> (Option<usize>, Pairing) {
        self.adopt_calls();
        let is_refusal = self.facts.is_http() && !self.facts.is_served();
        let mut index = self.find_call(|call| Some(&call.id) == response.id.as_ref());
        if index.is_none() && (is_refusal || response.id.is_none()) {
            index = self.sole().filter(|call| call.is_open()).map(|_| 0);
        }
        let Some(id) = response.id.as_ref().filter(|_| !is_refusal) else { return (index, Pairing::Unknown) };
        if index.is_none()
            && self.facts.is_resumption()
            && let Some(call) = self.dialog(|dialog| dialog.unpark(id)).flatten()
        {
            self.calls.retain(|call| call.is_open());
            self.calls.push(call);
            index = Some(self.calls.len() - 1);
        }
        let knows_all_calls = || match self.facts.is_multiplexed() {
            true => self.dialog(|dialog| dialog.is_complete && !dialog.was_cancelled(id)) == Some(true),
            false => self.facts.content == Content::Requests && self.calls.iter().all(|call| call.id != *id),
        };
        match index {
            Some(_) => (index, Pairing::Paired),
            None if !self.facts.has_gap && knows_all_calls() => (None, Pairing::Unasked),
            None => (None, Pairing::Unknown),
        }
    }

    /// Also whether the response asks the caller to slow down.
    fn outcome_of(&self, call: &Call, response: &Response) -> (Outcome, bool) {
        let result = match response.body {
            Ok(result) => result,
            Err(failure) => {
                let is_throttled = self.facts.is_throttled()
                    || failure.code == 429
                    || refusal::asks_to_slow_down(failure.message().as_bytes());
                let is_http_error =
                    self.facts.was_turned_away() || self.facts.status().is_some_and(|status| status.is_server_error());
                let otherwise = if is_http_error { Outcome::HttpError } else { Outcome::ProtocolError };
                return (if is_throttled { Outcome::Throttled } else { otherwise }, is_throttled);
            }
        };
        let mut outcome = Outcome::Ok;
        for (key, value) in result.members() {
            match &*key {
                "resultType" if value.is_string() && !value.is("complete") => return (Outcome::Unfinished, false),
                "task" if value.get("taskId").exists() && !call.method.polls_task() => {
                    return (Outcome::Unfinished, false);
                }
                "isError" if call.method == Method::CallTool && value.bool() == Some(true) => {
                    outcome = Outcome::ToolError
                }
                _ => {}
            }
        }
        let mut texts = result.get("content").items().filter_map(|block| block.get("text").str());
        (outcome, outcome == Outcome::ToolError && texts.any(|text| refusal::asks_to_slow_down(text.as_bytes())))
    }
}
