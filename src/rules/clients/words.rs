//! The parts of a sentence that every rule about a client's way in needs.

use crate::{audit::memory::Streak, rules::prelude::*};

/// The client as the subject of a sentence.
pub fn client(cx: &Cx, attempted: &Attempted) -> String {
    if let Some(client) = &attempted.client {
        return format!("The client {}", quoted(client.name_and_version()));
    }
    match cx.facts.header(header::USER_AGENT) {
        Some(user_agent) => format!("A client with the User-Agent {}", quoted(&user_agent)),
        None => "A client that gave no name".into(),
    }
}

/// What its request got, such as `tools/list got 402 Payment Required`.
pub fn what_happened(cx: &Cx, attempted: &Attempted) -> String {
    let request = attempted.method.map_or(cx.facts.request.method.as_str(), |method| method.name());
    if let Some(call) = cx.call
        && attempted.outcome == Outcome::Abandoned
    {
        let waited = duration(call.waited(cx.now));
        return format!("it gave up on {request} after {waited} without an answer");
    }
    let code = attempted.error.and_then(|error| error.code);
    match (cx.facts.status().filter(|status| !status.is_success()), code) {
        (Some(status), Some(code)) => format!("{request} got {status} with error {code}"),
        (Some(status), None) => format!("{request} got {status}"),
        (None, Some(code)) => format!("{request} got error {code}"),
        (None, None) => format!("{request} got no answer"),
    }
}

pub fn how_often(cx: &Cx, streak: &Streak) -> String {
    match streak.requests {
        1 => "once".into(),
        requests => format!("{requests} times in a row in {}", duration(cx.now - streak.since)),
    }
}

/// A sentence to append, or nothing where the server gave no reason.
pub fn server_said(cx: &Cx, attempted: &Attempted) -> String {
    let in_headers =
        || cx.facts.response_header(header::WWW_AUTHENTICATE).or(cx.facts.response_header(header::LOCATION));
    match attempted.error.filter(|error| !error.text.is_empty()) {
        Some(error) => format!(". The server said: {}", error.text),
        None => {
            in_headers().map_or_else(String::new, |said| format!(". The server said: {}", excerpt(said.as_bytes())))
        }
    }
}

/// A finding about the client's step, with the gateway's name as evidence where it gives one.
pub fn finding(cx: &Cx, attempted: &Attempted, message: String) -> Finding {
    let step = attempted.attempt.step;
    let by = cx.facts.response_header(header::SERVER).map(|server| format!("Server: {}", quoted(&server)));
    Finding::new(message).evidence(by.unwrap_or_default()).about(step as u64).stops_at(step)
}

/// Holds the finding until the client has stayed away for the rule's `after`, counted from now.
pub fn unless_it_returns(cx: &Cx, streak: &Streak, finding: Finding) -> Verdict {
    // It may have gone on through another replica.
    if cx.settings.replicated {
        return NotChecked;
    }
    cx.withdraw(streak.comeback);
    finding.unless(streak.comeback).into()
}

/// Reports the finding at once, in place of one that is held.
pub fn at_once(cx: &Cx, streak: &Streak, finding: Finding) -> Verdict {
    cx.withdraw(streak.comeback);
    finding.into()
}
