//! Decides what the record keeps of one upstream's calls. It runs on the threads that carry traffic, so it does little.

use std::{collections::VecDeque, sync::Arc};

use http::header;
use memchr::memmem;
use parking_lot::Mutex;

use super::{
    CallId, CallOutcome, CallRecord, CallSummary, Conclusion, Shelf,
    capture::{RawCapture, is_withheld, milliseconds},
    draft::{Draft, EndedCall, Unmasked},
    subjects::Subjects,
};
use crate::{
    audit::{CallNumber, Capture, FinishedCall, Kind, LazySecrets, Time, Violation},
    output::Redacted,
    protocol::{headers, jsonrpc::Id},
    rules,
    util::worker::Priority,
};

/// Bytes a second and bytes at once. Masking is slow, and a flood of like calls teaches nothing new.
const FAILED_RATE: (f64, f64) = (1024.0 * 1024.0, 8.0 * 1024.0 * 1024.0);
const FLAGGED_RATE: (f64, f64) = (64.0 * 1024.0, 1024.0 * 1024.0);
/// About what a violation's text weighs.
const VIOLATION_BYTES: usize = 1024;
const REMEMBERED_CITATIONS: usize = 128;
/// An id this short is no secret, and a longer one is searched for by runs of this length.
const SHORT_ID: usize = 8;
const LONGEST_PLAIN_ID: usize = 40;

pub struct Intake {
    pub run: u64,
    /// Keeps a caller's address from being guessed from its hash.
    salt: u64,
    record: Arc<CallRecord>,
    subjects: Subjects,
    /// The calls that the latest lines of the log name.
    cited: Mutex<VecDeque<CallNumber>>,
    failed: Mutex<TokenBucket>,
    flagged: Mutex<TokenBucket>,
}

impl Intake {
    pub fn new(upstream: &str, record: Arc<CallRecord>) -> Self {
        Self {
            run: CallId::new_run(),
            salt: CallId::new_run(),
            record,
            subjects: Subjects::new(upstream),
            cited: Mutex::default(),
            failed: Mutex::new(TokenBucket::new(FAILED_RATE)),
            flagged: Mutex::new(TokenBucket::new(FLAGGED_RATE)),
        }
    }

    pub fn record(&self) -> &CallRecord {
        &self.record
    }

    /// What counts as a secret may have changed.
    pub fn reconfigured(&self) {
        self.subjects.forget();
    }

    pub fn cite(&self, number: CallNumber) {
        let mut cited = self.cited.lock();
        cited.truncate(REMEMBERED_CITATIONS - 1);
        cited.push_front(number);
    }

    /// `violations` are those that no silence covers. `is_revision` if the call is open, or was noted before.
    pub fn note(&self, finished: &FinishedCall, violations: &[&Violation], is_revision: bool, secrets: LazySecrets) {
        let shelf = if !violations.is_empty() && self.cited.lock().contains(&finished.number) {
            Shelf::Cited
        } else if finished.outcome.is_failure() || finished.is_open {
            Shelf::Failed
        } else {
            Shelf::Rest
        };
        if shelf == Shelf::Rest && violations.is_empty() && !is_always_recorded(finished) {
            return;
        }
        let summary = self.summary(finished, violations, secrets);
        let mut bytes = summary.heap_bytes();
        let detail_bytes = self.room_for_detail(finished, shelf, violations.len());
        let mut unmasked = None;
        if detail_bytes.is_some() || finished.error.is_some() || !has_plain_ids(&summary, finished) {
            let error = if is_withheld(finished) { None } else { finished.error.map(|error| error.text.clone()) };
            let mut text = Unmasked { secrets: secrets(), error, violations: Vec::new(), capture: None };
            if detail_bytes.is_some() {
                text.violations = violations.iter().copied().cloned().collect();
                text.capture = (finished.settings.capture != Capture::Off).then(|| RawCapture::of(finished));
            }
            bytes += size_of::<Unmasked>() + text.secrets.weight() + detail_bytes.unwrap_or_default();
            unmasked = Some(Box::new(text));
        }
        let is_sampled = finished.trace.is_none_or(|trace| trace.is_sampled);
        let ended_call = (!is_revision && finished.call.is_some()).then_some(EndedCall { is_sampled });
        self.record.add_call(Draft { summary, shelf, ended_call, unmasked }, bytes);
    }

