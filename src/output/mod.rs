//! What leaves the process: redaction, metrics, the violation log and the checklist.

#[cfg(test)]
mod cases;
mod checklist;
mod clients;
mod debug;
mod journal;
mod labels;
mod log;
mod metrics;
mod policy;
mod record;
mod redacted;
mod report;
mod reporter;
mod tally;
mod tools;
mod toolsets;

use std::{io::Write, sync::Arc, time::Duration};

use anyhow::Result;
pub use clients::*;
use log::Log;
pub use log::LogFormat;
use parking_lot::Mutex;
pub use policy::{Policy, Silence};
use prometheus::{IntGauge, Opts, Registry, TextEncoder};
pub use record::*;
pub use redacted::Redacted;
pub use report::*;
pub use reporter::Reporter;
use tokio::sync::broadcast;
pub use tools::*;

use crate::audit::Time;

/// The outputs of one process, shared by all its upstreams.
pub struct Output {
    registry: Registry,
    log: Arc<Log>,
    reporters: Mutex<Vec<Arc<Reporter>>>,
}

impl Output {
    pub fn new(log: Box<dyn Write + Send>, format: LogFormat, colour: bool) -> Result<Arc<Self>> {
        let registry = Registry::new_custom(Some("mcp_lookout".into()), None)?;
        let build =
            IntGauge::with_opts(Opts::new("build_info", "Always 1").const_label("version", env!("CARGO_PKG_VERSION")))?;
        build.set(1);
        registry.register(Box::new(build))?;
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let log = Log::start(log, format, colour, &registry)?.into();
        Ok(Arc::new(Self { registry, log, reporters: Mutex::default() }))
    }

    pub fn reporter(&self, upstream: &str, policy: Policy) -> Result<Arc<Reporter>> {
        let reporter = Arc::new(Reporter::new(upstream, policy, self.log.clone(), &self.registry)?);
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
        let reporters = self.reporters();
        Report {
            version: REPORT_VERSION,
            generated: now,
            checks: reporters.iter().flat_map(|reporter| reporter.checklist(now)).collect(),
            clients: reporters.iter().flat_map(|reporter| reporter.client_reports(now)).collect(),
            toolsets: reporters.iter().flat_map(|reporter| reporter.toolsets.reports()).collect(),
            skipped: reporters.iter().map(|reporter| reporter.meters.skipped_in_all()).sum(),
            tools: reporters.iter().flat_map(|reporter| reporter.tool_reports(now)).collect(),
            servers: reporters.iter().flat_map(|reporter| reporter.server_reports(now)).collect(),
            cases: Vec::new(),
            revisions: Vec::new(),
        }
    }

    /// The latest lines of the log, oldest first.
    pub fn recent(&self) -> Vec<Arc<Record>> {
        self.log.recent()
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Record>> {
        self.log.subscribe()
    }

    /// Writes the `suppressed` lines that are due.
    pub fn tick(&self, now: Time) {
        for reporter in self.reporters() {
            reporter.log_repeats(Some(now));
        }
    }

    /// Writes all that is owed to the log, waiting at most `patience` for its reader.
    pub fn close(&self, patience: Duration) {
        for reporter in self.reporters() {
            reporter.log_repeats(None);
        }
        self.log.flush(patience);
    }
}
