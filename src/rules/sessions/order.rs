//! Requests that do not wait for the legacy handshake.

use super::CHECK;
use crate::audit::Skipped;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "handshake-out-of-order",
    party: Some(Client),
    also: Some(Info),
    revisions: LEGACY,
    fires: "A request other than `ping` comes before `notifications/initialized`, or on stdio and HTTP+SSE is refused for coming before `initialize`. Info where the server serves it.",
    symptom: "Strict servers, such as the Python SDK's, refuse every request, often just as \"invalid parameters\".",
    expected: "initialize, then notifications/initialized, then requests",
    fix: "Send initialize, wait for its result, send notifications/initialized, and wait until that is accepted before any other request.",
    needs: "a session whose handshake was seen, then a request in it",
    spec: Some("2025-11-25/basic/lifecycle#initialization"),
    absence: true,
    hooks: &[Hook::Premature(premature), Hook::Sent(initialized)],
    ..Rule::of(&CHECK)
};

fn initialized(_: &Cx, sent: &Sent) -> Verdict {
    if sent.message.method == Method::Initialized { Pass } else { NotChecked }
}

fn premature(_: &Cx, answer: &Answer) -> Verdict {
    let refusal = answer.body.err().filter(|failure| {
        matches!(failure.code, jsonrpc::INVALID_REQUEST | jsonrpc::INVALID_PARAMS)
            || failure.message().to_ascii_lowercase().contains("initiali")
    });
    let step = match answer.call.skipped {
        Some(Skipped::Initialized) => Method::Initialized,
        Some(Skipped::Initialize) if refusal.is_some() => Method::Initialize,
        _ => return NotChecked,
    };
    let message = format!("The client sent {} before {}", quoted(&answer.call.method_name()), step.name());
    match refusal {
        Some(failure) => {
            Finding::new(format!("{message}, and was refused")).evidence(quoted(&failure.message())).into()
        }
        None => Finding::new(message).severity(Info).into(),
    }
}
