//! Registration, authorization and token requests that fail.

use super::{CHECK, grants, pkce, redirects, resource, wording};
use crate::{
    protocol::oauth::{Challenge, Endpoint, urls},
    rules::prelude::*,
};

pub static FAILED: Rule = Rule {
    id: "oauth-endpoint-failed",
    severity: Error,
    fires: "A registration, authorization or token request gets a 5xx or `server_error`, finds no such endpoint, or is turned away in a form that is no OAuth error.",
    symptom: "Sign-in ends in an error, or agents lose access when their tokens expire.",
    expected: "The OAuth endpoints work, and refuse only with OAuth errors",
    fix: "Find the failure in the authorization server's log at this time. Refuse a bad request with 400 and a JSON object that has `error`.",
    needs: "a registration, authorization or token request through the proxy",
    spec: Some("2026-07-28/basic/authorization"),
    field: Some("/response/status"),
    hooks: &[Hook::OAuth(failed)],
    ..Rule::over_http(&CHECK)
};

fn failed(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    let Some(failure) = failure(cx, exchange) else {
        return if exchange.is_from_client { Pass } else { NotChecked };
    };
    let mut message = wording::outcome(cx, exchange);
    let mut fix = FAILED.fix;
    match failure {
        Failure::Crash => {}
        Failure::NoRoute => {
            fix = "Serve this endpoint and route its path to the server, or publish metadata that says where it is. Clients that find no metadata try /register, /authorize and /token.";
        }
        Failure::Redirect => {
            message += ", which the SDK clients do not follow";
            fix = "Publish the endpoint's final URL in the metadata, and keep login redirects away from it.";
        }
        Failure::Media => {
            fix = "Accept token requests as application/x-www-form-urlencoded, and registrations as application/json.";
        }
        Failure::Guarded => {
            message += ", and no OAuth error";
            fix = "Exempt this endpoint from the check for a bearer token and from the firewall's challenge: clients come here to get a token.";
        }
        Failure::Unreadable => message += ", and no OAuth error that a client could act on",
    }
    Finding::new(message).fix(fix).evidence(wording::evidence(exchange)).about(wording::topic(exchange)).into()
}

enum Failure {
    Crash,
    NoRoute,
    Redirect,
    Media,
    Guarded,
    Unreadable,
}

fn failure(cx: &Cx, exchange: &OAuthExchange) -> Option<Failure> {
    let code = exchange.error.map(|error| error.code);
    if exchange.status.is_server_error() || matches!(code, Some("server_error" | "temporarily_unavailable")) {
        return Some(Failure::Crash);
    }
    if !exchange.is_from_client || code.is_some() {
        return None;
    }
    // The authorization endpoint speaks to a person: it redirects, asks for a password, and refuses with a page.
    let is_for_people = exchange.endpoint == Endpoint::Authorization;
    match exchange.status.as_u16() {
        404 | 405 | 410 => Some(Failure::NoRoute),
        _ if is_for_people => None,
        307 | 308 if stays_on_host(cx, exchange) => None,
        300..400 => Some(Failure::Redirect),
        415 | 422 if !is_json_token_request(cx, exchange) => Some(Failure::Media),
        401 | 403 if exchange.body.is_some() => Some(Failure::Guarded),
        429 => None,
        400.. if exchange.body.is_some() && !is_json_token_request(cx, exchange) => Some(Failure::Unreadable),
        _ => None,
    }
}

fn stays_on_host(cx: &Cx, exchange: &OAuthExchange) -> bool {
    let Some(location) = exchange.location else { return false };
    let own = [cx.facts.url(cx.settings), cx.settings.public_url.clone()];
    // Without the public URL, a gateway may have changed the Host.
    own[1].is_none() || own.iter().flatten().any(|own| urls::is_same_host(own, location))
}

fn is_json_token_request(cx: &Cx, exchange: &OAuthExchange) -> bool {
    exchange.endpoint == Endpoint::Token && Media::of(&cx.facts.request.headers) == Media::Json
}

pub static REFUSED: Rule = Rule {
    id: "oauth-request-refused",
    severity: Error,
    also: Some(Warning),
    fires: "A registration, authorization or token request is refused, and no rule blames the client. Not when a person declines, a device is polling, or a code or refresh token has expired. A warning where some clients recover, as from `invalid_client` and 429.",
    symptom: "Sign-in ends in an error, for one kind of client or for all.",
    expected: "Clients that follow the metadata are let in",
    fix: "Read the error's description, and allow what this client asks for or change what the metadata tells it to ask for.",
    needs: "a registration, authorization or token request through the proxy",
    spec: Some("2026-07-28/basic/authorization"),
    explained_by: &["oauth-endpoint-failed"],
    field: Some("/response/body/error"),
    history: true,
    hooks: &[Hook::OAuth(refused)],
    ..Rule::over_http(&CHECK)
};

