//! The response as HTTP: how its body is read, and what its status says about the caller and the session.

use http::{Method, StatusCode};

use super::{Calls, Scope, Stage, admission, discovery, messages, opening::SIDE_BODY_LIMIT, server, sign_in};
use crate::{
    audit::{
        Access, CallError, Content, Facts, Kind, Observation, Skip, Step, StreamKind, Transport,
        body::Body,
        facts::ResponseHead,
        rule::{Reply, Text},
    },
    protocol::{
        HeaderList, Party,
        encoding::Encoding,
        headers::Media,
        json::Document,
        jsonrpc::{METHOD_NOT_FOUND, Message, Response},
        method, refusal, secrets,
    },
};

/// Returns the reader of its body.
pub fn began(scope: &mut Scope, calls: &mut Calls, status: StatusCode, headers: HeaderList) -> Body {
    let (now, limit) = (scope.now(), scope.settings().audit_limit);
    if scope.facts.kind == Kind::Other && status.is_redirection() {
        sign_in::notice_redirect(scope, &headers);
    }
    let facts = &mut scope.facts;
    if facts.is_post() && !facts.is_endpoint && facts.content == Content::Requests && status == StatusCode::ACCEPTED {
        facts.transport = Transport::HttpSse;
    }
    let head = ResponseHead { status, media: Media::of(&headers), headers, at: now };
    let (media, is_stream, body) = (head.media, is_stream(facts, &head), reader(facts, &head, limit));
    facts.response = Some(head);
    facts.is_refused_bystander = status.is_client_error() && facts.is_from_bystander();
    facts.timeline.last_byte = now;
    scope.advance(Stage::Response);
    learn_access(scope);

    if !status.is_success() {
        calls.take_back(scope);
    } else if !matches!(media, Media::Json | Media::Sse) {
        // Some servers end a cancelled request's POST with nothing.
        for index in 0..calls.len() {
            calls.refresh(scope, index);
        }
    }
    let Some(body) = body else {
        messages::skipped(scope, calls, Party::Server, Skip::TooLarge);
        return Body::default();
    };
    // A GET without a session may turn out to be the stream of the 2024-11-05 transport.
    if is_stream && (scope.facts.is_post() || scope.facts.caller.session().is_some()) {
        open_stream(scope, calls);
    } else if !is_stream && body.is_ignored() {
        judge(scope, calls, None);
    }
    if carries_answer(&scope.facts) { body.doubting_label() } else { body }
}

fn is_stream(facts: &Facts, head: &ResponseHead) -> bool {
    let may_stream = facts.is_get() || (facts.kind == Kind::Mcp && facts.request.method != Method::HEAD);
    may_stream && head.status == StatusCode::OK && head.media == Media::Sse
}

/// `None` when the body announces a size above the limit.
fn reader(facts: &Facts, head: &ResponseHead, limit: usize) -> Option<Body> {
    if is_stream(facts, head) {
        return Some(Body::events(Encoding::of(&head.headers), limit));
    }
    if facts.request.method == Method::HEAD || head.status.is_informational() {
        return Some(Body::default());
    }
    match facts.kind {
        Kind::Mcp if facts.is_post() || !head.status.is_success() => Body::announced(&head.headers, limit),
        Kind::Metadata(_) => Body::announced(&head.headers, limit),
        Kind::Registration | Kind::Token(_) => Body::announced(&head.headers, SIDE_BODY_LIMIT),
        Kind::Authorization | Kind::Other if head.status.as_u16() >= 400 => {
            Body::announced(&head.headers, SIDE_BODY_LIMIT)
        }
        Kind::Mcp | Kind::Authorization | Kind::Other => Some(Body::default()),
    }
}

/// Whether the body should hold the responses to the request's calls.
fn carries_answer(facts: &Facts) -> bool {
    facts.is_served() && facts.content == Content::Requests && facts.transport == Transport::Streamable
}

/// What the status says about the caller's credentials.
pub fn learn_access(scope: &mut Scope) {
    let now = scope.now();
    let (facts, settings, memory) = scope.parts();
    if facts.kind != Kind::Mcp || facts.caller.access() == Access::Anonymous {
        return;
    }
    // A preflight or a health check may be served without a look at its credentials.
    let holder = if facts.is_served() && facts.is_from_mcp_client() {
        facts.caller.accept(&facts.request, settings, memory, now);
        facts.caller.token_identity()
    } else if facts.status() == Some(StatusCode::FORBIDDEN) {
        // The client may come back with a token of a wider scope, which is no mere successor.
        None
    } else {
        return;
    };
    if let Some(key) = facts.caller.session()
        && facts.session.holder != holder
    {
        memory.sessions.upsert(key, now, |session| session.holder = holder);
    }
}

/// Counts a stream as open and judges its head, once it is known of which kind it is.
pub fn open_stream(scope: &mut Scope, calls: &mut Calls) {
    let facts = &scope.facts;
    let is_stream =
        facts.response.as_ref().is_some_and(|head| head.status == StatusCode::OK && head.media == Media::Sse);
    if scope.stage() != Stage::Response || !is_stream || !scope.is_mcp() {
        return;
    }
    let kind = match facts.transport {
        Transport::HttpSse if facts.is_get() => StreamKind::HttpSse,
        _ if facts.is_get() => StreamKind::Standalone,
        _ if calls.iter().any(|call| call.method == method::Method::Listen) => StreamKind::Subscription,
        _ => StreamKind::Request,
    };
    scope.facts.stream = Some(kind);
    scope.observe(Observation::StreamOpened(kind));
    judge(scope, calls, None);
}

