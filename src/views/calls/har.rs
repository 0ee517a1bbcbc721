//! Calls as a HAR file, which browsers open and `replay` audits.
//!
//! Rules judge a call against its session and its tool list, so entries marked `_rebuilt` bring those back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{exchange, rebuilt};
use crate::audit::{Outcome, Time};
use crate::output::{Body, CallSummary, Captured, EndKind, EventKind, Header, Message, RecordedCall};
use crate::protocol::headers::{JSON, METHOD, SESSION};
use crate::protocol::method::Method;
use crate::protocol::revision::Revision;
use crate::protocol::secrets::MARK;
use crate::util::text::visible_json;

/// Between a rebuilt entry and the next.
const REBUILT_GAP: Duration = Duration::from_millis(5);

struct Exported<'a> {
    call: &'a RecordedCall,
    capture: &'a Captured,
    url: &'a str,
}

/// Fails if the call is not one that HAR can hold.
pub fn of_one(call: &RecordedCall) -> Result<String> {
    exchange(call)?;
    Ok(of_all(std::slice::from_ref(call)).0)
}

/// Also gives the number of calls that it holds.
pub fn of_all(calls: &[RecordedCall]) -> (String, usize) {
    let exportable =
        calls.iter().filter_map(|call| exchange(call).ok().map(|(capture, url)| Exported { call, capture, url }));
    let all = exportable.sorted_by_key(|one| started(&one.call.summary)).collect_vec();
    let mut lists = BTreeMap::new();
    let (mut entries, mut exchanges, mut greeted, mut listed) =
        (Vec::new(), HashSet::default(), HashSet::default(), HashSet::default());
    for one in &all {
        let summary = &one.call.summary;
        // The calls of a batch share their exchange.
        if !exchanges.insert((summary.id.run, summary.exchange)) {
            continue;
        }
        let conversation = (&summary.subject.upstream, summary.session.unwrap_or(summary.caller));
        let mut earlier = Vec::new();
        if greeted.insert(conversation) {
            earlier.extend(one.handshake());
        }
        let needs_list = one.capture.tool_definition.is_some() || one.capture.unlisted;
        if one.whole_list().is_some() {
            listed.insert(conversation);
        } else if needs_list && listed.insert(conversation) {
            let upstream = &summary.subject.upstream;
            let tools = lists.entry(upstream).or_insert_with(|| tools_of(&all, upstream));
            earlier.push(one.rebuilt_call(Method::ListTools, json!({"tools": tools})));
        }
        for (steps_before, mut entry) in (1..=earlier.len() as u32).rev().zip(earlier) {
            let before = started(summary).date_before(REBUILT_GAP * steps_before);
            entry["startedDateTime"] = json!(before);
            entries.push(entry);
        }
        entries.push(one.entry());
    }
    let fired = BTreeSet::from_iter(all.iter().flat_map(|one| &one.call.summary.conclusion.rules));
    let creator = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    let har = json!({"log": {"version": "1.2", "creator": creator, "_fired": fired, "entries": entries}});
    (visible_json(&format!("{har:#}\n")), all.len())
}

/// One list for all of an upstream's calls, since lists that differ would look like a change.
fn tools_of(all: &[Exported], upstream: &str) -> Vec<Value> {
    let own = || all.iter().filter(|one| *one.call.summary.subject.upstream == *upstream);
    if let Some(tools) = own().find_map(Exported::whole_list) {
        return tools;
    }
    let mut tools = BTreeMap::new();
    for one in own().filter(|one| !one.capture.unlisted).sorted_by_key(|one| one.capture.tool_definition.is_none()) {
        if let Some(name) = one.call.summary.subject.tool.as_deref() {
            let anything = || json!({"name": name, "inputSchema": {"type": "object"}});
            tools.entry(name).or_insert_with(|| one.capture.tool_definition.clone().unwrap_or_else(anything));
        }
    }
    tools.into_values().collect()
}

