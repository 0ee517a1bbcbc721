//! What a party declared, against what it does.

use super::CHECK;
use crate::audit::TaskUse;
use crate::protocol::capabilities::{self, Capabilities, TASKS_EXTENSION, TOOL_TASKS};
use crate::rules::prelude::*;

pub static NOT_IMPLEMENTED: Rule = Rule {
    id: "capability-not-implemented",
    severity: Error,
    fires: "A capability declared in that era answers its list method, `completion/complete`, or under a legacy revision `resources/subscribe` or `logging/setLevel` with -32601, or a modern server's `server/discover` does.",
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
        Method::Discover if cx.revision().is_modern() => "2026-07-28",
        Method::Subscribe | Method::SetLogLevel if !call.revision.is_legacy() => return NotChecked,
        Method::ListTools
        | Method::ListPrompts
        | Method::ListResources
        | Method::Complete
        | Method::Subscribe
        | Method::SetLogLevel => {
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
    also: Some(Info),
    fires: "The server serves tools, resources, prompts, completions, tasks or log messages that it did not declare, or asks the client for input or hands it a task that the client did not declare. Info for a list change that it announces without `listChanged`.",
    symptom: "Clients that trust the declaration never show these features, or fail on a request that they cannot answer.",
    expected: "Only declared capabilities are used",
    fix: "Declare the capability in the initialize and server/discover results.",
    needs: "a handshake, then the use of a capability",
    spec: Some("2025-11-25/basic/lifecycle#capability-negotiation"),
    explained_by: &["message-not-allowed", "subscription-invalid"],
    hooks: &[
        Hook::Answer(answered),
        Hook::Page(listed),
        Hook::Sent(sent),
        Hook::InputRequest(asked),
        Hook::Task(made_task),
    ],
    ..Rule::of(&CHECK)
};

fn answered(_: &Cx, answer: &Answer) -> Verdict {
    let call = answer.call;
    if answer.outcome == Outcome::Ok && call.method.name_field().is_some() {
        return served(call.method, call.server_capabilities);
    }
    if call.method != Method::Complete || call.revision < V2025_03_26 {
        return NotChecked;
    }
    let has_values = answer.body.is_ok_and(|result| result.get("completion").get("values").items().next().is_some());
    if has_values { served(call.method, call.server_capabilities) } else { NotChecked }
}

fn made_task(cx: &Cx, report: &TaskReport) -> Verdict {
    let Some(call) = cx.call else { return NotChecked };
    if report.occasion != TaskOccasion::Created {
        return NotChecked;
    }
    let problem = if cx.revision().is_modern() {
        if call.client_has(TASKS_EXTENSION) {
            return Pass;
        }
        format!("/result/resultType is \"task\", but the request did not declare the extension {TASKS_EXTENSION}")
    } else if call.task != TaskUse::Asks {
        "The answer has /result/task, but the request did not ask for a task".into()
    } else if call.server_capabilities.is_some_and(|declared| !declared.has(TOOL_TASKS)) {
        return Finding::new(format!("The server makes a task without declaring the capability \"{TOOL_TASKS}\""))
            .into();
    } else {
        return Pass;
    };
    Finding::new(problem)
        .fix("Give a task only to a request that can take one, and any other its result or an error.")
        .into()
}

fn listed(_: &Cx, page: &Paged) -> Verdict {
    if page.items == 0 {
        return NotChecked;
    }
    served(page.call.method, page.call.server_capabilities)
}

fn sent(cx: &Cx, Sent { from, message, .. }: &Sent) -> Verdict {
    if *from != Server {
        return NotChecked;
    }
    if message.method != Method::Log && !message.method.announces_list_change() {
        return NotChecked;
    }
    let declared = match cx.call {
        Some(call) => call.server_capabilities,
        None => declared_in_session(cx),
    };
    match served(message.method, declared) {
        // Clients that heed the declaration keep their old list, and nothing else goes wrong.
        Fail(finding) if message.method != Method::Log => finding.severity(Info).into(),
        verdict => verdict,
    }
}

/// The server's capabilities, where the exchange has a session whose handshake was seen.
fn declared_in_session(cx: &Cx) -> Option<Capabilities> {
    cx.facts.caller.session()?;
    let (declared, _) = cx.memory.views.peek(cx.facts.view_key(cx.revision()), |view| view.capabilities).flatten()?;
    Some(declared)
}

fn served(method: Method, declared: Option<Capabilities>) -> Verdict {
    let Some(declared) = declared else { return NotChecked };
    let Some(name) = capabilities::of_server(method) else { return NotChecked };
    require(declared.has(name), || {
        Finding::new(format!("The server uses {} without declaring the capability \"{name}\"", method.name()))
    })
}

fn asked(cx: &Cx, &InputRequest { method, params, .. }: &InputRequest) -> Verdict {
    let of_call = cx.call.and_then(|call| call.client_capabilities);
    let Some(declared) = of_call.or(cx.facts.session.client_capabilities) else { return NotChecked };
    // A task's requests rest on what the call that began it declared.
    if cx.revision().is_modern() && cx.call.is_some_and(|call| call.method.name_field().is_none()) {
        return NotChecked;
    }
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
