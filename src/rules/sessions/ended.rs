//! Sessions that the server no longer knows.

use super::CHECK;
use crate::rules::prelude::*;

const SPEC: Option<&str> = Some("2025-11-25/basic/transports#session-management");

pub static NOT_404: Rule = Rule {
    id: "ended-session-not-404",
    severity: Error,
    revisions: LEGACY,
    fires: "A session whose DELETE succeeded gets another status than 404, or a refusal that calls the session unknown is not a 404, such as a 401 that sends the client to sign in again.",
    symptom: "After a restart clients stay broken, because only 404 tells them to start a new session.",
    expected: "404 for an ended or unknown session",
    fix: "Answer 404 for any session id that the server does not hold.",
    needs: "a request in an ended or unknown session, such as `mcp-lookout probe` sends",
    spec: SPEC,
    explained_by: &["session-lost-at-once"],
    field: Some("/response/status"),
    hooks: &[Hook::Reply(not_404)],
    ..Rule::streamable(&CHECK)
};

fn not_404(cx: &Cx, reply: &Reply) -> Verdict {
    if !cx.facts.session.has_ended && !reply.disowns_session {
        return NotChecked;
    }
    if cx.call.is_some_and(|call| call.method == Method::Initialize) {
        return NotChecked;
    }
    if (cx.facts.was_turned_away() && !reply.disowns_session) || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    require(reply.status == StatusCode::NOT_FOUND, || {
        let session = if cx.facts.session.has_ended {
            "a session that was deleted"
        } else {
            "a session that the server calls unknown"
        };
        Finding::new(format!("A {} in {session} got {}; expected 404", cx.facts.request.method, reply.status))
            .evidence(excerpt(reply.body.unwrap_or_default()))
    })
}

pub static FLAPPING: Rule = Rule {
    id: "session-flapping",
    revisions: LEGACY,
    fires: "A session is refused as unknown, and later served again.",
    symptom: "Requests fail at random, more often the more replicas there are.",
    expected: "Every replica knows every session",
    fix: "Keep sessions in a shared store, route on Mcp-Session-Id at the load balancer, or run the server stateless.",
    needs: "a request after the handshake that is served in a session",
    explained_by: &["ended-session-not-404"],
    field: Some("/response/status"),
    hooks: &[Hook::Reply(flapping)],
    ..Rule::over_http(&CHECK)
};

fn flapping(cx: &Cx, reply: &Reply) -> Verdict {
    if !reply.status.is_success() || cx.facts.caller.session().is_none() {
        return NotChecked;
    }
    if !cx.facts.is_post() && !cx.facts.is_long_lived() {
        return NotChecked;
    }
    if cx.call.is_some_and(|call| call.method == Method::Initialize) {
        return NotChecked;
    }
    let Some((refused, _)) = cx.facts.session.refused else {
        // `notifications/initialized` and the GET that follows it still belong to the handshake.
        return if cx.facts.content == Content::Requests { Pass } else { NotChecked };
    };
    Finding::new(format!(
        "A session that was refused as unknown {} ago is served again: replicas do not share sessions",
        duration(cx.now - refused)
    ))
    .into()
}

pub static REUSED: Rule = Rule {
    id: "dead-session-reused",
    severity: Error,
    party: Some(Client),
    revisions: LEGACY,
    fires: "The client POSTs {count} times in a session after its 404, with no new `initialize`.",
    symptom: "After a deploy the agent's tools fail until someone restarts it.",
    expected: "A new handshake after a session's 404",
    fix: "On 404, drop the session id and send a new initialize.",
    needs: "a session that got 404, and is used again",
    spec: SPEC,
    limits: Limits { count: 3, ..Limits::NONE },
    field: Some("/request/headers/mcp-session-id"),
    history: true,
    hooks: &[Hook::Request(reused)],
    ..Rule::streamable(&CHECK)
};

fn reused(cx: &Cx, (): &()) -> Verdict {
    let Some((refused, is_404)) = cx.facts.session.refused else { return NotChecked };
    if !is_404 || !cx.facts.is_post() {
        return NotChecked;
    }
    if cx.memory.handshakes.peek(cx.facts.caller.across_sessions(), |latest| *latest > refused) == Some(true) {
        return Pass;
    }
    let posts = cx.facts.session.posts_since_refusal as usize;
    if posts < cx.limits().count {
        return NotChecked;
    }
    Finding::new(format!(
        "The client has POSTed {posts} times in a session that got 404 {} ago, without a new initialize",
        duration(cx.now - refused)
    ))
    .into()
}
