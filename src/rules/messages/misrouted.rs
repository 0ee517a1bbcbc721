//! A server that tells requests apart by their id alone, though each client counts its own.

use super::CHECK;
use crate::audit::{
    Key,
    memory::{Caps, Weigh},
};
use crate::protocol::{jsonrpc::Id, probing::TWIN};
use crate::rules::prelude::*;

/// Quicker calls may well have run one after the other.
const OVERLAP: Duration = Duration::from_millis(50);

pub static RULE: Rule = Rule {
    id: "response-misrouted",
    severity: Error,
    fires: "Two of the probe's clients call a tool at once with the same request id, and one gets the other's progress, or only one gets a response.",
    symptom: "With several users, calls hang now and then, and a user gets another user's result.",
    expected: "Each response goes to the client that asked",
    fix: "Make a new transport and server object for each session, or without sessions for each request. Never share one between clients.",
    needs: "`mcp-lookout probe --call` with a tool that takes 50 ms or more",
    spec: Some("2025-11-25/basic/transports#multiple-connections"),
    once: true,
    state: Some(Caps::new("twins", 100, 1, 10)),
    hooks: &[Hook::Progress(progressed), Hook::Closed(closed)],
    ..Rule::streamable(&CHECK)
};

/// The first of the two calls to end.
#[derive(Default)]
struct First {
    had_response: Option<bool>,
}

impl Weigh for First {}

fn is_twin(id: &Id) -> bool {
    matches!(id, Id::Text(text) if text.starts_with(TWIN))
}

fn progressed(cx: &Cx, progress: &Progress) -> Verdict {
    let Some(call) = cx.call else { return NotChecked };
    if !is_twin(&call.id) || !is_twin(&progress.token) || call.progress.token.as_ref() == Some(&progress.token) {
        return NotChecked;
    }
    Finding::new("Two clients called a tool at once with the same request id, and one got the other's progress").into()
}

fn closed(cx: &Cx, &Closed { call, outcome, has_response }: &Closed) -> Verdict {
    let is_evidence = has_response || matches!(outcome, Outcome::Unanswered | Outcome::Abandoned);
    if !is_twin(&call.id) || !is_evidence || matches!(outcome, Outcome::Throttled | Outcome::HttpError) {
        return NotChecked;
    }
    match cx.state(Key::default().with(&call.id), |first: &mut First| first.had_response.replace(has_response)) {
        Some(other) if other != has_response => Finding::new(
            "Two clients called a tool at once with the same request id, and only one got a response. \
             The server routes by the id alone, so that response may be the other's result",
        )
        .into(),
        Some(true) if cx.now - call.sent >= OVERLAP => Pass,
        _ => NotChecked,
    }
}
