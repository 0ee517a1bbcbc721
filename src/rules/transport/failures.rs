//! Requests that never reach the MCP server's own code, or crash it.

use super::CHECK;
use crate::rules::prelude::*;

const MAX_SENTENCE_BYTES: usize = 300;

pub static UNREACHABLE: Rule = Rule {
    id: "upstream-unreachable",
    severity: Error,
    fires: "Connecting fails, or the connection dies before the response's headers.",
    symptom: "Agents get a 502 from the proxy, or their kept connection closes.",
    expected: "The upstream accepts connections and answers",
    fix: "Check that the server is running at the --upstream address, and look in its log for a crash at this time.",
    needs: "a request that gets a response or fails to reach the server",
    explained_by: &["client-certificate-required"],
    hooks: &[Hook::End(unreachable)],
    ..Rule::over_http(&CHECK)
};

fn unreachable(cx: &Cx, ended: &Ended) -> Verdict {
    let Ending::Unreachable(cause) = ended.ending else {
        return if cx.facts.status().is_some() { Pass } else { NotChecked };
    };
    Finding::new(format!("No response came from the upstream, after {}: {cause}", duration(cx.now - cx.facts.opened)))
        .into()
}

pub static SERVER_ERROR: Rule = Rule {
    id: "server-error-status",
    fires: "A response is a 5xx that no more specific rule explains, other than a 503 with `Retry-After`.",
    symptom: "The agent sees a transport failure, and the model learns nothing about the cause.",
    expected: "Failures come as JSON-RPC errors, not as 5xx",
    fix: "Find the failure in the server's log at this time, and answer with a JSON-RPC error or an isError result.",
    needs: "a response to an MCP request that is not throttled",
    explained_by: &[
        "firewall-blocked",
        "bad-token-not-401",
        "ended-session-not-404",
        "origin-not-rejected",
        "error-status-wrong",
        "error-code-wrong",
        "invalid-cursor-mishandled",
        "tool-failure-as-protocol-error",
    ],
    field: Some("/response/status"),
    hooks: &[Hook::Reply(server_error)],
    ..Rule::over_http(&CHECK)
};

fn server_error(cx: &Cx, reply: &Reply) -> Verdict {
    if !cx.facts.is_from_mcp_client() || cx.facts.is_throttled() {
        return NotChecked;
    }
    let status = reply.status;
    if !status.is_server_error() {
        return Pass;
    }
    let by = match cx.facts.response_header(header::SERVER) {
        Some(name) => format!(" (Server: {})", quoted(&name)),
        None => String::new(),
    };
    let finding = if let Some(failure) = reply.failure {
        Finding::new(format!("The server itself answered {status}, with JSON-RPC error {}", failure.code))
    } else if matches!(status.as_u16(), 502..=504 | 520..) {
        Finding::new(format!("A gateway{by} answered {status} in the server's place")).fix(
            "Check that the server behind the gateway is up, and that the gateway's timeout outlasts the slowest tool.",
        )
    } else {
        Finding::new(format!("The server or its framework{by} answered {status}, with no JSON-RPC error"))
    };
    finding.evidence(excerpt(reply.body.unwrap_or_default())).about(status.as_u16().into()).into()
}

pub static HOST_REJECTED: Rule = Rule {
    id: "host-rejected",
    fires: "A response is 421, or a 400 or 403 whose words are about the Host: they name the header, quote its value, or allow only localhost. Not for a health checker or a scanner.",
    symptom: "The server works on localhost, and refuses everything once it is behind a proxy or has a public name.",
    expected: "The server accepts the name that it is reached by",
    fix: "Add this name to the server's allowed hosts, or change which name it is sent with --host-header upstream or preserve.",
    needs: "an MCP request that is served, or refused for its Host",
    explained_by: &["firewall-blocked"],
    field: Some("/request/headers/host"),
    hooks: &[Hook::Reply(host_rejected)],
    ..Rule::over_http(&CHECK)
};

fn host_rejected(cx: &Cx, reply: &Reply) -> Verdict {
    // A health check may be answered before the guard sees it, or rightly refused because it comes by address.
    if !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    if reply.status.is_success() {
        return Pass;
    }
    let (body, host) = (reply.body.unwrap_or_default(), cx.facts.host().unwrap_or_default());
    match reply.status {
        StatusCode::MISDIRECTED_REQUEST => {}
        StatusCode::FORBIDDEN if is_about_host(body, &host) => {}
        // With a JSON-RPC error, the host may be one of a tool's arguments.
        StatusCode::BAD_REQUEST if reply.failure.is_none() && is_about_host(body, &host) => {}
        _ => return NotChecked,
    }
    Finding::new(format!("The server refused the Host of a request for {} with {}", quoted(&host), reply.status))
        .evidence(excerpt(refusal::words(body).as_bytes()))
        .into()
}

/// A sentence that has the host as a word of its own is about it, in any language. A page or a URL may name it anyway.
fn is_about_host(body: &[u8], host: &str) -> bool {
    if refusal::mentions_host(body) {
        return true;
    }
    if body.len() > MAX_SENTENCE_BYTES || body.trim_ascii_start().starts_with(b"<") || refusal::names_origin(body) {
        return false;
    }
    let is_boundary = |character: char| !character.is_ascii_alphanumeric() && !"./:-@[]".contains(character);
    let text = String::from_utf8_lossy(body);
    text.split(is_boundary).any(|word| !word.is_empty() && word.trim_end_matches(['.', ':']).eq_ignore_ascii_case(host))
}
