//! Requests from foreign web pages.

#[cfg(test)]
pub mod cases;

use super::prelude::*;
use crate::protocol::probing::FOREIGN_ORIGIN;

pub static CHECK: Check = Check {
    name: "origin",
    summary: "Requests from foreign web pages",
    heart: &[Need {
        what: "a request from a foreign Origin that is served, or refused for its Origin",
        rules: &[&NOT_REJECTED],
    }],
    advice: "Run `mcp-lookout probe` against the proxy, or set --allow-origin and send a request with another Origin.",
    rules: &[&NOT_REJECTED],
};

static NOT_REJECTED: Rule = Rule {
    id: "origin-not-rejected",
    severity: Error,
    fires: "An `Origin` outside `--allow-origin`, or the probe's invented one, is served, or from 2025-11-25 on is refused with other than 403.",
    symptom: "Any web page that a user opens can call the server's tools, through DNS rebinding.",
    expected: "403 for a foreign Origin",
    fix: "Check Origin against a list on every request, and answer 403 for any other.",
    needs: "a request with an Origin outside --allow-origin, or `mcp-lookout probe`",
    spec: Some("2025-11-25/basic/transports#security-warning"),
    field: Some("/response/status"),
    hooks: &[Hook::Reply(judge)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    let Some(origin) = cx.facts.header(header::ORIGIN) else { return NotChecked };
    let allowed = &cx.settings.allowed_origins;
    let is_unlisted =
        !allowed.is_empty() && !allowed.iter().any(|known| known.eq_ignore_ascii_case(origin.trim_end_matches('/')));
    let is_foreign = is_unlisted || origin == FOREIGN_ORIGIN;
    if !is_foreign || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    if reply.status.is_success() {
        return Finding::new(format!("A request from the foreign origin {} was served; expected 403", quoted(&origin)))
            .into();
    }
    let body = reply.body.unwrap_or_default();
    if reply.status == StatusCode::FORBIDDEN {
        let has_other_reason =
            refusal::mentions_host(body) || cx.facts.response_headers().has(header::WWW_AUTHENTICATE);
        return if has_other_reason { NotChecked } else { Pass };
    }
    if cx.facts.was_turned_away() {
        return NotChecked;
    }
    let is_about_origin = refusal::mentions_origin(body);
    let has_other_reason = reply.disowns_session
        || refusal::mentions_session(body)
        || refusal::mentions_version(body)
        || reply
            .failure
            .is_some_and(|failure| failure.code == jsonrpc::METHOD_NOT_FOUND || jsonrpc::is_modern_code(failure.code));
    if has_other_reason && !is_about_origin {
        return NotChecked;
    }
    if !(V2025_11_25..=Later).contains(&cx.revision()) || cx.facts.transport == Transport::HttpSse {
        return if is_about_origin { Pass } else { NotChecked };
    }
    Finding::new(format!("A request from the foreign origin {} got {}; expected 403", quoted(&origin), reply.status))
        .evidence(excerpt(body))
        .into()
}
