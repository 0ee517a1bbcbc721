//! The documents that lead a client to the authorization server.

use super::CHECK;
use crate::rules::prelude::*;
use url::Url;

use crate::{audit::Metadata, protocol::revision::Revision};

pub static INVALID: Rule = Rule {
    id: "auth-metadata-invalid",
    severity: Error,
    fires: "Protected resource metadata is not JSON with `resource` and an authorization server, or that server's metadata has another `issuer` or, from 2025-11-25 on, no `code_challenge_methods_supported`.",
    symptom: "Sign-in stops during discovery, before the user sees a page.",
    expected: "Complete OAuth metadata",
    fix: "Serve a JSON object with `resource` and a non-empty `authorization_servers`.",
    needs: "a metadata document fetched through the proxy",
    spec: Some("2026-07-28/basic/authorization/authorization-server-discovery"),
    hooks: &[Hook::Metadata(invalid)],
    ..Rule::over_http(&CHECK)
};

fn invalid(cx: &Cx, document: &Published) -> Verdict {
    let json = document.json;
    if document.which == Metadata::AuthorizationServer {
        return authorization_server(cx, json);
    }
    let problem = if !json.is_object() {
        "is not a JSON object"
    } else if !json.get("resource").is_string() {
        "has no resource"
    } else if !json.get("authorization_servers").items().any(Json::is_string) {
        "names no authorization server"
    } else {
        return Pass;
    };
    Finding::new(format!("The protected resource metadata {problem}")).evidence(excerpt(document.raw)).into()
}

fn authorization_server(cx: &Cx, json: Json) -> Verdict {
    let Some(asked) = cx.facts.url(cx.settings) else { return NotChecked };
    let shown = cx.memory.server.shown();
    let segments = asked
        .path()
        .split('/')
        .filter(|part| !["", ".well-known", "oauth-authorization-server", "openid-configuration"].contains(part));
    let path = segments.collect::<Vec<_>>().join("/");
    let is_at = |named: &Url, place: &Url| (named.host(), named.port()) == (place.host(), place.port());
    // A server may also mirror another's metadata for older clients, and that copy is not judged.
    let named = shown.authorization_servers.iter().find(|named| {
        let is_here = |named: &Url| {
            is_at(named, &asked) || cx.settings.public_url.as_ref().is_some_and(|public| is_at(named, public))
        };
        Url::parse(named).is_ok_and(|named| is_here(&named) && named.path().trim_matches('/') == path)
    });
    let Some(named) = named else { return NotChecked };
    if !json.get("issuer").str().is_some_and(|issuer| is_same_url(&issuer, named)) {
        return Finding::new(format!(
            "The metadata of the authorization server {} has an issuer that is {}",
            quoted(named),
            json.get("issuer").describe()
        ))
        .fix("Make `issuer` and the entry in `authorization_servers` the same URL.")
        .into();
    }
    let revision =
        cx.facts.header(headers::VERSION).map(|version| Revision::parse(&version)).or(shown.challenged_revision);
    let needs_pkce = revision.is_some_and(|revision| (V2025_11_25..=Later).contains(&revision));
    require(!needs_pkce || json.get("code_challenge_methods_supported").items().next().is_some(), || {
        Finding::new("The authorization server's metadata has no code_challenge_methods_supported, so clients must refuse to go on")
            .fix("Support PKCE, and publish \"code_challenge_methods_supported\": [\"S256\"].")
    })
}

pub static MISMATCH: Rule = Rule {
    id: "resource-mismatch",
    severity: Error,
    fires: "The metadata's `resource` is not `--public-url` or the probed URL, nor that URL's origin where the root address was asked.",
    symptom: "Clients refuse the metadata, or get a token for an audience that the server then rejects.",
    expected: "The resource is the URL that clients use",
    fix: "Set `resource` to the endpoint's public URL, not the address behind the gateway.",
    needs: "--public-url, and protected resource metadata fetched through the proxy",
    spec: Some("2026-07-28/basic/authorization#canonical-server-uri"),
    hooks: &[Hook::Metadata(mismatch)],
    ..Rule::over_http(&CHECK)
};

fn mismatch(cx: &Cx, document: &Published) -> Verdict {
    if !matches!(document.which, Metadata::Root | Metadata::Endpoint) {
        return NotChecked;
    }
    let Some(public) = &cx.settings.public_url else { return NotChecked };
    let Some(resource) = document.json.get("resource").str() else { return NotChecked };
    let is_origin = document.which == Metadata::Root && is_same_url(&resource, &public.origin().ascii_serialization());
    require(is_origin || is_same_url(&resource, public.as_str()), || {
        Finding::new(format!(
            "The metadata's resource is {}, but clients reach the server at {}",
            quoted(&resource),
            quoted(public.as_str())
        ))
    })
}

/// Apart from the case of the host, a default port, a final slash and the query.
fn is_same_url(one: &str, other: &str) -> bool {
    let plain = |url| Url::parse(url).ok().map(|url| url[..url::Position::AfterPath].trim_end_matches('/').to_owned());
    plain(one).is_some_and(|one| Some(one) == plain(other))
}
