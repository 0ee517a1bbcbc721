//! Messages that a revision forbids or is phasing out.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "message-not-allowed",
    severity: Error,
    revisions: V2024_11_05..=V2026_07_28,
    fires: "Modern: the server sends a request, or a log message that the request did not ask for. Legacy: a response comes on a GET stream that resumes nothing.",
    symptom: "The client has no handler for the message, so the call that depends on it hangs.",
    expected: "Each message goes where its revision allows",
    fix: "Return an input_required result instead of sending a request.",
    needs: "a message from the server",
    spec: Some("2026-07-28/basic/transports/streamable-http#receiving-messages"),
    explained_by: &["subscription-invalid"],
    hooks: &[Hook::Sent(sent), Hook::Response(response)],
    ..Rule::of(&CHECK)
};

fn sent(cx: &Cx, Sent { from, message }: &Sent) -> Verdict {
    if *from != Server || !cx.revision.is_modern() {
        return NotChecked;
    }
    if message.id.is_some() {
        return Finding::new(format!(
            "The server sent the request {}, but in 2026-07-28 only clients send requests",
            quoted(&message.method_name)
        ))
        .into();
    }
    if message.method != Method::Log {
        return Pass;
    }
    let Some(call) = cx.call else { return NotChecked };
    require(call.wants_logs, || {
        Finding::new("The server sent a log message for a request that set no log level")
            .fix("Send notifications/message only for requests that have io.modelcontextprotocol/logLevel in _meta.")
    })
}

fn response(cx: &Cx, responded: &Responded) -> Verdict {
    if responded.from != Server || !cx.revision.is_legacy() {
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
    hooks: &[Hook::Sent(sends_deprecated), Hook::Answer(asks_for_deprecated)],
    ..Rule::of(&CHECK)
};

fn sends_deprecated(_: &Cx, sent: &Sent) -> Verdict {
    if sent.from != Server {
        return NotChecked;
    }
    let Some(finding) = deprecated(sent.message.method) else { return NotChecked };
    finding.into()
}

fn asks_for_deprecated(_: &Cx, answer: &Answer) -> Verdict {
    verdict(answer.input_requests().find_map(|(method, _)| deprecated(method)))
}

fn deprecated(method: Method) -> Option<Finding> {
    if !matches!(method, Method::ListRoots | Method::Sample | Method::Log) {
        return None;
    }
    Some(Finding::new(format!("The server uses {}, which 2026-07-28 deprecates", method.name())).about(method as u64))
}
