//! Time passes while an exchange is open.

use std::time::Duration;

use super::{Calls, Scope, ending, reply, reporting};
use crate::{
    audit::{Outcome, rule::Concluded},
    protocol::Party,
};

/// How long a cancelled call is kept, to see whether the server goes on with it.
const AFTER_CANCELLATION: Duration = Duration::from_secs(5);
/// How long a GET's stream may take to show that it is the 2024-11-05 transport.
const FIRST_EVENT_PATIENCE: Duration = Duration::from_secs(1);
/// An exchange that stays open counts as evidence this often.
const PASS_INTERVAL: Duration = Duration::from_secs(1);

pub fn tick(scope: &mut Scope, calls: &mut Calls) {
    scope.facts.detach();
    if !scope.is_mcp() {
        return;
    }
    let now = scope.now();
    scope.follow_settings();
    if scope.facts.response.as_ref().is_some_and(|response| now - response.at >= FIRST_EVENT_PATIENCE) {
        reply::open_stream(scope, calls);
    }
    calls.adopt(scope);
    for index in 0..calls.len() {
        if calls[index].is_open() {
            keep_waiting(scope, calls, index);
        }
    }
    if scope.facts.stream.is_some() || (scope.facts.response.is_none() && scope.facts.asks_for_stream()) {
        scope.judge(&scope.hooks().tick, Party::Server, calls.sole(scope), &());
    }
    reporting::report(scope, calls);
    reporting::revise(scope, calls);
    if now - scope.passes_reported() >= PASS_INTERVAL {
        scope.report_passes();
    }
}

fn keep_waiting(scope: &mut Scope, calls: &mut Calls, index: usize) {
    calls.refresh(scope, index);
    let call = &calls[index];
    if call.cancelled.is_some_and(|cancelled| scope.now() - cancelled >= AFTER_CANCELLATION) {
        return ending::close_unanswered(scope, calls, index, Outcome::Abandoned);
    }
    let fired = scope.judge(&scope.hooks().waiting, Party::Server, Some(call), call);
    if !fired.is_empty() && call.overdue.is_empty() {
        let concluded = Concluded { call, outcome: Outcome::Unanswered, is_throttled: false };
        scope.judge(&scope.hooks().concluded, Party::Server, Some(call), &concluded);
    }
    calls[index].overdue.extend(fired);
}
