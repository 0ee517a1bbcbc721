//! The only steps that run real tools: those that the user named.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;
use tokio::time::Instant;

use super::invalid_arguments;
use super::lists::List;
use crate::output::CaseReport;
use crate::protocol::method::Method;
use crate::sources::probe::answer::NoAnswer;
use crate::sources::probe::cases::{self, Cases, ToolCall};
use crate::sources::probe::conversation::Conversation;
use crate::sources::probe::reproduce;
use crate::sources::probe::request::Request;
use crate::sources::probe::server::ProbedServer;
use crate::sources::probe::wire::Until;
use crate::util::text::{nearest, quoted};

/// A quicker tool that reports no progress is done before it can be cancelled.
const CANCELLABLE: Duration = Duration::from_secs(1);
const AFTER_CANCELLING: Duration = Duration::from_millis(300);

/// `--call`: the happy path, a cancellation and invalid arguments. Gives the time that a successful call took.
pub async fn exercise(
    server: &ProbedServer,
    conversation: &mut Conversation,
    call: &ToolCall,
    tools: &List,
) -> (CaseReport, Option<Duration>) {
    let name = format!("call {} under {}", call.tool, conversation.version);
    conversation.step(&server.context.redact(&format!("the tool {}", call.tool)));
    if tools.gap.is_none() && tools.names().all(|listed| listed != call.tool) {
        let hint = nearest(&call.tool, tools.names()).map(|meant| format!("; did you mean {}?", quoted(meant)));
        let observed = format!("the server does not list this tool{}", hint.unwrap_or_default());
        return (row(server, &name, false, "a result", &observed, &list_request(conversation)), None);
    }
    let schema = tools.schema(&call.tool);
    let request = conversation.call(&call.tool, &call.arguments, schema);
    let started = Instant::now();
    let answer = conversation.ask(&request).await;
    let took = started.elapsed();
    // Unlike a case, it expects no particular result, so one that asks for input or starts a task will do.
    let passed = answer.result().is_some_and(|result| result["isError"] != true);
    if passed && (answer.had_progress || took >= CANCELLABLE) {
        let again = conversation.call(&call.tool, &call.arguments, schema).deliberate();
        cancel(conversation, &again, took / 2).await;
    }
    for arguments in invalid_arguments::variants(&call.arguments, schema) {
        conversation.ask(&conversation.call(&call.tool, &arguments, schema).deliberate()).await;
    }
    let observed = format!("{} after {}", cases::describe(&answer), crate::util::text::duration(took));
    (row(server, &name, passed, "a result", &observed, &request), passed.then_some(took))
}

async fn cancel(conversation: &mut Conversation, request: &Request, latest: Duration) {
    let mut pending = conversation.channel.send(request).await;
    let so_far = conversation.channel.wait(&mut pending, Instant::now() + latest, Until::Notification).await;
    if so_far.no_answer() != Some(&NoAnswer::TimedOut) {
        return;
    }
    // Over HTTP, the modern era cancels by disconnecting.
    if conversation.is_modern
        && let Some(exchange) = pending.exchange.take()
    {
        exchange.abandon();
    } else {
        let notice = conversation.notification(Method::Cancelled, json!({"requestId": request.id()}));
        conversation.ask(&notice.deliberate()).await;
        conversation.channel.wait(&mut pending, Instant::now() + AFTER_CANCELLING, Until::Response).await;
    }
    // Some servers do not survive it.
    conversation.ask(&conversation.harmless()).await;
}

/// `--cases`.
pub async fn run_table(
    server: &ProbedServer,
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
    let mut parts = Vec::new();
    for (label, names) in [("missing", expected - &listed), ("unexpected", &listed - expected)] {
        if !names.is_empty() {
            parts.push(format!("{label} {}", names.iter().map(|name| quoted(name)).join(", ")));
        }
    }
    if parts.is_empty() { None } else { Some(parts.join("; ")) }
}

fn list_request(conversation: &Conversation) -> Request {
    conversation.request(Method::ListTools.name(), json!({}))
}

fn row(
    server: &ProbedServer,
    name: &str,
    passed: bool,
    expected: &str,
    observed: &str,
    request: &Request,
) -> CaseReport {
    let [name, expected, observed] = [name, expected, observed].map(|text| server.context.redact(text));
    let reproduce = if passed { None } else { reproduce::command(server, request) };
    CaseReport { name, passed, expected, observed, reproduce }
}
