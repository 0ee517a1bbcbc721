//! How a client labels a POST.

use super::CHECK;
use crate::rules::prelude::*;

pub static ACCEPT: Rule = Rule {
    id: "accept-incomplete",
    severity: Error,
    party: Some(Client),
    fires: "A POST's `Accept` does not cover both `application/json` and `text/event-stream`, or covers them with a wildcard and gets 406.",
    symptom: "SDK servers answer 406, and others send a format that the client cannot read.",
    expected: "Accept covers JSON and SSE",
    fix: "Send `Accept: application/json, text/event-stream` with every POST.",
    needs: "a POST",
    spec: Some("2026-07-28/basic/transports/streamable-http#sending-messages"),
    field: Some("/request/headers/accept"),
    // Only the response tells some POSTs of the HTTP+SSE transport apart.
    hooks: &[Hook::Reply(accept)],
    ..Rule::streamable(&CHECK)
};

fn accept(cx: &Cx, reply: &Reply) -> Verdict {
    if !cx.facts.is_post() {
        return NotChecked;
    }
    let missing = headers::unaccepted(&cx.facts.request.headers);
    let sent = || cx.facts.header(header::ACCEPT).map_or("absent".into(), |accept| quoted(&accept));
    if !missing.is_empty() {
        return Finding::new(format!("Accept is {}, which leaves out {}", sent(), missing.join(" and "))).into();
    }
    // The specification wants both types listed, and SDK servers look for their very names.
    let is_wildcard_refused = reply.status == StatusCode::NOT_ACCEPTABLE
        && headers::list(&cx.facts.request.headers, header::ACCEPT).any(|range| range.contains("/*"));
    require(!is_wildcard_refused, || {
        Finding::new(format!("Accept is {}, and the server refused that wildcard with {}", sent(), reply.status))
            .evidence(excerpt(reply.body.unwrap_or_default()))
    })
}

pub static CONTENT_TYPE: Rule = Rule {
    id: "request-content-type-invalid",
    severity: Error,
    party: Some(Client),
    fires: "A POST is not labelled `application/json`.",
    symptom: "The server answers 415, or treats the body as empty.",
    expected: "POSTs labelled application/json",
    fix: "Send `Content-Type: application/json`.",
    needs: "a POST",
    field: Some("/request/headers/content-type"),
    hooks: &[Hook::Request(content_type)],
    ..Rule::streamable(&CHECK)
};

fn content_type(cx: &Cx, (): &()) -> Verdict {
    if !cx.facts.is_post() {
        return NotChecked;
    }
    require(Media::of(&cx.facts.request.headers) == Media::Json, || {
        let sent = cx.facts.header(header::CONTENT_TYPE).map_or("absent".into(), |label| quoted(&label));
        Finding::new(format!("The POST's Content-Type is {sent}; expected application/json"))
    })
}
