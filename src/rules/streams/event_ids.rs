//! The ids by which a legacy client resumes a stream.

use std::collections::VecDeque;

use super::CHECK;
use crate::audit::memory::{Caps, Weigh};
use crate::protocol::sse::EventId;
use crate::rules::prelude::*;

/// Of one session.
const REMEMBERED: usize = 16;

pub static RULE: Rule = Rule {
    id: "event-id-invalid",
    also: Some(Info),
    revisions: LEGACY,
    fires: "Two messages in a session have the same event id, or a resumed stream replays an event of another stream. Info where the id is just the session's id, which no client can resume from.",
    symptom: "After a broken connection the client misses messages, or gets those of another call.",
    expected: "Event ids are unique within a session",
    fix: "Make each id from the stream's own id and a counter, and replay only the stream that Last-Event-ID names. Send no ids if streams cannot be resumed.",
    needs: "events with ids in a session",
    spec: Some("2025-11-25/basic/transports#resumability-and-redelivery"),
    once: true,
    is_incidental: true,
    state: Some(Caps::new("event_ids", 10_000, 6, 60)),
    hooks: &[Hook::Event(judge)],
    ..Rule::streamable(&CHECK)
};

#[derive(Clone, Copy)]
struct Seen {
    id: EventId,
    /// The exchange that began its stream.
    stream: u64,
    is_standalone: bool,
    has_data: bool,
}

/// The latest events of a session, oldest first.
#[derive(Default)]
struct Events(VecDeque<Seen>);

impl Weigh for Events {
    fn heap_bytes(&self) -> usize {
        self.0.capacity() * size_of::<Seen>()
    }
}

impl Events {
    fn with_id(&self, id: EventId) -> impl Iterator<Item = &Seen> {
        self.0.iter().filter(move |seen| seen.id == id)
    }

    fn note(&mut self, seen: Seen) {
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(seen);
    }
}

fn judge(cx: &Cx, event: &Event) -> Verdict {
    let Some(session) = cx.facts.caller.session() else { return NotChecked };
    cx.state(session, |events: &mut Events| match cx.facts.request.headers.get(headers::LAST_EVENT_ID) {
        Some(last) if cx.facts.is_get() => judge_resumed(events, event, EventId::of(last)),
        _ => judge_new(cx, events, event),
    })
}

fn judge_new(cx: &Cx, events: &mut Events, &Event { id, has_data }: &Event) -> Verdict {
    let new = Seen { id, stream: cx.facts.id, is_standalone: cx.facts.is_get(), has_data };
    // A standalone stream that is opened anew may repeat what the last one had.
    let is_repeat = |seen: &Seen| seen.is_standalone && new.is_standalone && seen.stream != new.stream;
    let earlier = events.with_id(id).find(|seen| seen.has_data && !is_repeat(seen)).copied();
    events.note(new);
    if !has_data {
        return NotChecked;
    }
    let Some(earlier) = earlier else { return Pass };
    if cx.facts.request.headers.get(headers::SESSION).map(EventId::of) == Some(id) {
        return Finding::new("Events have the session's id as their id, so no stream can be resumed")
            .severity(Info)
            .into();
    }
    let place = if earlier.stream == new.stream { "this stream" } else { "another stream of the session" };
    Finding::new(format!("An event has the same id as an earlier one on {place}, so Last-Event-ID cannot name either"))
        .into()
}

fn judge_resumed(events: &Events, event: &Event, last: EventId) -> Verdict {
    let is_on_both =
        events.with_id(event.id).any(|seen| events.with_id(last).any(|origin| origin.stream == seen.stream));
    if is_on_both {
        return Pass;
    }
    let is_of_a_request = events.with_id(event.id).any(|seen| seen.has_data && !seen.is_standalone);
    if !event.has_data || !is_of_a_request || events.with_id(last).next().is_none() {
        return NotChecked;
    }
    Finding::new("A resumed stream replays an event of another stream than the one that Last-Event-ID names").into()
}
