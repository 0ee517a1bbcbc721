//! A legacy version that is refused where it should be negotiated.

use super::CHECK;
use crate::{protocol::revision::is_date, rules::prelude::*};

pub static RULE: Rule = Rule {
    id: "version-refused",
    severity: Error,
    fires: "`initialize` is refused for its protocol version by a server that is not modern-only, or a later request is refused for the version that its session agreed on.",
    symptom: "Every client that is newer or older than the server fails to connect, often right after the client's update.",
    expected: "The server offers a version that it speaks",
    fix: "Answer initialize with the latest version that the server speaks, whatever the request or its MCP-Protocol-Version header asks for, and let the client decide.",
    needs: "an `initialize`",
    spec: Some("2025-11-25/basic/lifecycle#version-negotiation"),
    field: Some("/response/body/error"),
    hooks: &[Hook::Answer(answered), Hook::Reply(refused)],
    ..Rule::of(&CHECK)
};

/// A refusal over HTTP is judged as a reply, since it need not be JSON-RPC.
fn answered(cx: &Cx, answer: &Answer) -> Verdict {
    if answer.call.method != Method::Initialize || cx.facts.status().is_some_and(|status| !status.is_success()) {
        return NotChecked;
    }
    match answer.body {
        Ok(_) => Pass,
        Err(failure) => {
            handshake_refused(cx, answer.call, &format!("error {}", failure.code), failure.message().as_bytes())
        }
    }
}

fn refused(cx: &Cx, reply: &Reply) -> Verdict {
    if !reply.status.is_client_error() || cx.facts.was_turned_away() || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    let message = reply.failure.map(|failure| failure.message());
    let said = message.as_deref().map_or(reply.body.unwrap_or_default(), str::as_bytes);
    if let Some(call) = cx.call
        && call.method == Method::Initialize
    {
        return handshake_refused(cx, call, &reply.status.to_string(), said);
    }
    let (Some(agreed), Some(sent)) = (cx.facts.session.revision, cx.facts.header(headers::VERSION)) else {
        return NotChecked;
    };
    if !cx.facts.is_post() || sent != agreed.name() || cx.facts.is_deliberate || !refusal::refuses_version(said) {
        return NotChecked;
    }
    Finding::new(format!(
        "The server agreed on protocol version {sent} at initialize, and then refused it with {}",
        reply.status
    ))
    .evidence(excerpt(said))
    .fix("Answer initialize only with a version that the transport accepts in MCP-Protocol-Version, on every replica.")
    .into()
}

fn handshake_refused(cx: &Cx, call: &Call, with: &str, said: &[u8]) -> Verdict {
    let Some(versions) = &call.versions else { return NotChecked };
    // A client may fall back to the modern protocol, and `no-common-version` tells when it does not.
    if call.has_modern_answer || call.is_deliberate || !refusal::refuses_version(said) {
        return NotChecked;
    }
    // The probe asks for every revision in turn, and reports which were accepted.
    if cx.settings.client_is_probe || !is_date(&versions.asked) {
        return NotChecked;
    }
    let message = format!(
        "initialize for protocol version {} was refused with {with}; expected a result with a version that the server speaks",
        versions.asked
    );
    Finding::new(message).evidence(excerpt(said)).into()
}
