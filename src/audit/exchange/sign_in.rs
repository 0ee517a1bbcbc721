//! Registration, authorization and token requests: which exchanges are such, and what their answers say.

use http::{StatusCode, header};
use url::Url;

use super::{
    Scope, issuing,
    opening::{self, SIDE_BODY_LIMIT},
};
use crate::{
    audit::{Facts, Grant, Kind, Secrets, rule::OAuthExchange},
    protocol::{
        HeaderList, Party, headers,
        json::Document,
        oauth::{Endpoint, OAuthError, Params},
    },
};

/// What is kept of an OAuth request until its answer has come.
pub struct OAuthRequest {
    endpoint: Endpoint,
    params: Params,
    /// Its path is the one that the metadata gives for this endpoint.
    is_named: bool,
    is_from_client: bool,
    /// It has a body that could not be read.
    is_unread: bool,
}

/// For a GET that is neither MCP nor metadata.
pub fn read_query(scope: &mut Scope) {
    if let Some(query) = scope.facts.request.uri.query()
        && let Some(request) = recognise(scope, Params::of_form(query.as_bytes()))
    {
        begin(scope, request);
    }
}

/// For a POST that is not MCP. `body` is `None` if it was not read.
pub fn read_body(scope: &mut Scope, body: Option<&[u8]>) {
    let body = body.filter(|body| body.len() <= SIDE_BODY_LIMIT).unwrap_or_default();
    let mut params = Params::of_body(body);
    let is_unread = scope.facts.request_bytes > 0 && params.is_empty();
    scope.transcript.is_withheld = is_unread;
    if let Some(query) = scope.facts.request.uri.query() {
        params.extend(Params::of_form(query.as_bytes()));
    }
    match recognise(scope, params) {
        Some(request) => begin(scope, OAuthRequest { is_unread, ..request }),
        // A login form or a revocation holds secrets too.
        None if opening::is_form(scope) => scope.add_more_secrets(Secrets::of_params(&Params::of_body(body))),
        None => {}
    }
}

/// Consent pages and callbacks have no form of their own, but they end in a redirect with a code or an error.
pub fn notice_redirect(scope: &mut Scope, headers: &HeaderList) {
    let Some(location) = location(&scope.facts, headers) else { return };
    let answer = Params::of_redirect(&location);
    let has_error = OAuthError::read(&answer).is_some_and(OAuthError::is_standard_for_authorization);
    if has_error || (answer.has("code") && answer.has("state")) {
        let (endpoint, params) = (Endpoint::Authorization, Params::default());
        begin(scope, OAuthRequest { endpoint, params, is_named: false, is_from_client: false, is_unread: false });
    }
}

fn recognise(scope: &Scope, params: Params) -> Option<OAuthRequest> {
    let facts = &scope.facts;
    let (named, knows_endpoints) = {
        let paths = &scope.memory().discovery.shown().oauth_paths;
        let path = facts.request.uri.path().trim_end_matches('/');
        let is_here = |endpoint: &Endpoint| paths[*endpoint as usize].as_deref() == Some(path);
        (Endpoint::ALL.into_iter().find(is_here), paths[Endpoint::Authorization as usize].is_some())
    };
    let by_content = endpoint_by_content(facts, &params);
    let by_path = if facts.is_post() || named == Some(Endpoint::Authorization) { named } else { None };
    let endpoint = by_content.or(by_path)?;
    let is_named = named == Some(endpoint);
    let is_from_client = match endpoint {
        Endpoint::Registration => by_content.is_some() || params.has("client_name") || params.has("grant_types"),
        Endpoint::Token => by_content.is_some() || params.has("client_id"),
        // A login or consent page repeats some of the parameters, at its own address or in a form.
        Endpoint::Authorization => {
            let is_from_page =
                [header::ORIGIN, header::REFERER, header::COOKIE].iter().any(|name| facts.request.headers.has(name));
            let is_page_form = facts.is_post() && is_from_page;
            params.has("client_id") && params.has("response_type") && (is_named || !knows_endpoints) && !is_page_form
        }
    };
    Some(OAuthRequest { endpoint, params, is_named, is_from_client, is_unread: false })
}

