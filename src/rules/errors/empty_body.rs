//! A refusal that does not say why.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "empty-error-body",
    fires: "A POST to the endpoint gets 400 or 404 with no JSON-RPC error in the body: empty, text or HTML. This holds for a refused modern probe too, since clients read that body to tell the eras apart.",
    symptom: "The agent reports a bare status, or falls back to the wrong protocol era.",
    expected: "A JSON-RPC error in every 400 and 404",
    fix: "Put a JSON-RPC error with a code and a readable message in the body, and check that no gateway replaces it with its own page.",
    needs: "a POST that gets 400 or 404",
    spec: Some("2026-07-28/basic/transports/streamable-http#backward-compatibility"),
    explained_by: &[
        "origin-not-rejected",
        "bad-token-not-401",
        "host-rejected",
        "firewall-blocked",
        "client-certificate-required",
        "version-refused",
        "session-lost-at-once",
    ],
    is_incidental: true,
    field: Some("/response/status"),
    hooks: &[Hook::Refusal(judge)],
    ..Rule::streamable(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    if !matches!(reply.status.as_u16(), 400 | 404) || !cx.facts.is_post() || !cx.facts.is_endpoint {
        return NotChecked;
    }
    if !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    let Some(body) = reply.body else { return NotChecked };
    require(reply.failure.is_some(), || {
        let body = body.trim_ascii();
        let content = match body.first() {
            None => "an empty body",
            Some(b'<') => "an HTML page",
            Some(b'{' | b'[') => "JSON of another kind",
            Some(_) => "plain text",
        };
        Finding::new(format!("A POST got {} with {content}; expected a JSON-RPC error", reply.status))
            .evidence(excerpt(body))
            .about(reply.status.as_u16().into())
    })
}
