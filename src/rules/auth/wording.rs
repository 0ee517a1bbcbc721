//! How findings speak of OAuth exchanges. Only public parameters and the bodies of failures are quoted.

use std::{fmt::Write, hash::BuildHasher};

use url::Url;

use crate::{
    protocol::oauth::{Endpoint, urls},
    rules::prelude::*,
};

pub fn url(url: &Url) -> String {
    quoted(urls::bare(url))
}

/// Completes "answered …".
fn request(exchange: &OAuthExchange) -> String {
    match (exchange.endpoint, exchange.grant_type(), exchange.request.get("client_name")) {
        (Endpoint::Token, Some(grant), _) => format!("a request with the grant {}", quoted(grant)),
        (Endpoint::Registration, _, Some(name)) => format!("the client {}", quoted(name)),
        _ => "a request".into(),
    }
}

/// A sentence that names the endpoint, the grant, the status, and the error with its description.
pub fn outcome(cx: &Cx, exchange: &OAuthExchange) -> String {
    let (endpoint, path) = (exchange.endpoint.name(), quoted(cx.facts.request.uri.path()));
    let mut text = format!("The {endpoint} endpoint {path} answered {} with {}", request(exchange), exchange.status);
    if let Some(error) = exchange.error {
        let _ = write!(text, " and the error {}", quoted(error.code));
        if let Some(description) = error.description {
            let _ = write!(text, " ({})", quoted(description));
        }
    }
    text
}

/// The body of a failure, unless `outcome` has said all that is in it.
pub fn evidence(exchange: &OAuthExchange) -> String {
    let is_described = exchange.error.is_some_and(|error| error.description.is_some());
    match exchange.body {
        Some(body) if exchange.status.as_u16() >= 400 && !is_described => excerpt(refusal::words(body).as_bytes()),
        _ => String::new(),
    }
}

/// A fault of the request, followed by the server's answer where that was a refusal.
pub fn with_refusal(cx: &Cx, exchange: &OAuthExchange, fault: String) -> Finding {
    if !exchange.is_refused() {
        return Finding::new(fault);
    }
    Finding::new(format!("{fault}. {}", outcome(cx, exchange))).evidence(evidence(exchange))
}

/// Whether the server refused the request in these words.
pub fn refusal_says(exchange: &OAuthExchange, phrase: fn(&[u8]) -> bool) -> bool {
    match exchange.error {
        Some(error) if phrase(error.code.as_bytes()) => true,
        Some(error) if exchange.location.is_some() => phrase(error.description.unwrap_or_default().as_bytes()),
        _ => exchange.is_refused() && phrase(exchange.body.unwrap_or_default()),
    }
}

/// What a 401 or 403 says, in its challenge and its body.
pub fn refusal_words(cx: &Cx, body: &[u8]) -> String {
    let challenge = cx.facts.response_header(header::WWW_AUTHENTICATE).unwrap_or_default();
    format!("{} {}", excerpt(challenge.as_bytes()), excerpt(refusal::words(body).as_bytes())).trim().to_owned()
}

/// Failures of another endpoint, grant or kind are not repeats of each other.
pub fn topic(exchange: &OAuthExchange) -> u64 {
    let subject = (exchange.endpoint, exchange.grant_type(), exchange.status, exchange.error.map(|error| error.code));
    foldhash::quality::FixedState::default().hash_one(subject)
}