    /// The size of its violations and capture, if they are to be kept.
    fn room_for_detail(&self, finished: &FinishedCall, shelf: Shelf, violations: usize) -> Option<usize> {
        let capture = finished.settings.capture;
        let wants_capture = capture == Capture::All || (capture == Capture::Failures && shelf != Shelf::Rest);
        if !wants_capture && violations == 0 {
            return None;
        }
        let captured = if capture == Capture::Off { 0 } else { RawCapture::size_of(finished) };
        let bytes = captured + violations * VIOLATION_BYTES;
        let is_allowed =
            |bucket: &Mutex<TokenBucket>| capture == Capture::All || bucket.lock().take(bytes, finished.ended);
        // Details give way before summaries of the same shelf do.
        let has_room = match shelf {
            Shelf::Cited => true,
            Shelf::Failed => is_allowed(&self.failed) && self.record.has_room(Priority::Low),
            Shelf::Rest => is_allowed(&self.flagged) && self.record.has_room(Priority::Spare),
        };
        if !has_room {
            self.record.meters.captures_skipped.inc();
            return None;
        }
        Some(bytes)
    }

    /// Its ids are not masked yet, and it lacks its error.
    fn summary(&self, finished: &FinishedCall, violations: &[&Violation], secrets: LazySecrets) -> CallSummary {
        let mut conclusion = Conclusion {
            outcome: CallOutcome((!finished.is_open).then_some(finished.outcome)),
            status: finished.http.as_ref().and_then(|http| Some(http.status?.as_u16())),
            error_code: finished.error.and_then(|error| error.code),
            rules: Vec::new(),
            severity: None,
            parties: Vec::new(),
        };
        for violation in violations {
            conclusion.add_violation(rules::CATALOGUE.rules[violation.rule].id, violation.severity, violation.party);
        }
        let request_id = finished.call.map(|call| match &call.id {
            Id::Text(text) => Redacted::own(text),
            Id::Number(number) => Redacted::own(itoa::Buffer::new().format(*number)),
            other => Redacted::own(&other.to_string()),
        });
        CallSummary {
            id: CallId { run: self.run, number: finished.number },
            timestamp: finished.ended,
            subject: self.subjects.of(finished, secrets),
            conclusion,
            duration_ms: milliseconds(finished.duration()),
            error: None,
            exchange: finished.number.exchange,
            request_id,
            session: if finished.facts.is_http() { finished.caller.session() } else { None },
            caller: finished.caller.agent().with(self.salt),
            trace_id: finished.trace.map(|trace| Redacted::own(&trace.trace_id())),
            parent_span_id: finished.trace.and_then(|trace| trace.parent_span_id()).as_deref().map(Redacted::own),
            request_bytes: finished.request_bytes,
            response_bytes: finished.response_bytes,
            captured: false,
        }
    }
}

fn is_always_recorded(finished: &FinishedCall) -> bool {
    let kind = finished.facts.kind;
    finished.call.is_some() || kind.is_sign_in() || (kind == Kind::Mcp && finished.settings.capture == Capture::All)
}

/// Whether its ids are counters, UUIDs or trace ids that nothing else in the request quotes, and so need no masking.
fn has_plain_ids(summary: &CallSummary, finished: &FinishedCall) -> bool {
    let (settings, request) = (finished.settings, &finished.facts.request);
    let is_plain = |id: &Redacted| {
        if id.len() > LONGEST_PLAIN_ID || !id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            return false;
        }
        if id.len() < SHORT_ID {
            return true;
        }
        let ends = [&id[..SHORT_ID], &id[id.len() - SHORT_ID..]];
        let quotes = |text: &[u8]| ends.iter().any(|end| memmem::find(text, end.as_bytes()).is_some());
        let is_harmless = |name: &_| name == headers::TRACE_PARENT || name == header::ACCEPT;
        settings.secret_patterns.is_empty()
            && settings.private_text.is_empty()
            && !request.headers.filter(|name| !is_harmless(name)).any(|(_, value)| quotes(value))
            && !request.uri.path_and_query().is_some_and(|target| quotes(target.as_str().as_bytes()))
    };
    [&summary.request_id, &summary.trace_id, &summary.parent_span_id].into_iter().flatten().all(is_plain)
}

struct TokenBucket {
    per_second: f64,
    burst: f64,
    tokens: f64,
    filled: Time,
}

impl TokenBucket {
    fn new((per_second, burst): (f64, f64)) -> Self {
        Self { per_second, burst, tokens: burst, filled: Time::default() }
    }

    fn take(&mut self, amount: usize, now: Time) -> bool {
        self.tokens = self.burst.min(self.tokens + (now - self.filled).as_secs_f64() * self.per_second);
        self.filled = self.filled.max(now);
        if self.tokens <= 0.0 {
            return false;
        }
        self.tokens -= amount as f64;
        true
    }
}
