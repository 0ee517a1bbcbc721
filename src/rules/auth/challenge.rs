//! A 401 that does not tell the client how to sign in.

use super::CHECK;
use crate::{protocol::oauth::Challenge, rules::prelude::*};

const SPEC: Option<&str> = Some(
    "2026-07-28/basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
);

pub static MISSING: Rule = Rule {
    id: "challenge-missing",
    severity: Error,
    fires: "A 401 has no `WWW-Authenticate`.",
    symptom: "The client shows a connection error instead of a sign-in page.",
    expected: "A challenge with every 401",
    fix: "Send `WWW-Authenticate: Bearer resource_metadata=\"…\"` with every 401.",
    needs: "a 401",
    spec: SPEC,
    field: Some("/response/headers/www-authenticate"),
    hooks: &[Hook::Refusal(missing)],
    ..Rule::over_http(&CHECK)
};

fn missing(cx: &Cx, reply: &Reply) -> Verdict {
    if reply.status != StatusCode::UNAUTHORIZED || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    if cx.facts.response_header(header::WWW_AUTHENTICATE).is_some_and(|challenge| !challenge.trim().is_empty()) {
        return Pass;
    }
    let is_renamed =
        |name: &&http::HeaderName| *name != header::WWW_AUTHENTICATE && name.as_str().contains("authenticate");
    if let Some(renamed) = cx.facts.response_headers().names().find(is_renamed) {
        return Finding::new(format!("A 401 has no WWW-Authenticate, but has {renamed}: a gateway renamed it"))
            .fix("Have the gateway pass WWW-Authenticate on under its own name.")
            .into();
    }
    Finding::new("A 401 has no WWW-Authenticate header").into()
}

pub static METADATA_MISSING: Rule = Rule {
    id: "resource-metadata-missing",
    also: Some(Error),
    revisions: V2025_06_18..=Later,
    fires: "A `Bearer` challenge has no `resource_metadata`. An error under 2025-06-18, or once both well-known addresses were seen to fail; silent in later revisions once one was seen to work.",
    symptom: "The client cannot find the authorization server, so sign-in never starts.",
    expected: "The challenge points to the resource metadata",
    fix: "Add resource_metadata=\"https://HOST/.well-known/oauth-protected-resource/PATH\" to the challenge, and serve that document.",
    needs: "a 401 that asks for an OAuth token",
    spec: SPEC,
    explained_by: &["challenge-missing"],
    field: Some("/response/headers/www-authenticate"),
    history: true,
    hooks: &[Hook::Refusal(metadata_missing)],
    ..Rule::over_http(&CHECK)
};

fn metadata_missing(cx: &Cx, reply: &Reply) -> Verdict {
    if reply.status != StatusCode::UNAUTHORIZED || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    let Some(challenge) = cx.facts.response_header(header::WWW_AUTHENTICATE) else { return NotChecked };
    if headers::resource_metadata(cx.facts.response_headers()).is_some() {
        return Pass;
    }
    if !Challenge::of(cx.facts.response_headers()).is_bearer {
        return NotChecked;
    }
    let shown = cx.memory.discovery.shown();
    let well_known = [shown.root_metadata, shown.endpoint_metadata];
    let (severity, rest) = if cx.revision() == V2025_06_18 {
        (Error, "which 2025-06-18 requires")
    } else if well_known.contains(&Some(true)) {
        return Pass;
    } else if well_known == [Some(false), Some(false)] {
        (Error, "and neither well-known address serves the document")
    } else {
        (Warning, "and no well-known address was seen to serve the document")
    };
    Finding::new(format!("The challenge has no resource_metadata, {rest}"))
        .severity(severity)
        .evidence(excerpt(challenge.as_bytes()))
        .into()
}
