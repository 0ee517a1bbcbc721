//! Ids that do not pair a response with its request.

use super::CHECK;
use crate::rules::prelude::*;

pub static MISMATCH: Rule = Rule {
    id: "response-id-mismatch",
    severity: Error,
    fires: "A successful exchange's response has an id that differs from the request's in value or type. Ids in HTTP error bodies are not judged. On stdio and HTTP+SSE also error -32601 without an id, which answers a notification or names no request.",
    symptom: "The client ignores the response and times out, though the server logs a success.",
    expected: "A response repeats its request's id",
    fix: "Copy the request's id into the response unchanged: a string stays a string.",
    needs: "a request, and a response to it outside an HTTP refusal",
    spec: Some("2026-07-28/basic#responses"),
    field: Some("/response/body/id"),
    hooks: &[Hook::Response(mismatch)],
    ..Rule::of(&CHECK)
};

fn mismatch(cx: &Cx, responded: &Responded) -> Verdict {
    if responded.pairing == Pairing::Unknown {
        return without_id(cx, responded);
    }
    let Some(id) = &responded.response.id else { return NotChecked };
    require(responded.pairing == Pairing::Paired, || match cx.call {
        Some(call) => Finding::new(format!("The response has id {id}, but the request had {}", call.id)),
        None => Finding::new(format!("A response has id {id}, which no open request has")),
    })
}

/// Whoever finds no such method has read the message, and so its id if it had one.
fn without_id(cx: &Cx, Responded { from, response, .. }: &Responded) -> Verdict {
    let is_not_found = response.body.is_err_and(|failure| failure.code == jsonrpc::METHOD_NOT_FOUND);
    if !is_not_found || response.id.is_some() || *from != Server || !cx.facts.is_multiplexed() {
        return NotChecked;
    }
    Finding::new("Error -32601 has no /id, so it answers a notification, or a request that will now wait for ever")
        .fix("Never answer a message without an id, even if its method is unknown, and copy the id of any other.")
        .into()
}

pub static REUSED: Rule = Rule {
    id: "request-id-reused",
    severity: Error,
    party: Some(Client),
    also: Some(Warning),
    fires: "A request has an id that is still in flight in the same session or stdio process. Each direction has its own ids. A warning for a progress token that is.",
    symptom: "A response goes to the wrong caller, or one of the two requests hangs.",
    expected: "Ids are unique within a session",
    fix: "Take ids from one counter for each session.",
    needs: "a request in a session or on stdio",
    spec: Some("2025-11-25/basic#requests"),
    field: Some("/request/body/id"),
    hooks: &[Hook::Sent(reused)],
    ..Rule::of(&CHECK)
};

fn reused(cx: &Cx, sent: &Sent) -> Verdict {
    if sent.from != Client {
        return NotChecked;
    }
    let Some(call) = cx.call else { return NotChecked };
    let Some(reuses_id) = call.reuses_id else { return NotChecked };
    if call.reuses_token && !reuses_id {
        return Finding::new(
            "/params/_meta/progressToken is that of another request in flight, so their progress mixes",
        )
        .severity(Warning)
        .fix("Use the request's id as its progress token.")
        .into();
    }
    require(!reuses_id, || Finding::new(format!("Request id {} is still in flight in this session", call.id)))
}
