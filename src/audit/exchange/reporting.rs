//! Hands violations and finished calls to the outputs.

use super::{Calls, Scope, attempts};
use crate::{
    audit::{Attempt, Call, CallError, Content, Ending, FinishedCall, HttpSummary, Outcome, Violation},
    protocol::Party,
};

/// Kept with each call, and with the exchange. All are reported, however many there are.
const MAX_KEPT_VIOLATIONS: usize = 16;

/// Reports what has been found since the last time, and then the calls that have ended since.
pub fn report(scope: &mut Scope, calls: &mut Calls) {
    report_violations(scope, calls);
    for index in 0..calls.len() {
        if let Some(outcome) = calls[index].outcome
            && calls[index].reported.is_none()
        {
            let attempt = attempts::judge(scope, Some(&calls[index]), outcome, calls[index].error.as_ref());
            report_violations(scope, calls);
            calls[index].reported = Some(scope.now());
            scope.has_unshown_violation &= calls.sole_index(scope).is_none();
            scope.report_call(&finished(scope, Some(&calls[index]), outcome, attempt));
        }
    }
    if scope.facts.is_multiplexed() {
        calls.drop_reported();
    }
}

fn report_violations(scope: &mut Scope, calls: &mut Calls) {
    if scope.has_new_violations() {
        for violation in scope.report_violations() {
            keep(scope, calls, violation);
        }
    }
}

/// The same as `report`, after one message of a stream or of stdio.
pub fn report_message(scope: &mut Scope, calls: &mut Calls) {
    report(scope, calls);
    if scope.facts.is_multiplexed() {
        scope.forget_findings();
    }
}

/// For an HTTP request that held no JSON-RPC request, or none that could be read.
pub fn report_bare_request(scope: &mut Scope, calls: &mut Calls, ending: &Ending) {
    let facts = &scope.facts;
    let outcome = match (facts.status(), ending) {
        _ if facts.is_throttled() => Outcome::Throttled,
        (Some(status), _) if status.as_u16() >= 400 => Outcome::HttpError,
        (_, Ending::Aborted) => Outcome::Unknown,
        (Some(_), Ending::Complete) => Outcome::Ok,
        // Leaving is how a client ends a stream that has no end of its own.
        (Some(_), Ending::ClientGone) if facts.is_long_lived() => Outcome::Ok,
        (_, Ending::ClientGone) => Outcome::Abandoned,
        _ => Outcome::Unanswered,
    };
    let cause = ending.cause().map(|cause| CallError::new(None, cause));
    let attempt = attempts::judge(scope, None, outcome, cause.as_ref());
    report_violations(scope, calls);
    let mut request = finished(scope, None, outcome, attempt);
    request.error = request.error.or(cause.as_ref());
    scope.report_call(&request);
}

/// A violation names its call, so the record must have that call even while it is open, and with that violation.
pub fn revise(scope: &mut Scope, calls: &Calls) {
    if !std::mem::take(&mut scope.has_unshown_violation) {
        return;
    }
    let is_shared = scope.facts.is_multiplexed();
    for call in calls.iter() {
        if !call.violations.is_empty() || (!is_shared && !scope.violations().is_empty()) {
            revise_one(scope, Some(call));
        }
    }
    if scope.facts.is_http() && scope.facts.content != Content::Requests && !scope.violations().is_empty() {
        revise_one(scope, None);
    }
}

pub fn revise_open_calls(scope: &Scope, calls: &Calls) {
    for call in calls.iter().filter(|call| call.is_open()) {
        revise_one(scope, Some(call));
    }
}

fn revise_one(scope: &Scope, call: Option<&Call>) {
    let outcome = call.and_then(|call| call.outcome);
    let revised = finished(scope, call, outcome.unwrap_or(Outcome::Unknown), None);
    scope.revise_call(&FinishedCall { is_open: outcome.is_none(), ..revised });
}

fn keep(scope: &mut Scope, calls: &mut Calls, violation: Violation) {
    scope.has_unshown_violation = true;
    let id = violation.request_id.as_ref();
    match calls.iter_mut().find(|call| id.is_some() && Some(call.number) == violation.call) {
        Some(call) if call.violations.len() < MAX_KEPT_VIOLATIONS => call.violations.push(violation),
        None if id.is_none() && scope.violations().len() < MAX_KEPT_VIOLATIONS => scope.keep_violation(violation),
        _ => {}
    }
}

fn finished<'a>(
    scope: &'a Scope,
    call: Option<&'a Call>,
    outcome: Outcome,
    attempt: Option<Attempt>,
) -> FinishedCall<'a> {
    let (facts, scene) = (&scope.facts, scope.scene(Party::Server, call));
    let http = HttpSummary { method: &facts.request.method, path: facts.request.uri.path(), status: facts.status() };
    let mut finished = FinishedCall {
        number: facts.call_number(),
        facts,
        settings: scope.settings(),
        transcript: Some(&scope.transcript),
        is_open: false,
        caller: &facts.caller,
        client: scene.client(),
        server: facts.session.server.clone(),
        http: facts.is_http().then_some(http),
        call,
        outcome,
        error: scope.refusal(),
        attempt,
        cause: attempt.and_then(|attempt| attempts::cause(scope, call, attempt)),
        request_bytes: facts.request_bytes,
        response_bytes: facts.response_bytes,
        started: facts.opened,
        ended: scope.now(),
        trace: scene.trace(),
        violations: scope.violations().iter().collect(),
    };
    if let Some(call) = call {
        // What befell a channel that carries many calls says nothing about this one.
        if facts.is_multiplexed() {
            finished.violations.clear();
            finished.response_bytes = 0;
            finished.transcript = None;
        }
        finished.transcript = call.transcript.as_deref().or(finished.transcript);
        finished.number = call.number;
        finished.ended = call.reported.unwrap_or(finished.ended);
        finished.server = call.server.clone().or(finished.server);
        finished.error = call.error.as_ref().or(finished.error);
        finished.request_bytes = call.request_bytes as u64;
        finished.response_bytes = call.response_bytes.map_or(finished.response_bytes, |bytes| bytes as u64);
        finished.started = call.sent;
        finished.violations.extend(&call.violations);
    }
    if finished.server.is_none() && scope.is_mcp() {
        finished.server = scope.server().name();
    }
    finished
}
