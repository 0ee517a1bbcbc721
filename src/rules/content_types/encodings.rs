//! A response in a coding or a charset that its client has no reason to read.

use super::CHECK;
use crate::audit::Source;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "encoding-not-accepted",
    also: Some(Info),
    fires: "A JSON or SSE response names another charset than UTF-8, or has a `Content-Encoding` that the request's `Accept-Encoding` rules out. Info for a coding where the request has no such header.",
    symptom: "One client fails to parse what others read well, or shows garbled accents.",
    expected: "UTF-8, in a coding that the client accepts",
    fix: "Compress only with a coding that the request's Accept-Encoding lists, and check that no gateway or cache in between changes that header.",
    needs: "a successful JSON or SSE response",
    spec: Some("2026-07-28/basic/transports"),
    explained_by: &["body-label-mismatch"],
    is_incidental: true,
    hooks: &[Hook::Reply(judge)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    if !reply.status.is_success() || !matches!(reply.media, Media::Json | Media::Sse) {
        return NotChecked;
    }
    verdict(foreign_charset(cx).or_else(|| refused_coding(cx)))
}

/// The value of a parameter in a header's item, such as `q` in `gzip;q=0.5`.
fn parameter<'a>(item: &'a str, wanted: &str) -> Option<&'a str> {
    let mut parameters = item.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
    Some(value.trim().trim_matches('"'))
}

fn foreign_charset(cx: &Cx) -> Option<Finding> {
    let label = cx.facts.response_headers().get(header::CONTENT_TYPE)?;
    if label == headers::JSON.as_bytes() || label == headers::SSE.as_bytes() {
        return None;
    }
    let charset = parameter(headers::visible(label)?, "charset")?;
    if charset.eq_ignore_ascii_case("utf-8") || charset.eq_ignore_ascii_case("utf8") {
        return None;
    }
    let message = format!(
        "The response's Content-Type names the charset {}; MCP is always UTF-8, and clients differ in which they believe",
        quoted(charset)
    );
    Some(Finding::new(message).fix("Write UTF-8, and say charset=utf-8 or nothing.").about(1))
}

fn refused_coding(cx: &Cx) -> Option<Finding> {
    if !cx.facts.response_headers().has(header::CONTENT_ENCODING) {
        return None;
    }
    let mut codings = headers::list(cx.facts.response_headers(), header::CONTENT_ENCODING);
    let coding = codings.find(|coding| !coding.eq_ignore_ascii_case("identity") && !is_listed(cx, coding))?;
    let has_coding = format!("The response has Content-Encoding {}", quoted(coding));
    Some(match cx.facts.header(header::ACCEPT_ENCODING) {
        Some(accepted) => Finding::new(format!("{has_coding}, which Accept-Encoding {} rules out", quoted(&accepted))),
        // Recorders leave out headers that the network layer adds.
        None if cx.settings.source == Source::Recording => return None,
        None => Finding::new(format!("{has_coding}, though the request has no Accept-Encoding")).severity(Info),
    })
}

fn is_listed(cx: &Cx, coding: &str) -> bool {
    let item_for = |wanted: &str| {
        headers::list(&cx.facts.request.headers, header::ACCEPT_ENCODING).find(|item| {
            let name = item.split(';').next().unwrap_or_default().trim();
            name.trim_start_matches("x-").eq_ignore_ascii_case(wanted.trim_start_matches("x-"))
        })
    };
    let Some(item) = item_for(coding).or_else(|| item_for("*")) else { return false };
    parameter(item, "q").is_none_or(|weight| weight.parse() != Ok(0.0))
}
