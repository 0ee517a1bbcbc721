//! What the server sends.

use std::sync::Arc;

use super::{Calls, Scope, client_limits, ending, expectations, learning, listing, topics};
use crate::{
    audit::{
        Call, CallError, Content, Facts, Outcome, StreamKind,
        memory::Standing,
        profiles::responses::ToolResult,
        rule::{Answer, Pairing, Progress, Responded, Sent, Text},
        tools::Page,
    },
    protocol::{
        Party,
        capabilities::UNKNOWN_EXTENSION,
        jsonrpc::{Failure, Id, Invocation, Response},
        meta,
        method::Method,
        refusal,
        texts::ContentTexts,
    },
};

/// A request or notification. Returns the index of the call that it belongs to, where that is known.
pub fn invocation(scope: &mut Scope, calls: &mut Calls, message: &Invocation) -> Option<usize> {
    calls.adopt(scope);
    let token = if message.method == Method::Progress { Id::read(message.params.get("progressToken")) } else { None };
    let reporting =
        token.as_ref().and_then(|token| calls.find_open(|call| call.progress.token.as_ref() == Some(token)));
    let owner = reporting.or_else(|| owner_of(scope, calls, message));
    if message.method == Method::Acknowledged && scope.facts.revision.is_modern() {
        scope.server().proved_modern(scope.now());
    }
    let call = owner.map(|index| &calls[index]);
    scope.judge(&scope.hooks().sent, Party::Server, call, &Sent::new(Party::Server, message));
    topics::judge_invocation(scope, call, message);
    if let Some(token) = token {
        let value = message.params.get("progress").float();
        let standing = match reporting {
            Some(index) => Standing::Active { previous: calls[index].progress.value },
            None => standing_elsewhere(scope, calls, &token, value),
        };
        scope.judge(&scope.hooks().progress, Party::Server, call, &Progress { token, value, standing });
        if let Some(index) = reporting {
            calls[index].note_progress(value, scope.now());
        }
    }
    learning::learn_from_invocation(scope, calls, message, owner);
    owner
}

fn owner_of(scope: &Scope, calls: &Calls, message: &Invocation) -> Option<usize> {
    if let Some(index) = calls.sole_index(scope) {
        return Some(index);
    }
    if let Some(subscription) = Id::read(message.params.get("_meta").get(meta::SUBSCRIPTION))
        && let Some(index) = calls.find_open(|call| call.method == Method::Listen && call.id == subscription)
    {
        return Some(index);
    }
    // On stdio a modern log message does not name its request, so any that asked for logs will do.
    if message.method == Method::Log && scope.facts.revision.is_modern() && !scope.facts.has_gap {
        let asking = calls.find_open(|call| call.wants_logs);
        return asking.or_else(|| calls.find_open(|call| call.method != Method::Listen));
    }
    None
}

/// Of a token that no open call of this exchange gave.
fn standing_elsewhere(scope: &Scope, calls: &Calls, token: &Id, value: Option<f64>) -> Standing {
    let facts = &scope.facts;
    let ended = calls.iter().find(|call| call.progress.token.as_ref() == Some(token)).and_then(|call| call.outcome);
    if facts.has_gap || facts.is_resumption() || ended.is_some_and(|outcome| !outcome.is_final()) {
        return Standing::Doubtful;
    }
    if ended.is_some() {
        return Standing::Unknown;
    }
    if facts.caller.session().is_some() {
        return scope.dialog(|dialog| dialog.note_progress(token, value, scope.now())).unwrap_or(Standing::Doubtful);
    }
    // Polling a task may bring the progress of the request that began it.
    let is_own_stream = facts.stream != Some(StreamKind::Subscription) && facts.content == Content::Requests;
    if is_own_stream && !calls.iter().any(|call| call.method.polls_task()) {
        Standing::Unknown
    } else {
        Standing::Doubtful
    }
}

/// Returns the index of the call that it answers. `page` is the tool list that was cut out of it, because it is known.
pub fn response(
    scope: &mut Scope,
    calls: &mut Calls,
    response: &Response,
    text: &Text,
    page: Option<Arc<Page>>,
) -> Option<usize> {
    let (index, pairing) = pair(scope, calls, response);
    if let Some(index) = index {
        learning::learn_revision(scope, &mut calls[index], response);
    }
    let call = index.map(|index| &calls[index]);
    let responded = Responded::new(Party::Server, response, call.map(|call| call.method), pairing);
    scope.judge(&scope.hooks().response, Party::Server, call.or(calls.sole(scope)), &responded);
    let Some(index) = index else {
        // It refuses a batch, or a part that it does not name.
        if response.id.is_none() && scope.facts.is_post() && scope.facts.is_served() {
            ending::lose_track_of_calls(scope, calls);
        }
        return None;
    };
    calls.refresh(scope, index);
    answer(scope, &mut calls[index], response, text, page);
    if (scope.facts.content == Content::Requests || scope.facts.is_resumption()) && !calls.any_open() {
        scope.facts.timeline.answered = Some(scope.now());
    }
    Some(index)
}

