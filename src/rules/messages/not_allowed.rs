//! Messages that a revision forbids or is phasing out.

use super::CHECK;
use crate::audit::memory::{Dialog, Handshake};
use crate::protocol::jsonrpc::Invocation;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "message-not-allowed",
    severity: Error,
    also: Some(Warning),
    party: None,
    revisions: V2024_11_05..=V2026_07_28,
    fires: "Modern: the server sends a request or a log message that was not asked for, or the client sends a response; a warning for a list change, resource update or cancellation on another request's stream. Legacy: a response comes on a GET stream that resumes nothing; a warning for a server's request before the handshake is over.",
    symptom: "The client has no handler for the message, so the call that depends on it hangs.",
    expected: "Each message goes where its revision allows",
    fix: "Return an input_required result instead of sending a request.",
    needs: "a message from the server",
    spec: Some("2026-07-28/basic/transports/streamable-http#receiving-messages"),
    explained_by: &["subscription-invalid"],
    hooks: &[Hook::Sent(sent), Hook::Response(response)],
    ..Rule::of(&CHECK)
};

fn sent(cx: &Cx, Sent { from, message, .. }: &Sent) -> Verdict {
    if *from != Server {
        return NotChecked;
    }
    if !cx.revision().is_modern() {
        return if message.id.is_some() { judge_legacy_request(cx, message) } else { NotChecked };
    }
    if message.id.is_some() {
        return Finding::new(format!(
            "The server sent the request {}, but in 2026-07-28 only clients send requests",
            quoted(&message.method_name)
        ))
        .into();
    }
    let is_for_subscribers =
        message.method.announces_list_change() || matches!(message.method, Method::ResourceUpdated | Method::Cancelled);
    if message.method != Method::Log && !is_for_subscribers {
        return Pass;
    }
    let Some(call) = cx.call else { return NotChecked };
    if is_for_subscribers {
        return require(call.method == Method::Listen, || {
            let (sent, asked) = (message.method.name(), call.method_name());
            Finding::new(format!(
                "The server sent {sent} on the stream of {}, to which it does not relate",
                quoted(&asked)
            ))
            .severity(Warning)
            .fix("Send it on the subscriptions/listen streams that asked for it, which is where clients look for it.")
        });
    }
    require(call.wants_logs, || {
        Finding::new("The server sent a log message for a request that set no log level")
            .fix("Send notifications/message only for requests that have io.modelcontextprotocol/logLevel in _meta.")
    })
}

fn judge_legacy_request(cx: &Cx, request: &Invocation) -> Verdict {
    let is_early = |dialog: &Dialog| dialog.is_complete && dialog.handshake == Handshake::Begun;
    let is_in_handshake = cx.call.is_some_and(|call| call.method == Method::Initialize)
        || cx.memory.dialogs.peek(cx.facts.caller.agent(), is_early) == Some(true);
    if request.method == Method::Ping || !is_in_handshake || cx.facts.is_late {
        return NotChecked;
    }
    Finding::new(format!(
        "The server sent the request {} before notifications/initialized",
        quoted(&request.method_name)
    ))
    .severity(Warning)
    .fix("Ask the client for something only after its notifications/initialized. Until then it may not listen.")
    .into()
}

fn response(cx: &Cx, responded: &Responded) -> Verdict {
    // Where the server did send a request, that is the fault.
    if responded.from == Client && cx.revision().is_modern() && responded.method.is_none() {
        return Finding::new("The client sent a response, but in 2026-07-28 only servers do")
            .fix("Put the answer in inputResponses, and send the first request again with it.")
            .into();
    }
    if responded.from != Server || !cx.revision().is_legacy() {
        return NotChecked;
    }
    if cx.facts.transport != Transport::Streamable || !cx.facts.is_served() {
        return NotChecked;
    }
    require(!cx.facts.is_get() || cx.facts.is_resumption(), || {
        Finding::new("A response came on a GET stream that resumes nothing")
            .fix("Send each response in the answer to the POST that carried its request.")
    })
}

pub static DEPRECATED: Rule = Rule {
    id: "deprecated-feature",
    severity: Info,
    revisions: MODERN,
    fires: "Roots, sampling or logging is in use.",
    symptom: "None yet; a later revision may remove the feature.",
    expected: "No use of roots, sampling or logging",
    fix: "Take paths as tool arguments, call a model API directly, and log through OpenTelemetry or stderr.",
    needs: "a modern response",
    spec: Some("2026-07-28/deprecated"),
    explained_by: &["message-not-allowed", "subscription-invalid"],
    once: true,
    hooks: &[Hook::Sent(sends_deprecated), Hook::InputRequest(asks_for_deprecated), Hook::Answer(answered)],
    ..Rule::of(&CHECK)
};

fn sends_deprecated(_: &Cx, sent: &Sent) -> Verdict {
    if sent.from != Server {
        return NotChecked;
    }
    let Some(finding) = deprecated(sent.message.method) else { return NotChecked };
    finding.into()
}

fn asks_for_deprecated(_: &Cx, request: &InputRequest) -> Verdict {
    verdict(deprecated(request.method))
}

/// Whatever it asks for is judged next.
fn answered(_: &Cx, _: &Answer) -> Verdict {
    Pass
}

fn deprecated(method: Method) -> Option<Finding> {
    if !matches!(method, Method::ListRoots | Method::Sample | Method::Log) {
        return None;
    }
    Some(Finding::new(format!("The server uses {}, which 2026-07-28 deprecates", method.name())).about(method as u64))
}
