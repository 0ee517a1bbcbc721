//! Metadata that clients are sent to, and cannot fetch.

use url::Url;

use super::{ATTEMPTS, CHECK, wording};
use crate::{
    audit::{Key, Metadata, memory::Weigh},
    protocol::oauth::urls,
    rules::prelude::*,
};

/// So many failures, with no success between, are more than the first tries of clients that start together.
const REPEATED: usize = 3;

pub static RULE: Rule = Rule {
    id: "auth-metadata-unavailable",
    severity: Error,
    also: Some(Warning),
    fires: "The address that a challenge gives is one that clients cannot use, or gets a 4xx or 5xx. Also when a well-known address gets a 5xx, when the resource's are both refused, and when none of the authorization server's works within {after}.",
    symptom: "Sign-in stops during discovery, or the client guesses at /register and /authorize on the wrong server.",
    expected: "Clients can fetch the OAuth metadata",
    fix: "Serve the document at this address, with no token required, and have every gateway route /.well-known/ to it.",
    needs: "a challenge, and a request for metadata through the proxy",
    spec: Some("2026-07-28/basic/authorization/authorization-server-discovery"),
    limits: Limits::after(10),
    state: ATTEMPTS,
    field: Some("/response/status"),
    hooks: &[Hook::Admission(named_address), Hook::Metadata(served), Hook::NoMetadata(not_served)],
    ..Rule::over_http(&CHECK)
};

fn named_address(cx: &Cx, _: &Admission) -> Verdict {
    let Some(named) = headers::resource_metadata(cx.facts.response_headers()) else { return NotChecked };
    let is_public = cx.settings.public_url.as_ref().is_some_and(|public| !urls::is_local(public));
    let is_secure = cx.settings.public_url.as_ref().is_some_and(|public| public.scheme() == "https");
    let (problem, severity) = match Url::parse(&named) {
        Err(_) => {
            ("is not an absolute URL: the Python SDK client fails on it, and the TypeScript one ignores it", Warning)
        }
        Ok(url) if is_public && urls::is_local(&url) => ("only the server's own machine can reach", Error),
        Ok(url) if is_secure && urls::is_clear_text(&url) => {
            ("is clear-text HTTP although the endpoint is HTTPS", Warning)
        }
        Ok(_) => return NotChecked,
    };
    Finding::new(format!("The challenge's resource_metadata is {}, which {problem}", quoted(&named)))
        .severity(severity)
        .fix("Build the challenge's resource_metadata from the endpoint's public URL.")
        .into()
}

/// How the addresses of one authorization server's metadata have answered.
#[derive(Default)]
struct Addresses {
    /// A bit for each that has failed, by its place in the clients' order.
    failed: u8,
    failures: usize,
    working: Option<usize>,
}

impl Weigh for Addresses {}

/// The key of the issuer, the place of this address among its addresses, and their number.
fn address(cx: &Cx, issuer: &str) -> Option<(Key, usize, usize)> {
    let paths = urls::metadata_paths(&Url::parse(issuer).ok()?);
    let place = paths.iter().position(|path| path == cx.facts.request.uri.path().trim_end_matches('/'))?;
    Some((Key::default().with(issuer), place, paths.len()))
}

fn served(cx: &Cx, document: &Published) -> Verdict {
    if let Some((key, place, _)) = document.issuer.and_then(|issuer| address(cx, issuer)) {
        cx.state(key, |addresses: &mut Addresses| {
            *addresses = Addresses { working: Some(place), ..Addresses::default() }
        });
        cx.withdraw(key);
    }
    Pass
}

fn not_served(cx: &Cx, document: &Published) -> Verdict {
    let status = document.status;
    // Clients follow a redirect within the origin, and what it leads to is not recognised as metadata.
    if status.as_u16() < 400 {
        return NotChecked;
    }
    let got = format!("{} got {status}", quoted(cx.facts.request.uri.path()));
    let finding = |message: String| Finding::new(message).evidence(wording::refusal_words(cx, document.raw));
    if let Some(issuer) = document.issuer {
        return server_not_served(
            cx,
            issuer,
            status,
            finding(format!("The metadata of the authorization server {} cannot be fetched: {got}", quoted(issuer))),
        );
    }
    if document.is_named {
        let harm = "the TypeScript SDK client tries no other address, and the Python one only the well-known ones";
        return finding(format!("The challenge points at resource metadata that cannot be fetched: {got}; {harm}"))
            .into();
    }
    let shown = cx.memory.discovery.shown();
    let is_needed = match document.which {
        Metadata::AuthorizationServer => shown.authorization_servers.is_empty() && status.is_server_error(),
        // Where they are merely missing, the challenge is at fault for naming no other address.
        _ => {
            let are_both_refused = [shown.root_metadata, shown.endpoint_metadata] == [Some(false); 2];
            shown.metadata_url.is_none()
                && (status.is_server_error() || (are_both_refused && status != StatusCode::NOT_FOUND))
        }
    };
    if !shown.asks_for_token || !is_needed {
        return NotChecked;
    }
    finding(format!("The OAuth metadata cannot be fetched: {got}")).into()
}

/// Clients go on to the next address after a 4xx, and give up after a 5xx.
fn server_not_served(cx: &Cx, issuer: &str, status: StatusCode, mut finding: Finding) -> Verdict {
    let Some((key, place, count)) = address(cx, issuer) else { return NotChecked };
    let is_hopeless = cx.state(key, |addresses: &mut Addresses| {
        if addresses.working.is_some_and(|working| working < place || (working > place && !status.is_server_error())) {
            return None;
        }
        addresses.working = None;
        addresses.failed |= 1 << place;
        addresses.failures = addresses.failures.saturating_add(1);
        Some(addresses.failed.count_ones() as usize == count || addresses.failures >= REPEATED)
    });
    let Some(is_hopeless) = is_hopeless else { return NotChecked };
    if status.is_server_error() {
        return finding.into();
    }
    finding.message += ", and no other well-known address was seen to work";
    if cx.settings.replicated && !is_hopeless {
        return NotChecked;
    }
    if !is_hopeless {
        return finding.unless(key).into();
    }
    cx.withdraw(key);
    finding.into()
}
