//! The session id itself. No finding quotes it.

use super::CHECK;
use crate::audit::{
    Key,
    memory::{Caps, Weigh},
};
use crate::rules::prelude::*;
use std::collections::HashSet;

const SPEC: Option<&str> = Some("2025-11-25/basic/transports#session-management");
/// Hex digits at an id's end that are read as a counter, and the most that it may have moved between two handshakes.
const COUNTER_DIGITS: usize = 6;
const MAX_STEP: u32 = 16;

pub static ON_STATELESS: Rule = Rule {
    id: "session-on-stateless-request",
    revisions: MODERN,
    fires: "A successful response to a modern request carries `Mcp-Session-Id`.",
    symptom: "Each request leaves a session behind that no client will use or delete.",
    expected: "No session for a modern request",
    fix: "Create sessions only for initialize, and send no Mcp-Session-Id otherwise.",
    needs: "a modern request other than `server/discover` that succeeds",
    spec: Some("2026-07-28/basic/transports/streamable-http#earlier-streamable-http-revisions"),
    field: Some("/response/headers/mcp-session-id"),
    hooks: &[Hook::Answer(on_stateless)],
    ..Rule::streamable(&CHECK)
};

fn on_stateless(cx: &Cx, answer: &Answer) -> Verdict {
    if answer.body.is_err() {
        return NotChecked;
    }
    let Some(response) = &cx.facts.response else { return NotChecked };
    if !response.headers.has(headers::SESSION) {
        return if answer.call.method.is_handshake() { NotChecked } else { Pass };
    }
    Finding::new("The response to a 2026-07-28 request carries Mcp-Session-Id, but that revision has no sessions")
        .into()
}

pub static INVALID: Rule = Rule {
    id: "session-id-invalid",
    severity: Error,
    revisions: LEGACY,
    fires: "A session id is empty or has characters outside visible ASCII, or its header is repeated.",
    symptom: "Clients send back another id than was issued, and the session is not found.",
    expected: "One session id of visible ASCII",
    fix: "Issue one Mcp-Session-Id of the characters 0x21 to 0x7E, such as a random UUID, and check that no gateway adds another.",
    needs: "a 2xx with a session id",
    spec: SPEC,
    field: Some("/response/headers/mcp-session-id"),
    hooks: &[Hook::Reply(invalid)],
    ..Rule::streamable(&CHECK)
};

fn invalid(cx: &Cx, reply: &Reply) -> Verdict {
    if !reply.status.is_success() {
        return NotChecked;
    }
    let mut ids = cx.facts.response_headers().get_all(headers::SESSION);
    let Some(id) = ids.next() else { return NotChecked };
    if ids.next().is_some() {
        return Finding::new("The response has more than one Mcp-Session-Id header").into();
    }
    if id.is_empty() {
        return Finding::new("The session id is empty").into();
    }
    let Some(byte) = id.iter().find(|byte| !byte.is_ascii_graphic()) else { return Pass };
    Finding::new(format!("The session id holds the byte {byte:#04x}, which is not visible ASCII")).into()
}

pub static GUESSABLE: Rule = Rule {
    id: "session-id-guessable",
    revisions: LEGACY,
    fires: "A new session's id has under {length} characters, hardly varies, or follows the previous one in sequence.",
    symptom: "One client can take over another's session.",
    expected: "Long random session ids",
    fix: "Generate each id from a secure random source, such as a version 4 UUID.",
    needs: "a handshake that issues a session id",
    spec: SPEC,
    limits: Limits { length: 16, ..Limits::NONE },
    explained_by: &["session-id-invalid"],
    state: Some(Caps::new("session_ids", 1, 1, 7 * 24 * 60)),
    field: Some("/response/headers/mcp-session-id"),
    hooks: &[Hook::Reply(guessable)],
    ..Rule::streamable(&CHECK)
};

