//! Shows a message of the server to the rules of the features that it uses. A plain call meets none of them.

use super::Scope;
use crate::{
    audit::{
        Call, Outcome, TaskUse,
        rule::{Answer, InputRequest, TaskOccasion, TaskReport},
        tools::TaskSupport,
    },
    protocol::{
        Party,
        json::{Json, pointer_step},
        jsonrpc::{Invocation, URL_ELICITATION_REQUIRED},
        method::Method,
    },
};

/// Of the tasks or input requests in one message.
const MAX_ITEMS: usize = 100;

pub fn judge_invocation(scope: &mut Scope, call: Option<&Call>, message: &Invocation) {
    match message.method {
        Method::TaskStatus | Method::TaskChanged => {
            judge_task(scope, call, message.params, "/params".into(), TaskOccasion::Notified);
        }
        // From 2026-07-28 on such a request is a fault, whatever it holds.
        Method::Sample | Method::Elicit | Method::ListRoots
            if !scope.scene(Party::Server, call).revision(Party::Server).is_modern() =>
        {
            judge_input_request(scope, call, message.method, message.params, "/params".into());
        }
        _ => {}
    }
}

pub fn judge_answer(scope: &mut Scope, answer: &Answer) {
    let (hooks, call) = (scope.hooks(), answer.call);
    let asks_for_input = answer.outcome == Outcome::Unfinished && answer.fields.result_type.is("input_required");
    let requires_task = call.listed_tool().is_some_and(|tool| tool.task_support == TaskSupport::Required);
    let mut judge = |hooks| drop(scope.judge::<Answer>(hooks, Party::Server, Some(call), answer));
    if answer.fields.structured.exists() {
        judge(&hooks.structured[..]);
    }
    if is_about_resources(answer) {
        judge(&hooks.resources[..]);
    }
    if asks_for_input || call.retry.is_some() {
        judge(&hooks.round[..]);
    }
    if requires_task || call.task != TaskUse::None {
        judge(&hooks.task_answer[..]);
    }
    if call.skipped.is_some() {
        judge(&hooks.premature[..]);
    }
    match answer.body {
        Ok(result) if asks_for_input => judge_input_requests(scope, Some(call), result, "/result"),
        Ok(result) => judge_tasks(scope, answer, result),
        Err(failure) if failure.code == URL_ELICITATION_REQUIRED && call.revision.is_legacy() => {
            for (index, params) in failure.json.get("data").get("elicitations").items().take(MAX_ITEMS).enumerate() {
                let pointer = format!("/error/data/elicitations/{index}");
                judge_input_request(scope, Some(call), Method::Elicit, params, pointer);
            }
        }
        Err(_) => {}
    }
}

fn is_about_resources(answer: &Answer) -> bool {
    let is_link = |block: Json| block.get("type").is("resource_link");
    matches!(answer.call.method, Method::ListResources | Method::ReadResource)
        || (!answer.texts.is_all_text() && answer.fields.content.items().take(MAX_ITEMS).any(is_link))
}

fn judge_tasks(scope: &mut Scope, answer: &Answer, result: Json) {
    let call = Some(answer.call);
    let (task, pointer, occasion) = match answer.call.method {
        Method::GetTask => (result, "/result", TaskOccasion::Polled),
        Method::CancelTask if answer.call.revision.is_legacy() => (result, "/result", TaskOccasion::Cancelled),
        Method::ListTasks => {
            for (index, task) in result.get("tasks").items().take(MAX_ITEMS).enumerate() {
                judge_task(scope, call, task, format!("/result/tasks/{index}"), TaskOccasion::Polled);
            }
            return;
        }
        _ if answer.outcome != Outcome::Unfinished => return,
        _ if answer.fields.result_type.is("task") => (result, "/result", TaskOccasion::Created),
        _ => (answer.fields.task, "/result/task", TaskOccasion::Created),
    };
    judge_task(scope, call, task, pointer.into(), occasion);
}

fn judge_task(scope: &mut Scope, call: Option<&Call>, task: Json, pointer: String, occasion: TaskOccasion) {
    if !task.get("taskId").is_string() {
        return;
    }
    judge_input_requests(scope, call, task, &pointer);
    scope.judge(&scope.hooks().task, Party::Server, call, &TaskReport { task, pointer, occasion });
}

/// `holder` is the object that may have `inputRequests`, and `pointer` is its place.
fn judge_input_requests(scope: &mut Scope, call: Option<&Call>, holder: Json, pointer: &str) {
    for (key, request) in holder.get("inputRequests").members().take(MAX_ITEMS) {
        let Some(method) = request.get("method").str() else { continue };
        let pointer = format!("{pointer}/inputRequests/{}/params", pointer_step(&key));
        judge_input_request(scope, call, Method::parse(&method), request.get("params"), pointer);
    }
}

fn judge_input_request(scope: &mut Scope, call: Option<&Call>, method: Method, params: Json, pointer: String) {
    scope.judge(&scope.hooks().input_request, Party::Server, call, &InputRequest { method, params, pointer });
}