fn endpoint_by_content(facts: &Facts, params: &Params) -> Option<Endpoint> {
    let is_callback = facts.is_get() && params.has("state") && (params.has("code") || params.has("error"));
    if facts.is_post() && params.has("grant_type") {
        Some(Endpoint::Token)
    } else if facts.is_post() && params.has("redirect_uris") {
        Some(Endpoint::Registration)
    } else if is_callback || (params.has("client_id") && params.has("response_type")) {
        Some(Endpoint::Authorization)
    } else {
        None
    }
}

fn begin(scope: &mut Scope, request: OAuthRequest) {
    scope.facts.kind = match request.endpoint {
        Endpoint::Registration => Kind::Registration,
        Endpoint::Authorization => Kind::Authorization,
        Endpoint::Token => Kind::Token(Grant::read(&scope.facts.request, &request.params, scope.memory())),
    };
    scope.add_more_secrets(Secrets::of_params(&request.params));
    scope.oauth = Some(Box::new(request));
}

fn location(facts: &Facts, headers: &HeaderList) -> Option<Url> {
    let base = Url::parse(&format!("http://{}{}", facts.host().as_deref().unwrap_or("host"), facts.request.uri.path()));
    base.ok()?.join(&headers::text(headers, header::LOCATION)?).ok()
}

/// `body` is `None` if it was not read whole.
pub fn read_answer(scope: &mut Scope, body: Option<&[u8]>) {
    let (Some(request), Some(status)) = (scope.oauth.take(), scope.facts.status()) else { return };
    // An answer may quote its request, and the secrets of a request that was not read cannot be masked.
    let body = if request.is_unread { None } else { body };
    if request.is_unread {
        scope.forget_refusal();
    }
    let document = Document::parse(body.unwrap_or_default());
    let json = document.as_ref().map(Document::root).unwrap_or_default();
    let location = if status.is_redirection() { location(&scope.facts, scope.facts.response_headers()) } else { None };
    let answer = location.as_ref().map_or_else(|| Params::of_json(json), Params::of_redirect);
    scope.add_more_secrets(if location.is_some() {
        Secrets::of_params(&answer)
    } else {
        Secrets::of_document(&answer)
    });

    let mut exchange = OAuthExchange {
        endpoint: request.endpoint,
        request: &request.params,
        is_from_client: request.is_from_client,
        status,
        body,
        json,
        location: location.as_ref(),
        answer: &answer,
        error: OAuthError::read(&answer),
        registered: issuing::registered_uris(scope, &request.params),
        grant: issuing::known_grant(scope, &request.params),
    };
    // A login page has errors of its own, such as for a wrong password.
    let is_page_error = exchange.location.is_some()
        && !exchange.returns_to_client()
        && !exchange.error.is_some_and(OAuthError::is_standard_for_authorization);
    if is_page_error || exchange.gives_token() {
        exchange.error = None;
    }
    if is_stray(scope, &request, &exchange) {
        scope.facts.kind = Kind::Other;
        return;
    }
    issuing::remember(scope, &exchange);
    scope.judge(&scope.hooks().oauth, Party::Server, None, &exchange);
}

/// Scanners send what looks like OAuth to servers that have none. Something more must show that this is a sign-in.
fn is_stray(scope: &Scope, request: &OAuthRequest, exchange: &OAuthExchange) -> bool {
    let is_like_mcp = ["resource", "code_challenge", "code_verifier"].iter().any(|name| request.params.has(name));
    let is_fallback = scope.facts.request.uri.path() == request.endpoint.default_path()
        && scope.memory().discovery.shown().asks_for_token;
    let is_oauth_answer = exchange.status != StatusCode::NOT_FOUND
        && (exchange.error.is_some()
            || ["code", "access_token", "client_id"].iter().any(|name| exchange.answer.has(name)));
    !(request.is_named || is_like_mcp || is_fallback || is_oauth_answer || exchange.status.is_server_error())
}
