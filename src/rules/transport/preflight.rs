//! A browser's preflight that fails, so that the request itself is never sent.

use super::{CHECK, cors::foreign_origin};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "preflight-refused",
    fires: "A CORS preflight at the endpoint gets anything but a 2xx, or gets no CORS header at all. Not when the server turns down that origin, unless `--allow-origin` lists it.",
    symptom: "Clients in a browser fail with an opaque network error, and the server sees only an OPTIONS.",
    expected: "A 2xx with CORS headers for a preflight",
    fix: "Answer OPTIONS with 204 and the Access-Control-Allow headers, before authentication and before any redirect.",
    needs: "a preflight from a browser page",
    field: Some("/response/status"),
    hooks: &[Hook::Reply(judge)],
    ..Rule::streamable(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    if !cx.facts.is_preflight() || cx.facts.is_deliberate || cx.facts.is_throttled() {
        return NotChecked;
    }
    let Some(origin) = foreign_origin(cx) else { return NotChecked };
    let response = cx.facts.response_headers();
    if reply.status.is_success() && response.has(header::ACCESS_CONTROL_ALLOW_ORIGIN) {
        return Pass;
    }
    let allowed = &cx.settings.allowed_origins;
    let is_listed = allowed.iter().any(|one| one.eq_ignore_ascii_case(&origin));
    let body = reply.body.unwrap_or_default();
    let is_policy = if reply.status.is_success() {
        let varies = headers::list(response, header::VARY).any(|name| name.eq_ignore_ascii_case("origin"));
        varies || response.names().any(|name| name.as_str().starts_with("access-control-"))
    } else {
        refusal::names_origin(body)
    };
    if !is_listed && (is_policy || !allowed.is_empty()) {
        return NotChecked;
    }
    let lack = if reply.status.is_success() { " without Access-Control-Allow-Origin" } else { "" };
    let message = format!(
        "The preflight (OPTIONS) from {} got {}{lack}, so the browser sends no request",
        quoted(&origin),
        reply.status
    );
    Finding::new(message).evidence(excerpt(refusal::words(body).as_bytes())).about(reply.status.as_u16().into()).into()
}
