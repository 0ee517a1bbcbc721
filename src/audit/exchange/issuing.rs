//! Follows what an authorization server hands out: a client id, a code for it, and tokens for the code.

use std::time::Duration;

use url::Url;

use super::Scope;
use crate::{
    audit::{
        Key, Kind,
        memory::{IssuedGrant, IssuedToken, Pkce, Scopes, Wish},
        rule::OAuthExchange,
    },
    protocol::oauth::{
        CODE_GRANT, Endpoint, Params, REFRESH_GRANT, documents,
        urls::{self, MAX_URL_BYTES},
    },
};

const MAX_REDIRECT_URIS: usize = 16;

fn hash(scope: &Scope, value: &str) -> Key {
    scope.memory().key.of(value.as_bytes())
}

/// As it is remembered: without its query, and only if it is short.
fn kept_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let bare = urls::bare(&url);
    if bare.len() > MAX_URL_BYTES {
        return None;
    }
    bare.parse().ok()
}

pub fn registered_uris(scope: &Scope, request: &Params) -> Vec<Url> {
    let Some(client) = request.get("client_id") else { return Vec::new() };
    let registrations = &scope.memory().sign_ins.registrations;
    registrations.peek(hash(scope, client), |known| known.redirect_uris.clone()).unwrap_or_default()
}

/// The code or refresh token that a token request hands in.
fn presented_grant(request: &Params) -> Option<&str> {
    match request.get("grant_type")? {
        CODE_GRANT => request.get("code"),
        REFRESH_GRANT => request.get("refresh_token"),
        _ => None,
    }
}

pub fn known_grant(scope: &Scope, request: &Params) -> Option<IssuedGrant> {
    scope.memory().sign_ins.grants.peek(hash(scope, presented_grant(request)?), Clone::clone)
}

pub fn remember(scope: &Scope, exchange: &OAuthExchange) {
    if exchange.endpoint == Endpoint::Registration && exchange.status.is_success() {
        remember_client(scope, exchange);
    } else if exchange.gives_code() {
        remember_code(scope, exchange);
    } else if exchange.gives_token() {
        remember_tokens(scope, exchange);
    }
    if exchange.status.is_success() {
        for name in ["access_token", "refresh_token", "client_secret", "registration_access_token"] {
            if let Some(secret) = exchange.answer.get(name) {
                scope.memory().watch_issued(secret, scope.now());
            }
        }
    }
}

fn remember_client(scope: &Scope, exchange: &OAuthExchange) {
    let Some(client) = exchange.answer.get("client_id") else { return };
    let accepted = if exchange.answer.has("redirect_uris") { exchange.answer } else { exchange.request };
    let uris: Option<Vec<Url>> = accepted.all("redirect_uris").map(kept_url).collect();
    let uris = uris.filter(|uris| uris.len() <= MAX_REDIRECT_URIS).unwrap_or_default();
    let (registrations, key) = (&scope.memory().sign_ins.registrations, hash(scope, client));
    // Some servers give every client the same id, and then no one registration lists all of its URIs.
    let is_shared = registrations.peek(key, |known| known.redirect_uris != uris) == Some(true);
    registrations.upsert(key, scope.now(), |known| known.redirect_uris = if is_shared { Vec::new() } else { uris });
}

fn remember_code(scope: &Scope, exchange: &OAuthExchange) {
    let (Some(code), request) = (exchange.answer.get("code"), exchange.request) else { return };
    let mut grant = IssuedGrant { issued: Some(scope.now()), ..IssuedGrant::default() };
    if exchange.is_from_client && exchange.returns_to_client() {
        grant.pkce = match (request.get("code_challenge"), request.get("code_challenge_method")) {
            (Some(challenge), Some("S256")) => Pkce::S256(hash(scope, challenge)),
            (Some(_), _) => Pkce::Plain,
            (None, _) => Pkce::Absent,
        };
        grant.redirect_uri = request.get("redirect_uri").and_then(kept_url).map(Box::new);
        grant.wish = wish(request, Wish::default());
    }
    scope.memory().sign_ins.grants.upsert(hash(scope, code), scope.now(), |known| *known = grant);
}

/// What the request asks for, and otherwise what was asked for before.
fn wish(request: &Params, earlier: Wish) -> Wish {
    Wish {
        resource: request.get("resource").and_then(kept_url).map(Box::new).or(earlier.resource),
        scopes: request.get("scope").map_or(earlier.scopes, Scopes::of),
    }
}

fn remember_tokens(scope: &Scope, exchange: &OAuthExchange) {
    let (memory, now, answer) = (scope.memory(), scope.now(), exchange.answer);
    let Some(access_token) = answer.get("access_token") else { return };
    if let Kind::Token(grant) = scope.facts.kind {
        grant.issued(exchange.json, memory, now);
    }
    let (sign_ins, access_token) = (&memory.sign_ins, hash(scope, access_token));
    let earlier = exchange.grant.clone().unwrap_or_default();
    let wish = wish(exchange.request, earlier.wish);
    let is_refresh = exchange.grant_type() == Some(REFRESH_GRANT);
    let (presented, successor) = (presented_grant(exchange.request), answer.get("refresh_token"));

    if let Some(replaced) = earlier.access_token {
        sign_ins.tokens.update(replaced, now, |token| token.is_replaced = true);
    }
    if let Some(presented) = presented {
        let is_spent = !is_refresh || successor.is_some_and(|successor| successor != presented);
        sign_ins.grants.upsert(hash(scope, presented), now, |grant| {
            grant.access_token = Some(access_token);
            if is_spent {
                grant.spent.get_or_insert(now);
            }
        });
    }
    if let Some(successor) = successor
        && Some(successor) != presented
    {
        let grant = IssuedGrant {
            issued: Some(now),
            wish: wish.clone(),
            access_token: Some(access_token),
            ..IssuedGrant::default()
        };
        sign_ins.grants.upsert(hash(scope, successor), now, |known| *known = grant);
    }
    let lifetime = documents::seconds(exchange.json.get("expires_in"));
    let token = IssuedToken {
        issued: now,
        lifetime: lifetime.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        recipient: scope.facts.caller.address(),
        client: hash(scope, exchange.request.get("client_id").unwrap_or_default()),
        // RFC 6749 lets a server leave the scope out when it is the one that was asked for.
        granted: answer.get("scope").map_or_else(|| wish.scopes.clone(), Scopes::of),
        wish,
        is_refreshable: is_refresh || successor.is_some(),
        is_replaced: false,
    };
    sign_ins.tokens.upsert(access_token, now, |known| *known = token);
}