fn answer(scope: &mut Scope, call: &mut Call, response: &Response, text: &Text, page: Option<Arc<Page>>) {
    let texts = ContentTexts::of(response.fields.content);
    let Reading { outcome, error, is_throttled } = match response.body {
        Ok(_) => read_result(call, response, &texts),
        Err(failure) => read_failure(&scope.facts, failure),
    };
    call.error = error;
    call.response_bytes = Some(text.raw.len());
    if call.cancelled.is_some() {
        return ending::close(scope, call, Outcome::Abandoned, is_throttled);
    }
    if let Ok(result) = response.body {
        learning::learn_from_result(scope, call, response, outcome);
        listing::read_list(scope, call, result, text, page);
    }
    let answer = Answer { call, body: response.body, fields: &response.fields, texts, outcome, size: text.raw.len() };
    scope.judge(&scope.hooks().answer, Party::Server, Some(call), &answer);
    client_limits::judge_result(scope, &ToolResult::new(&answer));
    topics::judge_answer(scope, &answer);
    expectations::judge_answer(scope, &answer);
    ending::close(scope, call, outcome, is_throttled);
}

/// Finds the call that a response answers.
fn pair(scope: &mut Scope, calls: &mut Calls, response: &Response) -> (Option<usize>, Pairing) {
    calls.adopt(scope);
    let facts = &scope.facts;
    let index = calls.find_open(|call| Some(&call.id) == response.id.as_ref());
    let is_refusal = facts.is_http() && !facts.is_served();
    let id = match &response.id {
        Some(id) if !is_refusal => id,
        // A refusal is about the request that it came for, whatever id it has.
        _ => return (index.or(calls.sole_index(scope).filter(|sole| calls[*sole].is_open())), Pairing::Unknown),
    };
    if index.is_some() {
        return (index, Pairing::Paired);
    }
    if facts.is_resumption()
        && let Some(index) = calls.resume(scope, id)
    {
        return (Some(index), Pairing::Paired);
    }
    let knows_all_calls = if facts.is_multiplexed() {
        scope.dialog(|dialog| dialog.is_complete && !dialog.was_cancelled(id)) == Some(true)
    } else {
        facts.content == Content::Requests && calls.iter().all(|call| call.id != *id)
    };
    if knows_all_calls && !facts.has_gap { (None, Pairing::Unasked) } else { (None, Pairing::Unknown) }
}

/// What a response means for its call.
struct Reading {
    outcome: Outcome,
    error: Option<CallError>,
    /// It asks the caller to slow down.
    is_throttled: bool,
}

fn read_failure(facts: &Facts, failure: Failure) -> Reading {
    let message = failure.message();
    let is_throttled = facts.is_throttled() || failure.code == 429 || refusal::asks_to_slow_down(message.as_bytes());
    let outcome = if is_throttled {
        Outcome::Throttled
    } else if facts.was_turned_away() || facts.status().is_some_and(|status| status.is_server_error()) {
        Outcome::HttpError
    } else {
        Outcome::ProtocolError
    };
    Reading { outcome, error: Some(CallError::new(Some(failure.code), &message)), is_throttled }
}

fn read_result(call: &Call, response: &Response, texts: &ContentTexts) -> Reading {
    let fields = &response.fields;
    let mut reading = Reading { outcome: Outcome::Ok, error: None, is_throttled: false };
    let needs_more = match fields.result_type.str().as_deref() {
        None | Some("complete") => false,
        Some("input_required" | "task") => true,
        Some(_) => call.client_has(UNKNOWN_EXTENSION),
    };
    let became_task = fields.task.get("taskId").exists() && !call.method.polls_task();
    if needs_more || became_task {
        reading.outcome = Outcome::Unfinished;
    } else if call.method == Method::CallTool && fields.is_error.bool() == Some(true) {
        reading.outcome = Outcome::ToolError;
        for text in texts.said() {
            reading.error.get_or_insert_with(|| CallError::new(None, text));
            reading.is_throttled |= refusal::asks_to_slow_down(text.as_bytes());
        }
    }
    reading
}
