//! What a request's head says: whether it is audited, who sent it, and in which session.

use std::sync::Arc;

use http::{Method, header};
use url::form_urlencoded;

use super::{Calls, Scope, Stage, discovery, messages, sign_in};
use crate::{
    audit::{
        Caller, Key, Kind, MAX_PATH_BYTES, Skip, Source, Transport,
        body::Body,
        memory::{Neighbour, mount_key, mount_point},
    },
    protocol::{
        Party,
        headers::{self, Media},
        probing,
        revision::Revision,
    },
    util::text::whole_words,
};

/// Of a body that is not MCP: an OAuth request, its response, or an error page.
pub const SIDE_BODY_LIMIT: usize = 64 << 10;

/// Returns the readers of both bodies.
pub fn open(scope: &mut Scope, calls: &mut Calls) -> [Body; 2] {
    if scope.settings().source == Source::Stdio {
        open_stdio(scope);
        let limit = scope.settings().audit_limit;
        return [Body::lines(limit), Body::lines(limit)];
    }
    classify(scope);
    [request_body(scope, calls), Body::default()]
}

fn open_stdio(scope: &mut Scope) {
    let (facts, _, memory) = scope.parts();
    facts.kind = Kind::Mcp;
    facts.transport = Transport::Stdio;
    facts.caller.set_session(Some(memory.key.of(&facts.id.to_le_bytes())));
    scope.start_dialog(|dialog| dialog.is_complete = true);
    scope.advance(Stage::Judged);
}

fn classify(scope: &mut Scope) {
    let (facts, settings, _) = scope.parts();
    let (path, endpoint) = (facts.request.uri.path(), &*settings.endpoint);
    facts.is_endpoint = path == endpoint || path.trim_end_matches('/') == endpoint.trim_end_matches('/');
    facts.is_deliberate = facts.request.headers.has(probing::DELIBERATE);
    if facts.is_endpoint {
        recognise(scope);
    } else if let Some(document) = discovery::requested_document(scope) {
        scope.facts.kind = Kind::Metadata(document);
    } else if scope.facts.is_get() {
        sign_in::read_query(scope);
    }
}

/// The exchange is MCP: its path says so, or its content has shown it.
pub fn recognise(scope: &mut Scope) {
    let session = join_session(scope);
    if scope.facts.session.is_http_sse {
        scope.facts.neighbour = scope.facts.session.neighbour.clone();
    } else if !scope.facts.is_endpoint {
        scope.facts.neighbour = find_neighbour(scope);
    }
    let now = scope.now();
    let (facts, settings, memory) = scope.parts();
    facts.kind = Kind::Mcp;
    facts.caller = Caller::identify(&facts.request, &facts.session, settings, memory, now);
    facts.caller.set_session(session);
    if let Some(agreed) = facts.session.revision {
        facts.revision = agreed;
    } else if let Some(version) = facts.request.headers.get(headers::VERSION) {
        facts.revision = str::from_utf8(version).map_or(Revision::Unknown, Revision::parse);
    } else if facts.transport == Transport::HttpSse {
        facts.revision = Revision::V2024_11_05;
    }
}

/// `None` where the path is another of the configured server's.
fn find_neighbour(scope: &Scope) -> Option<Arc<Neighbour>> {
    let (path, neighbours) = (scope.facts.request.uri.path(), &scope.memory().neighbours);
    let key = mount_key(path);
    if scope.settings().endpoints().any(|own| mount_key(own) == key) {
        return None;
    }
    if let Some(known) = neighbours.update(key, scope.now(), |known| known.clone()) {
        return Some(known);
    }
    let mount = whole_words(mount_point(path), MAX_PATH_BYTES);
    let name = if mount.is_empty() { "/".into() } else { scope.secrets().mask(&mount).into() };
    let new = || Arc::new(Neighbour { key, name, server: Default::default() });
    Some(neighbours.upsert_with(key, scope.now(), new, |known| known.clone()))
}

/// Recalls the request's session, and returns its key.
fn join_session(scope: &mut Scope) -> Option<Key> {
    let now = scope.now();
    let (facts, _, memory) = scope.parts();
    let named = facts.request.headers.get(headers::SESSION);
    let key = match named {
        Some(id) => memory.key.of(id),
        // On HTTP+SSE, the address that is POSTed to names the session.
        None if facts.is_post() && (!facts.is_endpoint || facts.request.uri.query().is_some()) => {
            memory.key.of(facts.request.uri.path_and_query()?.as_str().as_bytes())
        }
        None => return None,
    };
    let known = memory.sessions.update(key, now, |session| {
        session.is_closing |= facts.request.method == Method::DELETE;
        if facts.is_post() && session.refused.is_some() {
            session.posts_since_refusal = session.posts_since_refusal.saturating_add(1);
        }
        session.clone()
    });
    if named.is_none() {
        // The stream may have been opened through another replica.
        if known.is_none() && !names_session(facts.request.uri.query().unwrap_or_default()) {
            return None;
        }
        facts.transport = Transport::HttpSse;
    }
    facts.session = known.unwrap_or_default();
    Some(key)
}

fn names_session(query: &str) -> bool {
    form_urlencoded::parse(query.as_bytes()).any(|(name, _)| name.replace('_', "").eq_ignore_ascii_case("sessionid"))
}

fn request_body(scope: &mut Scope, calls: &mut Calls) -> Body {
    let (facts, limit) = (&scope.facts, scope.settings().audit_limit);
    if !facts.is_post() {
        return Body::default();
    }
    if facts.is_endpoint || matches!(Media::of(&facts.request.headers), Media::Json | Media::Unlabelled) {
        let body = Body::announced(&facts.request.headers, limit);
        if body.is_none() {
            messages::skipped(scope, calls, Party::Client, Skip::TooLarge);
        }
        return body.unwrap_or_default();
    }
    if is_form(scope) {
        return Body::announced(&facts.request.headers, SIDE_BODY_LIMIT).unwrap_or_default();
    }
    Body::default()
}

/// Whether the request is a form, as a request for OAuth tokens is.
pub fn is_form(scope: &Scope) -> bool {
    let Some(label) = scope.facts.header(header::CONTENT_TYPE) else { return false };
    let essence = label.split(';').next().unwrap_or_default().trim();
    essence.eq_ignore_ascii_case("application/x-www-form-urlencoded")
}