impl Exported<'_> {
    fn entry(&self) -> Value {
        let (summary, capture) = (&self.call.summary, self.capture);
        let method = summary.subject.http_method.as_deref().unwrap_or_default();
        let whole = |text: String, bytes: u64| Body { cut: bytes > 0, bytes: bytes as usize, text };
        let sent = capture.request.body.clone().unwrap_or_else(|| whole(String::new(), summary.request_bytes));
        let (events, arrivals) = stream(capture, summary.id);
        let received = match &capture.response.body {
            _ if !capture.events.is_empty() => events,
            Some(body) => body.clone(),
            None => whole(String::new(), summary.response_bytes),
        };
        let request = Message { headers: self.with_stand_ins(&capture.request.headers), body: Some(sent) };
        let response = Message { headers: capture.response.headers.clone(), body: Some(received) };
        let mut entry = entry(method, self.url, &request, summary.conclusion.status, &response);
        let waited = capture.response_ms.unwrap_or(summary.duration_ms).min(summary.duration_ms);
        entry["startedDateTime"] = json!(started(summary));
        entry["time"] = json!(summary.duration_ms);
        entry["timings"] = json!({"send": 0, "wait": waited, "receive": summary.duration_ms - waited});
        entry["comment"] = json!(format!("call {}", summary.id));
        entry["_endpoint"] = json!(capture.endpoint.as_deref().unwrap_or(self.url));
        entry["_arrivals"] = json!(arrivals);
        entry["_ending"] = match (summary.conclusion.outcome.0, &capture.ending) {
            // Its cancellation is not in the file, so the server would seem to have left it unanswered.
            (Some(Outcome::Abandoned), _) => json!({"kind": EndKind::ClientGone}),
            (_, Some(ending)) => json!(ending),
            (None, None) => json!({"kind": EndKind::Aborted}),
            // A call ends with its response, which may be before its stream does.
            (Some(_), None) => json!({"kind": EndKind::Complete}),
        };
        entry
    }

    /// If every credential were the same word, all callers would be one, and each masked text an echo of it.
    fn with_stand_ins(&self, headers: &[Header]) -> Vec<Header> {
        let mut headers = headers.to_vec();
        for header in headers.iter_mut().filter(|header| header.value.ends_with(MARK)) {
            header.value = header.value.replace(MARK, &format!("stand-in-{}", self.call.summary.caller));
        }
        headers
    }

    /// The tools, if this call fetched them all.
    fn whole_list(&self) -> Option<Vec<Value>> {
        if self.call.summary.subject.method.as_deref() != Some(Method::ListTools.name()) {
            return None;
        }
        let last_event = self.capture.events.iter().rev().find_map(|event| event.data());
        let response = parsed(self.capture.response.body.as_ref().or(last_event))?;
        let is_whole = parsed(self.capture.request.body.as_ref())?["params"]["cursor"].is_null()
            && response["result"]["nextCursor"].is_null();
        if is_whole { response["result"]["tools"].as_array().cloned() } else { None }
    }

    fn handshake(&self) -> Vec<Value> {
        let Some(handshake) = &self.capture.handshake else { return Vec::new() };
        if self.is_modern() {
            return vec![self.rebuilt_call(Method::Discover, handshake.result.clone())];
        }
        let headers = self.with_stand_ins(&rebuilt::request_headers(self.capture));
        let first = rebuilt::handshake_headers(&headers);
        let mut initialize = self.rebuilt(first, rebuilt::initialize(handshake), Some(&handshake.result));
        if let (Some(session), Some(headers)) =
            (self.capture.request.header(SESSION.as_str()), initialize["response"]["headers"].as_array_mut())
        {
            headers.push(json!(rebuilt::header(SESSION.as_str(), session)));
        }
        vec![initialize, self.rebuilt(headers, rebuilt::initialized(), None)]
    }

    fn is_modern(&self) -> bool {
        self.call.summary.subject.revision.as_deref().map(Revision::parse).is_some_and(Revision::is_modern)
    }

    fn rebuilt_call(&self, method: Method, mut result: Value) -> Value {
        let mut headers = self.with_stand_ins(&rebuilt::request_headers(self.capture));
        let mut request = json!({"jsonrpc": "2.0", "id": "rebuilt", "method": method.name()});
        if self.is_modern() && result.is_object() {
            let call = parsed(self.capture.request.body.as_ref()).unwrap_or_default();
            request["params"] = json!({"_meta": call["params"]["_meta"]});
            headers.push(rebuilt::header(METHOD.as_str(), method.name()));
            result["resultType"] = json!("complete");
            result["ttlMs"] = json!(3_600_000);
            result["cacheScope"] = json!("private");
        }
        self.rebuilt(headers, request, Some(&result))
    }

    /// Without a result, it is a notification.
    fn rebuilt(&self, headers: Vec<Header>, message: Value, result: Option<&Value>) -> Value {
        let body = |text: String| Some(Body { bytes: text.len(), text, cut: false });
        let response = match result {
            Some(result) => Message {
                headers: vec![rebuilt::header("content-type", JSON)],
                body: body(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string()),
            },
            None => Message { headers: Vec::new(), body: body(String::new()) },
        };
        let status = if result.is_some() { 200 } else { 202 };
        let mut entry =
            entry("POST", self.url, &Message { headers, body: body(message.to_string()) }, Some(status), &response);
        entry["comment"] = json!("Rebuilt from what the proxy remembered. It was not sent in this form.");
        entry["_rebuilt"] = json!(true);
        entry
    }
}