/// Reads a body that is not a stream, then shows the rules the response. `body` is `None` if it was not read whole.
pub fn judge(scope: &mut Scope, calls: &mut Calls, body: Option<&[u8]>) {
    if scope.stage() != Stage::Response {
        return;
    }
    scope.advance(Stage::Judged);
    if let Some(raw) = body
        && scope.facts.status().is_some_and(|status| status.as_u16() >= 400)
        && !raw.trim_ascii().is_empty()
    {
        scope.set_refusal(CallError::new(None, &refusal::words(raw)));
    }
    match scope.facts.kind {
        Kind::Mcp if carries_answer(&scope.facts) => read_answer(scope, calls, body),
        Kind::Mcp => read_refusal(scope, calls, body),
        Kind::Metadata(which) => discovery::read_document(scope, which, body),
        Kind::Registration | Kind::Authorization | Kind::Token(_) => sign_in::read_answer(scope, body),
        Kind::Other => {}
    }
}

fn read_answer(scope: &mut Scope, calls: &mut Calls, body: Option<&[u8]>) {
    let is_labelled_json = scope.facts.response.as_ref().is_some_and(|response| response.media == Media::Json);
    if let Some(raw) = body
        && (is_labelled_json || !raw.trim_ascii().is_empty())
    {
        messages::read(scope, calls, Party::Server, raw);
    }
    judge_reply(scope, calls, body, None);
}

/// Of any other body, only a JSON-RPC error is read as a message.
fn read_refusal(scope: &mut Scope, calls: &mut Calls, body: Option<&[u8]>) {
    let raw = body.unwrap_or_default();
    if raw.trim_ascii().is_empty() {
        return judge_reply(scope, calls, body, None);
    }
    let text = Text { from: Party::Server, raw, prescan: secrets::prescan(raw, &scope.settings().secret_patterns) };
    let document = Document::parse(raw);
    let mut refusal = None;
    if let Ok(document) = &document
        && let Ok(Message::Response(response @ Response { body: Err(failure), .. })) = Message::read(document.root())
    {
        scope.set_refusal(CallError::new(Some(failure.code), &failure.message()));
        server::response(scope, calls, &response, &text, None);
        refusal = Some(response);
    }
    scope.judge(&scope.hooks().text, Party::Server, calls.sole(scope), &text);
    judge_reply(scope, calls, body, refusal.as_ref());
}

fn judge_reply(scope: &mut Scope, calls: &Calls, body: Option<&[u8]>, refusal: Option<&Response>) {
    let Some(&ResponseHead { status, media, .. }) = scope.facts.response.as_ref() else { return };
    let failure = refusal.and_then(|response| response.body.err());
    let disowns_session = disowns_session(&scope.facts, status, body, refusal);
    scope.facts.is_session_disowned = disowns_session;
    let call = calls.sole(scope);
    let reply = Reply { status, media, body, failure, disowns_session };
    scope.judge(&scope.hooks().reply, Party::Server, call, &reply);
    if status.as_u16() >= 400 {
        scope.judge(&scope.hooks().refusal, Party::Server, call, &reply);
    }
    if admission::is_in_question(&scope.facts, status) {
        admission::judge(scope, call, status, body);
    }

    if status == StatusCode::UNAUTHORIZED {
        scope.facts.caller.remember_signing_in(&scope.facts.request, scope.memory(), scope.now());
        discovery::learn_from_challenge(scope);
    } else if status.is_success()
        && scope.facts.caller.access() == Access::Anonymous
        && call.is_some_and(|call| call.method.is_handshake())
    {
        scope.server().learn().is_protected = false;
    }
    update_session(scope, status, disowns_session);
}

/// Whether the request was refused because the server does not know its session.
fn disowns_session(facts: &Facts, status: StatusCode, body: Option<&[u8]>, refusal: Option<&Response>) -> bool {
    let Some(body) = body else { return false };
    if status.as_u16() < 400 || facts.caller.session().is_none() || !facts.is_from_mcp_client() {
        return false;
    }
    if facts.was_turned_away() {
        let is_access_refused = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        // "Your session has expired" is about a person's login.
        let means_mcp_session = || refusal::names_mcp_session(body) || !refusal::mentions_login(body);
        return is_access_refused && refusal::calls_session_unknown(body) && means_mcp_session();
    }
    if refusal.is_some_and(|response| response.body.is_err_and(|failure| failure.code == METHOD_NOT_FOUND)) {
        return false;
    }
    // An error that names the request comes from the method's handler, which the session did reach.
    let is_from_transport = refusal.is_none_or(|response| response.id.is_none());
    (status == StatusCode::NOT_FOUND && facts.is_post() && is_from_transport) || refusal::calls_session_unknown(body)
}

fn update_session(scope: &Scope, status: StatusCode, is_disowned: bool) {
    let (facts, now) = (&scope.facts, scope.now());
    let Some(key) = facts.caller.session() else { return };
    let is_delete = facts.request.method == Method::DELETE;
    let has_recovered = status.is_success() && facts.session.refused.is_some();
    let step = facts.method.map(Step::of);
    let has_advanced = status.is_success() && step >= Some(Step::List) && step > facts.session.reached;
    if !is_disowned && !is_delete && !has_recovered && !has_advanced {
        return;
    }
    scope.memory().sessions.upsert(key, now, |session| {
        if has_advanced {
            session.reached = session.reached.max(step);
        }
        if is_delete {
            session.has_ended |= status.is_success();
            session.is_closing = session.has_ended;
        }
        if is_disowned {
            session.refused.get_or_insert((now, status == StatusCode::NOT_FOUND));
        } else if has_recovered {
            session.refused = None;
            session.posts_since_refusal = 0;
        }
    });
}
