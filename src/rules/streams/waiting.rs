//! Silence, and clients that stop waiting.

use super::CHECK;
use crate::rules::prelude::*;

pub static SILENT: Rule = Rule {
    id: "stream-silent",
    fires: "A long-lived stream has carried no byte for {after}.",
    symptom: "Load balancers cut the idle stream, and notifications are lost until the client reconnects.",
    expected: "Keep-alives on long-lived streams",
    fix: "Send an SSE comment (`:` and a blank line) every 15 to 30 s.",
    needs: "a GET or subscription stream that stays open that long",
    spec: Some("2026-07-28/basic/transports/streamable-http#receiving-messages"),
    limits: Limits::after(60),
    explained_by: &["sse-malformed"],
    once: true,
    timing: true,
    hooks: &[Hook::Tick(silent)],
    ..Rule::streamable(&CHECK)
};

fn silent(cx: &Cx, (): &()) -> Verdict {
    if !cx.facts.is_long_lived() {
        return NotChecked;
    }
    let timeline = &cx.facts.timeline;
    let silence = timeline.since(timeline.last_byte, cx.now);
    if silence >= cx.limits().after {
        return Finding::new(format!("A long-lived stream has carried no byte for {}", duration(silence))).into();
    }
    let was_kept_alive = timeline.last_byte - cx.facts.opened >= cx.limits().after;
    if was_kept_alive { Pass } else { NotChecked }
}

pub static HEADERS_LATE: Rule = Rule {
    id: "stream-headers-late",
    fires: "A GET for a stream has had no response headers for {after}.",
    symptom: "Clients that wait for the stream hang at start-up, and others time out and reconnect for ever.",
    expected: "A stream's headers at once",
    fix: "Flush the headers as soon as the stream opens, or write a comment first, and turn off response buffering at every hop. Answer 405 if there is no stream.",
    needs: "a GET that accepts text/event-stream",
    limits: Limits::after(10),
    once: true,
    timing: true,
    hooks: &[Hook::Tick(headers_late), Hook::Reply(headers_came)],
    ..Rule::over_http(&CHECK)
};

fn headers_late(cx: &Cx, (): &()) -> Verdict {
    let waited = cx.facts.timeline.since(cx.facts.opened, cx.now);
    if cx.facts.response.is_some() || waited < cx.limits().after {
        return NotChecked;
    }
    Finding::new(format!("A GET for a stream has had no response headers for {}", duration(waited))).into()
}

fn headers_came(cx: &Cx, _: &Reply) -> Verdict {
    if cx.facts.is_long_lived() && cx.facts.is_get() { Pass } else { NotChecked }
}

pub static STALLED: Rule = Rule {
    id: "request-stalled",
    fires: "A request has had neither response nor progress for {after}. It fires while the request is open; not for `subscriptions/listen` or task polling, after a cancellation, or while the server awaits the client's answer.",
    symptom: "The agent hangs, then times out; most clients wait 60 s.",
    expected: "A response or progress in good time",
    fix: "Put a timeout on the tool's own calls, and report progress during long work.",
    needs: "a request that gets a JSON-RPC response, or waits that long for one; with `replicated = true`, a modern one",
    spec: Some("2026-07-28/basic/patterns/cancellation#timeouts"),
    limits: Limits::after(60),
    explained_by: &[
        "handshake-slow",
        "sse-malformed",
        "message-malformed",
        "response-id-mismatch",
        "body-label-mismatch",
    ],
    timing: true,
    hooks: &[Hook::Waiting(stalled), Hook::Closed(answered)],
    ..Rule::of(&CHECK)
};

fn stalled(cx: &Cx, call: &Call) -> Verdict {
    if !call.is_awaited() || call.awaits_client || call.method.polls_task() || !call.overdue.is_empty() {
        return NotChecked;
    }
    let facts = cx.facts;
    // A large response that is still arriving is no stall.
    let is_arriving = facts.is_http() && (facts.stream.is_none() || facts.timeline.is_mid_event);
    let last_heard = if is_arriving { call.heard.max(facts.timeline.last_byte) } else { call.heard };
    let silence = facts.timeline.since(last_heard, cx.now);
    if silence < cx.limits().after || !cx.sees_cancellations(call) {
        return NotChecked;
    }
    let finding = Finding::new(format!("The request has had neither response nor progress for {}", duration(silence)));
    if !facts.is_http() || facts.response.is_some() {
        return finding.evidence(format!("progress events so far: {}", call.progress.count)).into();
    }
    finding
        .evidence("no response headers yet")
        .fix("Either the server hangs, or a hop buffers its response, and with it any progress or request to the client. Put a timeout on the tool's own calls, and turn off response buffering at every hop.")
        .into()
}

fn answered(_: &Cx, closed: &Closed) -> Verdict {
    if closed.has_response { Pass } else { NotChecked }
}

pub static GAVE_UP: Rule = Rule {
    id: "client-gave-up",
    severity: Info,
    party: Some(Client),
    fires: "The client cancels or disconnects before the response.",
    symptom: "The user sees a timeout, while the server may finish the work unseen.",
    expected: "Clients wait for their responses",
    fix: "If the wait is always the same it is the client's timeout: raise it, or make the tool quicker or report progress.",
    needs: "a request that gets a JSON-RPC response, or that its client gives up",
    spec: Some("2026-07-28/basic/patterns/cancellation"),
    explained_by: &["server-request-unanswered"],
    history: true,
    hooks: &[Hook::Closed(gave_up)],
    ..Rule::of(&CHECK)
};

fn gave_up(cx: &Cx, Closed { call, outcome, has_response }: &Closed) -> Verdict {
    if call.method == Method::Listen {
        return NotChecked;
    }
    if *outcome != Outcome::Abandoned {
        return if *has_response { Pass } else { NotChecked };
    }
    let Some(cancelled) = call.cancelled else {
        let rest =
            if cx.revision().is_legacy() { ", without a cancellation, so the server may go on working" } else { "" };
        return Finding::new(format!("The client left after waiting {}{rest}", duration(cx.now - call.sent))).into();
    };
    let rest = if *has_response {
        format!("; the server still answered {} later", duration(cx.now - cancelled))
    } else if let Some(latest) = call.progress.latest
        && latest > cancelled
    {
        format!("; the server still reported progress {} later", duration(latest - cancelled))
    } else {
        "; no more work was seen".into()
    };
    Finding::new(format!("The client cancelled after waiting {}{rest}", duration(cancelled - call.sent))).into()
}
