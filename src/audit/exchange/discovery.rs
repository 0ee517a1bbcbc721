//! OAuth metadata documents: which requests fetch one, and what their answers show.

use http::StatusCode;
use url::Url;

use super::{Scope, client_limits};
use crate::{
    audit::{Access, Metadata, memory::Issuer, rule::Published},
    protocol::{
        Party,
        headers::Media,
        json::{Document, Json, Unreadable},
        oauth::{
            Endpoint,
            urls::{self, MAX_URL_BYTES},
        },
        well_known::{AUTHORIZATION_SERVER, OPENID, RESOURCE},
    },
    util::text::whole_words,
};

const MAX_SERVERS: usize = 8;

pub fn requested_document(scope: &Scope) -> Option<Metadata> {
    if !scope.facts.is_get() {
        return None;
    }
    let (path, settings) = (scope.facts.request.uri.path(), scope.settings());
    let rest = path.strip_prefix(RESOURCE).map(|rest| rest.trim_end_matches('/'));
    if is_named(scope) {
        return Some(if rest == Some("") { Metadata::Root } else { Metadata::Endpoint });
    }
    if [AUTHORIZATION_SERVER, OPENID].iter().any(|name| path.contains(name)) {
        return Some(Metadata::AuthorizationServer);
    }
    let rest = rest?;
    let is_endpoint = settings.endpoints().any(|endpoint| endpoint.trim_end_matches('/') == rest);
    let shown = scope.memory().discovery.shown();
    // Clients stop at the first address that works, so what the others hold is not this endpoint's concern.
    let is_spare = shown.serves_named_metadata || (!is_endpoint && shown.endpoint_metadata == Some(true));
    Some(match rest {
        _ if is_spare => Metadata::Neighbour,
        "" => Metadata::Root,
        _ if is_endpoint => Metadata::Endpoint,
        _ => Metadata::Neighbour,
    })
}

/// Whether the request is for the address that the latest challenge gave.
fn is_named(scope: &Scope) -> bool {
    let named = match &scope.memory().discovery.shown().metadata_url {
        Some(named) if named.path() == scope.facts.request.uri.path() => named.clone(),
        _ => return false,
    };
    // A gateway may have changed the Host, and only the public URL could show that the address is another's.
    scope.settings().public_url.is_none() || is_here(scope, &named)
}

/// Whether a request for this URL would come to where the present one has.
fn is_here(scope: &Scope, url: &Url) -> bool {
    let settings = scope.settings();
    let resource = scope.memory().discovery.shown().resource.clone();
    let places = [scope.facts.url(settings), settings.public_url.clone().or(resource)];
    places.iter().flatten().any(|place| urls::is_same_host(place, url))
}

/// For a 401 to an MCP request.
pub fn learn_from_challenge(scope: &Scope) {
    let (facts, discovery) = (&scope.facts, &scope.memory().discovery);
    // Another JSON-RPC service on this origin has metadata of its own.
    if facts.is_endpoint {
        discovery.challenged(facts.response_headers());
    }
    discovery.learn().challenged_revision = Some(facts.revision);
    scope.server().learn().is_protected |= facts.caller.access() == Access::Anonymous;
}

/// `body` is `None` if it was not read whole.
pub fn read_document(scope: &mut Scope, which: Metadata, body: Option<&[u8]>) {
    let Some((status, media)) = scope.facts.response.as_ref().map(|head| (head.status, head.media)) else { return };
    if which == Metadata::Neighbour {
        return;
    }
    let raw = body.unwrap_or_default();
    let document = Document::parse(raw);
    let json = document.as_ref().map(Document::root).unwrap_or_default();
    let issuer = if which == Metadata::AuthorizationServer { named_issuer(scope) } else { None };
    let is_relied_on = issuer.is_some() || is_fallback(scope, json);
    let published =
        Published { which, is_named: is_named(scope), issuer: issuer.as_deref(), is_relied_on, status, json, raw };

    if status != StatusCode::OK {
        if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
            learn_whether_served(scope, &published, false);
        }
        scope.judge(&scope.hooks().no_metadata, Party::Server, None, &published);
        return;
    }
    // A site that answers every path with its front page has not published anything.
    learn_whether_served(scope, &published, body.is_none() || json.exists() || media == Media::Json);
    if which == Metadata::AuthorizationServer {
        learn_endpoints(scope, &published);
    } else {
        learn_resource(scope, json);
    }
    if body.is_some() && !matches!(document, Err(Unreadable::TooComplex)) {
        scope.judge(&scope.hooks().metadata, Party::Server, None, &published);
        if which == Metadata::AuthorizationServer {
            client_limits::judge_sign_in(scope, &published);
        }
    }
}

