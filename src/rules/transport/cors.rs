//! CORS that admits a page but not the protocol.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "cors-blocks-mcp",
    fires: "CORS lets the origin in, but a preflight omits a requested MCP header, or `Mcp-Session-Id` is not exposed.",
    symptom: "Clients in a browser fail with an opaque network error, or lose their session after the handshake.",
    expected: "CORS admits MCP's headers",
    fix: "List every header that the client asks for in Access-Control-Allow-Headers.",
    needs: "a request from a browser page that CORS admits",
    hooks: &[Hook::Reply(judge)],
    ..Rule::streamable(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    let is_preflight = cx.facts.request.method == http::Method::OPTIONS;
    let is_initialize = cx.call.is_some_and(|call| call.method == Method::Initialize);
    if !reply.status.is_success() || (!is_preflight && !is_initialize) {
        return NotChecked;
    }
    let Some(origin) = cx.facts.header(header::ORIGIN) else { return NotChecked };
    let Some(admitted) = cx.facts.response_header(header::ACCESS_CONTROL_ALLOW_ORIGIN) else { return NotChecked };
    if admitted != "*" && admitted != origin {
        return NotChecked;
    }
    let is_same_origin = cx.facts.url(cx.settings).is_some_and(|url| url.origin().ascii_serialization() == origin);
    if is_same_origin {
        return NotChecked;
    }
    let lists = |list, name: &str| {
        headers::list(cx.facts.response_headers(), list).any(|item| item == "*" || item.eq_ignore_ascii_case(name))
    };
    if is_preflight {
        let asked = headers::list(&cx.facts.request.headers, header::ACCESS_CONTROL_REQUEST_HEADERS)
            .map(str::to_ascii_lowercase);
        let needed = asked.filter(|name| {
            name.starts_with("mcp-") || ["last-event-id", "authorization", "content-type"].contains(&&**name)
        });
        let omitted: Vec<_> =
            needed.filter(|name| !lists(header::ACCESS_CONTROL_ALLOW_HEADERS, name)).take(10).collect();
        return require(omitted.is_empty(), || {
            Finding::new(format!(
                "The preflight admits {} but not the headers {}",
                quoted(&origin),
                quoted(&omitted.join(", "))
            ))
        });
    }
    if !cx.facts.response_headers().has(headers::SESSION) {
        return NotChecked;
    }
    require(lists(header::ACCESS_CONTROL_EXPOSE_HEADERS, headers::SESSION.as_str()), || {
        Finding::new(format!(
            "A session was issued to a page of {}, which is not allowed to read Mcp-Session-Id",
            quoted(&origin)
        ))
        .fix("Add Mcp-Session-Id to Access-Control-Expose-Headers.")
    })
}
