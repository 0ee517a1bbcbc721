//! PKCE, which makes a stolen code worthless.

use super::{CHECK, wording};
use crate::{
    audit::memory::Pkce,
    protocol::oauth::{self, CODE_GRANT},
    rules::prelude::*,
};

const SPEC: Option<&str> = Some("2025-11-25/basic/authorization#authorization-code-protection");

pub static INVALID: Rule = Rule {
    id: "pkce-invalid",
    party: Some(Client),
    fires: "An authorization request has no `code_challenge` or another method than S256, a code comes back without `code_verifier`, or the server refuses a verifier that does not match.",
    symptom: "Strict servers refuse the sign-in, and at others a stolen code gives a token.",
    expected: "Clients use PKCE with S256",
    fix: "Send code_challenge with code_challenge_method=S256, and keep each sign-in's own verifier for its token request.",
    needs: "an authorization request or a code's exchange through the proxy",
    spec: SPEC,
    history: true,
    hooks: &[Hook::OAuth(invalid)],
    ..Rule::over_http(&CHECK)
};

fn invalid(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    match fault(cx, exchange) {
        Some(fault) => wording::with_refusal(cx, exchange, format!("PKCE is not used properly: {fault}")).into(),
        None if exchange.request.has("code_challenge") || exchange.request.has("code_verifier") => Pass,
        None => NotChecked,
    }
}

pub fn fault(cx: &Cx, exchange: &OAuthExchange) -> Option<&'static str> {
    let request = exchange.request;
    if exchange.asks_for_code() {
        // A web application that shares the authorization server protects its codes with OpenID's nonce.
        let is_neighbour = request.has("nonce") && !request.has("resource");
        return match (request.get("code_challenge"), request.get("code_challenge_method")) {
            (None, _) if is_neighbour => None,
            (None, _) => Some("the authorization request has no code_challenge"),
            (Some(_), Some("S256")) => None,
            (Some(_), _) => Some("the authorization request's code_challenge_method is not S256"),
        };
    }
    if exchange.grant_type() != Some(CODE_GRANT) {
        return None;
    }
    if request.has("code_verifier") {
        let is_refused_for_it = wording::refusal_says(exchange, refusal::mentions_pkce);
        let is_wrong = is_refused_for_it && verifier_matches(cx, exchange) == Some(false);
        return is_wrong.then_some("the code_verifier does not belong to the code_challenge of this sign-in");
    }
    let is_due = match challenge(exchange) {
        // The authorization request was the fault.
        Pkce::Absent => false,
        Pkce::Unknown => request.has("resource") || is_public_client(cx, exchange),
        Pkce::Plain | Pkce::S256(_) => true,
    };
    is_due.then_some("the token request has no code_verifier")
}

fn challenge(exchange: &OAuthExchange) -> Pkce {
    exchange.grant.as_ref().map_or(Pkce::Unknown, |grant| grant.pkce)
}

fn verifier_matches(cx: &Cx, exchange: &OAuthExchange) -> Option<bool> {
    let Pkce::S256(challenge) = challenge(exchange) else { return None };
    Some(cx.memory.key.of(oauth::s256(exchange.request.get("code_verifier")?).as_bytes()) == challenge)
}

fn is_public_client(cx: &Cx, exchange: &OAuthExchange) -> bool {
    let has_secret = exchange.request.has("client_secret") || exchange.request.has("client_assertion");
    exchange.request.has("client_id") && !has_secret && !cx.facts.request.headers.has(header::AUTHORIZATION)
}

pub static NOT_ENFORCED: Rule = Rule {
    id: "pkce-not-enforced",
    also: Some(Info),
    fires: "A code is exchanged for a token without `code_verifier`, although it was issued for a challenge or the client has no secret. Info where a verifier is taken that does not match the challenge that the proxy saw.",
    symptom: "None, until someone who has intercepted a code signs in with it.",
    expected: "Codes are exchanged only with their verifier",
    fix: "Require code_challenge, store it with the code, and refuse a token request whose code_verifier does not hash to it.",
    needs: "a code's exchange through the proxy",
    spec: SPEC,
    is_incidental: true,
    history: true,
    hooks: &[Hook::OAuth(not_enforced)],
    ..Rule::over_http(&CHECK)
};

fn not_enforced(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if exchange.grant_type() != Some(CODE_GRANT) || !exchange.gives_token() {
        return NotChecked;
    }
    if !exchange.request.has("code_verifier") {
        let had_challenge = matches!(challenge(exchange), Pkce::Plain | Pkce::S256(_));
        if !had_challenge && !is_public_client(cx, exchange) {
            return NotChecked;
        }
        return Finding::new("PKCE is not enforced: a code was exchanged for a token with no code_verifier").into();
    }
    let Some(matches) = verifier_matches(cx, exchange) else { return NotChecked };
    require(matches, || {
        Finding::new("PKCE may not be enforced: a code was exchanged with a code_verifier that does not match its code_challenge").severity(Info)
    })
}
