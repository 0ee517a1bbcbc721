//! Calls as spans and violations as log records, by OpenTelemetry's semantic conventions for MCP.

use std::time::SystemTime;

use itertools::Itertools;
use opentelemetry::{
    Context, InstrumentationScope, KeyValue,
    logs::{self, LogRecord, Logger},
    trace::{Event, SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceId, TraceState},
};
use opentelemetry_sdk::{
    logs::{SdkLogRecord, SdkLogger},
    trace::{SamplingDecision, ShouldSample, SpanData, SpanEvents, SpanLinks},
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::SpanSource;
use crate::{
    audit::{Outcome, rule::Severity},
    output::{CallId, CallSummary, Record, Redacted},
    protocol::method::Method,
};

const VIOLATION: &str = "mcp_lookout.violation";

/// The ids of a call's span. They follow from its own, so that a violation's record can name the span before it exists.
fn span_ids(call: CallId, callers_trace: Option<&Redacted>) -> (TraceId, SpanId) {
    let digest = Sha256::digest(call.to_string());
    let (mut trace, mut span) = ([0; 16], [0; 8]);
    trace.copy_from_slice(&digest[..16]);
    span.copy_from_slice(&digest[16..24]);
    (trace_id(callers_trace).unwrap_or(TraceId::from_bytes(trace)), SpanId::from_bytes(span))
}

fn trace_id(text: Option<&Redacted>) -> Option<TraceId> {
    TraceId::from_hex(text?).ok().filter(|id| *id != TraceId::INVALID)
}

/// `None` if the sampler leaves it out.
pub fn span(source: &SpanSource, sampler: &dyn ShouldSample, scope: &InstrumentationScope) -> Option<SpanData> {
    let call = &source.call;
    let (trace, own) = span_ids(call.id, call.trace_id.as_ref());
    let parent = trace_id(call.trace_id.as_ref()).and(call.parent_span_id.as_ref());
    let parent = parent.and_then(|id| SpanId::from_hex(id).ok()).filter(|id| *id != SpanId::INVALID);
    let flags = TraceFlags::default().with_sampled(source.is_sampled);
    let remote =
        |id| Context::new().with_remote_span_context(SpanContext::new(trace, id, flags, true, TraceState::NONE));
    let name = call.subject.title();
    let sampling = sampler.should_sample(parent.map(remote).as_ref(), trace, &name, &SpanKind::Server, &[], &[]);
    if sampling.decision != SamplingDecision::RecordAndSample {
        return None;
    }
    let mut events = SpanEvents::default();
    events.events.extend(source.violations.iter().map(event));
    Some(SpanData {
        span_context: SpanContext::new(trace, own, TraceFlags::SAMPLED, false, TraceState::NONE),
        parent_span_id: parent.unwrap_or(SpanId::INVALID),
        parent_span_is_remote: parent.is_some(),
        span_kind: SpanKind::Server,
        name: name.into(),
        start_time: call.started().into(),
        end_time: call.timestamp.into(),
        attributes: attributes(call),
        dropped_attributes_count: 0,
        events,
        links: SpanLinks::default(),
        status: status(call),
        instrumentation_scope: scope.clone(),
    })
}

fn attributes(call: &CallSummary) -> Vec<KeyValue> {
    let (subject, conclusion) = (&call.subject, &call.conclusion);
    let owned = |text: &Option<Redacted>| text.as_deref().map(str::to_owned);
    let is_tool_call = subject.method.as_deref() == Some(Method::CallTool.name());
    let error_code = conclusion.error_code.map(|code| code.to_string());
    let error_type = match conclusion.outcome.0 {
        Some(Outcome::ProtocolError) if error_code.is_some() => error_code.clone(),
        Some(Outcome::HttpError | Outcome::Throttled) => conclusion.status.map(|status| status.to_string()),
        _ => None,
    };
    let error_type = error_type.unwrap_or_else(|| conclusion.outcome.name().into());
    let is_http = subject.http_method.is_some();
    let texts = [
        ("mcp.method.name", owned(&subject.method)),
        ("gen_ai.tool.name", owned(&subject.tool)),
        ("gen_ai.operation.name", is_tool_call.then(|| "execute_tool".into())),
        ("jsonrpc.request.id", owned(&call.request_id)),
        ("error.type", conclusion.outcome.is_failure().then_some(error_type)),
        ("rpc.response.status_code", error_code),
        ("mcp.protocol.version", owned(&subject.revision)),
        ("mcp.session.id", call.session.map(|session| session.to_string())),
        ("network.transport", Some(if is_http { "tcp" } else { "pipe" }.into())),
        ("network.protocol.name", is_http.then(|| "http".into())),
        ("mcp_lookout.call", Some(call.id.to_string())),
        ("mcp_lookout.upstream", Some(subject.upstream.to_string())),
        ("mcp_lookout.client", owned(&subject.client)),
        ("mcp_lookout.outcome", Some(conclusion.outcome.name().into())),
        ("mcp_lookout.rules", conclusion.severity.map(|_| conclusion.rules.iter().join(","))),
    ];
    let mut attributes = Vec::from_iter(texts.into_iter().filter_map(|(name, text)| Some(KeyValue::new(name, text?))));
    attributes.extend(conclusion.status.map(|status| KeyValue::new("http.response.status_code", i64::from(status))));
    attributes
}

/// Only a JSON-RPC error's message is given. The text of a tool's error or of an error page is part of a body.
fn status(call: &CallSummary) -> Status {
    match &call.error {
        _ if !call.conclusion.outcome.is_failure() => Status::Unset,
        Some(message) if call.conclusion.error_code.is_some() => Status::error(message.to_string()),
        _ => Status::error(call.conclusion.outcome.name()),
    }
}

fn event(violation: &Record) -> Event {
    let texts = [
        ("mcp_lookout.rule", &*violation.rule),
        ("mcp_lookout.severity", violation.severity.name()),
        ("mcp_lookout.party", violation.party.name()),
        ("mcp_lookout.message", &*violation.message),
        ("mcp_lookout.fix", &*violation.fix),
    ];
    let attributes = texts.map(|(name, text)| KeyValue::new(name, text.to_owned()));
    Event::new(VIOLATION, violation.timestamp.into(), attributes.into(), 0)
}

/// Its body is the message, and the log's other fields are its attributes.
pub fn log_record(violation: &Record, logger: &SdkLogger) -> SdkLogRecord {
    let (number, text) = match violation.severity {
        Severity::Info => (logs::Severity::Info, "INFO"),
        Severity::Warning => (logs::Severity::Warn, "WARN"),
        Severity::Error => (logs::Severity::Error, "ERROR"),
    };
    let mut record = logger.create_log_record();
    record.set_event_name(VIOLATION);
    record.set_timestamp(violation.timestamp.into());
    record.set_observed_timestamp(SystemTime::now());
    record.set_severity_number(number);
    record.set_severity_text(text);
    record.set_body(violation.message.to_string().into());
    // A request that was no call has no span.
    if let Some(call) = violation.call
        && violation.method.is_some()
    {
        let (trace, span) = span_ids(call, violation.trace_id.as_ref());
        record.set_trace_context(trace, span, None);
    } else if let Some(trace) = trace_id(violation.trace_id.as_ref()) {
        record.set_trace_context(trace, SpanId::INVALID, None);
    }
    let Ok(Value::Object(fields)) = serde_json::to_value(violation) else { return record };
    for (name, value) in fields {
        let key = match name.as_str() {
            "timestamp" | "level" | "message" | "trace_id" => continue,
            "method" => "mcp.method.name".into(),
            "tool" => "gen_ai.tool.name".into(),
            "request_id" => "jsonrpc.request.id".into(),
            "revision" => "mcp.protocol.version".into(),
            "session" => "mcp.session.id".into(),
            "status" => "http.response.status_code".into(),
            _ => format!("mcp_lookout.{name}"),
        };
        match value {
            Value::String(text) => record.add_attribute(key, text),
            Value::Number(number) => record.add_attribute(key, number.as_i64().unwrap_or_default()),
            _ => {}
        }
    }
    record
}
