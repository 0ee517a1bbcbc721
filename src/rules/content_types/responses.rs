//! How a server labels what it sends.

use super::CHECK;
use crate::rules::prelude::*;

pub static INVALID: Rule = Rule {
    id: "content-type-invalid",
    severity: Error,
    fires: "A request's 2xx is neither `application/json` nor `text/event-stream`. Parameters and case are free.",
    symptom: "SDK clients fail with \"unexpected content type\" or wait for ever, though the body looks right in curl.",
    expected: "Responses labelled JSON or SSE",
    fix: "Answer a request with Content-Type application/json or text/event-stream, and check that no gateway rewrites it.",
    needs: "a request that succeeds",
    spec: Some("2026-07-28/basic/transports/streamable-http#sending-messages"),
    explained_by: &["firewall-blocked"],
    field: Some("/response/headers/content-type"),
    hooks: &[Hook::Reply(invalid)],
    ..Rule::streamable(&CHECK)
};

fn invalid(cx: &Cx, reply: &Reply) -> Verdict {
    if cx.facts.content != Content::Requests || !reply.status.is_success() || cx.facts.was_cancelled {
        return NotChecked;
    }
    require(matches!(reply.media, Media::Json | Media::Sse), || {
        let label =
            cx.facts.response_header(header::CONTENT_TYPE).map_or("no Content-Type".into(), |label| quoted(&label));
        Finding::new(format!(
            "A request got {} with {label}; expected application/json or text/event-stream",
            reply.status
        ))
        .evidence(excerpt(reply.body.unwrap_or_default()))
    })
}

pub static MISLABELLED: Rule = Rule {
    id: "body-label-mismatch",
    severity: Error,
    party: None,
    fires: "Bare JSON is labelled SSE, SSE is labelled JSON, or a body lacks the `Content-Encoding` that it claims.",
    symptom: "The client waits for an event that never comes, or fails to parse the body.",
    expected: "Bodies are what their labels say",
    fix: "Frame each message as `data: …` and a blank line under text/event-stream, or send it bare as application/json.",
    needs: "a request that succeeds with a body",
    spec: Some("2026-07-28/basic/transports/streamable-http#sending-messages"),
    field: Some("/response/headers/content-type"),
    hooks: &[Hook::Form(mislabelled)],
    ..Rule::streamable(&CHECK)
};

fn mislabelled(cx: &Cx, form: &Form) -> Verdict {
    match *form {
        Form::Undecodable(from) => {
            let label = match from {
                Client => cx.facts.header(header::CONTENT_ENCODING),
                Server => cx.facts.response_header(header::CONTENT_ENCODING),
            };
            let Some(label) = label else { return NotChecked };
            Finding::new(format!("The body is labelled Content-Encoding {}, but is not encoded so", quoted(&label)))
                .fix("Drop Content-Encoding wherever the body is decompressed, or compress the body as labelled.")
                .into()
        }
        Form::Content(content) => {
            let Some(response) = &cx.facts.response else { return NotChecked };
            if response.media == content {
                return Pass;
            }
            let message = match (response.media, content) {
                (Media::Sse, Media::Json) => "The response is labelled text/event-stream, but its body is bare JSON",
                (Media::Json, Media::Sse) => {
                    "The response is labelled application/json, but its body is an event stream"
                }
                _ => return NotChecked,
            };
            Finding::new(message).into()
        }
    }
}

pub static UNEXPLAINED_406: Rule = Rule {
    id: "unexplained-406",
    fires: "A 406's body does not name the media type that the client left out.",
    symptom: "Whoever integrates the server sees only \"Not Acceptable\", and has to guess.",
    expected: "A 406 names the missing type",
    fix: "Say in the body that Accept must list both application/json and text/event-stream.",
    needs: "a 406",
    explained_by: &["firewall-blocked"],
    is_incidental: true,
    field: Some("/response/status"),
    hooks: &[Hook::Refusal(unexplained)],
    ..Rule::streamable(&CHECK)
};

fn unexplained(cx: &Cx, reply: &Reply) -> Verdict {
    if reply.status != StatusCode::NOT_ACCEPTABLE || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    let Some(body) = reply.body else { return NotChecked };
    let mut missing = headers::unaccepted(&cx.facts.request.headers);
    if missing.is_empty() || !cx.facts.is_post() {
        missing = vec![headers::JSON, headers::SSE];
    }
    let said = crate::protocol::secrets::unescape(&String::from_utf8_lossy(body)).to_ascii_lowercase();
    require(missing.iter().any(|name| said.contains(name)), || {
        Finding::new(format!("A 406 does not say that {} must be accepted", missing.join(" and ")))
            .evidence(excerpt(body))
    })
}
