//! Exports a span for each call and a log record for each violation, as the standard variables ask.

mod convert;
mod export;
mod transport;

use std::{sync::Arc, time::Duration};

use export::Exporters;
use prometheus::IntCounter;

use super::{CallSummary, Record};
use crate::util::worker::{Priority, Worker};

const QUEUE_BYTES: usize = 8 << 20;
const EXPORT_INTERVAL: Duration = Duration::from_secs(1);

enum Signal {
    Span(Box<SpanSource>),
    Log(Arc<Record>),
}

struct SpanSource {
    call: CallSummary,
    violations: Vec<Record>,
    /// Whether the caller keeps its trace.
    is_sampled: bool,
}

pub struct Otlp {
    worker: Worker<Signal>,
    has_spans: bool,
    has_logs: bool,
    dropped: IntCounter,
}

impl Otlp {
    pub fn is_asked_for() -> bool {
        export::is_asked_for("TRACES") || export::is_asked_for("LOGS")
    }

    /// `None` unless the variables name an endpoint. They may be meant for other programs, so a bad one only warns.
    pub fn from_environment(dropped: IntCounter) -> Option<Self> {
        if !Self::is_asked_for() {
            return None;
        }
        let start = || -> anyhow::Result<Self> {
            let mut exporters = Exporters::new(dropped.clone())?;
            let (has_spans, has_logs) = (exporters.has_spans(), exporters.has_logs());
            let worker = Worker::start("otlp", QUEUE_BYTES, EXPORT_INTERVAL, move |signals| exporters.send(signals))?;
            Ok(Self { worker, has_spans, has_logs, dropped })
        };
        start().inspect_err(|cause| tracing::warn!("OpenTelemetry is off: {cause:#}")).ok()
    }

    pub fn call(&self, call: &CallSummary, violations: &[Record], is_sampled: bool) {
        if self.has_spans {
            let bytes =
                size_of::<SpanSource>() + call.heap_bytes() + violations.iter().map(Record::bytes).sum::<usize>();
            let priority = if call.conclusion.outcome.is_failure() { Priority::Normal } else { Priority::Low };
            let source = SpanSource { call: call.clone(), violations: violations.to_vec(), is_sampled };
            self.add(Signal::Span(source.into()), bytes, priority);
        }
    }

    pub fn violation(&self, record: Arc<Record>) {
        if self.has_logs {
            let bytes = record.bytes();
            self.add(Signal::Log(record), bytes, Priority::High);
        }
    }

    fn add(&self, signal: Signal, bytes: usize, priority: Priority) {
        if !self.worker.push(signal, bytes, priority) {
            self.dropped.inc();
        }
    }

    pub fn flush(&self, patience: Duration) {
        self.worker.flush(patience);
    }
}
