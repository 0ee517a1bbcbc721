//! Holds a call against what the server has offered to its caller.

use std::sync::Arc;

use super::{Calls, Scope};
use crate::{
    audit::{
        Call, Listed, RivalTool,
        tools::{ArgumentCheck, SESSIONLESS_TRUST, Tool, Toolset},
    },
    protocol::{jsonrpc::Invocation, method::Method, mirror},
};

pub fn recall(scope: &mut Scope, calls: &mut Calls, call: &mut Call, request: &Invocation) {
    let (memory, now) = (scope.memory(), scope.now());
    call.view = scope.facts.view_key(call.revision);
    if let Some(cursor) = &mut call.cursor {
        cursor.walk = memory.walks.peek(call.view.with(cursor.key), Clone::clone);
    }
    let is_current = |since| scope.facts.caller.session().is_some() || now - since < SESSIONLESS_TRUST;
    let lists = memory.views.update(call.view, now, |view| {
        if let Some((declared, since)) = view.capabilities
            && is_current(since)
        {
            call.server_capabilities = Some(declared);
        }
        let held = view.tools.as_ref()?;
        if call.method != Method::CallTool || !is_current(held.fetched) {
            return None;
        }
        let toolset = held.toolset.upgrade()?;
        call.list.age = now - held.fetched;
        call.list.server = held.server;
        let rivals = held.lineup.rivals_of(&toolset);
        Some((toolset, rivals))
    });
    if let Some((toolset, rivals)) = lists.flatten()
        && !toolset.is_superseded()
    {
        find_tool(scope, calls, call, request, &toolset, &rivals);
    }
}

fn find_tool(
    scope: &mut Scope,
    calls: &mut Calls,
    call: &mut Call,
    request: &Invocation,
    toolset: &Toolset,
    rivals: &[Arc<Toolset>],
) {
    let Some(name) = request.fields.name.str() else { return };
    let Some(tool) = toolset.get(&name) else {
        if rivals.iter().all(|rival| rival.get(&name).is_none()) {
            call.listed = Listed::Absent;
        }
        return;
    };
    let size = call.request_bytes;
    let mut check_arguments = |toolset: &Toolset, tool: &Arc<Tool>| {
        // Of two tools with one name, either may be the one that runs.
        let is_ambiguous = toolset.duplicate.as_ref() == Some(&tool.name);
        let arguments = if is_ambiguous { None } else { Some(request.fields.arguments) };
        let (check, job) = ArgumentCheck::start(tool, arguments, size, scope.engine(), scope.now());
        if let Some(job) = job {
            calls.add_job(job);
        }
        check
    };
    call.listed = Listed::Present(tool.clone());
    call.arguments = check_arguments(toolset, tool);
    for rival in rivals {
        match rival.get(&name) {
            None => call.list.is_missing_elsewhere = true,
            Some(other) if other.is_defined_like(tool) => {}
            Some(other) => {
                call.list.rivals.push(RivalTool { tool: other.clone(), arguments: check_arguments(rival, other) });
            }
        }
    }
    scope.set_more_secrets(toolset.echoed.iter().cloned());
}

/// How a modern request's headers disagree with its body.
pub fn header_mismatch(scope: &Scope, call: &Call, request: &Invocation) -> Option<String> {
    let sent = &scope.facts.request.headers;
    if let Some(problem) = mirror::mismatch(sent, request) {
        return Some(problem);
    }
    let against = |tool: &Tool| mirror::parameter_mismatch(sent, request, &tool.mirrored);
    let problem = against(call.listed_tool()?)?;
    if call.list.rivals.iter().any(|rival| against(&rival.tool).is_none()) {
        return None;
    }
    Some(format!("{problem} {}", call.list.age_note()))
}
