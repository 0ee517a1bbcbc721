//! Notes the bodies and events that the record may want.

use super::{Calls, Scope};
use crate::{
    audit::{Capture, Ending, EventKind, Excerpt, Transcript, body::Body},
    protocol::{Party, sse::Item},
};

/// A request that waits for another connection is masked at once, on the thread that carries it.
const MAX_PARKED_BYTES: usize = 8 << 10;

fn is_on(scope: &Scope) -> bool {
    scope.settings().capture != Capture::Off
}

pub fn request(scope: &mut Scope, body: &Body) {
    if is_on(scope)
        && let Some(raw) = body.rest()
    {
        let (transcript, budget) = scope.transcript_and_budget();
        transcript.note_request(raw, budget);
    }
}

pub fn item(scope: &mut Scope, item: &Item) {
    if is_on(scope) && (scope.is_mcp() || matches!(item, Item::Event { name: b"endpoint", .. })) {
        let now = scope.now();
        let (transcript, budget) = scope.transcript_and_budget();
        transcript.note_item(item, now, budget);
    }
}

/// A call that shares its channel with others, or has come from another, has a transcript of its own.
pub fn message(scope: &Scope, calls: &mut Calls, owner: Option<usize>, from: Party, raw: &[u8]) {
    let Some(call) = owner.and_then(|index| calls.get_mut(index)) else { return };
    if !is_on(scope) || (call.transcript.is_none() && !scope.facts.is_multiplexed()) {
        return;
    }
    let (transcript, budget) = (call.transcript.get_or_insert_default(), &scope.engine().transcript_budget);
    match from {
        Party::Client => transcript.note_request(raw, budget),
        Party::Server => {
            transcript.note_event(EventKind::Data { name: Box::default(), has_id: false }, raw, scope.now(), budget)
        }
    }
}

/// The calls are about to wait in a table, which holds no secret, and to end on an exchange that may not know them.
pub fn before_parking(scope: &Scope, calls: &mut Calls) {
    let Some(request) = &scope.transcript.request else { return };
    let request = request.copied(MAX_PARKED_BYTES).masked_now(&scope.secrets());
    for call in calls.iter_mut() {
        call.transcript = Some(Transcript::of_request(Some(request.clone())).into());
    }
}

pub fn end(scope: &mut Scope, ending: &Ending, response: &mut Body) {
    if !is_on(scope) || !scope.facts.is_http() {
        return;
    }
    let now = scope.now();
    let (transcript, budget) = scope.transcript_and_budget();
    transcript.ending = Some(ending.clone());
    if response.is_mid_event() {
        transcript.note_event(EventKind::Unfinished, response.pending(), now, budget);
    } else if !response.is_undecoded() {
        transcript.response = response.share_document().map(Excerpt::view_of);
    }
}
