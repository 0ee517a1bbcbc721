//! The statuses that Streamable HTTP prescribes for what is not a request.

use super::CHECK;
use crate::rules::prelude::*;

const YOUNG_SESSION: Duration = Duration::from_secs(10);

pub static NOTIFICATION: Rule = Rule {
    id: "notification-not-accepted",
    severity: Error,
    also: Some(Info),
    fires: "A POSTed notification or response succeeds with anything but an empty 202. Info for a 202 with a body, which clients do not read.",
    symptom: "Strict clients fail right after the handshake, trying to parse a reply to `notifications/initialized`.",
    expected: "An empty 202 for a notification or response",
    fix: "Answer notifications and responses with 202 Accepted and no body.",
    needs: "a POSTed notification or response that succeeds",
    spec: Some("2025-11-25/basic/transports#sending-messages-to-the-server"),
    explained_by: &["firewall-blocked"],
    field: Some("/response/status"),
    hooks: &[Hook::Reply(notification)],
    ..Rule::streamable(&CHECK)
};

fn notification(cx: &Cx, reply: &Reply) -> Verdict {
    if cx.facts.content != Content::Notices || !reply.status.is_success() {
        return NotChecked;
    }
    let body = reply.body.unwrap_or_default();
    require(reply.status == StatusCode::ACCEPTED && body.is_empty(), || {
        let extra = if body.is_empty() { "" } else { " and a body" };
        Finding::new(format!(
            "A notification or response was answered with {}{extra}; expected an empty 202",
            reply.status
        ))
        .evidence(excerpt(body))
        .severity(if reply.status == StatusCode::ACCEPTED { Info } else { Error })
    })
}

pub static GET: Rule = Rule {
    id: "get-response-invalid",
    severity: Error,
    also: Some(Warning),
    fires: "A GET for a stream gets a 2xx that is not SSE. A warning when it gets 400 or 404 after a handshake that succeeded, or when a server known to be modern-only answers other than 405.",
    symptom: "Clients log a parse error, or reconnect in a loop.",
    expected: "An event stream or 405 for a GET",
    fix: "Answer GET on the endpoint with text/event-stream or 405, and move any health or landing page to another path.",
    needs: "a GET for a stream that gets a 2xx or 405",
    spec: Some("2025-11-25/basic/transports#listening-for-messages-from-the-server"),
    explained_by: &["ended-session-not-404", "firewall-blocked", "host-rejected"],
    field: Some("/response/status"),
    history: true,
    hooks: &[Hook::Reply(get)],
    ..Rule::streamable(&CHECK)
};

fn get(cx: &Cx, reply: &Reply) -> Verdict {
    if !cx.facts.asks_for_stream() || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    if reply.status.is_success() && reply.media != Media::Sse {
        let label =
            cx.facts.response_header(header::CONTENT_TYPE).map_or("no content type".into(), |label| quoted(&label));
        return Finding::new(format!(
            "A GET for a stream got {} with {label}; expected text/event-stream or 405",
            reply.status
        ))
        .into();
    }
    if reply.status == StatusCode::METHOD_NOT_ALLOWED {
        return Pass;
    }
    if cx.server().shown().is_modern_only && !cx.facts.was_turned_away() && !reply.status.is_server_error() {
        return Finding::new(format!(
            "A GET got {} from a server that speaks only 2026-07-28 or later; expected 405",
            reply.status
        ))
        .severity(Warning)
        .fix("Answer GET on the endpoint with 405, which tells older clients that there is no stream.")
        .into();
    }
    if reply.status.is_success() {
        return Pass;
    }
    if !matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND) || !is_due_a_stream(cx, reply) {
        return NotChecked;
    }
    let message = format!(
        "A GET for a stream got {} after a handshake that succeeded; expected text/event-stream or 405",
        reply.status
    );
    Finding::new(message)
        .evidence(excerpt(refusal::words(reply.body.unwrap_or_default()).as_bytes()))
        .severity(Warning)
        .fix("Answer GET on the endpoint with a stream, or with 405 if there is none: clients take any other status for a failure.")
        .into()
}

/// Whether nothing about the request or its session gives a reason to refuse it.
fn is_due_a_stream(cx: &Cx, reply: &Reply) -> bool {
    let (facts, session) = (cx.facts, &cx.facts.session);
    if facts.is_resumption() || facts.is_deliberate {
        return false;
    }
    if facts.caller.session().is_none() {
        return cx.server().shown().is_stateless;
    }
    // A bare 404 is also how a server ends a session, so it counts only while the session is too young for that.
    let is_young = session.began.is_some_and(|began| facts.opened - began < YOUNG_SESSION);
    let is_live = session.began.is_some() && !session.is_closing && session.refused.is_none() && !reply.disowns_session;
    is_live && (is_young || reply.status == StatusCode::BAD_REQUEST)
}
