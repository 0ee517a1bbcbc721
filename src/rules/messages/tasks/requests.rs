//! How a client asks for a task, and about one.

use crate::audit::{Source, TaskUse, tools::TaskSupport};
use crate::protocol::{capabilities::TOOL_TASKS, mirror};
use crate::rules::{messages::CHECK, prelude::*};

pub static RULE: Rule = Rule {
    id: "task-request-invalid",
    party: Some(Client),
    also: Some(Info),
    revisions: V2025_11_25..=V2026_07_28,
    fires: "2025-11-25: a tool that requires a task is called without one, or a task is asked of a server or tool that offers none. 2026-07-28: `Mcp-Name` is not the `taskId` of a request about a task. Info where the server serves the request all the same.",
    symptom: "The tool always fails for this client, or polls reach a replica that does not know the task.",
    expected: "Tasks are used where they are offered",
    fix: "Follow the tool's execution.taskSupport. A server that must serve clients without tasks makes it optional.",
    needs: "a tool list and then a call that concerns a task, or a modern request about a task",
    spec: Some("2025-11-25/basic/utilities/tasks#tool-level-negotiation"),
    hooks: &[Hook::TaskAnswer(judge)],
    ..Rule::of(&CHECK)
};

fn judge(cx: &Cx, answer: &Answer) -> Verdict {
    // The probe runs no tasks, and its user has named the tool.
    if cx.settings.client_is_probe {
        return NotChecked;
    }
    let checked =
        if cx.revision().is_modern() { routing_fault(cx, answer.call) } else { negotiation_fault(cx, answer.call) };
    let Some(fault) = checked else { return NotChecked };
    let Some(finding) = fault else { return Pass };
    if matches!(answer.outcome, Outcome::Ok | Outcome::Unfinished) {
        finding.severity(Info).into()
    } else {
        finding.into()
    }
}

/// `None` without evidence.
fn routing_fault(cx: &Cx, call: &Call) -> Option<Option<Finding>> {
    let TaskUse::Names(task) = call.task else { return None };
    if cx.facts.transport != Transport::Streamable {
        return None;
    }
    let problem = match cx.facts.request.headers.get(headers::NAME).and_then(mirror::decode) {
        Some(name) if Json::text_digest(&name) == task => return Some(None),
        // An export may mask the id in one place and not in the other.
        Some(_) if cx.settings.source == Source::Recording => return None,
        Some(_) => "is not",
        None => "is missing; it must be",
    };
    let message = format!("In {}, the Mcp-Name header {problem} the value of /params/taskId", call.method.name());
    Some(Some(
        Finding::new(message).fix("Send the task's id as Mcp-Name, by which gateways find the replica that runs it."),
    ))
}

/// `None` without evidence.
fn negotiation_fault(cx: &Cx, call: &Call) -> Option<Option<Finding>> {
    let (tool, declared) = (call.listed_tool()?, call.server_capabilities?);
    let problem = match (call.task == TaskUse::Asks, tool.task_support) {
        (true, _) if !declared.has(TOOL_TASKS) => "has /params/task, but the server did not declare tasks for tools",
        // The list that an export rebuilds has no `execution`.
        (true, TaskSupport::Forbidden) if cx.settings.source == Source::Recording => return None,
        (true, TaskSupport::Forbidden) => "has /params/task, but the tool does not run as a task",
        (false, TaskSupport::Required) if declared.has(TOOL_TASKS) => "lacks /params/task, which the tool requires",
        _ => return Some(None),
    };
    Some(Some(Finding::new(format!("The call {problem} {}", call.list.age_note()))))
}
