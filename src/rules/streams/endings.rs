//! How events and streams end.

use super::CHECK;
use crate::audit::StreamKind;
use crate::rules::prelude::*;

const SPEC: Option<&str> = Some("2026-07-28/basic/transports/streamable-http#receiving-messages");

pub static MALFORMED: Rule = Rule {
    id: "sse-malformed",
    severity: Error,
    fires: "An event is left without its closing blank line when the stream ends cleanly, or for {after}. Comments, empty events and LF, CRLF or CR are legal.",
    symptom: "The message shows in curl, but no client ever receives it.",
    expected: "A blank line after every event",
    fix: "End every event with an empty line: `data: …\\n\\n`.",
    needs: "an SSE response that carries a message and ends",
    spec: SPEC,
    limits: Limits::after(5),
    once: true,
    hooks: &[Hook::Tick(unfinished), Hook::End(ended_mid_event)],
    ..Rule::over_http(&CHECK)
};

fn unfinished(cx: &Cx, (): &()) -> Verdict {
    let timeline = &cx.facts.timeline;
    let waited = timeline.since(timeline.last_byte, cx.now);
    if !timeline.is_mid_event || waited < cx.limits().after {
        return NotChecked;
    }
    Finding::new(format!("An event has lacked its closing blank line for {}", duration(waited))).into()
}

fn ended_mid_event(cx: &Cx, ended: &Ended) -> Verdict {
    if !matches!(ended.ending, Ending::Complete) {
        return NotChecked;
    }
    if cx.facts.timeline.is_mid_event {
        return Finding::new("The stream ended inside an event, without the blank line that delivers it").into();
    }
    if cx.facts.timeline.messages > 0 { Pass } else { NotChecked }
}

pub static WITHOUT_RESPONSE: Rule = Rule {
    id: "stream-ended-without-response",
    severity: Error,
    fires: "A request's stream ends cleanly with no response, or its JSON body holds none. Not after a cancellation, for `subscriptions/listen`, or in a legacy revision once an event id allows resuming.",
    symptom: "The call hangs until the client's own timeout, with no error on either side.",
    expected: "Every request's stream carries its response",
    fix: "Send a result or an error on every path of the handler, exceptions and shutdown included, before closing the stream.",
    needs: "a request answered with SSE; with `replicated = true`, a modern one",
    spec: SPEC,
    explained_by: &[
        "sse-malformed",
        "message-malformed",
        "response-id-mismatch",
        "body-label-mismatch",
        "response-misrouted",
    ],
    hooks: &[Hook::End(without_response)],
    ..Rule::streamable(&CHECK)
};

fn without_response(cx: &Cx, ended: &Ended) -> Verdict {
    if !matches!(ended.ending, Ending::Complete) || cx.facts.has_gap {
        return NotChecked;
    }
    let is_stream = cx.facts.stream == Some(StreamKind::Request);
    let Some(call) = ended.unanswered.first() else {
        return if is_stream && cx.facts.timeline.answered.is_some() { Pass } else { NotChecked };
    };
    if cx.facts.was_cancelled || !cx.sees_cancellations(call) {
        return NotChecked;
    }
    if is_stream {
        let age = duration(cx.now - call.sent);
        return Finding::new(format!("The stream ended after {age} without a response to the request"))
            .evidence(format!("other messages on it: {}", cx.facts.timeline.messages))
            .into();
    }
    let Some(response) = &cx.facts.response else { return NotChecked };
    if !cx.facts.is_served() || response.media != Media::Json {
        return NotChecked;
    }
    Finding::new(format!("The JSON body holds no response to request {}", call.id)).into()
}

pub static CUT: Rule = Rule {
    id: "stream-cut",
    fires: "The upstream breaks the connection in the middle of a body.",
    symptom: "Calls fail with a network error, often always at the same age or after the same silence.",
    expected: "Bodies end cleanly",
    fix: "If the silence or the age is always the same, raise that timeout in the gateway and send keep-alive comments; otherwise look for a crash or a deploy.",
    needs: "a response that the server ends or breaks",
    hooks: &[Hook::End(cut)],
    ..Rule::over_http(&CHECK)
};

fn cut(cx: &Cx, ended: &Ended) -> Verdict {
    let cause = match ended.ending {
        Ending::Cut(cause) => cause,
        Ending::Complete => return Pass,
        _ => return NotChecked,
    };
    let timeline = &cx.facts.timeline;
    // A legacy server may drop the connection once it has told the client how to resume.
    let is_polling = cx.revision().is_legacy() && timeline.is_resumable && timeline.retry.is_some();
    if cx.facts.was_cancelled || is_polling {
        return NotChecked;
    }
    let age = duration(cx.now - cx.facts.opened);
    let silence = duration(cx.now - timeline.last_byte);
    Finding::new(format!(
        "The upstream broke the connection mid-body, {age} after the request and after {silence} of silence"
    ))
    .evidence(cause)
    .into()
}

pub static LEFT_OPEN: Rule = Rule {
    id: "stream-left-open",
    fires: "A request's stream is still open {after} after its response.",
    symptom: "Connections pile up, and clients that read to the end of the body hang.",
    expected: "A request's stream closes after its response",
    fix: "End the HTTP response right after writing the JSON-RPC response.",
    needs: "a request answered with SSE",
    spec: SPEC,
    limits: Limits::after(5),
    once: true,
    timing: true,
    hooks: &[Hook::Tick(left_open), Hook::End(closed_after_response)],
    ..Rule::streamable(&CHECK)
};

fn left_open(cx: &Cx, (): &()) -> Verdict {
    let Some(answered) = cx.facts.timeline.answered else { return NotChecked };
    let waited = cx.facts.timeline.since(answered, cx.now);
    if cx.facts.stream != Some(StreamKind::Request) || waited < cx.limits().after {
        return NotChecked;
    }
    Finding::new(format!("The stream is still open {} after its response", duration(waited))).into()
}

fn closed_after_response(cx: &Cx, ended: &Ended) -> Verdict {
    let is_answered_stream = cx.facts.stream.is_some() && cx.facts.timeline.answered.is_some();
    if is_answered_stream && matches!(ended.ending, Ending::Complete) { Pass } else { NotChecked }
}
