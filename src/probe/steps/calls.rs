//! The only steps that run real tools: those that the user named.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::invalid_arguments;
use super::lists::List;
use crate::output::CaseReport;
use crate::probe::answer::Silence;
use crate::probe::cases::{self, Call, Cases};
use crate::probe::conversation::Conversation;
use crate::probe::reproduce;
use crate::probe::request::Request;
use crate::probe::server::Server;
use crate::probe::wire::Until;
use crate::protocol::method::Method;
use crate::text::{nearest, quoted};

/// A quicker tool that reports no progress is done before it can be cancelled.
const CANCELLABLE: Duration = Duration::from_secs(1);
const AFTER_CANCELLING: Duration = Duration::from_millis(300);

/// `--call`: the happy path, a cancellation and invalid arguments.
pub async fn exercise(server: &Server, conversation: &mut Conversation, call: &Call, tools: &List) -> CaseReport {
    let name = format!("call {} under {}", call.tool, conversation.version);
    conversation.step(&server.witness.redact(&format!("the tool {}", call.tool)));
    if tools.gap.is_none() && tools.names().all(|listed| listed != call.tool) {
        let hint = nearest(&call.tool, tools.names()).map(|meant| format!("; did you mean {}?", quoted(meant)));
        let observed = format!("the server does not list this tool{}", hint.unwrap_or_default());
        return row(server, &name, false, "a result", &observed, &list_request(conversation));
    }
    let schema = tools.schema(&call.tool);
    let (request, started) = (conversation.call(&call.tool, &call.arguments, schema), Instant::now());
    let answer = conversation.ask(&request).await;
    let took = started.elapsed();
    let passed = answer.result().is_some_and(|result| result["isError"] != true);
    if passed && (answer.had_progress || took >= CANCELLABLE) {
        let again = conversation.call(&call.tool, &call.arguments, schema).deliberate();
        cancel(conversation, &again, took / 2).await;
    }
    for arguments in invalid_arguments::variants(&call.arguments, schema) {
        conversation.ask(&conversation.call(&call.tool, &arguments, schema).deliberate()).await;
    }
    let observed = format!("{} after {}", cases::describe(&answer), crate::text::duration(took));
    row(server, &name, passed, "a result", &observed, &request)
}

async fn cancel(conversation: &mut Conversation, request: &Request, latest: Duration) {
    let mut pending = conversation.wire.send(request).await;
    let so_far = conversation.wire.wait(&mut pending, Instant::now() + latest, Until::Notification).await;
    if so_far.silence() != Some(&Silence::TimedOut) {
        return;
    }
    // Over HTTP, the modern era cancels by disconnecting.
    if let Some(flight) = pending.flight.take_if(|_| conversation.is_modern) {
        flight.abandon();
    } else {
        let notice = conversation.notification(Method::Cancelled, json!({"requestId": request.id()}));
        conversation.ask(&notice.deliberate()).await;
        conversation.wire.wait(&mut pending, Instant::now() + AFTER_CANCELLING, Until::Response).await;
    }
    // Some servers do not survive it.
    conversation.ask(&conversation.harmless()).await;
}

/// `--cases`.
pub async fn run_table(
    server: &Server,
    conversation: &mut Conversation,
    table: &Cases,
    tools: &List,
) -> Vec<CaseReport> {
    conversation.step("the cases");
    let mut rows = Vec::new();
    if let Some(expected) = &table.tools {
        let difference = tools.gap.clone().or_else(|| difference(expected, tools));
        let wanted = format!("exactly the {} named tools", expected.len());
        let observed = difference.as_deref().unwrap_or("those tools");
        rows.push(row(server, "tool names", difference.is_none(), &wanted, observed, &list_request(conversation)));
    }
    for case in &table.calls {
        let request = conversation.call(&case.call.tool, &case.call.arguments, tools.schema(&case.call.tool));
        let request = if case.expected.is_failure() { request.deliberate() } else { request };
        let answer = conversation.ask(&request).await;
        let passed = case.expected.is_met_by(&answer);
        rows.push(row(server, &case.name, passed, &case.expected.to_string(), &cases::describe(&answer), &request));
    }
    rows
}

fn difference(expected: &BTreeSet<String>, tools: &List) -> Option<String> {
    let listed: BTreeSet<_> = tools.names().map(str::to_owned).collect();
    let part = |label: &str, names: Vec<&String>| {
        let names: Vec<_> = names.into_iter().map(|name| quoted(name)).collect();
        (!names.is_empty()).then(|| format!("{label} {}", names.join(", ")))
    };
    let missing = part("missing", expected.difference(&listed).collect());
    missing
        .into_iter()
        .chain(part("unexpected", listed.difference(expected).collect()))
        .reduce(|a, b| format!("{a}; {b}"))
}

fn list_request(conversation: &Conversation) -> Request {
    conversation.request(Method::ListTools.name(), json!({}))
}

fn row(server: &Server, name: &str, passed: bool, expected: &str, observed: &str, request: &Request) -> CaseReport {
    let [name, expected, observed] = [name, expected, observed].map(|text| server.witness.redact(text));
    let reproduce = if passed { None } else { reproduce::command(server, request) };
    CaseReport { name, passed, expected, observed, reproduce }
}
