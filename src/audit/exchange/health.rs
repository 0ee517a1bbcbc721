//! Holds a finished call against its tool's past, and the server's version against the one before.

use super::Scope;
use crate::{
    audit::{
        Call, Observation, Outcome,
        health::{EndedCall, ToolRun},
    },
    protocol::Party,
};

pub fn assess_tool(scope: &mut Scope, call: &mut Call, outcome: Outcome, is_throttled: bool) {
    let Some(tool) = &call.tool else { return };
    let (source, now) = (scope.settings().source, scope.now());
    let ended = EndedCall { facts: &scope.facts, call, outcome, is_throttled, source, now };
    let Some(sample) = ended.sample(&|| scope.secrets()) else { return };
    let waited = ended.took();
    let (run, assessment) = scope.memory().tools.upsert(scope.facts.tool_key(tool), now, |tool| tool.note(sample, now));
    call.run = Some(ToolRun { waited, ..run });
    scope.judge(&scope.hooks().health, Party::Server, Some(call), &assessment);
}

/// The response to `call` has named the server.
pub fn note_server(scope: &mut Scope, call: &Call) {
    let Some(name) = &call.server else { return };
    let server = scope.server();
    if !server.set_name(name) {
        return;
    }
    let masked = scope.secrets().mask(name.name_and_version()).into();
    let Some(change) = server.versions.note(masked, scope.now()) else { return };
    scope.observe(Observation::ServerChanged);
    scope.judge(&scope.hooks().server_change, Party::Server, Some(call), &change);
}