/// From its end to the millisecond, as the API gives it, so that every export of a call is the same.
fn started(call: &CallSummary) -> Time {
    let ended = Duration::from_millis(call.timestamp.since_epoch().as_millis() as u64);
    Time::default() + ended.saturating_sub(call.duration())
}

fn parsed(body: Option<&Body>) -> Option<Value> {
    serde_json::from_str(&body?.text).ok()
}

/// The events as they would have been framed, and for each its time and the length of the text up to its end.
/// Event ids are not kept, so each gets a stand-in that no other call has.
fn stream(capture: &Captured, call: impl std::fmt::Display) -> (Body, Vec<(f64, usize)>) {
    let (mut text, mut arrivals) = (String::new(), Vec::new());
    let mut cut = false;
    let last_data = capture.events.iter().rposition(|event| event.data().is_some_and(|data| data.bytes > 0));
    for (index, event) in capture.events.iter().enumerate() {
        let lines = |data: &Body| format!("data: {}", data.text.replace('\n', "\ndata: "));
        match &event.kind {
            EventKind::Data { data, .. } if data.cut && Some(index) != last_data => {
                text += ": an event is left out\n\n"
            }
            EventKind::Data { name, has_id, data } => {
                if !name.is_empty() {
                    text += &format!("event: {name}\n");
                }
                if *has_id {
                    text += &format!("id: stand-in-{call}-{index}\n");
                }
                text += &lines(data);
                text += if data.cut { "" } else { "\n\n" };
                // What follows an `endpoint` event answers requests that are not in the file.
                cut = data.cut || (name == "endpoint" && Some(index) != last_data);
            }
            EventKind::Comment => text += ":\n\n",
            EventKind::Retry { delay_ms } => text += &format!("retry: {delay_ms}\n\n"),
            EventKind::Omitted { count } => text += &format!(": {count} events are left out\n\n"),
            EventKind::Unfinished { data } => text += &(lines(data) + "\n"),
            EventKind::Oversized => cut = true,
        }
        arrivals.push((event.at_ms, text.len()));
        if cut {
            break;
        }
    }
    (Body { bytes: text.len(), text, cut }, arrivals)
}

fn entry(method: &str, url: &str, request: &Message, status: Option<u16>, response: &Message) -> Value {
    let query = url::form_urlencoded::parse(url.split_once('?').map_or("", |(_, query)| query).as_bytes());
    let reason = status.and_then(|status| http::StatusCode::from_u16(status).ok()?.canonical_reason());
    let (mut sent, mut received) = (common_part(request), common_part(response));
    sent["method"] = json!(method);
    sent["url"] = json!(url);
    sent["queryString"] = query.map(|(name, value)| json!({"name": name, "value": value})).collect();
    if method == "POST" || request.body.as_ref().is_some_and(|body| body.bytes > 0) {
        sent["postData"] = content(request);
    }
    received["status"] = json!(status.unwrap_or(0));
    received["statusText"] = json!(reason.unwrap_or_default());
    received["content"] = content(response);
    received["redirectURL"] = json!(response.header("location").unwrap_or_default());
    json!({"time": 0, "timings": {"send": 0, "wait": 0, "receive": 0}, "cache": {}, "request": sent, "response": received})
}

fn common_part(message: &Message) -> Value {
    let mut headers = message.headers.clone();
    // Masking changes a body's length.
    if let Some(body) = message.body.as_ref().filter(|body| !body.cut)
        && let Some(length) = headers.iter_mut().find(|header| header.name == "content-length")
    {
        length.value = body.text.len().to_string();
    }
    json!({"httpVersion": "HTTP/1.1", "cookies": [], "headers": headers, "headersSize": -1, "bodySize": -1})
}

fn content(message: &Message) -> Value {
    let body = message.body.clone().unwrap_or_default();
    let size = if body.cut { body.bytes } else { body.text.len() };
    json!({"mimeType": message.header("content-type").unwrap_or_default(), "size": size, "text": body.text, "_cut": body.cut})
}