fn refused(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if !exchange.is_refused() {
        return if exchange.is_from_client && !exchange.status.is_server_error() { Pass } else { NotChecked };
    }
    let is_sent_to_client = exchange.location.is_some();
    if !(exchange.is_from_client || is_sent_to_client) || is_routine(cx, exchange) || is_clients_fault(cx, exchange) {
        return NotChecked;
    }
    let (detail, fix) = diagnosis(cx, exchange);
    let may_recover = exchange.status == StatusCode::TOO_MANY_REQUESTS
        || exchange.error.is_some_and(|error| error.code == "invalid_client")
        || is_identified_twice(cx, exchange);
    Finding::new(wording::outcome(cx, exchange) + &detail)
        .fix(fix)
        .severity(if may_recover { Warning } else { Error })
        .evidence(wording::evidence(exchange))
        .about(wording::topic(exchange))
        .into()
}

/// Some servers refuse a `client_id` beside Basic authentication. Python's client then tries without, from version 2 on.
fn is_identified_twice(cx: &Cx, exchange: &OAuthExchange) -> bool {
    exchange.error.is_some_and(|error| error.code == "invalid_request")
        && exchange.request.has("client_id")
        && cx.facts.request.headers.has(header::AUTHORIZATION)
}

/// Refusals that are part of a healthy sign-in.
fn is_routine(cx: &Cx, exchange: &OAuthExchange) -> bool {
    // No MCP client sends a password. Whoever guesses passwords does.
    if exchange.grant_type() == Some("password") || grants::is_merely_dead(exchange) {
        return true;
    }
    let Some(error) = exchange.error else { return is_login_prompt(cx, exchange) };
    match error.code {
        "access_denied" => exchange.endpoint == Endpoint::Authorization || exchange.request.has("device_code"),
        "login_required" | "consent_required" | "interaction_required" | "account_selection_required" => true,
        "authorization_pending" | "slow_down" | "expired_token" | "use_dpop_nonce" => true,
        _ => false,
    }
}

fn is_login_prompt(cx: &Cx, exchange: &OAuthExchange) -> bool {
    if exchange.endpoint != Endpoint::Authorization {
        return false;
    }
    let asks_for_token = Challenge::of(cx.facts.response_headers()).is_bearer;
    let is_wrong_password = cx.facts.is_post() && exchange.request.has("password");
    is_wrong_password || (exchange.status == StatusCode::UNAUTHORIZED && !asks_for_token && !exchange.json.exists())
}

fn is_clients_fault(cx: &Cx, exchange: &OAuthExchange) -> bool {
    let is_vague = exchange.error.is_none_or(|error| error.description.is_none() && error.code == "invalid_request");
    let is_about = |phrase| is_vague || wording::refusal_says(exchange, phrase);
    (pkce::fault(cx, exchange).is_some() && is_about(refusal::mentions_pkce))
        || (resource::fault(cx, exchange).is_some() && wording::refusal_says(exchange, refusal::mentions_resource))
        || redirects::fault(exchange).is_some()
        || exchange.grant.as_ref().is_some_and(|grant| grant.spent.is_some())
}

/// What the request had asked for that the refusal is about, and how to mend that.
fn diagnosis(cx: &Cx, exchange: &OAuthExchange) -> (String, &'static str) {
    let sent = |name: &str| match exchange.request.get(name) {
        Some(value) => format!("; its {name} was {}", quoted(value)),
        None => format!("; it had no {name}"),
    };
    let code = exchange.error.map_or("", |error| error.code);
    if exchange.status == StatusCode::TOO_MANY_REQUESTS {
        let fix = "Raise this endpoint's rate limit. Behind a proxy, count by the forwarded address, or all clients share one limit.";
        (String::new(), fix)
    } else if code == "invalid_client" {
        let fix = "Keep registrations in a store that outlives restarts and that all replicas share, and accept the token_endpoint_auth_method that each client registered. The TypeScript SDK client registers again after this error, and the Python one does not.";
        (String::new(), fix)
    } else if code == "invalid_scope" {
        let fix = "Clients ask for the scope in the challenge, or else for all of scopes_supported. Advertise only scopes that the authorization server grants to them.";
        (sent("scope"), fix)
    } else if wording::refusal_says(exchange, refusal::mentions_redirect) {
        let uris = exchange.request.all("redirect_uris").chain(exchange.request.all("redirect_uri")).take(3);
        let uris: Vec<String> = uris.filter_map(|uri| Some(wording::url(&uri.parse().ok()?))).collect();
        let fix = "Allow this client's redirect URI. Desktop clients use a scheme of their own, or loopback with another port each time.";
        (if uris.is_empty() { String::new() } else { format!("; it asked to return to {}", uris.join(", ")) }, fix)
    } else if wording::refusal_says(exchange, refusal::mentions_resource) {
        let fix = "Have the authorization server accept the `resource` of the protected resource metadata, with and without a final slash.";
        (sent("resource"), fix)
    } else if is_json_token_request(cx, exchange) {
        ("; the client had sent JSON, where OAuth prescribes a form".into(), REFUSED.fix)
    } else {
        (String::new(), REFUSED.fix)
    }
}
