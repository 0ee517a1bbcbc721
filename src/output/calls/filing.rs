//! The record's own thread. It masks each call, files it in memory, and passes it on to the disk, the log and OTLP.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{CallMemory, CallSummary, Detail, RecordMeters, Shelf, StoredCall, Traffic, draft::Draft};
use crate::{
    audit::{Capture, Key, Secrets, Time, tools::Toolset},
    output::{
        Record, RecordKind, Redacted,
        disk::{Change, Disk, HeldList},
        log::Log,
        otlp::Otlp,
    },
};

#[expect(clippy::large_enum_variant, reason = "nearly all are calls, and a box would cost each an allocation")]
pub enum Arrival {
    Call(Draft),
    /// A line of the violation log.
    Violation(Arc<Record>),
    List(Box<Listing>),
}

/// A caller's tool list, not masked yet.
pub struct Listing {
    pub upstream: Redacted,
    pub holder: Key,
    pub toolset: Arc<Toolset>,
    pub secrets: Secrets,
    pub seen: Time,
}

/// Where calls are kept and sent.
pub struct Destinations {
    pub memory: Mutex<CallMemory>,
    pub traffic: Mutex<Traffic>,
    pub disk: Option<Disk>,
    pub otlp: Option<Otlp>,
    pub log: Arc<Log>,
    pub logged_calls: Capture,
}

pub struct Filing {
    to: Arc<Destinations>,
    meters: RecordMeters,
    /// The last list that was masked, by its content. Most callers have the same.
    masked_list: Option<(u64, Arc<str>)>,
}

impl Filing {
    pub fn new(to: Arc<Destinations>, meters: RecordMeters) -> Self {
        Self { to, meters, masked_list: None }
    }

    pub fn take(&mut self, arrivals: &mut Vec<Arrival>) {
        for arrival in arrivals.drain(..) {
            match arrival {
                Arrival::Call(draft) => self.call(draft),
                Arrival::Violation(record) => self.violation(record),
                Arrival::List(listing) => self.list(*listing),
            }
        }
        self.meters.memory_bytes.set(self.to.memory.lock().bytes() as i64);
    }

    fn call(&self, mut draft: Draft) {
        let detail = draft.mask();
        let Draft { summary, shelf, ended_call, .. } = draft;
        if let Some(ended) = ended_call {
            self.to.traffic.lock().count(&summary);
            if let Some(otlp) = &self.to.otlp {
                otlp.call(&summary, &detail.violations, ended.is_sampled);
            }
        }
        let outcome = summary.conclusion.outcome;
        let is_wanted_in_log = match self.to.logged_calls {
            Capture::Off => false,
            Capture::Failures => outcome.is_failure() || !summary.conclusion.rules.is_empty(),
            Capture::All => true,
        };
        let (call, is_news) = self.file(shelf, summary, detail);
        if is_wanted_in_log && is_news && !outcome.is_open() {
            self.to.log.write_call(call.summary.clone());
        }
    }

    /// A finding may be made after its call has ended, as when a client never comes back.
    fn violation(&self, record: Arc<Record>) {
        let known = record.call.and_then(|id| self.to.memory.lock().get(id).cloned());
        if let Some(call) = known {
            let (mut summary, mut detail) = (call.summary.clone(), call.detail());
            add_violation(&mut summary, &mut detail, &record);
            self.file(Shelf::Cited, summary, detail);
        }
        if let Some(otlp) = &self.to.otlp {
            otlp.violation(record.clone());
        }
        if let Some(disk) = &self.to.disk {
            disk.write(Change::Violation(record));
        }
    }

    /// What was known of the call before stays. Also returns false if it had ended before.
    fn file(&self, mut shelf: Shelf, mut summary: CallSummary, mut detail: Detail) -> (Arc<StoredCall>, bool) {
        let mut memory = self.to.memory.lock();
        let mut kept_position = None;
        if let Some(earlier) = memory.get(summary.id) {
            let known = earlier.detail();
            for violation in &known.violations {
                add_violation(&mut summary, &mut detail, violation);
            }
            detail.capture = detail.capture.or(known.capture);
            summary.captured = detail.capture.is_some();
            if earlier.shelf == Shelf::Cited {
                shelf = Shelf::Cited;
            }
            // One that was open moves to the end, where whoever follows the record will see it again.
            if !earlier.summary.conclusion.outcome.is_open() {
                kept_position = Some(earlier.position);
            }
        }
        let position = kept_position.unwrap_or_else(|| memory.next_position(&summary));
        let call = Arc::new(StoredCall::new(position, shelf, summary, &detail));
        memory.insert(call.clone());
        drop(memory);
        if let Some(disk) = &self.to.disk {
            disk.write(Change::Call(call.clone()));
        }
        (call, kept_position.is_none())
    }

    fn list(&mut self, Listing { upstream, holder, toolset, secrets, seen }: Listing) {
        let Some(disk) = &self.to.disk else { return };
        self.masked_list.take_if(|(content, _)| *content != toolset.content);
        let (_, json) = self.masked_list.get_or_insert_with(|| (toolset.content, toolset.masked_json(&secrets).into()));
        let fingerprint = toolset.fingerprint().to_owned();
        disk.write(Change::List(HeldList { upstream, holder, fingerprint, json: json.clone(), seen }));
    }
}

fn add_violation(summary: &mut CallSummary, detail: &mut Detail, record: &Record) {
    let is_known = detail.violations.iter().any(|known| known.rule == record.rule && known.tool == record.tool);
    if record.event == RecordKind::Violation && !is_known {
        summary.conclusion.add_violation(&record.rule, record.severity, record.party);
        detail.violations.push(Record { suppressed: 0, ..record.clone() });
    }
}
