//! Streams that something upstream holds back.

use super::CHECK;
use crate::protocol::HeaderList;
use crate::protocol::encoding::Encoding;
use crate::rules::prelude::*;

const SPEC: Option<&str> = Some("2026-07-28/basic/transports/streamable-http#receiving-messages");

pub static BUFFERED: Rule = Rule {
    id: "sse-buffered",
    fires: "Two or more progress events arrive together with the result, within {within}, after {after} or more without an event. Time that the proxy spent not reading, for a slow client or because it was not running, is no evidence.",
    symptom: "Progress appears all at once at the end, and long calls time out though the server is working.",
    expected: "Events arrive as they happen",
    fix: "Flush after each event, and turn off response buffering and compression for text/event-stream at every hop.",
    needs: "a call that reports progress over some time, such as `mcp-lookout probe --call` makes",
    spec: SPEC,
    limits: Limits { after: Duration::from_millis(500), within: Duration::from_millis(50), ..Limits::NONE },
    timing: true,
    hooks: &[Hook::Answer(buffered)],
    ..Rule::over_http(&CHECK)
};

fn buffered(cx: &Cx, answer: &Answer) -> Verdict {
    let progress = &answer.call.progress;
    let Some(first) = progress.first else { return NotChecked };
    let Some(silence) = silence_before_burst(cx, answer.call) else {
        return if cx.now - first > cx.limits().within { Pass } else { NotChecked };
    };
    let Some(head) = &cx.facts.response else { return NotChecked };
    let (cause, fix) = likely_cause(cx, &head.headers);
    let since_start = |moment| duration(moment - answer.call.sent);
    let finding = Finding::new(format!(
        "Progress arrived together with the result, after {} of silence: {cause}",
        duration(silence)
    ))
    .evidence(format!(
        "headers at {}, {} progress events from {}, result at {}",
        since_start(head.at),
        progress.count,
        since_start(first),
        since_start(cx.now)
    ));
    Finding { fix: fix.map(Into::into), ..finding }.into()
}

/// The long silence after which the call's last two progress events and its result came together, if they did.
fn silence_before_burst(cx: &Cx, call: &Call) -> Option<Duration> {
    let second_last = call.progress.before_latest?;
    let (gap_end, gap_length) = cx.facts.timeline.gap?;
    if second_last < gap_end || cx.now - gap_end > cx.limits().within {
        return None;
    }
    // On a shared stream, silence from before the call is no evidence.
    let silence = gap_length.min(gap_end - call.sent);
    (silence >= cx.limits().after).then_some(silence)
}

fn likely_cause(cx: &Cx, all: &HeaderList) -> (String, Option<&'static str>) {
    if Encoding::of(all) != Encoding::Identity {
        let fix = "Exclude text/event-stream from compression, or flush the compressor after each event.";
        return ("the stream is compressed".into(), Some(fix));
    }
    if came_through_nginx(cx) {
        let fix =
            "In nginx set `proxy_buffering off` and `proxy_http_version 1.1`, or let it honour X-Accel-Buffering: no.";
        return ("it came through nginx".into(), Some(fix));
    }
    if all.has(header::CONTENT_LENGTH) {
        return ("it has a Content-Length, so something held all of it".into(), None);
    }
    match cx.facts.response_header(header::VIA).or_else(|| cx.facts.response_header(header::SERVER)) {
        Some(hop) => (format!("it was held in or behind {}", quoted(&hop)), None),
        None => ("the server does not flush, or a hop before it buffers".into(), None),
    }
}

fn came_through_nginx(cx: &Cx) -> bool {
    let mut hops = [header::SERVER, header::VIA].into_iter().filter_map(|name| cx.facts.response_header(name));
    hops.any(|hop| {
        ["nginx", "openresty", "tengine", "angie", "kong", "apisix"]
            .iter()
            .any(|name| hop.to_ascii_lowercase().contains(name))
    })
}

pub static HEADER_MISSING: Rule = Rule {
    id: "accel-buffering-missing",
    fires: "An SSE response lacks `X-Accel-Buffering: no`. Not checked when it came through nginx, which consumes that header.",
    symptom: "Streaming works in development, and stops once nginx or an ingress is in front.",
    expected: "X-Accel-Buffering: no on every stream",
    fix: "Set `X-Accel-Buffering: no` on every text/event-stream response.",
    needs: "an SSE response that did not come through nginx",
    spec: SPEC,
    explained_by: &["body-label-mismatch"],
    is_incidental: true,
    field: Some("/response/headers/x-accel-buffering"),
    hooks: &[Hook::Reply(header_missing)],
    ..Rule::streamable(&CHECK)
};

fn header_missing(cx: &Cx, _: &Reply) -> Verdict {
    if cx.facts.stream.is_none() {
        return NotChecked;
    }
    if headers::list(cx.facts.response_headers(), headers::ACCEL_BUFFERING)
        .any(|value| value.eq_ignore_ascii_case("no"))
    {
        return Pass;
    }
    if came_through_nginx(cx) {
        return NotChecked;
    }
    Finding::new("An SSE response lacks X-Accel-Buffering: no, so an nginx in front would buffer it").into()
}
