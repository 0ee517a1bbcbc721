//! The documents that lead a client to the authorization server.

use url::Url;

use super::{CHECK, responses, wording};
use crate::{
    audit::Metadata,
    protocol::{
        oauth::{
            Endpoint,
            documents::{self, Sdk},
            urls,
        },
        revision::Revision,
        well_known,
    },
    rules::prelude::*,
};

pub static INVALID: Rule = Rule {
    id: "auth-metadata-invalid",
    severity: Error,
    also: Some(Warning),
    fires: "The resource's or the authorization server's metadata is not JSON that the SDK clients can parse, names no authorization server, has another `issuer` (even by a slash), lacks PKCE with S256, or gives a clear-text or unreachable endpoint. A warning where only one SDK fails.",
    symptom: "Sign-in stops during discovery, before the user sees a page.",
    expected: "Complete OAuth metadata",
    fix: "Serve a JSON object with `resource` and a non-empty `authorization_servers`, and leave out the members that have no value.",
    needs: "a metadata document fetched through the proxy",
    spec: Some("2026-07-28/basic/authorization/authorization-server-discovery"),
    hooks: &[Hook::Metadata(invalid)],
    ..Rule::over_http(&CHECK)
};

fn invalid(cx: &Cx, document: &Published) -> Verdict {
    if document.which != Metadata::AuthorizationServer {
        return verdict(resource_fault(cx, document));
    }
    if !document.is_relied_on {
        return NotChecked;
    }
    let faults =
        [shape_fault, issuer_fault, pkce_fault, endpoint_fault].into_iter().filter_map(|fault| fault(cx, document));
    verdict(faults.min_by_key(|finding| finding.severity == Some(Warning)))
}

fn resource_fault(cx: &Cx, document: &Published) -> Option<Finding> {
    let subject = format!("The protected resource metadata at {}", quoted(cx.facts.request.uri.path()));
    let server = document.json.get("authorization_servers").items().next().and_then(Json::str);
    let finding = match (documents::resource_metadata(document.json), server) {
        (Some(flaw), _) if flaw.fails == Sdk::Both => responses::finding(&subject, &flaw),
        (_, None) => Finding::new(format!("{subject} names no authorization server")),
        (Some(flaw), _) => responses::finding(&subject, &flaw),
        (None, Some(server)) => return address_fault(cx, "The authorization server", &server),
    };
    Some(finding.evidence(excerpt(document.raw)))
}

const SERVER_METADATA: &str = "The authorization server's metadata";

fn shape_fault(cx: &Cx, document: &Published) -> Option<Finding> {
    let path = cx.facts.request.uri.path();
    let flaw = documents::server_metadata(document.json, path.contains(well_known::OPENID))?;
    let finding = responses::finding(&format!("{SERVER_METADATA} at {}", quoted(path)), &flaw);
    let fix = "Serve a JSON object with issuer, authorization_endpoint, token_endpoint and response_types_supported, and leave out the members that have no value. An openid-configuration must also have all that OpenID Connect requires.";
    Some(finding.fix(fix).evidence(excerpt(document.raw)))
}

fn issuer_fault(_: &Cx, document: &Published) -> Option<Finding> {
    let (named, issuer) = (document.issuer?, document.json.get("issuer").str()?);
    if issuer == named {
        return None;
    }
    let (harm, severity) = if named.strip_suffix('/') == Some(&issuer) {
        ("lacks its final slash: version 2 of the Python SDK client refuses that", Warning)
    } else if issuer.strip_suffix('/') == Some(named) {
        ("adds a final slash: version 2 of both SDK clients refuses that", Error)
    } else {
        ("is another: version 2 of both SDK clients refuses that", Error)
    };
    let (named, issuer) = (quoted(named), quoted(&issuer));
    let finding =
        Finding::new(format!("The metadata of the authorization server {named} has the issuer {issuer}, which {harm}"));
    Some(
        finding
            .severity(severity)
            .fix("Make `issuer` and the entry in `authorization_servers` the same, character for character."),
    )
}

fn pkce_fault(cx: &Cx, document: &Published) -> Option<Finding> {
    let methods = document.json.get("code_challenge_methods_supported");
    if methods.items().any(|method| method.is("S256")) {
        return None;
    }
    let challenged = cx.memory.discovery.shown().challenged_revision;
    let revision = cx.facts.header(headers::VERSION).map(|version| Revision::parse(&version)).or(challenged);
    let problem = if methods.is_array() {
        "has no S256 in code_challenge_methods_supported: the TypeScript SDK client refuses it, and the Python one uses S256 regardless"
    } else if revision.is_some_and(|revision| (V2025_11_25..=Later).contains(&revision)) {
        "has no code_challenge_methods_supported, so clients must take it to lack PKCE with S256 and refuse to go on"
    } else {
        return None;
    };
    let fix = "Support PKCE, and publish \"code_challenge_methods_supported\": [\"S256\"].";
    Some(Finding::new(format!("{SERVER_METADATA} {problem}")).fix(fix))
}

