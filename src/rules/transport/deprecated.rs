//! The transport that Streamable HTTP replaced.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "deprecated-transport",
    fires: "A stream of the 2024-11-05 HTTP+SSE transport is opened. Its messages are still paired and audited.",
    symptom: "Newer clients cannot connect, and a dropped stream loses every pending response.",
    expected: "Streamable HTTP",
    fix: "Offer Streamable HTTP, and move this client to it.",
    needs: "an MCP request that succeeds",
    spec: Some("2026-07-28/basic/transports/streamable-http#backward-compatibility"),
    is_incidental: true,
    hooks: &[Hook::Reply(judge)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    if !reply.status.is_success() || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    if cx.facts.transport != Transport::HttpSse {
        return Pass;
    }
    if !cx.facts.is_get() {
        return NotChecked;
    }
    let path = quoted(cx.facts.request.uri.path());
    Finding::new(format!("GET {path} opened a stream of the deprecated HTTP+SSE transport")).into()
}
