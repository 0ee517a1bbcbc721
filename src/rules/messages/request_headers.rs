//! The version and mirrored headers of a request, and servers that do not check them.

use super::CHECK;
use crate::protocol::revision::{Revision, is_date};
use crate::rules::prelude::*;

/// Never published, but the TypeScript SDK speaks it.
const FIRST_DRAFT: &str = "2024-10-07";

pub static VERSION_MISSING: Rule = Rule {
    id: "version-header-missing",
    severity: Error,
    party: Some(Client),
    revisions: V2025_06_18..=V2025_11_25,
    fires: "A request lacks `MCP-Protocol-Version` in a session that negotiated 2025-06-18 or later.",
    symptom: "A replica that did not see the handshake falls back to 2025-03-26, or refuses the request.",
    expected: "MCP-Protocol-Version on every request of a session",
    fix: "Send the negotiated version as MCP-Protocol-Version with every request after initialize.",
    needs: "a session whose handshake was seen",
    spec: Some("2025-11-25/basic/transports#protocol-version-header"),
    field: Some("/request/headers/mcp-protocol-version"),
    hooks: &[Hook::Request(version_missing)],
    ..Rule::streamable(&CHECK)
};

fn version_missing(cx: &Cx, (): &()) -> Verdict {
    let Some(negotiated) = cx.facts.session.revision else { return NotChecked };
    if cx.call.is_some_and(|call| call.method == Method::Initialize) || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    require(cx.facts.request.headers.has(headers::VERSION), || {
        Finding::new(format!(
            "A {} has no MCP-Protocol-Version, in a session that negotiated {}",
            cx.facts.request.method,
            negotiated.name()
        ))
    })
}

pub static MISMATCH: Rule = Rule {
    id: "header-mismatch",
    severity: Error,
    party: Some(Client),
    revisions: MODERN,
    fires: "A request's version, `Mcp-Method`, `Mcp-Name` or `Mcp-Param-*` header is missing or differs from the body, after Base64 decoding.",
    symptom: "The server refuses the request with -32020, or a gateway routes and authorises something other than what runs.",
    expected: "Headers mirror the body",
    fix: "Derive these headers from the body of each request, and check that no gateway drops or rewrites them.",
    needs: "a modern request",
    spec: Some("2026-07-28/basic/transports/streamable-http#request-metadata"),
    hooks: &[Hook::Request(mismatch)],
    ..Rule::streamable(&CHECK)
};

fn mismatch(cx: &Cx, (): &()) -> Verdict {
    let Some(call) = cx.call else { return NotChecked };
    if call.lacks_meta {
        return NotChecked;
    }
    let Some(mismatch) = &call.mismatch else { return Pass };
    Finding::new(format!("In this request {mismatch}")).into()
}

pub static ACCEPTED: Rule = Rule {
    id: "invalid-request-accepted",
    severity: Error,
    fires: "The server serves what it must refuse: mismatched headers, missing required `_meta`, or a version that is malformed, that never existed, or that is modern and not among those it lists.",
    symptom: "A policy that a gateway enforces on headers can be bypassed, and broken clients go unnoticed until the server gets stricter.",
    expected: "Invalid requests are refused",
    fix: "Validate before dispatching, and answer 400: -32020 for headers, -32602 for missing _meta, -32022 for a version.",
    needs: "an invalid request, such as `mcp-lookout probe` sends",
    spec: Some("2026-07-28/basic/transports/streamable-http#server-validation"),
    field: Some("/response/status"),
    hooks: &[Hook::Answer(accepted)],
    ..Rule::of(&CHECK)
};

fn accepted(cx: &Cx, answer: &Answer) -> Verdict {
    if answer.call.method == Method::Initialize || cx.facts.was_turned_away() {
        return NotChecked;
    }
    let Some(fault) = request_fault(cx, answer.call) else { return NotChecked };
    require(answer.body.is_err(), || Finding::new(format!("The server served a request that it must refuse: {fault}")))
}

/// Why the server must refuse the request.
fn request_fault(cx: &Cx, call: &Call) -> Option<String> {
    if cx.revision().is_modern() {
        if call.lacks_meta {
            return Some("it lacks the protocol version or client capabilities in _meta".into());
        }
        if let Some(mismatch) = &call.mismatch {
            return Some(mismatch.clone());
        }
    }
    version_fault(cx, call)
}

fn version_fault(cx: &Cx, call: &Call) -> Option<String> {
    let version = match &call.odd_version {
        Some(version) => (**version).into(),
        None if call.revision.is_modern() => call.revision.name().into(),
        None if cx.facts.transport == Transport::Streamable => cx.facts.header(headers::VERSION)?,
        None => return None,
    };
    let server = cx.server();
    if Revision::parse(&version) == Unknown && version != FIRST_DRAFT {
        let agreed = cx.facts.session.revision.or_else(|| server.shown().agreed);
        // A server that agrees on a version which we do not know may mean this one.
        let must_check = server.is_modern(cx.now) || matches!(agreed, Some(V2025_06_18 | V2025_11_25));
        if !must_check || agreed == Some(Unknown) || server.lists(&version) {
            return None;
        }
        let problem = if is_date(&version) { "is no revision of MCP" } else { "is malformed" };
        return Some(format!("its version {} {problem}", quoted(&version)));
    }
    let is_modern = !call.revision.is_legacy() && matches!(Revision::parse(&version), V2026_07_28 | Later);
    if is_modern && server.is_modern(cx.now) && server.omits(&version) {
        return Some(format!("its version {version} is not among those that the server lists"));
    }
    None
}
