//! Tokens that cannot be valid.

use super::{CHECK, wording};
use crate::{
    protocol::{oauth::Challenge, probing::INVALID_TOKEN},
    rules::prelude::*,
};

pub static NOT_401: Rule = Rule {
    id: "bad-token-not-401",
    severity: Error,
    also: Some(Warning),
    fires: "A JWT that expired over {after} ago, or the probe's invalid token at a protected server, is served, crashes the server, or gets a 400 or 403 that gives no other reason. Also when a 400, 403 or 500 calls any token expired or invalid, and as a warning when a JSON-RPC error in a 200 does.",
    symptom: "Old tokens keep working, or clients never refresh theirs, because only 401 tells them to.",
    expected: "401 for an expired or invalid token",
    fix: "Verify every token's signature, audience and expiry, and answer 401 with a challenge when one fails.",
    needs: "an expired or invalid token, or `mcp-lookout probe` against a protected server",
    spec: Some("2026-07-28/basic/authorization#token-handling"),
    limits: Limits::after(300),
    once: true,
    field: Some("/response/status"),
    hooks: &[Hook::Reply(judge), Hook::Answer(judge_answer)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    let token = match bad_token(cx) {
        Some(token) => token,
        None if matches!(reply.status.as_u16(), 400 | 403 | 500) && is_called_bad(cx, reply) => {
            "A token that the server calls expired or invalid".into()
        }
        None => return NotChecked,
    };
    if !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    let finding = Finding::new(format!("{token} got {}; expected 401", reply.status));
    match reply.status.as_u16() {
        401 => return Pass,
        200..300 => return finding.into(),
        500 => {}
        400 | 403 if is_about_token(cx, reply) => {}
        _ => return NotChecked,
    }
    finding.evidence(wording::refusal_words(cx, reply.body.unwrap_or_default())).into()
}

/// The request's token as the subject of a sentence, if it cannot be valid.
fn bad_token(cx: &Cx) -> Option<String> {
    if let Some(expiry) = cx.facts.caller.token_expiry()
        && cx.facts.opened.date() - expiry > cx.limits().after
    {
        return Some(format!("A JWT that expired at {expiry}"));
    }
    let is_invented =
        cx.facts.is_deliberate && cx.facts.caller.credentials().iter().any(|token| token.starts_with(INVALID_TOKEN));
    if is_invented && cx.server().shown().is_protected {
        return Some("An invented token".into());
    }
    None
}

fn has_bearer_token(cx: &Cx) -> bool {
    let scheme = cx.facts.request.headers.get(header::AUTHORIZATION).and_then(|value| value.get(..7));
    scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer "))
}

/// Parsers and pages have tokens too.
fn calls_bearer_token_bad(words: &[u8]) -> bool {
    refusal::calls_token_bad(words) && !refusal::mentions_cursor(words) && !refusal::mentions_other_token(words)
}

fn is_called_bad(cx: &Cx, reply: &Reply) -> bool {
    has_bearer_token(cx)
        && (Challenge::of(cx.facts.response_headers()).has_error("invalid_token")
            || calls_bearer_token_bad(reply.body.unwrap_or_default()))
}

/// Whether a refusal names the token, or gives no other reason.
fn is_about_token(cx: &Cx, reply: &Reply) -> bool {
    let Some(body) = reply.body else { return false };
    if is_called_bad(cx, reply) {
        return true;
    }
    if reply.status == StatusCode::FORBIDDEN {
        let is_firewall = cx.facts.response_header(header::CONTENT_TYPE).is_some_and(|label| label.contains("html"))
            || refusal::is_firewall_page(body);
        let is_foreign = refusal::mentions_origin(body) || refusal::mentions_host(body);
        if is_firewall || is_foreign || cx.facts.request.headers.has(header::ORIGIN) {
            return false;
        }
    }
    refusal::mentions_token(body)
        || (reply.failure.is_none() && !refusal::mentions_session(body) && !refusal::mentions_version(body))
}

/// It is a warning, since the token may be one that the server holds for its own backend.
fn judge_answer(cx: &Cx, answer: &Answer) -> Verdict {
    let Err(failure) = answer.body else { return NotChecked };
    let words = failure.message();
    if !cx.facts.is_served() || !has_bearer_token(cx) || !calls_bearer_token_bad(words.as_bytes()) {
        return NotChecked;
    }
    Finding::new("A JSON-RPC error in a 200 calls a token expired or invalid; expected 401, if that is the caller's")
        .severity(Warning)
        .evidence(excerpt(words.as_bytes()))
        .into()
}
