//! A line on stderr for each finished call, at `--log-level debug`. It is for people, and its form may change.

use itertools::Itertools;
use tracing::Level;

use super::Redacted;
use crate::{
    audit::{FinishedCall, LazySecrets, Outcome},
    rules,
};

const MAX_CHARS: usize = 300;

pub fn log_call(upstream: &str, finished: &FinishedCall, secrets: LazySecrets) {
    if !tracing::enabled!(Level::DEBUG) {
        return;
    }
    let secrets = secrets();
    let text = |text: &str| Redacted::new(text, &secrets, MAX_CHARS).to_string();
    let id = |id: &str| Redacted::id(id, &secrets, MAX_CHARS).to_string();
    let FinishedCall { call, http, error, trace, .. } = finished;
    let rules = finished.violations.iter().map(|violation| rules::CATALOGUE.rules[violation.rule].id).join(",");
    tracing::debug!(
        upstream,
        exchange = finished.facts.id,
        caller = %finished.caller.id(),
        access = finished.caller.access().name(),
        client = finished.client.as_ref().map(|client| text(client.name_and_version())),
        server = finished.server.as_ref().map(|server| text(server.name_and_version())),
        http = http.as_ref().map(|http| text(&format!("{} {}", http.method, http.path))),
        status = http.as_ref().and_then(|http| Some(http.status?.as_u16())),
        method = call.map(|call| text(&call.method_name())),
        tool = call.and_then(|call| call.tool.as_deref()).map(text),
        outcome = Outcome::NAMES[finished.outcome as usize],
        code = error.and_then(|error| error.code),
        error = error.map(|error| text(&error.text)),
        request_bytes = finished.request_bytes,
        response_bytes = finished.response_bytes,
        duration = ?finished.duration(),
        trace_id = trace.map(|trace| id(&trace.trace_id())),
        parent_span_id = trace.and_then(|trace| trace.parent_span_id()).map(|span| id(&span)),
        rules = (!rules.is_empty()).then_some(rules),
        "finished"
    );
}
