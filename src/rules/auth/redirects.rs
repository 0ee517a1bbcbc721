//! Redirect URIs, which decide who gets the code.

use url::Url;

use super::{CHECK, wording};
use crate::{
    protocol::oauth::{Endpoint, urls},
    rules::prelude::*,
};

const SPEC: Option<&str> = Some("2025-11-25/basic/authorization#open-redirection");

pub static MISMATCH: Rule = Rule {
    id: "redirect-uri-mismatch",
    party: Some(Client),
    severity: Error,
    fires: "A request is refused whose `redirect_uri` is not one that the client registered, or not the one that its code was sent to. Another port on loopback counts as registered.",
    symptom: "The browser shows an error instead of the consent page, or the code is refused.",
    expected: "Clients keep to their registered redirect URIs",
    fix: "Register every redirect URI that the client uses, and send the same one for the authorization and for the token. `localhost` and `127.0.0.1` are not the same.",
    needs: "a registration or an authorization through the proxy, and the request that follows it",
    spec: SPEC,
    history: true,
    hooks: &[Hook::OAuth(mismatch)],
    ..Rule::over_http(&CHECK)
};

fn mismatch(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    match fault(exchange) {
        Some(fault) => wording::with_refusal(cx, exchange, fault).into(),
        None if exchange.redirect_uri().is_some_and(|uri| is_registered(exchange, &uri) == Some(true)) => Pass,
        None => NotChecked,
    }
}

pub fn fault(exchange: &OAuthExchange) -> Option<String> {
    // An error that is sent to the URI shows that the server trusts it.
    if !exchange.is_refused() || exchange.returns_to_client() {
        return None;
    }
    let uri = exchange.redirect_uri()?;
    let expected = if exchange.endpoint == Endpoint::Token {
        let earlier = exchange.grant.as_ref()?.redirect_uri.as_deref()?;
        if urls::bare(earlier) == urls::bare(&uri) {
            return None;
        }
        format!("its code was sent to {}", wording::url(earlier))
    } else {
        if is_registered(exchange, &uri)? {
            return None;
        }
        format!("it registered {}", registered(exchange))
    };
    Some(format!("The client's redirect_uri is {}, but {expected}", wording::url(&uri)))
}

fn registered(exchange: &OAuthExchange) -> String {
    Vec::from_iter(exchange.registered.iter().take(3).map(wording::url)).join(", ")
}

/// RFC 8252 lets a client on loopback choose its port anew each time.
fn is_registered(exchange: &OAuthExchange, uri: &Url) -> Option<bool> {
    if exchange.registered.is_empty() {
        return None;
    }
    let is_same_but_for_port =
        |known: &Url| (known.scheme(), known.host(), known.path()) == (uri.scheme(), uri.host(), uri.path());
    Some(
        exchange
            .registered
            .iter()
            .any(|known| is_same_but_for_port(known) && (known.port() == uri.port() || urls::is_loopback(uri))),
    )
}

pub static UNSAFE: Rule = Rule {
    id: "redirect-uri-unsafe",
    fires: "A code is sent to a redirect URI outside loopback that is plain HTTP, or that the client did not register.",
    symptom: "None, until a crafted link or a listener on the network gets someone else's code.",
    expected: "Codes go only to registered HTTPS or loopback addresses",
    fix: "Compare redirect_uri exactly with the client's registered ones, and register only HTTPS and loopback addresses.",
    needs: "an authorization through the proxy that ends in a code",
    spec: SPEC,
    is_incidental: true,
    field: Some("/request/url"),
    hooks: &[Hook::OAuth(is_unsafe)],
    ..Rule::over_http(&CHECK)
};

fn is_unsafe(_: &Cx, exchange: &OAuthExchange) -> Verdict {
    if !exchange.gives_code() || !exchange.returns_to_client() {
        return NotChecked;
    }
    let Some(uri) = exchange.redirect_uri() else { return NotChecked };
    let sent = format!("A code was sent to the redirect_uri {}", wording::url(&uri));
    if !urls::is_loopback(&uri) && is_registered(exchange, &uri) == Some(false) {
        return Finding::new(format!("{sent}, but the client registered only {}", registered(exchange))).into();
    }
    require(!urls::is_clear_text(&uri), || Finding::new(format!("{sent} in clear text, over HTTP and not HTTPS")))
}
