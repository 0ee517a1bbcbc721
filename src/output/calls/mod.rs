//! The record of calls.
//!
//! `intake` chooses what to keep of a finished call, and makes a `draft` of it. On a thread of its own, `filing` masks
//! the draft and puts it in `memory`, where a `query` finds it.

mod capture;
mod detail;
mod draft;
mod filing;
mod id;
mod intake;
mod memory;
mod query;
mod subjects;
mod summary;
#[cfg(test)]
mod tests;
mod traffic;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
pub use detail::*;
use draft::Draft;
pub(super) use filing::Listing;
use filing::{Arrival, Destinations, Filing};
pub use id::CallId;
pub(super) use intake::Intake;
use memory::CallMemory;
pub(super) use memory::{Shelf, StoredCall};
use prometheus::{IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry};
pub use query::{Order, Page, Query};
pub(super) use query::{Scan, Store, Stores};
pub use summary::*;
pub use traffic::Traffic;

use super::{
    Record,
    disk::{Disk, Folder},
    log::Log,
    otlp::Otlp,
};
use crate::{
    audit::{Capture, Time},
    util::worker::{Priority, Worker},
};

const QUEUE_BYTES: usize = 2 << 20;
const FILING_INTERVAL: Duration = Duration::from_millis(50);
/// A query waits this long for the calls that have just ended.
const QUERY_PATIENCE: Duration = Duration::from_secs(1);

pub struct RecordOptions {
    pub memory_bytes: usize,
    pub folder: Option<Folder>,
    /// Whether to go on from the folder's counts, violations and tool lists, and to keep them up.
    pub resumes: bool,
    pub logged_calls: Capture,
    /// Whether to follow the standard OpenTelemetry variables.
    pub exports: bool,
    pub started: Time,
}

#[derive(Clone)]
pub(super) struct RecordMeters {
    pub dropped: IntCounterVec,
    pub captures_skipped: IntCounter,
    pub memory_bytes: IntGauge,
    pub disk_bytes: IntGauge,
}

impl RecordMeters {
    fn register(registry: &Registry) -> Result<Self> {
        let help = "Calls and violations that did not reach this destination";
        let dropped = IntCounterVec::new(Opts::new("records_dropped_total", help), &["destination"])?;
        let help = "Calls that were recorded without the headers and bodies that they should have had";
        let captures_skipped = IntCounter::new("captures_skipped_total", help)?;
        let bytes = IntGaugeVec::new(Opts::new("record_bytes", "What the record of calls takes up"), &["place"])?;
        registry.register(Box::new(dropped.clone()))?;
        registry.register(Box::new(captures_skipped.clone()))?;
        registry.register(Box::new(bytes.clone()))?;
        let [memory_bytes, disk_bytes] = ["memory", "disk"].map(|place| bytes.with_label_values(&[place]));
        Ok(Self { dropped, captures_skipped, memory_bytes, disk_bytes })
    }
}

/// One for all upstreams.
pub struct CallRecord {
    filing: Worker<Arrival>,
    destinations: Arc<Destinations>,
    resumes: bool,
    meters: RecordMeters,
    dropped: IntCounter,
}

impl CallRecord {
    pub(super) fn start(options: RecordOptions, log: Arc<Log>, registry: &Registry) -> Result<Self> {
        let meters = RecordMeters::register(registry)?;
        let [dropped, for_disk, for_otlp] =
            ["memory", "disk", "otlp"].map(|to| meters.dropped.with_label_values(&[to]));
        let disk = options.folder.map(|folder| Disk::start(folder, for_disk, meters.disk_bytes.clone())).transpose()?;
        let latest = disk.as_ref().and_then(|disk| disk.recall(|reader| reader.latest())).unwrap_or_default();
        let mut traffic = disk.as_ref().and_then(|disk| disk.recall(|reader| reader.traffic())).unwrap_or_default();
        traffic.note_start(options.started);
        let destinations = Arc::new(Destinations {
            memory: CallMemory::new(options.memory_bytes, latest).into(),
            traffic: traffic.into(),
            disk,
            otlp: if options.exports { Otlp::from_environment(for_otlp) } else { None },
            log,
            logged_calls: options.logged_calls,
        });
        let mut filing = Filing::new(destinations.clone(), meters.clone());
        let filing = Worker::start("record", QUEUE_BYTES, FILING_INTERVAL, move |arrivals| filing.take(arrivals))?;
        Ok(Self { filing, destinations, resumes: options.resumes, meters, dropped })
    }

    fn has_room(&self, priority: Priority) -> bool {
        self.filing.has_room(priority)
    }

    fn add(&self, arrival: Arrival, bytes: usize, priority: Priority) -> bool {
        let is_queued = self.filing.push(arrival, bytes, priority);
        if !is_queued {
            self.dropped.inc();
        }
        is_queued
    }

    fn add_call(&self, draft: Draft, bytes: usize) {
        let priority = draft.shelf.priority();
        self.add(Arrival::Call(draft), bytes, priority);
    }

    pub(super) fn add_violation(&self, record: Arc<Record>) {
        let bytes = record.bytes();
        self.add(Arrival::Violation(record), bytes, Priority::High);
    }

    /// Returns false if there was no room for it.
    pub(super) fn add_list(&self, listing: Listing) -> bool {
        let bytes = size_of::<Listing>() + listing.secrets.weight();
        self.add(Arrival::List(listing.into()), bytes, Priority::Normal)
    }

    pub(super) fn disk(&self) -> Option<&Disk> {
        self.destinations.disk.as_ref()
    }

    /// The disk, if this process goes on from what is there.
    pub(super) fn history(&self) -> Option<&Disk> {
        if self.resumes { self.disk() } else { None }
    }

    pub fn traffic(&self) -> Traffic {
        self.destinations.traffic.lock().clone()
    }

    /// It may take long, so it is not for a thread that has others to serve.
    pub fn page(&self, query: &Query) -> Result<Page> {
        self.search(|stores| stores.page(query))
    }

    /// The same holds.
    pub fn view(&self, id: CallId) -> Result<Option<CallView>> {
        self.search(|stores| stores.view(id))
    }

    /// With a disk that cannot be read, memory alone answers.
    fn search<T>(&self, search: impl Fn(Stores) -> Result<T>) -> Result<T> {
        self.filing.flush(QUERY_PATIENCE);
        let memory = &self.destinations.memory;
        let with_disk = self.disk().and_then(|disk| disk.recall(|reader| search(Stores(vec![memory, reader]))));
        with_disk.map_or_else(|| search(Stores(vec![memory])), Ok)
    }

    pub fn flush(&self, patience: Duration) {
        self.filing.flush(patience);
    }

    pub(super) fn close(&self, patience: Duration) {
        if let Some(disk) = self.disk() {
            disk.close(patience);
        }
        if let Some(otlp) = &self.destinations.otlp {
            otlp.flush(patience);
        }
    }
}
