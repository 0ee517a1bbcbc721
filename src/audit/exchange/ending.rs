//! The end of calls and of the exchange.

use super::{Calls, Scope, Stage, client_limits, health, listing, messages, reply, reporting, transcribing};
use crate::{
    audit::{
        Call, CallError, Content, Ending, Facts, Outcome, Transport,
        body::Body,
        rule::{Closed, Concluded, Ended},
    },
    protocol::{Party, method::Method},
};

/// `is_throttled` says that the server asked the caller to slow down.
pub fn close(scope: &mut Scope, call: &mut Call, outcome: Outcome, is_throttled: bool) {
    call.outcome = Some(outcome);
    if call.is_tracked {
        scope.dialog(|dialog| {
            // A cancellation or a late audit has released the id already, and it may be in use again.
            if call.cancelled.is_none() && (!scope.facts.is_late || scope.facts.is_multiplexed()) {
                dialog.release(&call.id);
            }
            if let Some(token) = &call.progress.token {
                dialog.end_token(token, outcome, scope.now());
            }
        });
    }
    let has_response = call.response_bytes.is_some();
    scope.judge(&scope.hooks().closed, Party::Server, Some(call), &Closed { call, outcome, has_response });
    if call.overdue.is_empty() {
        scope.judge(&scope.hooks().concluded, Party::Server, Some(call), &Concluded { call, outcome, is_throttled });
    }
    health::assess_tool(scope, call, outcome, is_throttled);
    client_limits::judge_time(scope, call);
}

pub fn close_unanswered(scope: &mut Scope, calls: &mut Calls, index: usize, outcome: Outcome) {
    close(scope, &mut calls[index], outcome, outcome == Outcome::Throttled);
}

/// A message went by unread, and may have answered any of them.
pub fn lose_track_of_calls(scope: &mut Scope, calls: &mut Calls) {
    calls.adopt(scope);
    for call in calls.iter_mut().filter(|call| call.is_open() && call.method != Method::Listen) {
        listing::forget_list_fetched_by(scope, call);
        close(scope, call, Outcome::Unknown, false);
    }
}

pub fn end(scope: &mut Scope, calls: &mut Calls, ending: &Ending, body: &Body) {
    read_rest(scope, calls, ending, body);
    if scope.is_mcp() || matches!(ending, Ending::Unreachable(_) | Ending::TlsInvalid(_)) {
        end_calls(scope, calls, ending);
    }
    reporting::report(scope, calls);
    if scope.facts.is_http() && scope.facts.content != Content::Requests {
        reporting::report_bare_request(scope, calls, ending);
    } else {
        reporting::revise(scope, calls);
    }
    scope.report_passes();
    scope.finish(ending);
}

/// Reads what the response's body still holds: all of a document, or stdio's last line.
fn read_rest(scope: &mut Scope, calls: &mut Calls, ending: &Ending, body: &Body) {
    let is_complete = matches!(ending, Ending::Complete);
    if is_complete && body.is_undecoded() {
        messages::undecodable(scope, calls, Party::Server);
    }
    let rest = if body.is_undecoded() { None } else { body.rest() };
    let whole = if is_complete { rest } else { None };
    if !scope.facts.is_http() {
        if let Some(line) = whole
            && !line.trim_ascii().is_empty()
        {
            messages::read(scope, calls, Party::Server, line);
        }
    } else if scope.stage() == Stage::Request {
        calls.take_back(scope);
    } else {
        if rest.is_none() {
            reply::open_stream(scope, calls);
        }
        reply::judge(scope, calls, whole);
    }
}

fn end_calls(scope: &mut Scope, calls: &mut Calls, ending: &Ending) {
    calls.adopt(scope);
    for index in 0..calls.len() {
        if calls[index].is_open() {
            calls.refresh(scope, index);
        }
    }
    if (calls.any_open() || scope.facts.is_long_lived()) && is_session_closing(scope) {
        scope.facts.was_cancelled = true;
    }
    let facts = &scope.facts;
    let may_resume =
        facts.timeline.is_resumable && facts.revision.is_legacy() && facts.transport == Transport::Streamable;
    let mut ended = Ended { ending, unanswered: Vec::new() };
    if !may_resume {
        ended.unanswered.extend(calls.iter().filter(|call| call.is_awaited()));
    }
    let call = calls.sole(scope).or(ended.unanswered.first().copied());
    scope.judge(&scope.hooks().end, Party::Server, call, &ended);

    if may_resume && !scope.facts.was_cancelled && calls.any_open() {
        reporting::report(scope, calls);
        // The client may never resume them.
        reporting::revise_open_calls(scope, calls);
        transcribing::before_parking(scope, calls);
        return calls.park_for_resumption(scope);
    }
    for call in calls.iter_mut().filter(|call| call.is_open()) {
        let outcome = outcome_without_response(&scope.facts, call, ending);
        if outcome == Outcome::Unanswered {
            call.error = ending.cause().map(|cause| CallError::new(None, cause));
        }
        close(scope, call, outcome, outcome == Outcome::Throttled);
    }
}

fn is_session_closing(scope: &Scope) -> bool {
    let Some(key) = scope.facts.caller.session() else { return false };
    scope.memory().sessions.peek(key, |session| session.is_closing) == Some(true)
}

fn outcome_without_response(facts: &Facts, call: &Call, ending: &Ending) -> Outcome {
    match ending {
        _ if facts.is_throttled() => Outcome::Throttled,
        _ if facts.response.is_some() && !facts.is_served() => Outcome::HttpError,
        Ending::Complete | Ending::ClientGone if call.is_acknowledged => Outcome::Ok,
        Ending::Exited(_) if call.cancelled.is_none() => Outcome::Unanswered,
        Ending::ClientGone => Outcome::Abandoned,
        _ if call.may_be_cancelled && call.cancelled.is_none() => Outcome::Unknown,
        _ if call.cancelled.is_some() || facts.was_cancelled => Outcome::Abandoned,
        Ending::Aborted => Outcome::Unknown,
        Ending::Complete if facts.transport == Transport::HttpSse && facts.is_post() => Outcome::Unknown,
        _ => Outcome::Unanswered,
    }
}
