//! Whom a token is for: the `resource` that clients ask for, and the audience that servers must check.

use serde_json::Value;
use url::Url;

use super::{CHECK, wording};
use crate::protocol::json::as_list;
use crate::{
    protocol::oauth::{CODE_GRANT, urls},
    rules::prelude::*,
};

/// The endpoint as clients know it.
fn own_url(cx: &Cx) -> Option<Url> {
    cx.settings.public_url.clone().or_else(|| cx.memory.discovery.shown().resource.clone())
}

/// Whether `resource` is known to be another than this endpoint, by any of the names that the endpoint has.
pub fn is_foreign(cx: &Cx, resource: &Url) -> bool {
    let published = cx.memory.discovery.shown().resource.clone();
    let names = [&cx.settings.public_url, &published, &cx.settings.upstream_url];
    own_url(cx).is_some() && !names.into_iter().flatten().any(|own| urls::covers(resource, own))
}

pub static PARAMETER_WRONG: Rule = Rule {
    id: "resource-parameter-wrong",
    party: Some(Client),
    fires: "A client of 2025-06-18 or later leaves `resource` out of an authorization request or a code's exchange, changes it between the two, or is refused here with a token that it asked for another resource.",
    symptom: "The token has no audience or the wrong one, so the server refuses it or other servers take it too.",
    expected: "Clients ask for tokens for this endpoint",
    fix: "Send the `resource` of the protected resource metadata in every authorization and token request.",
    needs: "protected resource metadata, and an authorization or token request through the proxy",
    spec: Some("2026-07-28/basic/authorization#resource-parameter-implementation"),
    field: Some("/request/url"),
    hooks: &[Hook::OAuth(parameter), Hook::Admission(asked_for_another)],
    ..Rule::over_http(&CHECK)
};

fn parameter(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    match fault(cx, exchange) {
        Some(fault) => wording::with_refusal(cx, exchange, fault).into(),
        None if exchange.request.has("resource") => Pass,
        None => NotChecked,
    }
}

pub fn fault(cx: &Cx, exchange: &OAuthExchange) -> Option<String> {
    let (request, endpoint) = (exchange.request, exchange.endpoint.name());
    if !exchange.asks_for_code() && exchange.grant_type() != Some(CODE_GRANT) {
        return None;
    }
    let earlier = exchange.grant.as_ref().and_then(|grant| grant.wish.resource.as_deref());
    if let Some(resource) = request.get("resource") {
        let (earlier, later) = (earlier?, Url::parse(resource).ok()?);
        if urls::covers(earlier, &later) && urls::covers(&later, earlier) {
            return None;
        }
        let (earlier, later) = (wording::url(earlier), wording::url(&later));
        return Some(format!("The token request's resource is {later}, but its code was issued for {earlier}"));
    }
    // The SDK clients send it once they have read the metadata, and those of 2025-03-26 never do.
    let shown = cx.memory.discovery.shown();
    let is_due = shown.challenged_revision.is_some_and(|revision| (V2025_06_18..=Later).contains(&revision));
    // A web application that shares the authorization server has no reason to send it.
    let is_mcp_sign_in = earlier.is_some() || (request.has("code_challenge") && !request.has("nonce"));
    let expected = shown.resource.as_ref()?;
    (is_due && is_mcp_sign_in)
        .then(|| format!("The {endpoint} request has no resource parameter; expected {}", wording::url(expected)))
}

/// The resource that the token was asked for, if that is not this one.
pub fn other_resource<'a>(cx: &Cx, token: &'a PresentedToken) -> Option<&'a Url> {
    token.issued.as_ref()?.wish.resource.as_deref().filter(|resource| is_foreign(cx, resource))
}

fn asked_for_another(cx: &Cx, admission: &Admission) -> Verdict {
    let Some(token) = &admission.token else { return NotChecked };
    let (Some(other), Some(own)) = (other_resource(cx, token), own_url(cx)) else { return NotChecked };
    if admission.status != StatusCode::UNAUTHORIZED {
        return NotChecked;
    }
    let (other, own) = (wording::url(other), wording::url(&own));
    Finding::new(format!(
        "The client asked for a token for the resource {other}, and sent it to {own}, where it got 401"
    ))
    .evidence(wording::refusal_words(cx, admission.body))
    .into()
}

pub static FOREIGN_AUDIENCE: Rule = Rule {
    id: "foreign-audience-served",
    fires: "A token is served whose audiences are all URLs of other resources, or that was issued for another `resource`. Each token is judged once. An audience that is no URL is not judged.",
    symptom: "None, until another service uses the tokens that it is sent to call this server as their owners.",
    expected: "Only tokens for this endpoint are served",
    fix: "Check each token's audience, and answer 401 unless it is this server's URL. If that audience is another name of this server, make it the metadata's `resource`.",
    needs: "--public-url or protected resource metadata, and a token whose audience shows",
    spec: Some("2026-07-28/basic/authorization#token-handling"),
    is_incidental: true,
    field: Some("/request/headers/authorization"),
    hooks: &[Hook::Admission(foreign_audience)],
    ..Rule::over_http(&CHECK)
};

pub fn audiences(token: &PresentedToken) -> Vec<&str> {
    let Some(claim) = token.claims.as_ref().and_then(|claims| claims.get("aud")) else { return Vec::new() };
    as_list(claim).iter().filter_map(Value::as_str).collect()
}

fn foreign_audience(cx: &Cx, admission: &Admission) -> Verdict {
    let (Some(token), Some(own)) = (&admission.token, own_url(cx)) else { return NotChecked };
    if !admission.status.is_success() || !cx.facts.is_endpoint {
        return NotChecked;
    }
    let web_url = |audience: &str| Url::parse(audience).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    // An id such as `api://…` may well stand for this server.
    let Some(mut named) = audiences(token).into_iter().map(web_url).collect::<Option<Vec<Url>>>() else {
        return NotChecked;
    };
    if named.is_empty() {
        named.extend(token.issued.as_ref().and_then(|issued| issued.wish.resource.as_deref()).cloned());
    }
    let Some(first) = named.first() else { return NotChecked };
    require(!named.iter().all(|audience| is_foreign(cx, audience)), || {
        let (other, own) = (wording::url(first), wording::url(&own));
        Finding::new(format!("A token for the audience {other} was served at {own}; expected 401"))
    })
}
