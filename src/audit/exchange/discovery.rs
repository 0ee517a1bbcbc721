//! OAuth metadata documents: which requests fetch one, and what their answers show.

use http::{StatusCode, Uri};

use super::Scope;
use crate::{
    audit::{Access, Metadata, rule::Published},
    protocol::{
        Party,
        headers::Media,
        json::{Document, Json, Unreadable},
        well_known::{AUTHORIZATION_SERVER, OPENID, RESOURCE},
    },
    util::text::whole_words,
};

const MAX_SERVERS: usize = 8;
const MAX_URL_BYTES: usize = 500;

pub fn requested_document(scope: &Scope) -> Option<Metadata> {
    if !scope.facts.is_get() {
        return None;
    }
    let (path, settings) = (scope.facts.request.uri.path(), scope.settings());
    if [AUTHORIZATION_SERVER, OPENID].iter().any(|name| path.contains(name)) {
        return Some(Metadata::AuthorizationServer);
    }
    let endpoints = [Some(&*settings.endpoint), settings.public_url.as_ref().map(|url| url.path())];
    let is_endpoint = |rest: &str| endpoints.iter().flatten().any(|endpoint| endpoint.trim_end_matches('/') == rest);
    let is_named = || scope.memory().server.shown().metadata_path.as_deref() == Some(path);
    match path.strip_prefix(RESOURCE).map(|rest| rest.trim_end_matches('/')) {
        Some("") => Some(Metadata::Root),
        Some(rest) if is_endpoint(rest) => Some(Metadata::Endpoint),
        _ if is_named() => Some(Metadata::Endpoint),
        Some(_) => Some(Metadata::Neighbour),
        None => None,
    }
}

/// `metadata_url` is the one that a 401 named.
pub fn learn_from_challenge(scope: &Scope, metadata_url: Option<String>) {
    let mut shown = scope.memory().server.learn();
    shown.challenged_revision = Some(scope.facts.revision);
    shown.is_protected |= scope.facts.caller.access() == Access::Anonymous;
    if let Some(url) = metadata_url
        && let Ok(url) = url.parse::<Uri>()
        && url.path().len() <= MAX_URL_BYTES
    {
        shown.metadata_path = Some(url.path().into());
    }
}

/// `body` is `None` if it was not read whole.
pub fn read_document(scope: &mut Scope, which: Metadata, body: Option<&[u8]>) {
    let Some(head) = &scope.facts.response else { return };
    if head.status != StatusCode::OK {
        if head.status.is_client_error() && head.status != StatusCode::TOO_MANY_REQUESTS {
            learn_whether_served(scope, which, false);
        }
        return;
    }
    let Some(raw) = body else { return learn_whether_served(scope, which, true) };
    let document = Document::parse(raw);
    let json = document.as_ref().map(Document::root).unwrap_or_default();
    // A site that answers every path with its front page has not published anything.
    learn_whether_served(scope, which, json.exists() || head.media == Media::Json);
    if which != Metadata::Neighbour {
        learn_servers(scope, json.get("authorization_servers"));
    }
    if !matches!(document, Err(Unreadable::TooComplex)) {
        scope.judge(&scope.hooks().metadata, Party::Server, None, &Published { which, json, raw });
    }
}

fn learn_whether_served(scope: &Scope, which: Metadata, is_served: bool) {
    let mut shown = scope.memory().server.learn();
    if which == Metadata::Root {
        shown.root_metadata = Some(is_served);
    }
    let endpoint_is_root = scope.settings().endpoint.trim_end_matches('/').is_empty();
    if which == Metadata::Endpoint || (which == Metadata::Root && endpoint_is_root) {
        shown.endpoint_metadata = Some(is_served);
    }
}

fn learn_servers(scope: &Scope, servers: Json) {
    if servers.is_array() {
        let urls = servers.items().filter_map(|server| server.str()).take(MAX_SERVERS);
        scope.memory().server.learn().authorization_servers =
            urls.map(|url| whole_words(&url, MAX_URL_BYTES).into()).collect();
    }
}
