//! What leaves the process: redaction, metrics, the violation log, the checklist and the record of calls.

mod calls;
#[cfg(test)]
mod cases;
mod checklist;
mod clients;
mod compatibility;
mod debug;
mod disk;
mod filter;
mod journal;
mod labels;
mod log;
mod metrics;
mod otlp;
mod passes;
mod policy;
mod record;
mod recording;
mod redacted;
mod report;
mod reporter;
mod saved;
mod tally;
mod tools;
mod toolsets;

use std::{
    collections::BTreeMap,
    io::Write,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use anyhow::Result;
pub use calls::*;
pub use checklist::CLIENTS_CHECK;
pub use clients::*;
pub use compatibility::*;
pub use disk::{FILE as DATABASE_FILE, Folder, FolderOptions, Reader};
pub use filter::Filter;
use log::Log;
pub use log::LogFormat;
pub use otlp::Otlp;
use parking_lot::Mutex;
pub use policy::{Policy, Silence};
use prometheus::{IntGauge, Opts, Registry, TextEncoder};
pub use record::*;
pub use redacted::Redacted;
pub use report::*;
pub use reporter::Reporter;
use saved::Saver;
use tokio::sync::broadcast;
pub use tools::*;

use crate::audit::Time;

/// The outputs of one process, shared by all its upstreams.
pub struct Output {
    registry: Registry,
    log: Arc<Log>,
    /// Only commands that see live traffic record its calls.
    record: Option<Arc<CallRecord>>,
    saver: Mutex<Saver>,
    reporters: Mutex<Vec<Arc<Reporter>>>,
}

impl Output {
    pub fn new(
        log: Box<dyn Write + Send>,
        format: LogFormat,
        colour: bool,
        record: Option<RecordOptions>,
    ) -> Result<Arc<Self>> {
        let registry = Registry::new_custom(Some("mcp_lookout".into()), None)?;
        let build =
            IntGauge::with_opts(Opts::new("build_info", "Always 1").const_label("version", env!("CARGO_PKG_VERSION")))?;
        build.set(1);
        registry.register(Box::new(build))?;
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let log = Arc::new(Log::start(log, format, colour, &registry)?);
        let record =
            record.map(|options| CallRecord::start(options, log.clone(), &registry).map(Arc::new)).transpose()?;
        if let Some(disk) = record.as_ref().and_then(|record| record.history()) {
            log.restore(disk.recall(|reader| reader.latest_violations(log::RECENT_LINES as u32)).unwrap_or_default());
        }
        Ok(Arc::new(Self { registry, log, record, saver: Mutex::default(), reporters: Mutex::default() }))
    }

    pub fn record(&self) -> Option<&CallRecord> {
        self.record.as_deref()
    }

    /// The secret that the data folder keeps for hashing sessions and credentials.
    pub fn stored_hash_key(&self) -> Option<&str> {
        Some(&self.record()?.disk()?.hash_key)
    }

    /// Where each upstream's agents connect.
    pub fn addresses(&self) -> BTreeMap<Redacted, Redacted> {
        let of = |reporter: &Arc<Reporter>| Some((reporter.upstream.clone(), reporter.address.lock().clone()?));
        self.reporters().iter().filter_map(of).collect()
    }

    pub fn reporter(&self, upstream: &str, policy: Policy) -> Result<Arc<Reporter>> {
        let reporter =
            Arc::new(Reporter::new(upstream, policy, self.log.clone(), self.record.clone(), &self.registry)?);
        self.reporters.lock().push(reporter.clone());
        Ok(reporter)
    }

    fn reporters(&self) -> Vec<Arc<Reporter>> {
        self.reporters.lock().clone()
    }

    /// It starts every name with `mcp_lookout_`.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// In Prometheus's text format.
    pub fn metrics(&self, now: Time) -> String {
        // Held throughout, so that one scrape does not see the gauges that another is refilling.
        let reporters = self.reporters.lock();
        for reporter in reporters.iter() {
            reporter.refresh_gauges(now);
        }
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    pub fn report(&self, now: Time) -> Report {
        self.report_since(None, now)
    }

    /// It looks back no further than `since`, or than each upstream's window.
    pub fn report_since(&self, since: Option<Time>, now: Time) -> Report {
        let mut report = Report { version: REPORT_VERSION, generated: now, since, ..Report::default() };
        for reporter in self.reporters() {
            let window = since.map_or(Duration::MAX, |since| now.date() - since).min(reporter.window());
            let (checks, clients) = (reporter.checklist(now, window), reporter.client_reports(now, window));
            report.compatibility.extend(reporter.compatibility_reports(&checks, &clients, now, window));
            report.checks.extend(checks);
            report.clients.extend(clients);
            report.tools.extend(reporter.tool_reports(now, window));
            report.servers.extend(reporter.server_reports(now, window));
            report.toolsets.extend(reporter.toolsets.reports());
            report.skipped += reporter.meters.skipped_in_all();
        }
        report
    }

    /// Whether any upstream has served a JSON-RPC request.
    pub fn has_answered(&self) -> bool {
        self.reporters().iter().any(|reporter| reporter.has_answered.load(Relaxed))
    }

    /// The report, with only the violations that the filter admits. The states stay as they are.
    pub fn narrowed_report(&self, now: Time, filter: &Filter) -> Report {
        let mut report = self.report(now);
        for reporter in self.reporters() {
            for check in report.checks.iter_mut().filter(|check| check.upstream == reporter.upstream) {
                reporter.narrow(check, filter, now);
            }
        }
        report
    }

    /// The latest lines of the log, oldest first.
    pub fn recent(&self) -> Vec<Arc<Record>> {
        self.log.recent()
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Record>> {
        self.log.subscribe()
    }

    /// Writes the `suppressed` lines and saves the counts, where that is due.
    pub fn tick(&self, now: Time) {
        for reporter in self.reporters() {
            reporter.log_repeats(Some(now));
        }
        if self.saver.lock().is_due(now) {
            self.save(now);
        }
    }

    /// Writes all that is owed. It waits at most `patience` for each of the disk, the collector and the log's reader.
    pub fn close(&self, now: Time, patience: Duration) {
        for reporter in self.reporters() {
            reporter.log_repeats(None);
        }
        if let Some(record) = self.record() {
            record.flush(patience);
            self.save(now);
            record.close(patience);
        }
        self.log.flush(patience);
    }
}
