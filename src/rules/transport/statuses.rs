//! The statuses that Streamable HTTP prescribes for what is not a request.

use super::CHECK;
use crate::rules::prelude::*;

pub static NOTIFICATION: Rule = Rule {
    id: "notification-not-accepted",
    severity: Error,
    fires: "A POSTed notification or response succeeds with anything but an empty 202.",
    symptom: "Strict clients fail right after the handshake, trying to parse a reply to `notifications/initialized`.",
    expected: "An empty 202 for a notification or response",
    fix: "Answer notifications and responses with 202 Accepted and no body.",
    needs: "a POSTed notification or response that succeeds",
    spec: Some("2025-11-25/basic/transports#sending-messages-to-the-server"),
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
    })
}

pub static GET: Rule = Rule {
    id: "get-response-invalid",
    severity: Error,
    also: Some(Warning),
    fires: "A GET for a stream gets a 2xx that is not SSE. A warning when a server known to be modern-only answers other than 405.",
    symptom: "Clients log a parse error, or reconnect in a loop.",
    expected: "An event stream or 405 for a GET",
    fix: "Answer GET on the endpoint with text/event-stream or 405, and move any health or landing page to another path.",
    needs: "a GET for a stream that gets a 2xx or 405",
    spec: Some("2025-11-25/basic/transports#listening-for-messages-from-the-server"),
    explained_by: &["ended-session-not-404"],
    hooks: &[Hook::Reply(get)],
    ..Rule::streamable(&CHECK)
};

fn get(cx: &Cx, reply: &Reply) -> Verdict {
    if !cx.facts.asks_for_stream() {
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
    if cx.memory.server.shown().is_modern_only && !cx.facts.was_turned_away() && !reply.status.is_server_error() {
        return Finding::new(format!(
            "A GET got {} from a server that speaks only 2026-07-28 or later; expected 405",
            reply.status
        ))
        .severity(Warning)
        .fix("Answer GET on the endpoint with 405, which tells older clients that there is no stream.")
        .into();
    }
    if reply.status.is_success() { Pass } else { NotChecked }
}