fn endpoint_fault(cx: &Cx, document: &Published) -> Option<Finding> {
    Endpoint::ALL.into_iter().rev().find_map(|endpoint| {
        let address = document.json.get(endpoint.member()).str()?;
        address_fault(cx, &format!("The metadata's {}", endpoint.member()), &address)
    })
}

fn address_fault(cx: &Cx, subject: &str, address: &str) -> Option<Finding> {
    let url = Url::parse(address).ok()?;
    let is_public = cx.settings.public_url.as_ref().is_some_and(|public| !urls::is_local(public));
    let problem = if is_public && urls::is_local(&url) {
        "can be reached only from the server's own machine"
    } else if urls::is_clear_text(&url) {
        "is clear-text HTTP, not HTTPS: it exposes codes and tokens, and version 2 of the TypeScript SDK client sends no token request that way"
    } else {
        return None;
    };
    let fix = "Publish the public HTTPS addresses. Behind a gateway that ends TLS, configure the server's own URL or have it trust X-Forwarded-Proto.";
    Some(Finding::new(format!("{subject} {} {problem}", wording::url(&url))).fix(fix))
}

pub static NO_REGISTRATION: Rule = Rule {
    id: "registration-unavailable",
    fires: "The authorization server's metadata offers neither `registration_endpoint` nor `client_id_metadata_document_supported`.",
    symptom: "Clients report that the server does not support dynamic client registration. Only those with a client id entered by hand get in.",
    expected: "New clients can register",
    fix: "Support client ID metadata documents or dynamic registration. If every client is registered by hand, switch this rule off.",
    needs: "the authorization server's metadata fetched through the proxy",
    spec: Some("2025-11-25/basic/authorization#client-registration-approaches"),
    explained_by: &["auth-metadata-invalid"],
    is_incidental: true,
    hooks: &[Hook::Metadata(no_registration)],
    ..Rule::over_http(&CHECK)
};

fn no_registration(_: &Cx, document: &Published) -> Verdict {
    if document.which != Metadata::AuthorizationServer || !document.json.is_object() || !document.is_relied_on {
        return NotChecked;
    }
    require(documents::offers_registration(document.json), || {
        Finding::new(format!(
            "{SERVER_METADATA} has no registration_endpoint and does not support client ID metadata documents, so a new client has no way to register"
        ))
    })
}

pub static MISMATCH: Rule = Rule {
    id: "resource-mismatch",
    severity: Error,
    also: Some(Info),
    fires: "The metadata's `resource` is not `--public-url` or the probed URL, nor that URL's origin where the root address was asked. A final slash too many is an error, and one too few is info.",
    symptom: "Clients refuse the metadata, or get a token for an audience that the server then rejects.",
    expected: "The resource is the URL that clients use",
    fix: "Set `resource` to the endpoint's public URL, not the address behind the gateway.",
    needs: "--public-url, and protected resource metadata fetched through the proxy",
    spec: Some("2026-07-28/basic/authorization#canonical-server-uri"),
    field: Some("/response/body/resource"),
    hooks: &[Hook::Metadata(mismatch)],
    ..Rule::over_http(&CHECK)
};

fn mismatch(cx: &Cx, document: &Published) -> Verdict {
    if document.which == Metadata::AuthorizationServer {
        return NotChecked;
    }
    let Some(public) = &cx.settings.public_url else { return NotChecked };
    let Some(text) = document.json.get("resource").str() else { return NotChecked };
    let Ok(resource) = Url::parse(&text) else { return NotChecked };
    let is_covered = urls::covers(&resource, public);
    let is_origin = document.which == Metadata::Root && is_covered && resource.path() == "/";
    if is_origin || urls::bare(&resource) == urls::bare(public) {
        return Pass;
    }
    let (harm, severity) = if !is_covered {
        (Sdk::Both.refusal(), Error)
    } else if resource.path().len() > public.path().len() {
        ("the TypeScript SDK client refuses the extra final slash", Error)
    } else if urls::covers(public, &resource) {
        ("the SDK clients overlook the missing final slash", Info)
    } else {
        ("the SDK clients take a parent of the URL, but clients that follow RFC 9728 refuse it", Error)
    };
    let (resource, public) = (quoted(&text), quoted(public.as_str()));
    Finding::new(format!("The metadata's resource is {resource}, but clients reach the server at {public}: {harm}"))
        .severity(severity)
        .into()
}