/// Without resource metadata, clients look for the authorization server's at the root of the endpoint's own origin.
fn is_fallback(scope: &Scope, json: Json) -> bool {
    if scope.facts.request.uri.path() != AUTHORIZATION_SERVER {
        return false;
    }
    let shown = scope.memory().discovery.shown();
    shown.authorization_servers.is_empty() && (json.is_object() || shown.asks_for_token)
}

/// The entry of `authorization_servers` whose metadata the request asks for.
/// A server may also mirror another's metadata for older clients, and that copy has none.
fn named_issuer(scope: &Scope) -> Option<Box<str>> {
    let path = scope.facts.request.uri.path().trim_end_matches('/');
    let is_asked = |issuer: &Url| is_here(scope, issuer) && urls::metadata_paths(issuer).iter().any(|own| own == path);
    let servers = scope.memory().discovery.shown().authorization_servers.clone();
    servers.into_iter().find(|issuer| Url::parse(issuer).is_ok_and(|issuer| is_asked(&issuer)))
}

fn learn_whether_served(scope: &Scope, published: &Published, is_served: bool) {
    let (mut shown, which) = (scope.memory().discovery.learn(), published.which);
    if published.is_named {
        shown.serves_named_metadata = is_served;
    }
    if which == Metadata::Root {
        shown.root_metadata = Some(is_served);
    }
    let endpoint_is_root = scope.settings().endpoint.trim_end_matches('/').is_empty();
    if which == Metadata::Endpoint || (which == Metadata::Root && endpoint_is_root) {
        shown.endpoint_metadata = Some(is_served);
    }
}

fn short_url(json: Json) -> Option<Url> {
    json.str().filter(|text| text.len() <= MAX_URL_BYTES)?.parse().ok()
}

fn learn_resource(scope: &Scope, document: Json) {
    let [resource, servers] = document.pick(["resource", "authorization_servers"]);
    let mut shown = scope.memory().discovery.learn();
    if let Some(resource) = short_url(resource) {
        shown.resource = Some(resource);
    }
    if servers.is_array() {
        let urls = servers.items().filter_map(|server| server.str()).take(MAX_SERVERS);
        shown.authorization_servers = urls.map(|url| whole_words(&url, MAX_URL_BYTES).into()).collect();
    }
}

fn learn_endpoints(scope: &Scope, published: &Published) {
    let is_anothers = published.issuer.is_none() && !scope.memory().discovery.shown().authorization_servers.is_empty();
    if is_anothers || !published.json.is_object() {
        return;
    }
    let path_of = |endpoint: Endpoint| {
        let url = short_url(published.json.get(endpoint.member()))?;
        is_here(scope, &url).then(|| url.path().trim_end_matches('/').into())
    };
    let paths = Endpoint::ALL.map(path_of);
    let [name, promises_iss] = published.json.pick(["issuer", "authorization_response_iss_parameter_supported"]);
    let mut shown = scope.memory().discovery.learn();
    shown.oauth_paths = paths;
    // Among several authorization servers, a redirect could be that of any.
    let is_sole = published.issuer.is_some() && shown.authorization_servers.len() == 1;
    shown.issuer = match name.str() {
        Some(name) if is_sole && name.len() <= MAX_URL_BYTES => {
            Some(Issuer { name: name.into(), promises_iss: promises_iss.bool() == Some(true) })
        }
        _ => None,
    };
}
