//! The same thing over and over.

use super::{
    CHECK,
    window::{WINDOWS, Window},
};
use crate::audit::{Key, Time, memory::Weigh};
use crate::rules::prelude::*;

pub static RETRY: Rule = Rule {
    id: "retry-loop",
    party: Some(Client),
    fires: "One agent's call fails {count} times within {within}, with the same arguments. Without a session, a request id that repeats is taken for another agent's.",
    symptom: "The agent burns tokens and time without getting anywhere.",
    expected: "Failed calls are not repeated unchanged",
    fix: "Cap the agent's retries and back off. On the server, make the error say whether trying again can help.",
    needs: "a call that fails and is tried again, until it works or has failed often",
    limits: Limits::count_within(5, 30),
    explained_by: &["dead-session-reused", "retry-after-ignored"],
    state: WINDOWS,
    is_incidental: true,
    history: true,
    hooks: &[Hook::Concluded(retry)],
    ..Rule::of(&CHECK)
};

/// One agent's recent failures of one call.
#[derive(Default)]
struct Failures {
    window: Window,
    /// The latest request ids, as hashes.
    ids: [Key; 8],
}

impl Weigh for Failures {
    fn heap_bytes(&self) -> usize {
        self.window.heap_bytes()
    }
}

fn retry(cx: &Cx, Concluded { call, outcome, is_throttled }: &Concluded) -> Verdict {
    if call.digest == 0 || *is_throttled {
        return NotChecked;
    }
    let key = cx.facts.caller.agent().with((call.method, call.digest, &call.client));
    match outcome {
        Outcome::Ok => match cx.existing_state(key, |failures| *failures = Failures::default()) {
            Some(()) => Pass,
            None => NotChecked,
        },
        Outcome::ToolError | Outcome::ProtocolError | Outcome::HttpError => {
            cx.state(key, |failures| count_failure(cx, call, failures))
        }
        _ => NotChecked,
    }
}

fn count_failure(cx: &Cx, call: &Call, failures: &mut Failures) -> Verdict {
    // An agent gives each try a new id. Agents that share a caller all count from the same start.
    let id = Key::default().with(&call.id);
    if cx.facts.caller.is_shared() && failures.ids.contains(&id) {
        return NotChecked;
    }
    failures.ids.rotate_right(1);
    failures.ids[0] = id;
    if !failures.window.mark(cx.now, true, cx.limits()) {
        return NotChecked;
    }
    *failures = Failures::default();
    Finding::new(format!(
        "The same call with the same arguments failed {} times within {}",
        cx.limits().count,
        duration(cx.limits().within)
    ))
    .into()
}

pub static RECONNECT: Rule = Rule {
    id: "reconnect-storm",
    fires: "One caller's long-lived stream is reopened {count} times within {within}, other than as its `retry` field asked.",
    symptom: "A flood of requests in the access log, and notifications lost between the streams.",
    expected: "Long-lived streams stay open",
    fix: "Keep the stream open, or answer 405 if there is nothing to send. To have clients poll, send a `retry` field first.",
    needs: "a GET or subscription stream that is reopened",
    spec: Some("2025-11-25/basic/transports#listening-for-messages-from-the-server"),
    limits: Limits::count_within(10, 30),
    state: WINDOWS,
    history: true,
    hooks: &[Hook::End(stream_ended), Hook::Reply(reopened)],
    ..Rule::over_http(&CHECK)
};

/// Each HTTP+SSE stream has a new session, so there the caller alone names it.
fn stream_owner(cx: &Cx) -> Key {
    match cx.facts.transport {
        Transport::Streamable => cx.facts.caller.across_sessions().with(cx.facts.caller.session()),
        _ => cx.facts.caller.across_sessions(),
    }
}

#[derive(Default)]
struct Reconnects {
    window: Window,
    /// When the last stream ended, until the next one opens.
    ended: Option<Time>,
    /// The latest `retry` field.
    delay: Option<Duration>,
}

impl Weigh for Reconnects {
    fn heap_bytes(&self) -> usize {
        self.window.heap_bytes()
    }
}

fn stream_ended(cx: &Cx, ended: &Ended) -> Verdict {
    let timeline = &cx.facts.timeline;
    // A stream that has delivered its call's response is done. One that is to be resumed sets the pace.
    let will_reopen = match timeline.answered {
        Some(_) => cx.facts.is_long_lived() && !cx.facts.is_resumption(),
        None => cx.facts.is_long_lived() || timeline.retry.is_some(),
    };
    if !will_reopen || cx.facts.was_cancelled || matches!(ended.ending, Ending::Aborted) {
        return NotChecked;
    }
    // Without a session, a client that leaves cannot be told from the next one that comes.
    let is_in_session = cx.facts.caller.session().is_some() && cx.facts.transport == Transport::Streamable;
    if !is_in_session && matches!(ended.ending, Ending::ClientGone) {
        return NotChecked;
    }
    cx.state(stream_owner(cx), |reconnects: &mut Reconnects| {
        reconnects.ended = Some(cx.now);
        reconnects.delay = timeline.retry.or(reconnects.delay);
    });
    NotChecked
}

fn reopened(cx: &Cx, _: &Reply) -> Verdict {
    if !cx.facts.is_long_lived() {
        return NotChecked;
    }
    cx.existing_state(stream_owner(cx), |Reconnects { window, ended, delay }| {
        let Some(ended) = ended.take() else { return NotChecked };
        // A tenth is allowed for timers that fire early and for our own delay.
        let is_as_asked = delay.is_some_and(|delay| cx.now - ended >= delay.mul_f32(0.9));
        require(is_as_asked || !window.mark(cx.now, true, cx.limits()), || {
            window.clear();
            Finding::new(format!(
                "One caller's stream was reopened {} times within {}",
                cx.limits().count,
                duration(cx.limits().within)
            ))
        })
    })
    .unwrap_or(NotChecked)
}

pub static FLOOD: Rule = Rule {
    id: "notification-flood",
    fires: "One stream carries {count} list-changed notifications within {within}.",
    symptom: "Clients refetch the list each time, and lose their prompt cache.",
    expected: "List changes are announced once",
    fix: "Notify only when a list really changed, and gather changes that come together into one notification.",
    needs: "a list-changed notification",
    limits: Limits::count_within(20, 10),
    timing: true,
    state: WINDOWS,
    hooks: &[Hook::Sent(flood)],
    ..Rule::of(&CHECK)
};

fn flood(cx: &Cx, sent: &Sent) -> Verdict {
    if sent.from != Server || !sent.message.method.announces_list_change() {
        return NotChecked;
    }
    cx.state(Key::default().with(cx.facts.id), |window: &mut Window| {
        require(!window.mark(cx.now, true, cx.limits()), || {
            window.clear();
            Finding::new(format!(
                "One stream carried {} list-changed notifications within {}",
                cx.limits().count,
                duration(cx.limits().within)
            ))
        })
    })
}
