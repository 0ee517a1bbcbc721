//! Tokens that cannot be valid.

use super::CHECK;
use crate::protocol::probing::INVALID_TOKEN;
use crate::rules::prelude::*;

pub static NOT_401: Rule = Rule {
    id: "bad-token-not-401",
    severity: Error,
    fires: "A JWT that expired over {after} ago, or the probe's invalid token at a protected server, is served, crashes the server, or gets a 400 that gives no other reason.",
    symptom: "Old tokens keep working, or clients never refresh theirs, because only 401 tells them to.",
    expected: "401 for an expired or invalid token",
    fix: "Verify every token's signature, audience and expiry, and answer 401 with a challenge when one fails.",
    needs: "an expired JWT, or `mcp-lookout probe` against a protected server",
    spec: Some("2026-07-28/basic/authorization#token-handling"),
    limits: Limits::after(300),
    hooks: &[Hook::Reply(judge)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    let Some(token) = bad_token(cx) else { return NotChecked };
    if !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    match reply.status.as_u16() {
        401 => return Pass,
        200..300 | 500 => {}
        400 if is_about_token(reply) => {}
        _ => return NotChecked,
    }
    Finding::new(format!("{token} got {}; expected 401", reply.status)).into()
}

/// The request's token as the subject of a sentence, if it cannot be valid.
fn bad_token(cx: &Cx) -> Option<String> {
    if let Some(expiry) = cx.facts.caller.token_expiry()
        && cx.facts.opened.date() - expiry > cx.limits.after
    {
        return Some(format!("A JWT that expired at {expiry}"));
    }
    let is_invented =
        cx.facts.is_deliberate && cx.facts.caller.credentials().iter().any(|token| token.starts_with(INVALID_TOKEN));
    if is_invented && cx.memory.server.shown().is_protected {
        return Some("An invented token".into());
    }
    None
}

/// Whether a refusal names the token, or gives no other reason.
fn is_about_token(reply: &Reply) -> bool {
    let Some(body) = reply.body else { return false };
    refusal::mentions_token(body)
        || (reply.failure.is_none() && !refusal::mentions_session(body) && !refusal::mentions_version(body))
}
