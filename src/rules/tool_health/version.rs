//! The server's version, which is the first thing to ask about when a tool gets worse.

use super::CHECK;
use crate::audit::{health::Onset, memory::ServerChange};
use crate::rules::prelude::*;

pub static CHANGED: Rule = Rule {
    id: "server-version-changed",
    severity: Info,
    fires: "The server gives another name or version than before. Replicas that take turns during a rolling deploy are one change.",
    symptom: "None by itself. It marks the moment for the findings that follow.",
    expected: "Releases are known about",
    fix: "Nothing, if this release was meant. If tools fail or slow down from here on, look at what it changed.",
    needs: "a second version in `serverInfo`",
    hooks: &[Hook::ServerChange(changed)],
    ..Rule::of(&CHECK)
};

fn changed(_: &Cx, change: &ServerChange) -> Verdict {
    let message = format!("The server changed from {} to {}", quoted(&change.from), quoted(&change.to));
    Finding::new(message).about(change.at.steady_micros()).into()
}

/// A sentence to end a finding with, if the server has named itself.
pub fn remark(cx: &Cx, onset: Option<Onset>) -> String {
    let server = cx.server();
    if let Some(change) = server.versions.last_change()
        && onset.is_some_and(|onset| onset.includes(change.at))
    {
        return format!(". This began when the server changed from {} to {}", quoted(&change.from), quoted(&change.to));
    }
    server.versions.current().map(|name| format!(". The server is {}", quoted(&name))).unwrap_or_default()
}
