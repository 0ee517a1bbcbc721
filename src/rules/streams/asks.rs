//! A request of the server that its client never answers.

use super::CHECK;
use crate::{
    audit::memory::{Ask, Dialog},
    protocol::jsonrpc::Id,
    rules::prelude::*,
};

/// A person fills in an elicitation, and may take this many times as long.
const PERSON_FACTOR: u32 = 10;
/// A request that is withdrawn sooner was not waited for.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

pub static RULE: Rule = Rule {
    id: "server-request-unanswered",
    party: Some(Client),
    also: Some(Info),
    revisions: LEGACY,
    fires: "The client has not answered the server's sampling, elicitation or roots request after {after} (ten times that for an elicitation), or when the server gives up on it. Info when the client itself drops the call within half that time.",
    symptom: "The tool seems to hang, and then times out, though the server is only waiting.",
    expected: "The client answers the server's requests",
    fix: "Have the client answer this request, with an error if need be, or not declare that capability. Check that no hop in front of the proxy buffers the stream.",
    needs: "a sampling, elicitation or roots request of a legacy server",
    spec: Some("2025-11-25/basic/lifecycle#timeouts"),
    limits: Limits::after(60),
    once: true,
    absence: true,
    hooks: &[
        Hook::Tick(overdue),
        Hook::Waiting(overdue_on_stdio),
        Hook::Sent(withdrawn),
        Hook::Closed(outlived),
        Hook::Response(answered),
    ],
    ..Rule::of(&CHECK)
};

/// The oldest of the agent's open requests that `is_wanted`, with how long it has waited.
fn open_ask(cx: &Cx, is_wanted: impl Fn(&Ask) -> bool) -> Option<(Method, Duration)> {
    let oldest = |dialog: &Dialog| dialog.asks().find(|ask| needs_answer(ask.method) && is_wanted(ask)).copied();
    let ask = cx.memory.dialogs.peek(cx.facts.caller.agent(), oldest)??;
    Some((ask.method, cx.now - ask.at))
}

fn needs_answer(method: Method) -> bool {
    matches!(method, Method::Sample | Method::Elicit | Method::ListRoots)
}

fn patience(cx: &Cx, method: Method) -> Duration {
    if method == Method::Elicit { cx.limits().after * PERSON_FACTOR } else { cx.limits().after }
}

fn unanswered((method, waited): (Method, Duration), then: &str) -> Finding {
    let message =
        format!("The client has not answered the server's {} request in {}{then}", method.name(), duration(waited));
    Finding::new(message).about(method as u64)
}

fn overdue(cx: &Cx, (): &()) -> Verdict {
    let is_overdue =
        |ask: &Ask| ask.exchange == cx.facts.id && !ask.may_be_moot && cx.now - ask.at >= patience(cx, ask.method);
    open_ask(cx, is_overdue).map_or(NotChecked, |ask| unanswered(ask, "").into())
}

/// There is no stream to watch there, only the calls that wait.
fn overdue_on_stdio(cx: &Cx, call: &Call) -> Verdict {
    if cx.facts.is_http() || !call.awaits_client { NotChecked } else { overdue(cx, &()) }
}

fn withdrawn(cx: &Cx, sent: &Sent) -> Verdict {
    if sent.message.method != Method::Cancelled || sent.from != Server {
        return NotChecked;
    }
    let Some(id) = Id::read(sent.message.params.get("requestId")) else { return NotChecked };
    let Some(ask) = open_ask(cx, |ask| ask.has_id(&id) && !ask.may_be_moot) else { return NotChecked };
    if ask.1 < SHORTEST_WAIT {
        return NotChecked;
    }
    let reason = sent.message.params.get("reason").str().unwrap_or_default();
    unanswered(ask, ", and the server gave up on it").evidence(excerpt(reason.as_bytes())).into()
}

/// The call has ended badly while the server was waiting for the client.
fn outlived(cx: &Cx, closed: &Closed) -> Verdict {
    if !closed.call.awaits_client || matches!(closed.outcome, Outcome::Ok | Outcome::Unfinished | Outcome::Unknown) {
        return NotChecked;
    }
    // Without a session, a request on another stream may be another agent's.
    let is_own =
        |ask: &Ask| ask.at >= closed.call.sent && (ask.exchange == cx.facts.id || !cx.facts.caller.is_shared());
    let Some(ask) = open_ask(cx, is_own) else { return NotChecked };
    if ask.1 < SHORTEST_WAIT {
        return NotChecked;
    }
    if closed.outcome != Outcome::Abandoned {
        return unanswered(ask, ", and the call that waited for it has failed").into();
    }
    let finding = unanswered(ask, ", and has dropped the call that waited for it");
    // A person may have pressed stop.
    if ask.1 < cx.limits().after / 2 { finding.severity(Info).into() } else { finding.into() }
}

fn answered(_: &Cx, responded: &Responded) -> Verdict {
    if responded.from == Client && responded.method.is_some_and(needs_answer) { Pass } else { NotChecked }
}