fn guessable(cx: &Cx, reply: &Reply) -> Verdict {
    if cx.call.is_none_or(|call| call.method != Method::Initialize) || !reply.status.is_success() {
        return NotChecked;
    }
    let Some(id) = cx.facts.response_headers().get(headers::SESSION) else { return NotChecked };
    let Some(id) = headers::visible(id) else { return NotChecked };
    let this = Counter::read(cx, id);
    let last = cx.state(Key::default(), |LastId(last)| std::mem::replace(last, this));
    if id.len() < cx.limits().length {
        let (length, least) = (id.len(), cx.limits().length);
        return Finding::new(format!("The session id has a length of {length}; expected at least {least}")).into();
    }
    if this.zip(last).is_some_and(|(this, last)| this.follows(last)) {
        return Finding::new("The session id is the previous one counted up").into();
    }
    let distinct = id.bytes().collect::<HashSet<_>>().len();
    require(distinct > 4.min(id.len() / 4), || Finding::new("The session id repeats a few characters"))
}

#[derive(Default)]
struct LastId(Option<Counter>);

impl Weigh for LastId {}

/// A session id as the hash of all but its end, and that end as a hexadecimal number.
#[derive(Clone, Copy)]
struct Counter {
    stem: Key,
    number: u32,
}

impl Counter {
    fn read(cx: &Cx, id: &str) -> Option<Self> {
        let digits = id.bytes().rev().take_while(u8::is_ascii_hexdigit).take(COUNTER_DIGITS).count();
        let (stem, end) = id.split_at(id.len() - digits);
        Some(Self { stem: cx.memory.key.of(stem.as_bytes()), number: u32::from_str_radix(end, 16).ok()? })
    }

    fn follows(self, last: Self) -> bool {
        let as_decimal = |number: u32| format!("{number:x}").parse::<u32>();
        let step = match (as_decimal(self.number), as_decimal(last.number)) {
            (Ok(this), Ok(last)) => this.abs_diff(last),
            _ => self.number.abs_diff(last.number),
        };
        self.stem == last.stem && (1..=MAX_STEP).contains(&step)
    }
}

pub static MISSING: Rule = Rule {
    id: "session-id-missing",
    severity: Error,
    party: Some(Client),
    revisions: LEGACY,
    fires: "A DELETE, or a POST other than `initialize`, lacks the session id, and is refused by a server seen to issue ids.",
    symptom: "The handshake succeeds, and everything after it gets 400.",
    expected: "The session id on every request",
    fix: "Send the Mcp-Session-Id of the initialize response with every later request, and check that no gateway drops it.",
    needs: "a request after a handshake that issued a session id",
    spec: SPEC,
    explained_by: &["message-malformed", "request-content-type-invalid"],
    field: Some("/request/headers/mcp-session-id"),
    hooks: &[Hook::Reply(missing)],
    ..Rule::streamable(&CHECK)
};

fn missing(cx: &Cx, reply: &Reply) -> Verdict {
    if cx.facts.caller.session().is_some() {
        return if cx.facts.request.headers.has(headers::SESSION) { Pass } else { NotChecked };
    }
    if !reply.status.is_client_error() || cx.facts.was_turned_away() || !cx.facts.is_from_mcp_client() {
        return NotChecked;
    }
    // Some clients ask for a stream before their handshake, on every connect, and go on when it is refused.
    if cx.facts.is_get() {
        return NotChecked;
    }
    if cx.facts.is_post() && !matches!(cx.facts.content, Content::Requests | Content::Notices) {
        return NotChecked;
    }
    if cx.call.is_some_and(|call| call.method.is_handshake()) || !cx.server().shown().issues_sessions {
        return NotChecked;
    }
    let body = reply.body.unwrap_or_default();
    if reply.status != StatusCode::BAD_REQUEST && !refusal::mentions_session(body) {
        return NotChecked;
    }
    Finding::new(format!(
        "A {} without Mcp-Session-Id got {} from a server that issues session ids",
        cx.facts.request.method, reply.status
    ))
    .evidence(excerpt(body))
    .into()
}
