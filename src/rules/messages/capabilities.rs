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
    needs: "a handshake, then a list request",
    spec: Some("2026-07-28/server/discover"),
    hooks: &[Hook::Answer(not_implemented)],
    ..Rule::of(&CHECK)
};

fn not_implemented(cx: &Cx, Answer { call, body, .. }: &Answer) -> Verdict {
    let promise = match call.method {
        Method::Discover if cx.revision.is_modern() => "2026-07-28",
        Method::ListTools | Method::ListPrompts | Method::ListResources => capabilities::of_server(call.method)
            .filter(|name| call.server_capabilities.is_some_and(|declared| declared.has(name)))?,
        _ => return None,
    };
    let Err(failure) = body else { return PASS };
    only_if(failure.code == jsonrpc::METHOD_NOT_FOUND)?;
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
    hooks: &[
        Hook::Answer(answered),
        Hook::Page(|_, page| {
            only_if(page.items > 0).and_then(|()| served(page.call.method, page.call.server_capabilities?))
        }),
        Hook::Sent(sent),
    ],
    ..Rule::of(&CHECK)
};

fn answered(_: &Cx, answer: &Answer) -> Verdict {
    match answer.outcome {
        Outcome::Ok if answer.call.method.name_field().is_some() => {
            served(answer.call.method, answer.call.server_capabilities?)
        }
        Outcome::Unfinished => {
            let declared = answer.call.client_capabilities?;
            let verdicts = answer.input_requests().filter_map(|(method, params)| asked(method, params, declared));
            verdicts.reduce(Result::and)
        }
        _ => None,
    }
}

fn sent(cx: &Cx, Sent { from, message }: &Sent) -> Verdict {
    only_if(*from == Server)?;
    if message.id.is_some() {
        return asked(
            message.method,
            message.params,
            cx.call.and_then(|call| call.client_capabilities).or(cx.facts.session.client_capabilities)?,
        );
    }
    only_if(message.method == Method::Log)?;
    let in_session = || {
        cx.memory.views.peek(cx.facts.session_key.map(|_| cx.facts.view_key(cx.revision))?, |view| view.capabilities)?
    };
    served(Method::Log, cx.call.map_or_else(|| Some(in_session()?.0), |call| call.server_capabilities)?)
}

fn served(method: Method, declared: Capabilities) -> Verdict {
    let name = capabilities::of_server(method)?;
    require(declared.has(name), || {
        Finding::new(format!("The server uses {} without declaring the capability \"{name}\"", method.name()))
    })
}

fn asked(method: Method, params: Json, declared: Capabilities) -> Verdict {
    let name = capabilities::of_client(method, params)?;
    let name = name.split('.').next().filter(|whole| !declared.has(whole)).unwrap_or(name);
    require(declared.has(name), || {
        Finding::new(format!(
            "The server asked for {}, but the client did not declare the capability \"{name}\"",
            method.name()
        ))
        .fix("Check the client's capabilities before asking, and do without the input or fail with a clear error.")
    })
}
