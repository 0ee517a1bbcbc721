//! A handshake that clients will not wait for.

use super::CHECK;
use crate::rules::prelude::*;

pub static SLOW: Rule = Rule {
    id: "handshake-slow",
    fires: "`initialize` or `server/discover` takes over {after}.",
    symptom: "Clients give up at start-up and show the server as failed, most often after a cold start.",
    expected: "A quick handshake",
    fix: "Answer the handshake at once, and connect to backends or load data in the background or on first use.",
    needs: "a handshake that gets a JSON-RPC response",
    spec: Some("2025-11-25/basic/lifecycle#timeouts"),
    limits: Limits::after(5),
    hooks: &[Hook::Waiting(waiting), Hook::Answer(answered)],
    ..Rule::of(&CHECK)
};

fn waiting(cx: &Cx, call: &Call) -> Verdict {
    match judge(cx, call, "has waited") {
        Fail(finding) => Fail(finding),
        // A handshake that is in time so far may still be late.
        Pass | NotChecked => NotChecked,
    }
}

fn answered(cx: &Cx, answer: &Answer) -> Verdict {
    judge(cx, answer.call, "took")
}

fn judge(cx: &Cx, call: &Call, verb: &str) -> Verdict {
    if !call.method.is_handshake() || call.cancelled.is_some() || call.may_be_cancelled {
        return NotChecked;
    }
    let waited = cx.facts.timeline.since(call.sent, cx.now);
    require(waited <= cx.limits().after, || {
        Finding::new(format!(
            "{} {verb} {}; expected an answer within {}",
            call.method.name(),
            duration(waited),
            duration(cx.limits().after)
        ))
    })
}
