//! A firewall or a bot filter that answers in the server's place.

use super::CHECK;
use crate::rules::prelude::*;

/// Headers that such a product sets only on a response of its own, and whose it is.
const MARKS: [(&str, &str); 4] = [
    ("cf-mitigated", "Cloudflare"),
    ("x-amzn-waf-action", "AWS WAF"),
    ("x-vercel-mitigated", "Vercel"),
    ("x-sucuri-block", "Sucuri"),
];

pub static RULE: Rule = Rule {
    id: "firewall-blocked",
    severity: Error,
    fires: "An agent's request gets the challenge or the block page of a web application firewall or a bot filter, known by its headers or its words.",
    symptom: "The server works from a browser or a laptop, and agents that call from the cloud get 403 or a page of HTML.",
    expected: "Agents get past the firewall",
    fix: "Exempt the endpoint, /.well-known/ and the OAuth paths from bot challenges, and from the rule that matched. An agent cannot run JavaScript or solve a CAPTCHA.",
    needs: "a response",
    field: Some("/response/status"),
    hooks: &[Hook::Reply(judge)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    if reply.status == StatusCode::OK && matches!(reply.media, Media::Json | Media::Sse) {
        return Pass;
    }
    if !cx.facts.is_from_mcp_client() || reply.failure.is_some() {
        return NotChecked;
    }
    let body = reply.body.unwrap_or_default();
    let marked = MARKS.iter().find(|(name, _)| cx.facts.response_headers().names().any(|sent| sent == name));
    // These products also wrap a gateway's failure, a redirect or a rate limit in their own page.
    let may_be_block = matches!(reply.status.as_u16(), 200 | 202 | 400 | 403 | 405 | 406 | 418 | 503);
    if marked.is_none() && !(may_be_block && refusal::is_firewall_page(body)) {
        return NotChecked;
    }
    let maker = match (marked, cx.facts.response_header(header::SERVER)) {
        (Some((_, maker)), _) => format!(" ({maker})"),
        (None, Some(server)) => format!(" (Server: {})", quoted(&server)),
        (None, None) => String::new(),
    };
    Finding::new(format!(
        "A firewall{maker} answered {} with a challenge or a block page, in the server's place",
        reply.status
    ))
    .evidence(excerpt(refusal::words(body).as_bytes()))
    .into()
}
