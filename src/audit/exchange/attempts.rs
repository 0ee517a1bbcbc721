//! Follows each client's way in: notes what a finished request shows of it, and asks the rules about that.

use http::header;

use super::Scope;
use crate::{
    audit::{
        Access, Attempt, Call, CallError, Key, Outcome, Step, Stop, Transport, Violation,
        attempt::Ended,
        memory::{Comebacks, Obstacle, Sender, Streak},
        rule::{Attempted, Severity},
    },
    protocol::{Implementation, Party, method::Method},
};

/// `error` is the call's own, if it has one. Returns `None` for a request that shows nothing of an agent's way in.
pub fn judge(scope: &mut Scope, call: Option<&Call>, outcome: Outcome, error: Option<&CallError>) -> Option<Attempt> {
    if scope.settings().client_is_probe {
        return None;
    }
    let refusal = if error.is_none() { scope.refusal().cloned() } else { None };
    let error = error.or(refusal.as_ref());
    let ended = Ended { facts: &scope.facts, call, outcome, error, now: scope.now() };
    let attempt =
        if scope.facts.kind.is_sign_in() { failed_sign_in(scope) } else { Attempt::of(&ended, scope.memory()) }?;
    let Some(stop) = attempt.stop else {
        let streak = note_pass(scope, &ended);
        // No rule has more to say of a call that got through.
        let client = if streak.is_some() { scope.scene(Party::Server, call).client() } else { None };
        let attempted = Attempted { attempt, streak, client, method: ended.method(), outcome, error };
        scope.judge(&scope.hooks().attempt, Party::Server, call, &attempted);
        return Some(attempt);
    };
    let is_explained = cause(scope, call, attempt).is_some();
    let streak = note_stop(scope, &ended, (attempt.step, stop), is_explained);
    if streak.is_some() {
        let client = scope.scene(Party::Server, call).client();
        let attempted = Attempted { attempt, streak, client, method: ended.method(), outcome, error };
        // A client that is told again and again to sign in, or that its session has ended, has been told what to do.
        let from = if stop == Stop::Challenged || (stop == Stop::SessionEnded && scope.facts.ignores_session_end()) {
            Party::Client
        } else {
            Party::Server
        };
        scope.judge(&scope.hooks().attempt, from, call, &attempted);
    }
    Some(attempt)
}

/// An OAuth request stops a client only where a rule says so, since a 404 or a refusal there is often part of the way.
fn failed_sign_in(scope: &Scope) -> Option<Attempt> {
    let is_refused = scope.facts.status().is_none_or(|status| status.as_u16() >= 400);
    let attempt = Attempt { step: Step::SignIn, stop: Some(if is_refused { Stop::Failed } else { Stop::Challenged }) };
    cause(scope, None, attempt)?;
    Some(attempt)
}

/// The reported violation that says why the request stopped.
pub fn cause<'a>(scope: &'a Scope, call: Option<&'a Call>, attempt: Attempt) -> Option<&'a Violation> {
    // What befell a channel that carries many calls says nothing about this one.
    let of_exchange = if call.is_some() && scope.facts.is_multiplexed() { &[] } else { scope.violations() };
    let of_call = call.map_or(&[][..], |call| &call.violations);
    // Healthy clients get past a routine stop, so a mere warning beside one does not say why this client does not.
    let least = if attempt.stop.is_some_and(Stop::is_routine) { Severity::Error } else { Severity::Warning };
    let explains = |violation: &&Violation| {
        let is_incidental = scope.engine().catalogue.rules[violation.rule].is_incidental;
        violation.finding.step.is_some() || (attempt.stop.is_some() && violation.severity >= least && !is_incidental)
    };
    of_exchange.iter().chain(of_call).filter(explains).max_by_key(|violation| violation.severity)
}

fn sender(scope: &Scope, ended: &Ended) -> Sender {
    let caller = &scope.facts.caller;
    let client = scope.scene(Party::Server, ended.call).client();
    Sender {
        name: client.as_ref().map(Implementation::name).map(|name| Key::default().with(name)),
        caller: caller.across_sessions(),
        address: caller.address(),
        endpoint: scope.facts.endpoint_key(),
        is_signed_in: caller.access() == Access::Accepted,
        uses_http_sse: scope.facts.transport == Transport::HttpSse,
        method: ended.method(),
    }
}

fn user_agent(scope: &Scope) -> Key {
    Key::default().with(scope.facts.request.headers.get(header::USER_AGENT))
}

/// For an `initialize`, returns the streak of those that the client has followed with nothing.
fn note_pass(scope: &Scope, ended: &Ended) -> Option<Streak> {
    let (troubles, now) = (&scope.memory().troubles, scope.now());
    let opens_session = ended.method() == Some(Method::Initialize) && scope.facts.transport == Transport::Streamable;
    if troubles.is_empty() && !opens_session {
        return None;
    }
    let user_agent = user_agent(scope);
    if !opens_session && troubles.peek(user_agent, |troubles| troubles.is_empty()) != Some(false) {
        return None;
    }
    let sender = sender(scope, ended);
    let comebacks = troubles.update(user_agent, now, |troubles| troubles.note_pass(user_agent, &sender, now));
    withdraw(scope, &comebacks.unwrap_or_default());
    // Read late, it may have been followed already.
    if !opens_session || scope.facts.is_late {
        return None;
    }
    let times = (scope.facts.opened, ended.waited());
    Some(troubles.upsert(user_agent, now, |troubles| {
        troubles.note_stop(user_agent, sender, Obstacle::BareHandshake, times, now)
    }))
}

/// Returns the client's streak, unless a rule has explained the stop.
fn note_stop(scope: &Scope, ended: &Ended, (step, stop): (Step, Stop), is_explained: bool) -> Option<Streak> {
    let (troubles, now) = (&scope.memory().troubles, scope.now());
    let (user_agent, sender) = (user_agent(scope), sender(scope, ended));
    let comebacks = troubles
        .update(user_agent, now, |troubles| troubles.note_move(user_agent, &sender, (step, stop), is_explained));
    withdraw(scope, &comebacks.unwrap_or_default());
    if is_explained || scope.facts.is_late {
        return None;
    }
    let path = if stop == Stop::WrongPath { scope.facts.request.uri.path() } else { "" };
    let obstacle = Obstacle::Stop { step, stop, place: Key::default().with(path) };
    let times = (ended.call.map_or(scope.facts.opened, |call| call.sent), ended.waited());
    Some(troubles.upsert(user_agent, now, |troubles| troubles.note_stop(user_agent, sender, obstacle, times, now)))
}

fn withdraw(scope: &Scope, comebacks: &Comebacks) {
    for comeback in comebacks {
        for rule in &scope.hooks().attempt {
            scope.memory().suspicions.withdraw(comeback.with(rule.index));
        }
    }
}
