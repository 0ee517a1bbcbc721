//! What surrounds the messages: streams, `Accept`, `Origin`, redirects and sessions.

use std::time::Duration;

use http::header::{self, ACCEPT, ORIGIN};
use serde_json::{Map, json};
use tokio::time::Instant;

use crate::protocol::{headers, method::Method, probing};
use crate::sources::probe::conversation::Conversation;
use crate::sources::probe::request::{CredentialChoice, Request};
use crate::sources::probe::wire::{Endpoint, Transport, Until};

/// Some servers send a stream's head only with its first event, which may never come.
const HEAD_PATIENCE: Duration = Duration::from_secs(1);
const STREAM_WAIT: Duration = Duration::from_millis(100);
/// In the form that most servers issue, so that it is looked up and not merely found malformed.
const UNKNOWN_SESSION: &str = "7d0c1f4e-93b6-4a58-8e27-c5f1a6b30d92";

pub async fn check(conversation: &mut Conversation, allowed_origins: &[String], is_first_era: bool) {
    if conversation.is_modern {
        listen(conversation).await;
    }
    if !matches!(conversation.channel.transport, Transport::Stdio(_)) {
        origins(conversation, allowed_origins).await;
    }
    let Some(endpoint) = conversation.streamable() else { return };
    if conversation.has_given_up() {
        return;
    }
    conversation.step("GET and Accept");
    // GET belongs to the legacy era where there is one.
    if is_first_era {
        open_and_close(conversation, &endpoint, &conversation.own(Request::get(headers::SSE))).await;
        other_spelling(conversation, &endpoint).await;
    }
    for only in [headers::JSON, headers::SSE] {
        conversation.ask(&conversation.harmless().with(ACCEPT, only).deliberate()).await;
    }
    if conversation.session.id.is_some() {
        sessions(conversation).await;
    }
}

async fn open_and_close(conversation: &Conversation, endpoint: &Endpoint, request: &Request) {
    let mut exchange = endpoint.start(conversation.context(), request);
    if exchange.wait_for_head(Instant::now() + HEAD_PATIENCE).await.is_ok() {
        exchange.drain(Instant::now() + STREAM_WAIT).await;
    }
}

/// People type the URL with and without its final slash. Only a redirect there tells against the server.
async fn other_spelling(conversation: &Conversation, endpoint: &Endpoint) {
    let mut url = endpoint.url();
    let path = url.path().strip_suffix('/').map_or_else(|| format!("{}/", url.path()), str::to_owned);
    if path.is_empty() {
        return;
    }
    url.set_path(&path);
    let request = conversation.own(Request::get(headers::SSE)).without_session().at(url);
    let request = request.with(probing::DELIBERATE, probing::OTHER_SPELLING);
    if endpoint.peek(conversation.context(), &request).await.is_ok_and(|head| head.status.is_redirection()) {
        open_and_close(conversation, endpoint, &request).await;
    }
}

async fn listen(conversation: &mut Conversation) {
    let changes = |list: &&str| conversation.capability(list).is_some_and(|declared| declared["listChanged"] == true);
    let lists = ["tools", "prompts", "resources"].into_iter().filter(changes);
    let wanted: Map<_, _> = lists.map(|list| (format!("{list}ListChanged"), true.into())).collect();
    if wanted.is_empty() || conversation.has_given_up() {
        return;
    }
    conversation.step(Method::Listen.name());
    let request = conversation.request(Method::Listen.name(), json!({"notifications": wanted}));
    let mut pending = conversation.channel.send(&request).await;
    conversation.channel.wait(&mut pending, Instant::now() + HEAD_PATIENCE, Until::Notification).await;
    if pending.exchange.is_none() {
        conversation.ask(&conversation.notification(Method::Cancelled, json!({"requestId": request.id()}))).await;
    }
}

async fn origins(conversation: &mut Conversation, allowed: &[String]) {
    conversation.step("a foreign Origin");
    for origin in [probing::FOREIGN_ORIGIN].into_iter().chain(allowed.first().map(String::as_str)) {
        let request = conversation.harmless().with(ORIGIN, origin).deliberate();
        let answer = conversation.ask(&request).await;
        let has_cors = answer.head.is_some_and(|head| head.headers.has(header::ACCESS_CONTROL_ALLOW_ORIGIN));
        if has_cors && conversation.streamable().is_some() {
            conversation.ask(&preflight(&request, origin)).await;
        }
    }
}

/// What a browser would send before `request`.
fn preflight(request: &Request, origin: &str) -> Request {
    let session = request.session.id.as_ref().map(|_| headers::SESSION);
    let names = request.headers.keys().chain(&session).map(|name| name.as_str());
    let names: Vec<_> = names.filter(|name| name.starts_with("mcp-") && *name != probing::DELIBERATE).collect();
    Request { method: http::Method::OPTIONS, era: request.era, ..Request::default() }
        .by(CredentialChoice::Absent)
        .with(ORIGIN, origin)
        .with(header::ACCESS_CONTROL_REQUEST_METHOD, "POST")
        .with(header::ACCESS_CONTROL_REQUEST_HEADERS, &format!("content-type,{}", names.join(",")))
}

async fn sessions(conversation: &mut Conversation) {
    conversation.step("missing, ended and unknown sessions");
    let sessionless = |conversation: &Conversation| conversation.harmless().without_session().deliberate();
    conversation.ask(&sessionless(conversation)).await;
    if conversation.end_session().await {
        conversation.ask(&conversation.harmless().deliberate()).await;
    }
    conversation.ask(&sessionless(conversation).with(headers::SESSION, UNKNOWN_SESSION)).await;
}
