//! What a party declared, against what it does.

use super::CHECK;
use crate::protocol::capabilities::{self, Capabilities};
use crate::rules::prelude::*;

pub static NOT_IMPLEMENTED: Rule = Rule {
    id: "capability-not-implemented",
    severity: Error,
    fires: "The list method of a capability declared in that era answers -32601, or a modern server's `server/discover` does.",
    symptom: "Clients that list everything at start-up mark the whole server as failed.",
    expected: "Declared capabilities work",
    fix: "Implement the method, if only with an empty list, or stop declaring the capability.",
    needs: "a handshake, then a list request that the server answers",
    spec: Some("2026-07-28/server/discover"),
    hooks: &[Hook::Answer(not_implemented)],
    ..Rule::of(&CHECK)
};

fn not_implemented(cx: &Cx, Answer { call, body, .. }: &Answer) -> Verdict {
    let promise = match call.method {
        Method::Discover if cx.revision.is_modern() => "2026-07-28",
        Method::ListTools | Method::ListPrompts | Method::ListResources => {
            let Some(declared) = call.server_capabilities else { return NotChecked };
            let Some(name) = capabilities::of_server(call.method) else { return NotChecked };
            if !declared.has(name) {
                return NotChecked;
            }
            name
        }
        _ => return NotChecked,
    };
    let Err(failure) = body else { return Pass };
    if failure.code != jsonrpc::METHOD_NOT_FOUND {
        return NotChecked;
    }
    Finding::new(format!(
        "The server offers {promise}, but answers {} with -32601 (method not found)",
        call.method.name()
    ))
    .into()
}

pub static UNDECLARED: Rule = Rule {
    id: "capability-undeclared",
    severity: Error,
    fires: "The server serves tools, resources, prompts or log messages that it did not declare, or asks the client for input that the client did not declare.",
    symptom: "Clients that trust the declaration never show these features, or fail on a request that they cannot answer.",
    expected: "Only declared capabilities are used",
    fix: "Declare the capability in the initialize and server/discover results.",
    needs: "a handshake, then the use of a capability",
    spec: Some("2025-11-25/basic/lifecycle#capability-negotiation"),
    explained_by: &["message-not-allowed", "subscription-invalid"],
    hooks: &[Hook::Answer(answered), Hook::Page(listed), Hook::Sent(sent)],
    ..Rule::of(&CHECK)
};

fn answered(_: &Cx, answer: &Answer) -> Verdict {
    let call = answer.call;
    if answer.outcome == Outcome::Ok && call.method.name_field().is_some() {
        return served(call.method, call.server_capabilities);
    }
    if answer.outcome != Outcome::Unfinished {
        return NotChecked;
    }
    let Some(declared) = call.client_capabilities else { return NotChecked };
    let mut so_far = NotChecked;
    for (method, params) in answer.input_requests() {
        match asked(method, params, declared) {
            NotChecked => {}
            Pass => so_far = Pass,
            Fail(finding) => return Fail(finding),
        }
    }
    so_far
}

fn listed(_: &Cx, page: &Paged) -> Verdict {
    if page.items == 0 {
        return NotChecked;
    }
    served(page.call.method, page.call.server_capabilities)
}

fn sent(cx: &Cx, Sent { from, message }: &Sent) -> Verdict {
    if *from != Server {
        return NotChecked;
    }
    if message.id.is_some() {
        let of_call = cx.call.and_then(|call| call.client_capabilities);
        let Some(declared) = of_call.or(cx.facts.session.client_capabilities) else { return NotChecked };
        return asked(message.method, message.params, declared);
    }
    if message.method != Method::Log {
        return NotChecked;
    }
    match cx.call {
        Some(call) => served(Method::Log, call.server_capabilities),
        None => served(Method::Log, declared_in_session(cx)),
    }
}

/// The server's capabilities, where the exchange has a session whose handshake was seen.
fn declared_in_session(cx: &Cx) -> Option<Capabilities> {
    cx.facts.caller.session()?;
    let (declared, _) = cx.memory.views.peek(cx.facts.view_key(cx.revision), |view| view.capabilities).flatten()?;
    Some(declared)
}

fn served(method: Method, declared: Option<Capabilities>) -> Verdict {
    let Some(declared) = declared else { return NotChecked };
    let Some(name) = capabilities::of_server(method) else { return NotChecked };
    require(declared.has(name), || {
        Finding::new(format!("The server uses {} without declaring the capability \"{name}\"", method.name()))
    })
}

fn asked(method: Method, params: Json, declared: Capabilities) -> Verdict {
    let Some(needed) = capabilities::of_client(method, params) else { return NotChecked };
    let name = match needed.split_once('.') {
        Some((whole, _)) if !declared.has(whole) => whole,
        _ => needed,
    };
    require(declared.has(name), || {
        Finding::new(format!(
            "The server asked for {}, but the client did not declare the capability \"{name}\"",
            method.name()
        ))
        .fix("Check the client's capabilities before asking, and do without the input or fail with a clear error.")
    })
}
