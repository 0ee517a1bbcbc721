//! An endpoint that sends its clients elsewhere.

use super::CHECK;
use crate::protocol::probing;
use crate::rules::prelude::*;
use url::Url;

pub static REDIRECTS: Rule = Rule {
    id: "endpoint-redirects",
    also: Some(Info),
    fires: "The endpoint answers 3xx within its origin, such as to add a slash, or from http to https. Only info where the probe's other spelling of a working URL does.",
    symptom: "Some clients fail to connect or turn the POST into a GET; the others pay a second round trip for every request.",
    expected: "The endpoint answers at its own URL",
    fix: "Serve the endpoint with and without a final slash, or give clients the URL that it redirects to.",
    needs: "a response from the endpoint",
    field: Some("/response/headers/location"),
    hooks: &[Hook::Reply(within_origin)],
    ..Rule::over_http(&CHECK)
};

pub static UNSAFE: Rule = Rule {
    id: "redirect-unsafe",
    severity: Error,
    fires: "The endpoint redirects to another origin, https to http included.",
    symptom: "Clients refuse to follow, drop their credentials, or send them in clear.",
    expected: "No redirect to another origin",
    fix: "Do not redirect the endpoint. Behind a gateway, make the server trust X-Forwarded-Proto and X-Forwarded-Host.",
    needs: "a response from the endpoint",
    field: Some("/response/headers/location"),
    hooks: &[Hook::Reply(to_another_origin)],
    ..Rule::over_http(&CHECK)
};

fn within_origin(cx: &Cx, reply: &Reply) -> Verdict {
    judge(cx, reply, true)
}

fn to_another_origin(cx: &Cx, reply: &Reply) -> Verdict {
    judge(cx, reply, false)
}

fn judge(cx: &Cx, reply: &Reply, is_about_safe: bool) -> Verdict {
    if !reply.status.is_redirection() {
        return Pass;
    }
    if !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    let Some(location) = cx.facts.response_header(header::LOCATION) else { return NotChecked };
    let Some(asked) = cx.facts.url(cx.settings) else { return NotChecked };
    let Ok(target) = asked.join(&location) else { return NotChecked };
    let is_ours = |own: &Url| own.origin() == target.origin();
    let is_upgrade = (asked.scheme(), target.scheme()) == ("http", "https") && asked.host() == target.host();
    let is_downgrade = (asked.scheme(), target.scheme()) == ("https", "http")
        && asked.host() == target.host()
        && asked.port() == target.port();
    let is_known = [&cx.settings.public_url, &cx.settings.upstream_url].into_iter().flatten().any(is_ours);
    let is_safe = is_ours(&asked) || is_upgrade || (is_known && !is_downgrade);
    if is_safe != is_about_safe {
        return NotChecked;
    }
    let is_other_spelling = cx.facts.header(probing::DELIBERATE).is_some_and(|why| why == probing::OTHER_SPELLING);
    let subject = match (is_other_spelling, asked.path().ends_with('/')) {
        (false, _) => "The endpoint",
        (true, true) => "With a final slash added, the URL",
        (true, false) => "Without its final slash, the URL",
    };
    let harm = match (is_safe, is_downgrade) {
        (true, _) => "instead of serving the request",
        (false, true) => "and so from https to plain http",
        (false, false) => "which is another origin",
    };
    let status = reply.status.as_u16();
    let finding = Finding::new(format!("{subject} answered {status} with a redirect to {}, {harm}", quoted(&location)));
    if is_safe && is_other_spelling { finding.severity(Info).into() } else { finding.into() }
}
