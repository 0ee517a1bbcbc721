//! A client that looks for the server at another path, or on another transport.

use super::{CHECK, words::*};
use crate::{audit::Stop, rules::prelude::*};

pub static WRONG_PATH: Rule = Rule {
    id: "wrong-path",
    severity: Error,
    party: Some(Client),
    fires: "A client's MCP requests go to the same path other than the endpoint's, and get 404 or 405 {count} times in a row.",
    symptom: "The agent cannot connect, and the server's own log shows nothing but a 404.",
    expected: "Clients use the endpoint's path",
    fix: "Configure the client with the endpoint's whole URL, path included, and check that no gateway rewrites the path.",
    needs: "a request of an agent",
    limits: Limits { count: 3, ..Limits::NONE },
    field: Some("/request/url"),
    history: true,
    hooks: &[Hook::Attempt(wrong_path)],
    ..Rule::over_http(&CHECK)
};

fn wrong_path(cx: &Cx, attempted: &Attempted) -> Verdict {
    let Some(stop) = attempted.attempt.stop else { return Pass };
    // Scanners try each path once, and so do clients that look for the older transport.
    let Some(streak) = &attempted.streak else { return NotChecked };
    if stop != Stop::WrongPath || (streak.tries as usize) < cx.limits().count {
        return NotChecked;
    }
    let message = format!(
        "{} uses the path {}, and the endpoint is at {}: {} {}{}",
        client(cx, attempted),
        quoted(cx.facts.request.uri.path()),
        quoted(&cx.settings.endpoint),
        what_happened(cx, attempted),
        how_often(cx, streak),
        server_said(cx, attempted),
    );
    finding(cx, attempted, message).into()
}

pub static OLD_TRANSPORT: Rule = Rule {
    id: "transport-mismatch",
    party: Some(Client),
    fires: "A client begins with a GET for a stream, as the 2024-11-05 HTTP+SSE transport does, is refused, and POSTs nothing within {after}.",
    symptom: "The client reports an SSE error with 400 or 405, while other clients work.",
    expected: "Clients begin with a POST",
    fix: "Set the client's transport to Streamable HTTP (often `\"type\": \"http\"` in place of `\"sse\"`), or serve HTTP+SSE beside it.",
    needs: "a request of an agent",
    spec: Some("2026-07-28/basic/transports/streamable-http#backward-compatibility"),
    limits: Limits::after(30),
    absence: true,
    hooks: &[Hook::Attempt(old_transport)],
    ..Rule::over_http(&CHECK)
};

fn old_transport(cx: &Cx, attempted: &Attempted) -> Verdict {
    let Some(stop) = attempted.attempt.stop else { return Pass };
    let Some(streak) = &attempted.streak else { return NotChecked };
    // Before 2025-06-18, a stateless client's GET after its handshake looks just the same.
    let has_shaken_hands = cx.memory.handshakes.peek(cx.facts.caller.across_sessions(), |_| ()).is_some();
    if stop != Stop::StreamRefused || (has_shaken_hands && !cx.server().shown().issues_sessions) {
        return NotChecked;
    }
    // No HTTP+SSE client takes JSON there. mcp-remote does, to look for a 401, and goes on under another User-Agent.
    let accept = cx.facts.request.headers.get(header::ACCEPT).unwrap_or_default();
    if String::from_utf8_lossy(accept).contains("application/json") {
        return NotChecked;
    }
    let message = format!(
        "{} asked for a stream as the old HTTP+SSE transport begins, and sent no POST: {} {}{}",
        client(cx, attempted),
        what_happened(cx, attempted),
        how_often(cx, streak),
        server_said(cx, attempted),
    );
    // The first deadline stands, since such a client may try again every few seconds.
    finding(cx, attempted, message).unless(streak.comeback).into()
}
