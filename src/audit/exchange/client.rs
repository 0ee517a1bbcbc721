//! What the client sends.

use super::{
    Calls, Scope, Stage, calls::MAX_CALLS, ending, listing, messages, offer, opening, reporting, sign_in, transcribing,
};
use crate::{
    audit::{
        Call, Content, Outcome, Transport,
        body::Body,
        memory::{Handshake, Session},
        rule::{Pairing, Responded, Sent},
    },
    protocol::{
        Party,
        jsonrpc::{Id, Invocation, Response},
        method::Method,
        revision::Revision,
    },
};

pub fn request_ended(scope: &mut Scope, calls: &mut Calls, body: &Body) {
    if !scope.facts.is_http() {
        scope.facts.was_cancelled = true;
        return;
    }
    // A server that answered before the end did not act on the body.
    if scope.stage() == Stage::Judged && scope.facts.stream.is_none() {
        return;
    }
    if scope.stage() == Stage::Request {
        scope.facts.timeline.last_item = scope.now();
    }
    transcribing::request(scope, body);
    match body.rest() {
        Some(_) if body.is_undecoded() => messages::undecodable(scope, calls, Party::Client),
        Some(_) if !scope.is_mcp() && opening::is_form(scope) => {}
        Some(raw) => messages::read(scope, calls, Party::Client, raw),
        None => {}
    }
    if !scope.is_mcp() {
        if scope.facts.is_post() {
            sign_in::read_body(scope, body.rest());
        }
        return;
    }
    scope.judge(&scope.hooks().request, Party::Client, calls.sole(scope), &());
    if scope.facts.transport == Transport::HttpSse && scope.facts.session.is_http_sse {
        reporting::report(scope, calls);
        transcribing::before_parking(scope, calls);
        calls.hand_over(scope);
    }
}

/// The client answers a request of the server.
pub fn response(scope: &mut Scope, response: &Response) {
    let method = response.id.as_ref().and_then(|id| scope.dialog(|dialog| dialog.answer(id, scope.now()))?);
    let responded = Responded::new(Party::Client, response, method, Pairing::Unknown);
    scope.judge(&scope.hooks().response, Party::Client, None, &responded);
}

/// Returns the index of the call that it starts, if it does. `size` is that of the message, in bytes.
pub fn invocation(scope: &mut Scope, calls: &mut Calls, message: &Invocation, size: usize) -> Option<usize> {
    scope.facts.method.get_or_insert(message.method);
    let index = message.id.clone().map(|id| begin_call(scope, calls, id, message, size));
    if message.method == Method::Cancelled
        && let Some(id) = Id::read(message.params.get("requestId"))
    {
        scope.start_dialog(|dialog| dialog.cancel(&id, scope.facts.caller.is_shared(), scope.now()));
    }
    if message.method == Method::Initialized {
        scope.dialog(|dialog| dialog.handshake = Handshake::Done);
    }
    let call = index.map(|index| &calls[index]);
    scope.judge(&scope.hooks().sent, Party::Client, call, &Sent::new(Party::Client, message));
    index
}

fn begin_call(scope: &mut Scope, calls: &mut Calls, id: Id, request: &Invocation, size: usize) -> usize {
    let mut call = Call::read(id, request, size, &scope.facts, scope.now());
    call.number.ordinal = calls.next_ordinal();
    settle_revision(scope, &call);
    name_client(scope, &mut call);
    offer::recall(scope, calls, &mut call, request);
    if call.revision.is_modern() && scope.facts.is_http() {
        call.mismatch = offer::header_mismatch(scope, &call, request);
    }
    if call.method == Method::Initialize {
        let now = scope.now();
        scope.memory().handshakes.upsert(scope.facts.caller.across_sessions(), now, |latest| *latest = now);
        scope.dialog(|dialog| {
            dialog.has_called_tool = false;
            if dialog.handshake == Handshake::NotBegun || !scope.facts.is_http() {
                dialog.handshake = Handshake::Begun;
            }
        });
    }
    track(scope, &mut call);
    if calls.len() >= MAX_CALLS
        && let Some(oldest) = calls.find_open(|_| true)
    {
        scope.dialog(|dialog| dialog.is_complete = false);
        ending::close_unanswered(scope, calls, oldest, Outcome::Unknown);
    }
    calls.add(call)
}

fn settle_revision(scope: &mut Scope, call: &Call) {
    let facts = &mut scope.facts;
    facts.content = Content::Requests;
    if !facts.is_http() {
        facts.revision = facts.session.revision.unwrap_or(call.revision);
        return;
    }
    facts.revision = call.revision;
    // A modern request is in no session, whatever its headers say.
    if matches!(call.revision, Revision::V2026_07_28 | Revision::Later) && facts.caller.session().is_some() {
        facts.caller.set_session(None);
        facts.caller.set_name(None);
        facts.session = Session::default();
        facts.transport = Transport::Streamable;
    }
}

fn name_client(scope: &mut Scope, call: &mut Call) {
    let now = scope.now();
    let (facts, _, memory) = scope.parts();
    if call.client.is_none() {
        call.client = facts.caller.name(memory, now);
        return;
    }
    facts.caller.set_name(call.client.clone());
    // Every client lists or shakes hands, so its tool calls can be spared this.
    if call.method != Method::CallTool {
        facts.caller.remember_user_agent(&facts.request, memory, now);
    }
}

/// Notes a legacy call in its agent's dialog, where a cancellation or progress on another exchange can find it.
fn track(scope: &Scope, call: &mut Call) {
    let facts = &scope.facts;
    let is_shared = facts.caller.is_shared();
    if is_shared && (!call.revision.is_legacy() || call.method == Method::Initialize) {
        return;
    }
    // Read late, its id may be that of a request that came after its response.
    if facts.is_late && !facts.is_multiplexed() {
        return;
    }
    call.is_tracked = true;
    scope.start_dialog(|dialog| {
        if !is_shared {
            call.reuses_id = Some(dialog.is_in_flight(&call.id));
            if let Some(token) = &call.progress.token {
                call.reuses_token = dialog.begin_token(token, &call.id, call.sent);
            }
            if call.revision.is_legacy() && !call.method.is_handshake() && call.method != Method::Ping {
                call.skipped = dialog.take_skipped_step();
            }
        }
        dialog.begin(&call.id);
        dialog.has_called_tool |= call.method == Method::CallTool;
    });
}

/// Later exchanges may now be seen first, so they must not count on what this one has yet to show.
pub fn fell_behind(scope: &mut Scope, calls: &Calls) {
    let was_late = std::mem::replace(&mut scope.facts.is_late, true);
    if was_late || scope.facts.is_multiplexed() {
        return;
    }
    scope.dialog(|dialog| {
        dialog.is_complete &= !calls.is_empty();
        for call in calls.iter().filter(|call| call.is_open() && call.is_tracked) {
            dialog.release(&call.id);
        }
    });
    for call in calls.iter() {
        listing::forget_list_fetched_by(scope, call);
    }
}
